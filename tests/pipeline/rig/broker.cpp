#include "rig/broker.hpp"

#include <algorithm>
#include <cstdlib>
#include <list>
#include <random>
#include <set>
#include <span>
#include <stdexcept>
#include <utility>

#include "kafka/consumer.hpp"

namespace rig {
namespace {

using kafka::owned;

constexpr int patience_ms = 240'000;  // a send may have to wait until all three brokers have started
constexpr const char* control_script = SERIATE_SOURCE_DIR "/tests/pipeline/real/broker";

kafka::partition_list all_of(const std::string& topic, int partitions, kafka::offset position) {
  kafka::partition_list list{rd_kafka_topic_partition_list_new(partitions)};
  for (int partition = 0; partition < partitions; ++partition) {
    rd_kafka_topic_partition_list_add(list.get(), topic.c_str(), partition)->offset = position;
  }
  return list;
}

/// Has `ask(client, queue)` make a request of Kafka's admin API. Its callers then wait for the effect that they want.
void administer(const std::string& address, const auto& ask) {
  const kafka::client admin{{address}, {.type = RD_KAFKA_PRODUCER}};
  const owned<rd_kafka_queue_t, rd_kafka_queue_destroy> answers{rd_kafka_queue_new(admin.get())};
  ask(admin.get(), answers.get());
  const owned<rd_kafka_event_t, rd_kafka_event_destroy> answer{rd_kafka_queue_poll(answers.get(), -1)};
  admin.check(rd_kafka_event_error(answer.get()), rd_kafka_event_name(answer.get()));
}

/// Waits until a broker's description of the topic satisfies `wanted`.
void wait_for_topic(const std::string& address, const std::string& name, const auto& wanted) {
  const kafka::client asker{{address}, {.type = RD_KAFKA_PRODUCER}};
  const owned<rd_kafka_topic_t, rd_kafka_topic_destroy> topic{rd_kafka_topic_new(asker.get(), name.c_str(), nullptr)};
  wait_until("the brokers have changed " + name, [&] {
    const rd_kafka_metadata_t* answer = nullptr;
    if (rd_kafka_metadata(asker.get(), 0, topic.get(), &answer, 2000) != RD_KAFKA_RESP_ERR_NO_ERROR) return false;
    const owned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy> metadata{answer};
    return wanted(std::span{answer->topics->partitions, static_cast<std::size_t>(answer->topics->partition_cnt)});
  });
}

kafka::client::role sender(bool& failed, const kafka::properties& more = {}) {
  static constexpr auto on_delivery = [](rd_kafka_t*, const rd_kafka_message_t* sent, void* opaque) {
    kafka::client::owner_of<bool>(opaque) |= sent->err != RD_KAFKA_RESP_ERR_NO_ERROR;
  };
  return {.type = RD_KAFKA_PRODUCER,
          .defaults = more,
          .required = {{"partitioner", "murmur2_random"},
                       {"enable.idempotence", "true"},
                       {"topic.metadata.propagation.max.ms", "60000"},
                       {"topic.metadata.refresh.interval.ms", "500"}},
          .set_callbacks = [](auto* conf) { rd_kafka_conf_set_dr_msg_cb(conf, on_delivery); },
          .owner = &failed};
}

void deliver(const kafka::client& producer, const bool& failed, const std::string& topic, const messages& batch) {
  for (const auto& [key, value, partition, timestamp_ms] : batch) {
    // The RD_KAFKA_V_ macros that would spell this out are not standard C++.
    producer.check(
        rd_kafka_producev(producer.get(), RD_KAFKA_VTYPE_TOPIC, topic.c_str(), RD_KAFKA_VTYPE_PARTITION, partition,
                          RD_KAFKA_VTYPE_KEY, key ? key->data() : nullptr, key ? key->size() : 0, RD_KAFKA_VTYPE_VALUE,
                          value.data(), value.size(), RD_KAFKA_VTYPE_TIMESTAMP, timestamp_ms, RD_KAFKA_VTYPE_END),
        "sending");
  }
  producer.check(rd_kafka_flush(producer.get(), patience_ms), "sending");
  if (failed) producer.fail("a message was not delivered");
}

void check(rd_kafka_error_t* result) {
  const owned<rd_kafka_error_t, rd_kafka_error_destroy> problem{result};
  if (problem) throw std::runtime_error{rd_kafka_error_string(result)};
}

}  // namespace

bool broker::is_real() { return std::getenv("SERIATE_TEST_KAFKA") != nullptr; }

std::string broker::new_name() { return "seriate-test-" + std::to_string(std::random_device{}()); }

broker::broker() {
  if (const char* real = std::getenv("SERIATE_TEST_KAFKA")) {
    address_ = real;
    return;
  }
  mock_.emplace(lines{}, "mock-kafka");
  wait_until("the mock cluster starts", [&] { return mock_->out().ends_with('\n'); });
  address_ = split_lines(mock_->out()).front();
}

void broker::command(const std::string& line) {
  const std::size_t before = mock_->out().size();
  mock_->feed(line + '\n');
  wait_until("the mock cluster answers", [&] { return mock_->out().size() > before && mock_->out().ends_with('\n'); });
  if (!mock_->out().ends_with("NO_ERROR\n")) throw std::runtime_error{line + ": " + mock_->out()};
}

void broker::control(const std::string& action, int id) {
  const ending result = process{{action, std::to_string(id)}, control_script}.wait();
  if (result.status != 0) throw std::runtime_error{"can't " + action + " a broker: " + result.err};
}

void broker::stop() {
  if (!is_real()) {
    command("down");
    return;
  }
  for (const int id : {1, 2, 3}) control("kill", id);
}

void broker::start() {
  if (!is_real()) {
    command("up");
    return;
  }
  std::list<process> together;  // none can serve alone
  for (const char* id : {"1", "2", "3"}) together.emplace_back(lines{"start", id}, control_script);
  for (process& starting : together) {
    if (starting.wait().status != 0) throw std::runtime_error{"can't start a broker: " + starting.err()};
  }
}

void broker::hide_topic(const std::string& topic, bool hidden) { command((hidden ? "hide " : "show ") + topic); }

std::string broker::create_topic(int partitions, const std::string& name, const topic_options& options) {
  if (!is_real()) {
    command("topic " + name + ' ' + std::to_string(partitions));
    return name;
  }
  const owned<rd_kafka_NewTopic_t, rd_kafka_NewTopic_destroy> topic{
      rd_kafka_NewTopic_new(name.c_str(), partitions, options.replicas.empty() ? 3 : -1, nullptr, 0)};
  rd_kafka_NewTopic_t* request = topic.get();
  for (const auto& setting : options.settings) {
    rd_kafka_NewTopic_set_config(request, setting.name.c_str(), setting.value.c_str());
  }
  for (int partition = 0; auto brokers : options.replicas) {
    rd_kafka_NewTopic_set_replica_assignment(request, partition++, brokers.data(), brokers.size(), nullptr, 0);
  }
  administer(address_, [&](auto* admin, auto* queue) { rd_kafka_CreateTopics(admin, &request, 1, nullptr, queue); });
  wait_until_whole(name);
  return name;
}

void broker::wait_until_whole(const std::string& topic) const {
  const auto whole = [](const auto& each) { return each.leader >= 0 && each.isr_cnt == each.replica_cnt; };
  wait_for_topic(address_, topic, [&](auto all) { return !all.empty() && std::ranges::all_of(all, whole); });
}

void broker::delete_topic(const std::string& topic) const {
  const owned<rd_kafka_DeleteTopic_t, rd_kafka_DeleteTopic_destroy> doomed{rd_kafka_DeleteTopic_new(topic.c_str())};
  rd_kafka_DeleteTopic_t* request = doomed.get();
  administer(address_, [&](auto* admin, auto* queue) { rd_kafka_DeleteTopics(admin, &request, 1, nullptr, queue); });
  wait_for_topic(address_, topic, [](auto partitions) { return partitions.empty(); });
}

void broker::delete_messages_before(const std::string& topic, std::int64_t offset) const {
  const owned<rd_kafka_DeleteRecords_t, rd_kafka_DeleteRecords_destroy> doomed{
      rd_kafka_DeleteRecords_new(all_of(topic, 1, offset).get())};
  rd_kafka_DeleteRecords_t* request = doomed.get();
  administer(address_, [&](auto* admin, auto* queue) { rd_kafka_DeleteRecords(admin, &request, 1, nullptr, queue); });
}

void broker::take_rights_away(const std::string& topic) const {
  for (const auto& [operation, permission] :
       {std::pair{RD_KAFKA_ACL_OPERATION_DESCRIBE, RD_KAFKA_ACL_PERMISSION_TYPE_ALLOW},
        std::pair{RD_KAFKA_ACL_OPERATION_READ, RD_KAFKA_ACL_PERMISSION_TYPE_DENY}}) {
    const owned<rd_kafka_AclBinding_t, rd_kafka_AclBinding_destroy> rule{
        rd_kafka_AclBinding_new(RD_KAFKA_RESOURCE_TOPIC, topic.c_str(), RD_KAFKA_RESOURCE_PATTERN_LITERAL,
                                "User:validator", "*", operation, permission, nullptr, 0)};
    rd_kafka_AclBinding_t* request = rule.get();
    administer(address_, [&](auto* admin, auto* queue) { rd_kafka_CreateAcls(admin, &request, 1, nullptr, queue); });
  }
  // Brokers apply changes in order, so one that knows of a later topic knows of the rules.
  const std::string later = broker{}.create_topic(3);
  send(later, {{"", "", 0}, {"", "", 1}, {"", "", 2}});
}

void broker::send(const std::string& topic, const messages& batch) const {
  bool failed = false;
  deliver({{address_}, sender(failed)}, failed, topic, batch);
}

messages broker::read(const std::string& topic, int partitions) const {
  const kafka::client reader{{address_},
                             {.type = RD_KAFKA_CONSUMER,
                              .required = {{"group.id", topic + "-reader"},
                                           {"enable.auto.commit", "false"},
                                           {"enable.partition.eof", "true"},
                                           {"fetch.wait.max.ms", "10"}}}};
  reader.check(rd_kafka_assign(reader.get(), all_of(topic, partitions, RD_KAFKA_OFFSET_BEGINNING).get()), "assigning");
  messages found;
  std::set<std::int32_t> ended;
  while (std::ssize(ended) < partitions) {
    const owned<rd_kafka_message_t, rd_kafka_message_destroy> next{rd_kafka_consumer_poll(reader.get(), patience_ms)};
    if (!next) reader.fail("gave up reading " + topic);
    if (next->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
      ended.insert(next->partition);
      continue;
    }
    reader.check(next->err, "reading");
    found.push_back({std::string{static_cast<const char*>(next->key), next->key_len},
                     {static_cast<const char*>(next->payload), next->len}});
  }
  return found;
}

bool broker::has_committed_all(const std::string& group, const std::string& topic, int partitions) {
  if (std::exchange(observed_group_, group) != group || !observer_) {
    const kafka::properties settings{{"group.id", group}, {"isolation.level", "read_uncommitted"}};
    observer_.emplace(kafka::cluster{address_}, kafka::client::role{.type = RD_KAFKA_CONSUMER, .required = settings});
  }
  const kafka::partition_list committed = all_of(topic, partitions, RD_KAFKA_OFFSET_INVALID);
  const kafka::partition_list ends = all_of(topic, partitions, RD_KAFKA_OFFSET_END);
  if (rd_kafka_committed(observer_->get(), committed.get(), 2000) != RD_KAFKA_RESP_ERR_NO_ERROR ||
      rd_kafka_offsets_for_times(observer_->get(), ends.get(), 2000) != RD_KAFKA_RESP_ERR_NO_ERROR) {
    observer_.reset();  // one that has not joined the group may go on asking a broker that is no longer its coordinator
    return false;
  }
  return std::ranges::all_of(std::span{ends->elems, static_cast<std::size_t>(partitions)}, [&](const auto& end) {
    return rd_kafka_topic_partition_list_find(committed.get(), end.topic, end.partition)->offset == end.offset &&
           end.offset >= 0;
  });
}

transaction::transaction(const broker& cluster, const std::string& topic, const messages& batch)
    : producer_{{cluster.address()},
                sender(failed_, {{"transactional.id", broker::new_name()}, {"transaction.timeout.ms", "300000"}})} {
  check(rd_kafka_init_transactions(producer_.get(), patience_ms));
  check(rd_kafka_begin_transaction(producer_.get()));
  deliver(producer_, failed_, topic, batch);
}

void transaction::commit() const { check(rd_kafka_commit_transaction(producer_.get(), patience_ms)); }
void transaction::abort() const { check(rd_kafka_abort_transaction(producer_.get(), patience_ms)); }

}  // namespace rig
