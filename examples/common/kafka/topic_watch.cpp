#include "kafka/topic_watch.hpp"

#include <algorithm>
#include <charconv>
#include <span>
#include <string_view>

namespace kafka {
namespace {

using namespace std::chrono_literals;

/// A whole outage could pass unseen between two answers that are further apart, as while this process is frozen.
constexpr auto longest_wait = 2s;

}  // namespace

topic_watch::topic_watch(consumer& member)
    : member_{member}, topic_{rd_kafka_topic_new(member.handle().get(), member.topic().c_str(), nullptr)} {
  if (!topic_) member.handle().check(rd_kafka_last_error(), "can't read the Kafka topic " + member.topic());
  thread_ = std::async(std::launch::async, [this, stop = stop_.get_future()] {
    for (auto pause = 0ms; stop.wait_for(pause) == std::future_status::timeout; pause = 500ms) survey();
  });
}

topic_watch::~topic_watch() { stop_.set_value(); }

std::size_t topic_watch::partition_count() const {
  const std::scoped_lock lock{results_};
  if (!compacted_) return partitions_.size();
  throw error{"the Kafka topic " + member_.topic() +
              " is compacted, which deletes all but the last event of each client. Set its cleanup.policy to delete"};
}

clock::time_point topic_watch::last_trouble(partition_id id) const {
  const std::scoped_lock lock{results_};
  if (const auto overdue = last_answer_ + longest_wait; clock::now() > overdue) return overdue;
  const auto index = static_cast<std::size_t>(id);
  return index < partitions_.size() ? std::max(trouble_for_all_, partitions_[index].trouble) : last_answer_;
}

void topic_watch::survey() {
  client& asker = member_.handle();
  const rd_kafka_metadata_t* answer = nullptr;
  const auto result = rd_kafka_metadata(asker.get(), 0, topic_.get(), &answer, consumer::patience_ms);
  const owned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy> metadata{answer};
  const bool answered = result == RD_KAFKA_RESP_ERR_NO_ERROR && metadata->topic_cnt == 1;
  const auto problem = answered ? metadata->topics->err : RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE;
  std::span<const rd_kafka_metadata_partition_t> found;
  if (problem == RD_KAFKA_RESP_ERR_NO_ERROR) {
    asker.forget_refusals();
    if (clock::now() >= next_reading_of_settings_) read_settings(metadata->orig_broker_id);
    found = {metadata->topics->partitions, static_cast<std::size_t>(metadata->topics->partition_cnt)};
  } else if (problem != RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE) {
    asker.note_refusal(rd_kafka_err2str(problem));
  }

  const std::scoped_lock lock{results_};
  const auto now = clock::now();
  if (now > std::exchange(last_answer_, now) + longest_wait || found.empty()) trouble_for_all_ = now;
  if (!found.empty()) partitions_.resize(found.size());
  for (const auto& each : found) {
    partition& known = partitions_.at(static_cast<std::size_t>(each.id));
    const std::pair state{each.leader, each.isr_cnt};
    const bool changed = std::exchange(known.leader_and_replicas_in_sync, state).value_or(state) != state;
    if (changed || each.leader < 0 || each.isr_cnt < std::min(fewest_in_sync_, each.replica_cnt)) known.trouble = now;
  }
}

void topic_watch::read_settings(int broker) {
  const bool first = std::exchange(next_reading_of_settings_, clock::now() + 1min) == clock::time_point{};
  rd_kafka_t* const asker = member_.handle().get();
  const owned<rd_kafka_queue_t, rd_kafka_queue_destroy> answers{rd_kafka_queue_new(asker)};
  const owned<rd_kafka_AdminOptions_t, rd_kafka_AdminOptions_destroy> options{
      rd_kafka_AdminOptions_new(asker, RD_KAFKA_ADMIN_OP_DESCRIBECONFIGS)};
  rd_kafka_AdminOptions_set_request_timeout(options.get(), consumer::patience_ms, nullptr, 0);
  if (broker >= 0) rd_kafka_AdminOptions_set_broker(options.get(), broker, nullptr, 0);
  auto* topic = rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, member_.topic().c_str());
  rd_kafka_DescribeConfigs(asker, &topic, 1, options.get(), answers.get());
  rd_kafka_ConfigResource_destroy(topic);

  const owned<rd_kafka_event_t, rd_kafka_event_destroy> answer{rd_kafka_queue_poll(answers.get(), -1)};
  std::size_t count = 0;
  const auto* const* topics = rd_kafka_DescribeConfigs_result_resources(answer.get(), &count);
  const auto* const* settings = count == 1 ? rd_kafka_ConfigResource_configs(*topics, &count) : nullptr;
  if (count == 0 && first)
    member_.handle().log("can't see that the topic is not compacted: that takes DescribeConfigs");
  const std::scoped_lock lock{results_};
  for (const rd_kafka_ConfigEntry_t* setting : std::span{settings, count}) {
    const std::string_view name = rd_kafka_ConfigEntry_name(setting);
    const char* const text = rd_kafka_ConfigEntry_value(setting);
    const std::string_view value = text != nullptr ? text : "";
    if (name == "cleanup.policy") compacted_ = value.find("compact") != std::string_view::npos;
    if (name == "min.insync.replicas") std::from_chars(value.data(), value.data() + value.size(), fewest_in_sync_);
  }
}

}  // namespace kafka
