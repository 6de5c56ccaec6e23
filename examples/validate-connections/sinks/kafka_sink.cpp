#include "kafka/producer.hpp"
#include "sinks/sink.hpp"

namespace validator {
namespace {

class kafka_sink final : public sink {
 public:
  kafka_sink(kafka::cluster cluster, std::string topic, const step_plan& steps)
      : topic_{std::move(topic)}, steps_{steps}, producer_{std::move(cluster), topic_, std::chrono::seconds{10}} {}

  [[nodiscard]] std::string name() const override { return "the Kafka topic " + topic_; }

  void publish(const outbox& box, std::uint64_t /*position*/) override try {
    if (box.verdict_count() == 0) return;  // flushing nothing would pass for a success
    std::string line;
    for (std::size_t index = 0; index < box.verdict_count(); ++index) {
      const named_verdict judged = box.verdict_at(index);
      const auto id = verdict_id(judged);
      line.clear();
      append_json(line, judged, steps_);
      producer_.send({id.data(), id.size()}, line);
    }
    producer_.flush();
  } catch (const kafka::unavailable& problem) {
    throw sink_unavailable{problem.what()};
  }

 private:
  std::string topic_;
  const step_plan& steps_;
  kafka::producer producer_;
};

}  // namespace

std::unique_ptr<sink> make_kafka_sink(const settings& options, const kafka::cluster& cluster) {
  return std::make_unique<kafka_sink>(cluster, options.kafka.output_topic, options.rules.steps);
}

}  // namespace validator
