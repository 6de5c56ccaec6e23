// Topics that are missing, emptied, replaced or compacted. A worker either reads every message or says that it can't.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <csignal>
#include <thread>

#include "rig/deployment.hpp"
#include "rig/scenario.hpp"

namespace rig {
namespace {

using testing::HasSubstr;
using testing::SizeIs;

/// Starts with a worker that has saved the four messages of one attempt.
struct topic_changes : in_scratch_folder {
  process& worker_that_has_saved(librdkafka version = librdkafka::built_with) {
    site.send(connection("client", dawn));
    process& worker = site.add_worker({}, version);
    site.wait_until_all_is_saved();
    return worker;
  }

  void make_anew(int attempts) {
    site.cluster.delete_topic(site.topic);
    site.cluster.create_topic(1, site.topic);
    messages batch;
    for (int client = 0; client < attempts; ++client) append(batch, connection("new-" + std::to_string(client), dawn));
    site.send(batch);
  }

  void expect_loss(process& worker, const std::string& cause) {
    EXPECT_EQ(status_of(worker), 2);
    EXPECT_THAT(worker.err(), AllOf(HasSubstr("offset 4 of " + site.topic + "-0 is not in Kafka any more"),
                                    HasSubstr(cause), HasSubstr("remove " + site.checkpoints_of(0))));
  }

  deployment site{{}};
};

TEST_F(topic_changes, messages_that_expire_unread_are_an_error) {
  ASSERT_EQ(end_with(worker_that_has_saved(), SIGTERM), 0);
  message padded = event("client", dawn, "roam");
  padded.value.append(500'000, ' ');  // the mock keeps 5 MiB
  site.send(messages(14, padded));
  if (broker::is_real()) site.cluster.delete_messages_before(site.topic, 5);
  expect_loss(site.add_worker(), "deleted unread");
}

TEST_F(topic_changes, messages_that_expire_once_read_are_no_loss) {
  if (!broker::is_real()) GTEST_SKIP() << needs_real_brokers;
  ASSERT_EQ(end_with(worker_that_has_saved(), SIGTERM), 0);
  transaction{site.cluster, site.topic, failures_among(connection("client", dawn))}.abort();
  site.cluster.delete_messages_before(site.topic, 4);
  site.send(renewals(dawn));
  site.add_worker();
  site.finish(1);
  EXPECT_THAT(site.verdicts(), testing::ElementsAre(HasSubstr(R"("verdict":"success")")));
}

TEST_F(topic_changes, one_made_anew_is_not_resumed_whether_longer_or_shorter) {
  if (!broker::is_real()) GTEST_SKIP() << needs_real_brokers;
  ASSERT_EQ(end_with(worker_that_has_saved(), SIGTERM), 0);
  for (const int attempts : {500, 0}) {
    make_anew(attempts);
    for (const librdkafka version : {librdkafka::built_with, librdkafka::newer}) {
      expect_loss(site.add_worker({}, version), "made anew");
    }
  }
  EXPECT_THAT(site.verdicts(), SizeIs(0));
}

// NOLINTNEXTLINE(misc-multiple-inheritance): GoogleTest gives a fixture a parameter in this way
struct replaced_under_a_worker : topic_changes, testing::WithParamInterface<librdkafka> {};

TEST_P(replaced_under_a_worker, is_noticed) {
  if (!broker::is_real()) GTEST_SKIP() << needs_real_brokers;
  append_to_file("kafka.properties", "session.timeout.ms=120000\n");
  process& worker = worker_that_has_saved(GetParam());
  worker.freeze();
  make_anew(500);
  std::this_thread::sleep_for(std::chrono::seconds{2});  // the shortest absence after which a worker checks its place
  worker.send(SIGCONT);
  expect_loss(worker, "made anew");
}

INSTANTIATE_TEST_SUITE_P(topic, replaced_under_a_worker, testing::Values(librdkafka::built_with, librdkafka::newer),
                         [](const auto& each) { return each.param == librdkafka::newer ? "newer" : "built_with"; });

TEST_F(topic_changes, one_that_is_unknown_for_a_moment_ends_no_worker) {
  if (broker::is_real()) GTEST_SKIP() << "only the mock cluster can be made to forget a topic for a moment";
  const process& worker = worker_that_has_saved();
  site.cluster.hide_topic(site.topic, true);
  wait_for_log(site.add_worker(), "waiting for Kafka");
  site.cluster.hide_topic(site.topic, false);
  site.send(renewals(dawn));
  site.finish(1);
  EXPECT_TRUE(has_logged(worker, "assigned"));
}

using missing_topics = in_scratch_folder;

TEST_F(missing_topics, are_waited_for_a_little_and_then_refused) {
  if (!broker::is_real()) GTEST_SKIP() << needs_real_brokers;
  broker cluster;
  const std::string name = broker::new_name();
  write_file("events", scenario{{.events = 100}}.text());
  const auto reading = [&](const std::string& topic) {
    return process{{"--kafka", cluster.address(), "--topic", topic, "--group", topic}};
  };
  const auto writing = [&](const std::string& topic) {
    return process{{"events", "--kafka", cluster.address(), "--output-topic", topic}};
  };
  process misspelt_input = reading(name + "-typo");
  process misspelt_output = writing(name + "-typo");
  const process early_reader = reading(name);
  process early_writer = writing(name);
  wait_for_log(early_reader, "waiting for Kafka");
  cluster.create_topic(1, name);
  wait_for_log(early_reader, "assigned");
  EXPECT_EQ(status_of(early_writer), 0) << early_writer.err();
  for (process* misspelt : {&misspelt_input, &misspelt_output}) {
    EXPECT_EQ(status_of(*misspelt), 2);
    EXPECT_THAT(split_lines(misspelt->err()).back(), AllOf(HasSubstr(name + "-typo"), HasSubstr("Unknown topic")));
  }
}

using compacted_topics = in_scratch_folder;

TEST_F(compacted_topics, are_refused) {
  if (!broker::is_real()) GTEST_SKIP() << needs_real_brokers;
  for (const char* policy : {"compact", "delete,compact"}) {
    deployment site{{.options = {.settings = {{"cleanup.policy", policy}}}}};
    process& worker = site.add_worker();
    EXPECT_EQ(status_of(worker), 2);
    EXPECT_THAT(worker.err(), AllOf(HasSubstr("is compacted"), Not(HasSubstr("assigned"))));
  }
}

}  // namespace
}  // namespace rig
