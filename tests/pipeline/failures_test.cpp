// Workers, brokers and sinks that come and go.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <csignal>
#include <filesystem>
#include <thread>
#include <utility>

#include "rig/deployment.hpp"
#include "rig/scenario.hpp"

namespace rig {
namespace {

using namespace std::chrono_literals;
using testing::Each;
using testing::HasSubstr;
using testing::Not;
using testing::SizeIs;
using failures = in_scratch_folder;
using outages = in_scratch_folder;

/// However slowly the test runs, its pauses then end no attempt.
constexpr auto delay = 10min;
const lines long_delay{"--max-delay", "10min"};

/// Hours of event time, so that verdicts come out all along.
scenario slow_traffic(std::uint64_t events) {
  return scenario{{.events = events, .new_clients_per_second = 0.5, .busy_clients = 3}, delay};
}

/// Each broker leaves and returns in turn, the second by a crash, while transactions are aborted and committed.
void restart_each_broker(deployment& site, const std::string& output, const std::function<messages()>& next_slice) {
  for (const int id : {1, 2, 3}) {
    const messages first = next_slice();
    const transaction doomed{site.cluster, site.topic, failures_among(first)};
    site.send(first);
    broker::control(id == 2 ? "kill" : "stop", id);
    doomed.abort();
    transaction{site.cluster, site.topic, next_slice()}.commit();
    broker::control("start", id);
    for (const std::string& topic : {site.topic, output}) site.cluster.wait_until_whole(topic);
  }
}

TEST_F(outages, of_every_part_leave_exactly_the_verdicts_of_a_run_over_a_file) {
  if (!database::is_installed()) GTEST_SKIP() << "clickhouse-server is not installed";
  const scenario traffic = slow_traffic(30'000);
  database clickhouse;
  deployment site{{.partitions = 6, .flags = long_delay + lines{"--clickhouse", clickhouse.url()}}};
  const std::string output = site.cluster.create_topic(2);
  const auto add_worker = [&](librdkafka version) -> process& {
    return site.add_worker({"--output-topic", output}, version);
  };
  constexpr int slices = 16;
  int slices_sent = 0;
  const auto next_slice = [&] { return slice(traffic.events, slices_sent++, slices); };
  const auto send_more = [&] { site.send(next_slice()); };

  process& killed = add_worker(librdkafka::built_with);
  process& frozen = add_worker(librdkafka::built_with);
  process& killed_while_retrying = add_worker(librdkafka::newer);
  send_more();
  for (const process* worker : {&killed, &frozen, &killed_while_retrying}) wait_for_log(*worker, "assigned");
  site.wait_until_all_is_saved();

  send_more();
  end_with(killed, SIGKILL);
  const process& added = add_worker(librdkafka::newer);
  send_more();
  wait_for_log(added, "assigned");
  site.wait_until_all_is_saved();

  send_more();
  frozen.freeze();
  send_more();
  site.wait_until_all_is_saved();  // so the group has given up on it
  send_more();
  const std::size_t assignments = occurrences(frozen.err(), "assigned");
  frozen.send(SIGCONT);
  wait_until("the frozen worker is back", [&] { return occurrences(frozen.err(), "assigned") > assignments; });

  clickhouse.kill();
  send_more();
  wait_for_log(killed_while_retrying, "is unavailable");
  end_with(killed_while_retrying, SIGKILL);
  add_worker(librdkafka::built_with);
  send_more();
  clickhouse.start();
  site.wait_until_all_is_saved();

  if (broker::is_real()) {
    restart_each_broker(site, output, next_slice);
  } else {
    send_more();
    site.cluster.stop();
    std::this_thread::sleep_for(3s);  // so that the group's sessions run out
    site.cluster.start();
  }
  while (slices_sent < slices) send_more();
  site.finish(traffic.truths.size());

  const lines expected = traffic.finite_run();
  EXPECT_EQ(difference(as_truths(expected), traffic.truths), "");
  EXPECT_EQ(difference(verdicts_in(clickhouse), expected), "");
  EXPECT_EQ(difference(distinct_values(site.cluster.read(output, 2)), expected), "");
  EXPECT_EQ(difference(site.verdicts(), expected), "");
  EXPECT_EQ(site.rejects(), "");
}

TEST_F(outages, keep_no_worker_from_stopping_when_asked) {
  deployment site{{.partitions = 2, .properties = "session.timeout.ms=120000\n"}};
  site.send(renewals(dawn));
  process& member = site.add_worker();
  site.wait_until_all_is_saved();
  member.freeze();  // so that it makes its last commit before it learns of the outage
  site.cluster.stop();
  process& newcomer = site.add_worker();
  member.send(SIGTERM);
  member.send(SIGCONT);
  wait_for_log(newcomer, "waiting for Kafka");
  EXPECT_EQ(end_with(newcomer, SIGTERM), 0);
  EXPECT_EQ(status_of(member), 0);
  site.cluster.start();
}

/// Fifty successful attempts, all under way at once.
struct halves {
  halves() {
    for (int client = 0; client < 50; ++client) {
      const messages steps = connection("client-" + std::to_string(client), dawn);
      append(first, slice(steps, 0, 2));
      append(second, slice(steps, 1, 2));
    }
    append(second, renewals(dawn, delay));
  }

  messages first;
  messages second;
};

/// The parameter is a property that picks how the group deals out its partitions.
// NOLINTNEXTLINE(misc-multiple-inheritance): GoogleTest gives a fixture a parameter in this way
struct a_partition_moves : in_scratch_folder, testing::WithParamInterface<std::string> {};

TEST_P(a_partition_moves, with_its_held_events_and_the_memory_limit_is_shared_anew) {
  const bool kip_848 = GetParam().starts_with("group.protocol");
  if (kip_848 && !broker::is_real()) GTEST_SKIP() << needs_real_brokers;
  const librdkafka version = kip_848 ? librdkafka::newer : librdkafka::built_with;
  deployment site{{.partitions = 2, .flags = long_delay + lines{"--memory-limit", "64MiB"}, .properties = GetParam()}};
  const auto wait_for_share = [](const process& worker, const std::string& share) {
    wait_until("a worker's partitions have " + share + " each", [&] {
      const std::string log = worker.err();
      const std::size_t latest = log.rfind("assigned");
      return latest != std::string::npos && log.find("with " + share, latest) != std::string::npos;
    });
  };
  const halves traffic;
  site.send(traffic.first);
  const process& first = site.add_worker({}, version);
  site.wait_until_all_is_saved();
  wait_for_share(first, "32");

  process& second = site.add_worker({}, version);
  wait_for_share(second, "64");
  wait_for_share(first, "64");
  ASSERT_EQ(end_with(second, SIGTERM), 0);
  wait_for_share(first, "32");
  EXPECT_TRUE(has_logged(first, "assigned, from offset"));
  EXPECT_THAT(site.verdicts(), SizeIs(0)) << "a revoked partition must not be flushed";
  site.send(traffic.second);
  site.finish(50);
  EXPECT_THAT(site.verdicts(), AllOf(SizeIs(50), Each(HasSubstr(R"("verdict":"success")"))));
}

INSTANTIATE_TEST_SUITE_P(failures, a_partition_moves,
                         testing::Values("partition.assignment.strategy=range",
                                         "partition.assignment.strategy=cooperative-sticky",
                                         "group.protocol=consumer"));

// The group waits for the killed worker for longer than this test does for the verdicts.
TEST_F(failures, a_healthy_worker_goes_on_while_a_killed_one_is_started_again) {
  if (!broker::is_real()) GTEST_SKIP() << needs_real_brokers;
  for (const librdkafka version : {librdkafka::built_with, librdkafka::newer}) {
    std::filesystem::remove("verdicts");
    deployment site{{.partitions = 2, .flags = long_delay, .properties = "session.timeout.ms=200000\ndebug=cgrp\n"}};
    const process& healthy = site.add_worker({}, version);
    wait_for_log(healthy, ": assigned, from");
    process& killed = site.add_worker({}, version);
    wait_for_log(killed, ": assigned, from");
    const halves traffic;
    site.send(traffic.first);
    site.wait_until_all_is_saved();

    end_with(killed, SIGKILL);
    const std::size_t known = healthy.err().size();
    site.add_worker({}, version);
    wait_until("the group rebalances", [&] { return healthy.err().find("Joining group", known) != std::string::npos; });
    site.send(traffic.second);
    wait_until("a partition's verdicts are out", [&] { return !deployment::verdicts().empty(); });
    EXPECT_THAT(site.verdicts(), Each(HasSubstr(R"("verdict":"success")")));
    EXPECT_THAT(healthy.err().substr(known), Not(HasSubstr(": revoked")));
  }
}

TEST_F(failures, a_worker_that_would_give_verdicts_again_is_refused_before_it_joins) {
  deployment site{{.partitions = 2}};
  const halves traffic;
  site.send(traffic.first);
  const auto expect_refusal = [&](const std::string& group, const lines& flags, const std::string& cause) {
    process worker{flags + lines{"--kafka", site.address, "--topic", site.topic, "--group", group}};
    EXPECT_EQ(status_of(worker), 2);
    EXPECT_THAT(worker.err(), AllOf(HasSubstr(cause), Not(HasSubstr("assigned"))));
  };
  site.add_worker();
  site.wait_until_all_is_saved();
  expect_refusal(site.group, {"--checkpoint-dir", "elsewhere"}, "with another --checkpoint-dir");
  expect_refusal(site.group, {}, "with another --checkpoint-dir");

  // A worker with no checkpoints has its group to itself, for as long as it runs.
  site.group += "-on-trial";
  const lines trial = lines{"--kafka", site.address, "--topic",        site.topic,
                            "--group", site.group,   "--kafka-config", "kafka.properties"};
  process alone{trial};
  site.wait_until_all_is_saved();
  expect_refusal(site.group, {}, "with no --checkpoint-dir");
  ASSERT_EQ(end_with(alone, SIGTERM), 0);
  process next{trial};
  wait_until("the next one is let in", [&] { return has_logged(next, "assigned") || next.has_ended(); });
  EXPECT_FALSE(next.has_ended()) << next.err();
}

TEST_F(failures, the_owner_goes_on_from_a_checkpoint_that_another_process_saved) {
  const scenario traffic = slow_traffic(3000);
  deployment site{{.flags = long_delay, .properties = "session.timeout.ms=120000\n"}};
  site.send(slice(traffic.events, 0, 3));
  const process& owner = site.add_worker();
  site.wait_until_all_is_saved();

  // A member of another group, with the same folder, stands in for a replaced worker that has woken.
  owner.freeze();
  site.send(slice(traffic.events, 1, 3));
  std::filesystem::create_directory_symlink(site.group, "checkpoints/" + site.topic);
  const std::string group = std::exchange(site.group, site.topic);
  process& other = site.add_worker();
  site.wait_until_all_is_saved();
  ASSERT_EQ(end_with(other, SIGTERM), 0);
  site.group = group;
  owner.send(SIGCONT);

  wait_for_log(owner, "another process has saved a newer checkpoint");
  site.send(slice(traffic.events, 2, 3));
  site.finish(traffic.truths.size());
  EXPECT_EQ(difference(as_truths(site.verdicts()), traffic.truths), "");
}

TEST_F(failures, a_sink_that_is_down_holds_the_input_back_and_loses_nothing) {
  if (!database::is_installed()) GTEST_SKIP() << "clickhouse-server is not installed";
  const scenario traffic = slow_traffic(6000);
  database clickhouse;
  clickhouse.kill();
  deployment site{{.flags = long_delay + lines{"--clickhouse", clickhouse.url(), "--log-interval", "100ms"}}};
  site.send(slice(traffic.events, 0, 2));
  process& first = site.add_worker();
  wait_for_log(first, "unavailable");

  site.send(slice(traffic.events, 1, 2));
  const std::size_t retries = occurrences(first.err(), "unavailable");
  wait_until("it has tried twice more", [&] { return occurrences(first.err(), "unavailable") >= retries + 2; });
  EXPECT_FALSE(site.all_is_saved());
  end_with(first, SIGKILL);

  clickhouse.start();
  site.add_worker();
  site.finish(traffic.truths.size());
  EXPECT_EQ(difference(as_truths(verdicts_in(clickhouse)), traffic.truths), "");
}

// fixtures/README.md says how the checkpoints were made.
TEST_F(failures, a_worker_goes_on_from_a_checkpoint_of_each_earlier_release) {
  namespace fs = std::filesystem;
  const fs::path fixtures = SERIATE_SOURCE_DIR "/tests/pipeline/fixtures";
  deployment site{{.flags = long_delay, .topic = "events", .options = {.settings = {{"retention.ms", "-1"}}}}};
  messages all;
  for (const std::string& row : split_lines(read_file(fixtures / "messages.csv")))
    all.push_back({.key = row.substr(0, row.find(',')), .value = row, .timestamp_ms = dawn.time_since_epoch() / 1ms});
  site.send(all);
  site.send(renewals(dawn + 1h, delay));
  const lines expected = sorted(split_lines(read_file(fixtures / "all-verdicts")));

  for (const char* release : {"0.1.0", "0.2.0"}) {
    SCOPED_TRACE(release);
    site.group = release;
    fs::create_directories(site.checkpoints_of(0));
    fs::copy(fixtures / release / "events-0", site.checkpoints_of(0));
    write_file("verdicts", read_file(fixtures / release / "verdicts"));
    const process& worker = site.add_worker();
    site.finish(expected.size());
    EXPECT_TRUE(has_logged(worker, "assigned, from offset 300,"));
    EXPECT_EQ(difference(site.verdicts(), expected), "");
    EXPECT_EQ(site.rejects(), "");
  }
}

}  // namespace
}  // namespace rig
