// The flags of the parts that need other libraries. Without those the flags remain, to say what is missing.

#include <stdexcept>

#include "input/time_parser.hpp"
#include "program/extension.hpp"
#include "program/log.hpp"
#include "report/report_file.hpp"
#include "sinks/clickhouse_sink.hpp"

#ifdef SERIATE_HAS_KAFKA
#include "sinks/kafka_sink.hpp"
#include "sources/kafka/kafka_source.hpp"
#endif

namespace validator {
namespace {

void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument{message};
}

class kafka_extension final : public extension {
 public:
  std::vector<flag> flags() override {
    return {
        {"Kafka", "--kafka", "BROKERS", "host:port of one or more brokers, with commas between", &brokers_},
        {"Kafka", "--topic", "NAME", "Read events from this topic, which is keyed by client", &topic_},
        {"Kafka", "--group", "NAME", "The consumer group, whose workers share the partitions", &group_},
        {"Kafka", "--output-topic", "NAME", "Send verdicts to this topic", &output_topic_},
        {"Kafka", "--kafka-config", "FILE", "librdkafka's properties as name=value lines: TLS, SASL, ...", &config_},
        {"Kafka", "--outage-grace", "SPAN",
         "After an outage, how long producers have to send their backlog (default: --max-delay)", &grace_},
        {"Kafka", "--key-check", "on|off", "Stop if the topic is not keyed by client", &key_check_}};
  }

  void configure(settings& options) override {
    require(key_check_ == "on" || key_check_ == "off", "--key-check takes on or off");
    require(topic_.empty() == group_.empty(), "--topic and --group need each other");
    if (brokers_.empty()) {
      require(topic_.empty() && output_topic_.empty() && config_.empty(),
              "--topic, --output-topic and --kafka-config need --kafka");
      return;
    }
    require(!topic_.empty() || !output_topic_.empty(), "--kafka needs --topic and --group, or --output-topic");
    require(topic_ != output_topic_, "--output-topic must not be the topic that is read");
    require(brokers_.find('@') == std::string::npos, "--kafka takes no user or password: put them in --kafka-config");
#ifndef SERIATE_HAS_KAFKA
    require(false, "--kafka: this program was built without librdkafka");
#endif
    if (topic_.empty()) return;
    require(options.files.empty() && !options.follow, "--topic can't be read together with files");
    options.input_name = "the topic " + topic_;
    if (!options.max_delay) options.max_delay = default_max_delay;
  }

#ifdef SERIATE_HAS_KAFKA
  std::unique_ptr<source> make_source(const settings& options) override {
    if (topic_.empty()) return nullptr;
    const duration grace = grace_.empty() ? *options.max_delay : input::parse_duration(grace_);
    return make_kafka_source({cluster(), topic_, group_, grace, key_check_ == "on"});
  }

  void add_sinks(const settings& options, sink_list& sinks) override {
    if (!output_topic_.empty()) sinks.push_back(make_kafka_sink(cluster(), output_topic_, options.rules.steps));
  }
#endif

 private:
#ifdef SERIATE_HAS_KAFKA
  /// The file is read only once, because it may be a pipe from a store of secrets.
  const kafka::cluster& cluster() {
    if (!cluster_) cluster_ = {brokers_, kafka::read_properties(config_), log};
    return *cluster_;
  }

  std::optional<kafka::cluster> cluster_;
#endif

  std::string brokers_;
  std::string topic_;
  std::string group_;
  std::string output_topic_;
  std::string config_;
  std::string grace_;
  std::string key_check_ = "on";
};

class clickhouse_extension final : public extension {
 public:
  std::vector<flag> flags() override {
    return {{"ClickHouse", "--clickhouse", "URL",
             "Insert verdicts here, such as http://localhost:8123, as CLICKHOUSE_USER with CLICKHOUSE_PASSWORD", &url_},
            {"ClickHouse", "--clickhouse-table", "NAME", "TABLE or DATABASE.TABLE", &table_}};
  }

  void add_sinks([[maybe_unused]] const settings& options, [[maybe_unused]] sink_list& sinks) override {
    if (url_.empty()) return;
#ifdef SERIATE_HAS_CURL
    sinks.push_back(make_clickhouse_sink(url_, table_, options.rules.steps));
#else
    require(false, "--clickhouse: this program was built without libcurl");
#endif
  }

 private:
  std::string url_;
  std::string table_ = "connection_verdicts";
};

}  // namespace

std::vector<std::unique_ptr<extension>> make_extensions() {
  std::vector<std::unique_ptr<extension>> all;
  all.push_back(std::make_unique<kafka_extension>());
  all.push_back(std::make_unique<clickhouse_extension>());
  all.push_back(make_report_extension());
  return all;
}

}  // namespace validator
