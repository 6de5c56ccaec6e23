// What is read from Kafka and written to it while nothing fails.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <csignal>
#include <stdexcept>

#include <fmt/format.h>

#include "rig/deployment.hpp"
#include "rig/scenario.hpp"
#include "sources/kafka/key_check.hpp"

namespace rig {
namespace {

using namespace std::chrono_literals;
using testing::Each;
using testing::HasSubstr;
using testing::Not;
using testing::SizeIs;
using topics = in_scratch_folder;
using outages = in_scratch_folder;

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
  // The wrong clocks outvote the first clients, whose attempts then end only by silence. So the spans are short.
  deployment site{{.partitions = 2, .flags = {"--gap", "3s", "--max-delay", "3s"}}};
  messages batch;
  messages later;
  for (int client = 0; client < 40; ++client) {
    const messages steps = connection("across-" + std::to_string(client), dawn);
    append(batch, slice(steps, 0, 2));
    append(later, slice(steps, 1, 2));
  }
  const auto now = floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
  for (int client = 0; client < 600; ++client) {
    batch.push_back(event("wrong-" + std::to_string(client), client < 300 ? now - 1h : now + 30min, "dhcp"));
  }
  append(batch, {{"x", "{\"client\":"}, {"x", ""}, {std::nullopt, event("unkeyed", dawn, "auth").value}});
  append(batch, later);
  for (int client = 0; client < 40; ++client) append(batch, connection("after-" + std::to_string(client), dawn + 1s));
  append(batch, renewals(dawn + 1s, 3s));
  site.send(batch);
  const process& worker = site.add_worker();
  site.finish(80);

  EXPECT_THAT(site.verdicts(), AllOf(SizeIs(80), Each(HasSubstr(R"("verdict":"success")"))));
  EXPECT_THAT(split_lines(site.rejects()), SizeIs(3));
  EXPECT_THAT(worker.err(), HasSubstr("the message has no key"));
}

TEST_F(topics, a_topic_that_is_not_keyed_by_client_is_refused_unless_vouched_for) {
  scenario traffic{{.events = 1000}};
  for (message& next : traffic.events) {
    next.partition = next.key->back() % 2;
    next.key.reset();
  }
  deployment site{{.partitions = 2}};
  site.send(traffic.events);
  process& checking = site.add_worker();
  process trusting{
      {"--kafka", site.cluster.address(), "--topic", site.topic, "--group", site.topic, "--key-check", "off"}};

  EXPECT_EQ(status_of(checking), 2);
  EXPECT_THAT(checking.err(), HasSubstr("the topic is not keyed by client"));
  EXPECT_THAT(site.verdicts(), SizeIs(0));
  wait_until("all verdicts are out", [&] { return split_lines(trusting.out()).size() >= traffic.truths.size(); });
  EXPECT_EQ(end_with(trusting, SIGTERM), 0);  // so that its last line is whole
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

TEST_F(outages, are_waited_out_by_the_output_topic) {
  const scenario traffic{{.events = 200}};
  write_file("events", traffic.text());
  write_file("properties", "message.timeout.ms=1000\n");
  broker cluster;
  const std::string topic = cluster.create_topic(1);
  cluster.stop();
  process validator{{"events", "--kafka", cluster.address(), "--output-topic", topic, "--kafka-config", "properties"}};
  wait_until("it has failed once", [&] { return has_logged(validator, "unavailable"); });
  cluster.start();
  ASSERT_EQ(status_of(validator), 0) << validator.err();
  EXPECT_EQ(difference(distinct_values(cluster.read(topic, 1)), traffic.finite_run()), "");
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
    return check.objection({.mac = validator::parse_mac(name), .client = name, .ap = {}, .time = time}, key, partition,
                           partitions);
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

}  // namespace
}  // namespace rig
