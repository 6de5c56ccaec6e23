// When a partition gives no messages, time must pass only if it truly has none to give.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <csignal>
#include <future>
#include <thread>

#include "rig/deployment.hpp"
#include "rig/scenario.hpp"
#include "sources/kafka/contact.hpp"

namespace rig {
namespace {

using namespace std::chrono_literals;
using testing::Each;
using testing::HasSubstr;
using testing::SizeIs;
using silence = in_scratch_folder;
using outages = in_scratch_folder;

/// An attempt is judged after six seconds of silence, and a break is twice as long.
const lines hasty{"--gap", "3s", "--max-delay", "3s", "--key-check", "off"};
constexpr auto long_break = 12s;
/// With this, a worker keeps its partitions and their state through a break.
constexpr const char* long_session = "session.timeout.ms=120000\n";

/// Successful attempts in a topic's first partition, which a break cuts in two.
struct interrupted_traffic {
  static constexpr std::size_t open_at_the_break = 10;
  static constexpr std::size_t attempts = open_at_the_break + 24;

  /// `kept_apart`: the access points send all that they kept during the break, and then the gateway does.
  explicit interrupted_traffic(const deployment& site, bool kept_apart = false) {
    messages gateway;
    for (std::size_t client = 0; client < attempts; ++client) {
      const bool early = client < open_at_the_break;
      const auto start = early ? dawn : dawn + 500ms * static_cast<int>(client - open_at_the_break);
      const messages steps = connection(site.topic + "-client-" + std::to_string(client), start);
      append(early ? before : backlog, slice(steps, 0, 2));
      append(kept_apart ? gateway : backlog, slice(steps, 1, 2));
    }
    append(backlog, gateway);
    append(backlog, renewals(dawn + long_break, 3s));
    for (message& each : before) each.partition = 0;
    for (message& each : backlog) each.partition = 0;
  }

