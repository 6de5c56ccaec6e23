#include "kafka/consumer.hpp"

#include <algorithm>
#include <array>
#include <span>
#include <string_view>
#include <tuple>
#include <utility>

namespace kafka {
namespace {

properties default_properties() {
  properties defaults{{"fetch.wait.max.ms", "100"},
                      {"reconnect.backoff.max.ms", "1000"},
                      {"queued.min.messages", std::to_string(consumer::prefetched_messages)}};
  constexpr int version_2_2 = 0x0202'0000;
  if (rd_kafka_version() >= version_2_2) defaults.push_back({"fetch.queue.backoff.ms", "10"});
  return defaults;
}

}  // namespace

consumer::consumer(cluster cluster, std::string topic, const std::string& group)
    : topic_{std::move(topic)},
      client_{
          std::make_unique<client>(std::move(cluster), client::role{.type = RD_KAFKA_CONSUMER,
                                                                    .defaults = default_properties(),
                                                                    .required = {{"group.id", group},
                                                                                 {"auto.offset.reset", "error"},
                                                                                 {"enable.auto.commit", "false"},
                                                                                 {"enable.auto.offset.store", "false"},
                                                                                 {"enable.partition.eof", "true"}},
                                                                    .set_callbacks = set_callbacks,
                                                                    .owner = this})} {
  rd_kafka_poll_set_consumer(client_->get());
}

consumer::~consumer() {
  listener_ = {};
  rd_kafka_t* const member = client_->get();
  const owned<rd_kafka_queue_t, rd_kafka_queue_destroy> queue{rd_kafka_queue_new(member)};
  const owned<rd_kafka_error_t, rd_kafka_error_destroy> refusal{rd_kafka_consumer_close_queue(member, queue.get())};
  if (refusal) return;
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds{5};
  while (rd_kafka_consumer_closed(member) == 0 && std::chrono::steady_clock::now() < deadline) {
    rd_kafka_queue_poll_callback(queue.get(), 1);
  }
  // With a commit under way and no broker, librdkafka would wait for ever. Its threads are left the client that they
  // log through, and the group times this member out.
  if (rd_kafka_consumer_closed(member) == 0) std::ignore = client_.release();
}

void consumer::set_callbacks(rd_kafka_conf_t* conf) {
  rd_kafka_conf_set_error_cb(conf, [](rd_kafka_t*, int code, const char* reason, void* opaque) {
    client::owner_of<consumer>(opaque).on_error(static_cast<rd_kafka_resp_err_t>(code), reason);
  });
  rd_kafka_conf_set_rebalance_cb(
      conf, [](rd_kafka_t*, rd_kafka_resp_err_t change, rd_kafka_topic_partition_list_t* partitions, void* opaque) {
        client::owner_of<consumer>(opaque).on_rebalance(change == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS, *partitions);
      });
}

bool consumer::join(listener changes) {
  if (!count_partitions()) {
    poll(std::chrono::milliseconds{100});
    return false;
  }
  listener_ = std::move(changes);
  const partition_list topics = list_of(topic_, RD_KAFKA_PARTITION_UA, RD_KAFKA_OFFSET_INVALID);
  client_->check(rd_kafka_subscribe(client_->get(), topics.get()), "can't subscribe to the Kafka topic " + topic_);
  return true;
}

bool consumer::count_partitions() {
  const std::string doing = "can't read the Kafka topic " + topic_;
  const owned<rd_kafka_topic_t, rd_kafka_topic_destroy> topic{
      rd_kafka_topic_new(client_->get(), topic_.c_str(), nullptr)};
  if (!topic) client_->check(rd_kafka_last_error(), doing);
  const rd_kafka_metadata_t* answer = nullptr;
  if (rd_kafka_metadata(client_->get(), 0, topic.get(), &answer, 2000) != RD_KAFKA_RESP_ERR_NO_ERROR) return false;
  const owned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy> metadata{answer};
  if (metadata->topic_cnt != 1 || metadata->topics->err == RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE) return false;
  client_->check(metadata->topics->err, doing);
  partition_count_ = static_cast<std::size_t>(metadata->topics->partition_cnt);
  return true;
}

void consumer::poll(std::chrono::milliseconds patience) {
  const owned<rd_kafka_message_t, rd_kafka_message_destroy> notice{
      rd_kafka_consumer_poll(client_->get(), static_cast<int>(patience.count()))};
  if (failure_) std::rethrow_exception(failure_);
  if (!notice) return;
  if (notice->err == RD_KAFKA_RESP_ERR_NO_ERROR) client_->fail("a Kafka partition was assigned without a queue");
  const std::string text = rd_kafka_message_errstr(notice.get());
  constexpr std::array hopeless{RD_KAFKA_RESP_ERR__FATAL, RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED,
                                RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED,
                                RD_KAFKA_RESP_ERR_INVALID_SESSION_TIMEOUT};
  if (std::ranges::count(hopeless, notice->err) > 0) client_->fail("Kafka: " + text);
  client_->log(text);
}

// librdkafka logs the failures of connections, and goes on trying by itself.
void consumer::on_error(rd_kafka_resp_err_t code, const char* reason) {
  if (code == RD_KAFKA_RESP_ERR__AUTHENTICATION || code == RD_KAFKA_RESP_ERR__FATAL) client_->log(reason);
  if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) last_outage_ = std::chrono::steady_clock::now();
  const bool never_let_in = code == RD_KAFKA_RESP_ERR__AUTHENTICATION && partition_count_ == 0;
  if (never_let_in || code == RD_KAFKA_RESP_ERR__FATAL) {
    failure_ = std::make_exception_ptr(error{std::string{"Kafka: "} + rd_kafka_err2str(code)});
  }
}

