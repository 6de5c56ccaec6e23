#include "kafka/consumer.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <future>
#include <thread>
#include <utility>

namespace kafka {
namespace {

properties default_properties(const properties& given) {
  properties defaults{{"fetch.wait.max.ms", "100"},
                      {"queued.min.messages", std::to_string(consumer::prefetched_messages)}};
  if (rd_kafka_version() >= 0x0202'0000) defaults.push_back({"fetch.queue.backoff.ms", "10"});
  // Under the usual strategies, all members stop whenever one joins, until the group has given up on any that was
  // killed. KIP-848's protocol does no such thing, and refuses this property.
  const auto is_kip_848 = [](const property& each) {
    return each.name == "group.protocol" && each.value == "consumer";
  };
  if (std::ranges::none_of(given, is_kip_848))
    defaults.push_back({"partition.assignment.strategy", "cooperative-sticky"});
  return defaults;
}

}  // namespace

consumer::consumer(cluster cluster, std::string topic, const std::string& group)
    : topic_{std::move(topic)}, doing_{"can't read the Kafka topic " + topic_} {
  const client::role part{.type = RD_KAFKA_CONSUMER,
                          .defaults = default_properties(cluster.settings),
                          .required = {{"group.id", group},
                                       {"auto.offset.reset", "earliest"},  // a `partition_queue` sees the jump
                                       {"enable.auto.commit", "false"},
                                       {"enable.auto.offset.store", "false"},
                                       {"enable.partition.eof", "true"}},
                          .set_callbacks = [](auto* conf) { rd_kafka_conf_set_rebalance_cb(conf, on_rebalance); },
                          .owner = hooks_.get()};
  client_ = std::make_unique<client>(std::move(cluster), part);
  rd_kafka_poll_set_consumer(client_->get());
}

// librdkafka may wait for ever here: with a commit under way and no broker, or in the answer to a rebalance that began
// just before. So another thread closes the client, and if that is left behind the group times this member out.
consumer::~consumer() {
  hooks_->changes = {};
  std::packaged_task<void()> close([kept = std::move(hooks_), member = std::move(client_)]() mutable {
    rd_kafka_consumer_close(member->get());
    member.reset();
  });
  const std::future<void> closed = close.get_future();
  std::thread(std::move(close)).detach();
  closed.wait_for(std::chrono::seconds{5});
}

void consumer::join(listener changes) {
  hooks_->changes = std::move(changes);
  const partition_list topics = list_of(topic_, RD_KAFKA_PARTITION_UA, RD_KAFKA_OFFSET_INVALID);
  client_->check(rd_kafka_subscribe(client_->get(), topics.get()), doing_);
}

void consumer::poll(std::chrono::milliseconds patience) {
  const owned<rd_kafka_message_t, rd_kafka_message_destroy> notice{
      rd_kafka_consumer_poll(client_->get(), static_cast<int>(patience.count()))};
  if (hooks_->failure) std::rethrow_exception(hooks_->failure);
  client_->check_refusals(doing_);
  if (!notice) return;
  if (notice->err == RD_KAFKA_RESP_ERR_NO_ERROR) client_->fail("a Kafka partition was assigned without a queue");
  const std::string text = rd_kafka_message_errstr(notice.get());
  constexpr std::array lasting{RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED, RD_KAFKA_RESP_ERR_INVALID_SESSION_TIMEOUT,
                               RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED};
  if (std::ranges::count(lasting, notice->err) > 0) client_->fail(doing_ + ": " + text);
  client_->log(text);
}

std::optional<std::string> consumer::committed_note(std::size_t partition_count) const {
  const partition_list all{rd_kafka_topic_partition_list_new(0)};
  rd_kafka_topic_partition_list_add_range(all.get(), topic_.c_str(), 0, static_cast<partition_id>(partition_count) - 1);
  if (rd_kafka_committed(client_->get(), all.get(), patience_ms) != RD_KAFKA_RESP_ERR_NO_ERROR) return std::nullopt;
  for (const auto& each : std::span{all->elems, partition_count}) {
    if (each.metadata_size != 0) return std::string{static_cast<const char*>(each.metadata), each.metadata_size};
  }
  return "";
}

void consumer::commit(const std::map<partition_id, offset>& positions, const std::string& note) const {
  const partition_list list{rd_kafka_topic_partition_list_new(0)};
  for (const auto& [partition, position] : positions) {
    auto& added = *rd_kafka_topic_partition_list_add(list.get(), topic_.c_str(), partition);
    added.offset = position;
    added.metadata = ::strdup(note.c_str());  // the list frees it
    added.metadata_size = note.size();
  }
  if (!positions.empty()) rd_kafka_commit(client_->get(), list.get(), 1);
}

void consumer::on_rebalance(rd_kafka_t* member, rd_kafka_resp_err_t change, rd_kafka_topic_partition_list_t* partitions,
                            void* opaque) noexcept {
  auto& self = client::owner_of<hooks>(opaque);
  const bool assigned = change == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
  try {
    const std::span changed{partitions->elems, static_cast<std::size_t>(partitions->cnt)};
    if (self.changes && !self.failure) self.changes(assigned, changed);
  } catch (...) {
    self.failure = std::current_exception();
  }
  // The group waits for this answer, even from a member that is about to end.
  bool refused = false;
  if (const char* protocol = rd_kafka_rebalance_protocol(member); protocol && protocol == std::string{"COOPERATIVE"}) {
    const auto apply = assigned ? rd_kafka_incremental_assign : rd_kafka_incremental_unassign;
    refused = owned<rd_kafka_error_t, rd_kafka_error_destroy>{apply(member, partitions)} != nullptr;
  } else {
    refused = rd_kafka_assign(member, assigned ? partitions : nullptr) != RD_KAFKA_RESP_ERR_NO_ERROR;
  }
  if (refused && !self.failure) self.failure = std::make_exception_ptr(error{"librdkafka refused an assignment"});
}

partition_list list_of(const std::string& topic, partition_id partition, offset position) {
  partition_list list{rd_kafka_topic_partition_list_new(1)};
  rd_kafka_topic_partition_list_add(list.get(), topic.c_str(), partition)->offset = position;
  return list;
}

}  // namespace kafka
