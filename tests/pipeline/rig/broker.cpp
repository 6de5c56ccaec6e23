#include "rig/broker.hpp"

#include <algorithm>
#include <cstdlib>
#include <random>
#include <set>
#include <span>
#include <stdexcept>
#include <utility>

#include "kafka/consumer.hpp"

namespace rig {
namespace {

constexpr int patience_ms = 60'000;

kafka::partition_list all_of(const std::string& topic, int partitions, kafka::offset position) {
  kafka::partition_list list{rd_kafka_topic_partition_list_new(partitions)};
  for (int partition = 0; partition < partitions; ++partition) {
    rd_kafka_topic_partition_list_add(list.get(), topic.c_str(), partition)->offset = position;
  }
  return list;
}

void run_command_in(const char* variable) {
  process shell{{"-c", std::getenv(variable)}, "/bin/sh"};
  if (status_of(shell) != 0) throw std::runtime_error{std::string{variable} + " failed: " + shell.err()};
}

void create_real_topic(const std::string& address, const std::string& name, int partitions) {
  const kafka::client admin{{address}, {.type = RD_KAFKA_PRODUCER}};
  const kafka::owned<rd_kafka_queue_t, rd_kafka_queue_destroy> answers{rd_kafka_queue_new(admin.get())};
  const kafka::owned<rd_kafka_NewTopic_t, rd_kafka_NewTopic_destroy> topic{
      rd_kafka_NewTopic_new(name.c_str(), partitions, 1, nullptr, 0)};
  rd_kafka_NewTopic_t* request = topic.get();
  rd_kafka_CreateTopics(admin.get(), &request, 1, nullptr, answers.get());
  const kafka::owned<rd_kafka_event_t, rd_kafka_event_destroy> answer{rd_kafka_queue_poll(answers.get(), -1)};
  admin.check(rd_kafka_event_error(answer.get()), "creating a topic");
  std::size_t count = 0;
  const auto* const* results = rd_kafka_CreateTopics_result_topics(answer.get(), &count);
  admin.check(rd_kafka_topic_result_error(results[0]), "creating a topic");
}

}  // namespace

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

bool broker::can_stop() const {
  return is_mock() || (std::getenv("SERIATE_TEST_KAFKA_STOP") && std::getenv("SERIATE_TEST_KAFKA_START"));
}

void broker::stop() { is_mock() ? command("down") : run_command_in("SERIATE_TEST_KAFKA_STOP"); }
void broker::start() { is_mock() ? command("up") : run_command_in("SERIATE_TEST_KAFKA_START"); }

std::string broker::create_topic(int partitions) {
  std::string name = "seriate-test-" + std::to_string(std::random_device{}());
  if (is_mock()) {
    command("topic " + name + ' ' + std::to_string(partitions));
  } else {
    create_real_topic(address_, name, partitions);
  }
  return name;
}

void broker::send(const std::string& topic, const messages& batch) const {
  bool failed = false;
  const auto on_delivery = [](rd_kafka_t*, const rd_kafka_message_t* sent, void* opaque) {
    kafka::client::owner_of<bool>(opaque) |= sent->err != RD_KAFKA_RESP_ERR_NO_ERROR;
  };
  const kafka::client producer{{address_},
                               {.type = RD_KAFKA_PRODUCER,
                                .required = {{"partitioner", "murmur2_random"}, {"enable.idempotence", "true"}},
                                .set_callbacks = [&](auto* conf) { rd_kafka_conf_set_dr_msg_cb(conf, on_delivery); },
                                .owner = &failed}};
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
    const kafka::owned<rd_kafka_message_t, rd_kafka_message_destroy> next{
        rd_kafka_consumer_poll(reader.get(), patience_ms)};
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

std::int64_t broker::committed(const std::string& group, const std::string& topic, int partitions) {
  if (std::exchange(observed_group_, group) != group) {
    const kafka::properties settings{{"group.id", group}, {"reconnect.backoff.max.ms", "200"}};
    observer_.emplace(kafka::cluster{address_}, kafka::client::role{.type = RD_KAFKA_CONSUMER, .required = settings});
  }
  const kafka::partition_list list = all_of(topic, partitions, RD_KAFKA_OFFSET_INVALID);
  if (rd_kafka_committed(observer_->get(), list.get(), 1000) != RD_KAFKA_RESP_ERR_NO_ERROR) return 0;
  std::int64_t sum = 0;
  for (const auto& entry : std::span{list->elems, static_cast<std::size_t>(list->cnt)}) {
    sum += std::max<std::int64_t>(entry.offset, 0);
  }
  return sum;
}

}  // namespace rig