void consumer::on_rebalance(bool assigned, rd_kafka_topic_partition_list_t& partitions) noexcept {
  rd_kafka_t* const member = client_->get();
  const char* const protocol = rd_kafka_rebalance_protocol(member);
  const bool incremental = protocol != nullptr && std::string_view{protocol} == "COOPERATIVE";
  try {
    if (listener_.assigned && !failure_) tell_listener(assigned, incremental, partitions);
  } catch (...) {
    failure_ = std::current_exception();
  }
  // The group waits for this answer, even from a member that is about to end.
  bool refused = false;
  if (incremental) {
    const auto change = assigned ? rd_kafka_incremental_assign : rd_kafka_incremental_unassign;
    refused = owned<rd_kafka_error_t, rd_kafka_error_destroy>{change(member, &partitions)} != nullptr;
  } else {
    refused = rd_kafka_assign(member, assigned ? &partitions : nullptr) != RD_KAFKA_RESP_ERR_NO_ERROR;
  }
  if (refused && !failure_) failure_ = std::make_exception_ptr(error{"Kafka: librdkafka refused an assignment"});
}

void consumer::tell_listener(bool assigned, bool incremental, rd_kafka_topic_partition_list_t& partitions) {
  const std::span changed{partitions.elems, static_cast<std::size_t>(partitions.cnt)};
  if (!assigned) {
    for (const auto& entry : changed) listener_.revoked(entry.partition);
    return;
  }
  count_partitions();
  for (auto& entry : changed) {
    partition_count_ = std::max(partition_count_, static_cast<std::size_t>(entry.partition) + 1);
    const std::size_t most = incremental ? partition_count_ : changed.size();
    entry.offset = listener_.assigned(entry.partition, most).value_or(RD_KAFKA_OFFSET_BEGINNING);
  }
}

partition_list list_of(const std::string& topic, partition_id partition, offset position) {
  partition_list list{rd_kafka_topic_partition_list_new(1)};
  rd_kafka_topic_partition_list_add(list.get(), topic.c_str(), partition)->offset = position;
  return list;
}

}  // namespace kafka