  messages before;
  messages backlog;
};

/// Returns once silence has brought two verdicts, one after the other, out of a topic's second partition.
void let_silence_pass(const deployment& site) {
  for (const int round : {0, 1}) {
    const std::string client = "silent-" + std::to_string(round);
    messages steps = connection(client, dawn + round * 20s);
    for (message& each : steps) each.partition = 1;
    site.send(steps);
    wait_until("silence ends " + client, [&] { return occurrences(read_file("verdicts"), client) > 0; });
  }
}

void expect_successes(deployment& site, std::size_t count) {
  site.finish(count);
  EXPECT_EQ(site.rejects(), "");
  EXPECT_THAT(site.verdicts(), AllOf(SizeIs(count), Each(HasSubstr(R"("verdict":"success")"))));
}

TEST_F(silence, is_not_what_a_frozen_worker_has_heard) {
  deployment site{{.flags = hasty, .properties = long_session}};
  const interrupted_traffic traffic{site};
  site.send(traffic.before);
  const process& worker = site.add_worker();
  site.wait_until_all_is_saved();
  worker.freeze();
  site.send(traffic.backlog);
  std::this_thread::sleep_for(long_break);
  worker.send(SIGCONT);
  expect_successes(site, interrupted_traffic::attempts);
}

TEST_F(silence, is_not_an_open_transaction) {
  if (!broker::is_real()) GTEST_SKIP() << needs_real_brokers;
  deployment site{{.partitions = 2, .flags = hasty}};
  const interrupted_traffic traffic{site};
  site.send(traffic.before);
  const transaction open{site.cluster, site.topic, failures_among(traffic.before)};
  site.send(traffic.backlog);
  site.add_worker();
  let_silence_pass(site);
  EXPECT_THAT(site.verdicts(), SizeIs(2));
  open.abort();
  expect_successes(site, interrupted_traffic::attempts + 2);
}

TEST_F(silence, after_which_a_new_owner_reads_two_backlogs_cuts_no_attempt) {
  deployment site{{.flags = hasty}};
  const interrupted_traffic traffic{site, true};
  site.send(traffic.before);
  process& first = site.add_worker();
  site.wait_until_all_is_saved();
  ASSERT_EQ(end_with(first, SIGTERM), 0);
  site.send(traffic.backlog);
  site.add_worker();
  expect_successes(site, interrupted_traffic::attempts);
}

TEST_F(outages, of_all_brokers_cut_no_attempt) {
  deployment site{{.flags = hasty + lines{"--outage-grace", "8s"}, .properties = long_session}};
  const interrupted_traffic traffic{site, true};
  site.send(traffic.before);
  site.add_worker();
  site.wait_until_all_is_saved();
  site.cluster.stop();
  auto producers = std::async(std::launch::async, [&] { site.send(traffic.backlog); });
  std::this_thread::sleep_for(long_break);
  site.cluster.start();
  producers.get();
  expect_successes(site, interrupted_traffic::attempts);
}

TEST_F(outages, of_one_broker_cut_no_attempt_and_hold_up_no_other_partition) {
  if (!broker::is_real()) GTEST_SKIP() << needs_real_brokers;
  // Without broker 3, one topic's first partition has no leader. The other's has one, which answers but takes nothing.
  const lines flags = hasty + lines{"--outage-grace", "6s"};
  deployment leaderless{{.partitions = 2, .flags = flags, .options = {.replicas = {{3}, {1}}}}};
  deployment unwritable{{.partitions = 2, .flags = flags, .options = {.replicas = {{1, 3}, {1, 2}}}}};
  std::vector<const process*> workers;
  for (deployment* site : {&leaderless, &unwritable}) {
    site->send(interrupted_traffic{*site}.before);
    workers.push_back(&site->add_worker());
    site->wait_until_all_is_saved();
    workers.back()->freeze();  // for however long the broker takes to leave
  }
  broker::control("stop", 3);
  for (const process* worker : workers) worker->send(SIGCONT);

  const auto send_backlog = [](const deployment* site) { site->send(interrupted_traffic{*site, true}.backlog); };
  auto first = std::async(std::launch::async, send_backlog, &leaderless);
  auto second = std::async(std::launch::async, send_backlog, &unwritable);
  let_silence_pass(unwritable);
  EXPECT_THAT(deployment::verdicts(), SizeIs(2));
  broker::control("start", 3);
  first.get();
  second.get();
  for (deployment* site : {&leaderless, &unwritable}) expect_successes(*site, 2 * interrupted_traffic::attempts + 2);
}

constexpr seriate::processing_time zero{};

TEST(contact, counts_time_only_once_its_messages_are_read) {
  validator::contact leader{30s};
  leader.hear(zero + 1s, 9, 7);
  leader.hear(zero + 2s, 9, 7);
  EXPECT_FALSE(leader.caught_up());
  EXPECT_EQ(leader.clock(), zero);
  leader.hear(zero + 3s, 12, 9);
  EXPECT_TRUE(leader.caught_up()) << "a busy partition is never read to its very end";
  EXPECT_EQ(leader.clock(), zero + 1s);
  leader.hear(zero + 1h, 12, 12);
  leader.hear(zero + 1h + 1s, 12, 12);
  EXPECT_EQ(leader.clock(), zero + 4s) << "an hour without answers is not an hour of silence";
}

TEST(contact, after_trouble_reads_all_that_came_within_the_grace_first) {
  validator::contact leader{30s};
  leader.hear(zero + 1s, 9, 9);
  EXPECT_TRUE(leader.note_trouble(zero + 10min));
  EXPECT_FALSE(leader.note_trouble(zero + 10min));
  leader.hear(zero + 10min + 1s, 9, 9);
  leader.hear(zero + 10min + 30s, 500, 400);
  EXPECT_TRUE(leader.recovering());
  EXPECT_FALSE(leader.caught_up());
  EXPECT_EQ(leader.clock(), zero);
  leader.hear(zero + 10min + 31s, 600, 500);
  EXPECT_FALSE(leader.recovering());
}

}  // namespace
}  // namespace rig
