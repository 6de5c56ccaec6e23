// What is read from Kafka and written to it while nothing fails.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <csignal>
#include <set>
#include <stdexcept>

#include <fmt/format.h>

#include "rig/deployment.hpp"
#include "rig/scenario.hpp"
#include "sources/kafka/contact.hpp"
#include "sources/kafka/key_check.hpp"

namespace rig {
namespace {

using namespace std::chrono_literals;
using testing::Each;
using testing::HasSubstr;
using testing::Not;
using testing::SizeIs;
using topics = in_scratch_folder;

TEST_F(topics, when_traffic_stops_the_last_verdicts_come_out) {
  broker cluster;
  const std::string topic = cluster.create_topic(3);
  const lines shared{"--kafka", cluster.address(), "--topic", topic, "--max-delay", "500ms", "--gap", "500ms"};
  process generator{lines{"--events", "2000", "--csv", "--truth", "truth"} + shared, "generate-connections"};
  ASSERT_EQ(status_of(generator), 0) << generator.err();
  const lines truths = sorted(split_lines(read_file("truth")));

  process worker{lines{"--group", topic, "--log-interval", "200ms", "--report", "page"} + shared};
  wait_until("all verdicts are out", [&] { return split_lines(worker.out()).size() >= truths.size(); });
  EXPECT_THAT(read_file("page"), HasSubstr("Funnel"));
  EXPECT_EQ(end_with(worker, SIGTERM), 0);
  EXPECT_EQ(difference(as_truths(split_lines(worker.out())), truths), "");
  EXPECT_THAT(worker.err(), AllOf(HasSubstr("lag 0 messages"), HasSubstr("watermark 2025-03-04T")));
}

TEST_F(topics, bad_messages_and_wrong_clocks_cost_no_other_event) {
  deployment site{2};
  messages batch;
  for (int client = 0; client < 40; ++client) append(batch, connection("before-" + std::to_string(client), dawn));
  // So many agree that only the messages' timestamps show them to be wrong.
  const auto now = floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
  for (message wrong : renewals(now - 1h)) {
    wrong.timestamp_ms = (now - 3h).time_since_epoch().count();
    batch.push_back(wrong);
  }
  // Here the producer's clock is as wrong as the events'.
  for (message wrong : renewals(now + 30min)) {
    wrong.timestamp_ms = (now + 30min).time_since_epoch().count();
    batch.push_back(wrong);
  }
  append(batch, {{"x", "{\"client\":"}, {"x", ""}, {std::nullopt, event("unkeyed", dawn, "auth").value}});
  for (int client = 0; client < 40; ++client) append(batch, connection("after-" + std::to_string(client), dawn + 1s));
  append(batch, renewals(dawn + 1h));
  site.send(batch);
  const process& worker = site.add_worker();
  site.finish();

  EXPECT_THAT(site.verdicts(), AllOf(SizeIs(80), Each(HasSubstr(R"("verdict":"success")"))));
  EXPECT_THAT(split_lines(site.rejects()), SizeIs(3));
  EXPECT_THAT(worker.err(), AllOf(HasSubstr("the message has no key"), HasSubstr("is not believed")));
}

TEST_F(topics, a_topic_that_is_not_keyed_by_client_is_refused_unless_vouched_for) {
  scenario traffic{{.events = 1000}};
  for (message& next : traffic.events) {
    next.partition = next.key->back() % 2;
    next.key.reset();
  }
  deployment site{2};
  site.send(traffic.events);
  process& checking = site.add_worker();
  process trusting{
      {"--kafka", site.cluster.address(), "--topic", site.topic, "--group", site.topic, "--key-check", "off"}};

  EXPECT_EQ(status_of(checking), 2);
  EXPECT_THAT(checking.err(), HasSubstr("the topic is not keyed by client"));
  EXPECT_THAT(site.verdicts(), SizeIs(0));
  wait_until("all verdicts are out", [&] { return split_lines(trusting.out()).size() >= traffic.truths.size(); });
  EXPECT_EQ(difference(as_truths(split_lines(trusting.out())), traffic.truths), "");
}

TEST_F(topics, a_repeat_to_the_output_topic_is_the_same_record_under_the_same_key) {
  const scenario traffic{{.events = 2000}};
  write_file("events", traffic.text());
  broker cluster;
  const std::string topic = cluster.create_topic(2);
  for (int run = 0; run < 2; ++run) {
    process validator{{"events", "--kafka", cluster.address(), "--output-topic", topic}};
    ASSERT_EQ(status_of(validator), 0) << validator.err();
    EXPECT_EQ(validator.out(), "");
  }
  lines records;
  for (const message& record : cluster.read(topic, 2)) {
    EXPECT_TRUE(record.value.starts_with(R"({"id":")" + *record.key + '"')) << record.value;
    records.push_back(record.value);
  }
  const lines once = traffic.finite_run();
  EXPECT_EQ(difference(sorted(records), sorted(once + once)), "");
}

TEST_F(topics, the_output_topic_is_waited_for) {
  const scenario traffic{{.events = 200}};
  write_file("events", traffic.text());
  write_file("properties", "message.timeout.ms=1000\n");
  broker cluster;
  if (!cluster.can_stop()) GTEST_SKIP() << "SERIATE_TEST_KAFKA_STOP and SERIATE_TEST_KAFKA_START are not set";
  const std::string topic = cluster.create_topic(1);
  cluster.stop();
  process validator{{"events", "--kafka", cluster.address(), "--output-topic", topic, "--kafka-config", "properties"}};
  wait_until("it has failed once", [&] { return has_logged(validator, "unavailable"); });
  cluster.start();
  ASSERT_EQ(status_of(validator), 0) << validator.err();
  std::set<std::string> records;
  for (const message& record : cluster.read(topic, 1)) records.insert(record.value);
  EXPECT_EQ(difference({records.begin(), records.end()}, traffic.finite_run()), "");
}

TEST_F(topics, secrets_are_never_printed) {
  const broker cluster;
  const auto start_with = [&](const std::string& properties) {
    write_file("properties", properties);
    return process{
        {"--kafka", cluster.address(), "--topic", "events", "--group", "workers", "--kafka-config", "properties"}};
  };
  for (const char* mistake :
       {"hunter2", "hunter2=", "sasl.pasword=hunter2", "sasl.password hunter2",
        "security.protocol=sasl_ssl sasl.password=hunter2", "sasl.jaas.config=password=hunter2"}) {
    process worker = start_with(std::string{"# a comment\r\n"} + mistake);
    EXPECT_EQ(status_of(worker), 2);
    EXPECT_THAT(worker.err(), AllOf(HasSubstr("properties:2: "), Not(HasSubstr("hunter2"))));
  }
  // librdkafka would quote this one in its log.
  process worker = start_with(
      "debug=all\nsecurity.protocol=sasl_plaintext\nsasl.mechanism=OAUTHBEARER\n"
      "enable.sasl.oauthbearer.unsecure.jwt=true\nsasl.oauthbearer.config=principal=me hunter2\n");
  wait_until("it has logged the mistake",
             [&] { return has_logged(worker, "beginning at: ***") || worker.has_ended(); });
  EXPECT_THAT(worker.err(), AllOf(HasSubstr("beginning at: ***"), Not(HasSubstr("hunter2"))));
}

TEST_F(topics, flags_that_do_not_go_together_are_refused) {
  const broker cluster;
  const lines kafka{"--kafka", cluster.address()};
  const lines input = kafka + lines{"--topic", "t", "--group", "g"};
  for (const auto& [flags, cause] : std::vector<std::pair<lines, std::string>>{
           {kafka, "--kafka needs"},
           {kafka + lines{"--topic", "t"}, "need each other"},
           {{"--topic", "t", "--group", "g"}, "need --kafka"},
           {input + lines{"--output-topic", "t"}, "must not be the topic that is read"},
           {input + lines{"events.csv"}, "together with files"},
           {input + lines{"--kafka-config", "no-such-file"}, "no-such-file"}}) {
    process worker{flags};
    EXPECT_EQ(status_of(worker), 2);
    EXPECT_THAT(worker.err(), HasSubstr(cause));
  }
}

/// Shows a `key_check` clients with MAC addresses, on a topic with six partitions.
struct keys : testing::Test {
  static constexpr int partitions = 6;

  static std::string spelling_of(int client, std::string_view separator = ":") {
    return fmt::format("0200{0}5e10{0}{1:04x}", separator, client);
  }

  static int place(const std::string& key, decltype(rd_kafka_msg_partitioner_murmur2)* partitioner) {
    return partitioner(nullptr, key.data(), key.size(), partitions, nullptr, nullptr);
  }

  std::string_view show(int client, const std::string& key, int partition, traffic::instant time = dawn) {
    const std::string name = spelling_of(client);
    return check.objection(
        {.mac = validator::parse_mac(name), .client = validator::hashed_name(name), .ap = {}, .time = time}, key,
        partition, partitions);
  }

  validator::key_check check{3min};
};

TEST_F(keys, a_key_may_spell_its_client_otherwise_and_be_placed_by_any_rule) {
  for (int round = 0; round < 2; ++round) {
    for (int client = 0; client < 5000; ++client) {
      ASSERT_EQ(show(client, '"' + spelling_of(client, "-") + '"', client % partitions), "");
    }
  }
}

TEST_F(keys, rare_strays_are_only_rejected) {
  for (int client = 0; client < 5000; ++client) {
    const bool stray = client % 200 == 0;
    ASSERT_EQ(show(client, stray ? "access-point-7" : spelling_of(client), 0).empty(), !stray);
  }
}

TEST_F(keys, a_client_in_two_partitions_or_under_two_keys_is_noticed) {
  EXPECT_EQ(show(1, spelling_of(1), 0), "");
  EXPECT_THAT(show(1, spelling_of(1), 1), HasSubstr("another partition"));
  EXPECT_THAT(show(1, spelling_of(1, "-"), 0), HasSubstr("two ways"));
  EXPECT_EQ(show(1, spelling_of(1), 1, dawn + 4min), "") << "after the gap it shares no attempt with the first";
}

TEST_F(keys, two_partitioners_are_noticed_from_one_partition) {
  const auto read_partition_zero = [&] {
    for (int client = 0; client < 5000; ++client) {
      const std::string key = spelling_of(client);
      if (place(key, rd_kafka_msg_partitioner_murmur2) == 0 || place(key, rd_kafka_msg_partitioner_consistent) == 0) {
        ASSERT_EQ(show(client, key, 0), "");
      }
    }
  };
  EXPECT_THAT(read_partition_zero, testing::ThrowsMessage<std::runtime_error>(HasSubstr("as Java does")));
}

constexpr seriate::processing_time zero{};

TEST(contact, silence_runs_only_between_answers_that_confirm_the_end) {
  validator::contact leader{30s};
  EXPECT_FALSE(leader.caught_up(7));
  leader.hear(zero + 1s, 9, 7);
  EXPECT_FALSE(leader.caught_up(7));
  leader.hear(zero + 2s, 9, 9);
  leader.hear(zero + 3s, 9, 9);
  EXPECT_TRUE(leader.caught_up(9));
  EXPECT_FALSE(leader.caught_up(10));
  EXPECT_EQ(leader.silence_clock(), zero + 1s);
  leader.hear(zero + 1h, 9, 9);
  EXPECT_EQ(leader.silence_clock(), zero + 3s) << "an hour without answers is not an hour of silence";
}

TEST(contact, after_an_outage_all_that_came_within_the_grace_is_read_first) {
  validator::contact leader{30s};
  leader.hear(zero, 9, 9);
  leader.lose();
  EXPECT_FALSE(leader.caught_up(9));
  leader.hear(zero + 10min, 9, 9);
  leader.hear(zero + 10min + 30s, 500, 400);
  EXPECT_TRUE(leader.recovering());
  leader.hear(zero + 10min + 31s, 600, 500);
  EXPECT_FALSE(leader.recovering());
  EXPECT_EQ(leader.silence_clock(), zero);
}

}  // namespace
}  // namespace rig
