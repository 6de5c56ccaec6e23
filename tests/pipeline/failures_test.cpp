// Workers, brokers and sinks that come and go.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <csignal>
#include <filesystem>
#include <set>
#include <thread>

#include "rig/deployment.hpp"
#include "rig/scenario.hpp"

namespace rig {
namespace {

using namespace std::chrono_literals;
using testing::Each;
using testing::HasSubstr;
using testing::SizeIs;

/// However slowly the test runs, its pauses then move no watermark far enough to make its next events late.
const lines long_delay{"--max-delay", "10min"};

/// Hours of event time, so that verdicts come out all along.
scenario slow_traffic(std::uint64_t events) {
  return scenario{{.events = events, .new_clients_per_second = 0.5, .busy_clients = 3}};
}

messages slice(const messages& all, int index, int count) {
  return {all.begin() + std::ssize(all) * index / count, all.begin() + std::ssize(all) * (index + 1) / count};
}

using failures = in_scratch_folder;

TEST_F(failures, clickhouse_ends_with_the_verdicts_of_a_finite_run) {
  if (!database::is_installed()) GTEST_SKIP() << "clickhouse-server is not installed";
  const scenario traffic = slow_traffic(30'000);
  database clickhouse;
  deployment site{6, long_delay + lines{"--outage-grace", "1s", "--clickhouse", clickhouse.url()}};
  constexpr int slices = 11;
  int slices_sent = 0;
  const auto send_more = [&] { site.send(slice(traffic.events, slices_sent++, slices)); };

  process& killed = site.add_worker();
  process& frozen = site.add_worker();
  process& killed_while_retrying = site.add_worker();
  send_more();
  for (const process* worker : {&killed, &frozen, &killed_while_retrying}) wait_for_log(*worker, "assigned");
  site.wait_until_all_is_saved();

  send_more();
  end_with(killed, SIGKILL);
  const process& added = site.add_worker();
  send_more();
  wait_for_log(added, "assigned");
  site.wait_until_all_is_saved();

  send_more();
  site.freeze(frozen);
  send_more();
  site.wait_until_all_is_saved();  // so the group has given up on it
  send_more();
  const std::size_t assignments = occurrences(frozen.err(), "assigned");
  frozen.send(SIGCONT);
  wait_until("the frozen worker is back", [&] { return occurrences(frozen.err(), "assigned") > assignments; });

  clickhouse.kill();
  send_more();
  wait_for_log(killed_while_retrying, "unavailable");
  end_with(killed_while_retrying, SIGKILL);
  site.add_worker();
  send_more();
  clickhouse.start();
  site.wait_until_all_is_saved();

  send_more();
  if (site.cluster.can_stop()) {
    site.cluster.stop();
    std::this_thread::sleep_for(site.cluster.session_timeout() + 500ms);
    site.cluster.start();
  }
  while (slices_sent < slices) send_more();
  wait_until("all verdicts are out", [&] { return verdicts_in(clickhouse).size() >= traffic.truths.size(); });
  site.finish();

  const lines expected = traffic.finite_run();
  EXPECT_EQ(difference(as_truths(expected), traffic.truths), "");
  EXPECT_EQ(difference(verdicts_in(clickhouse), expected), "") << site.logs();
  EXPECT_EQ(difference(site.verdicts(), expected), "");
  EXPECT_EQ(site.rejects(), "");
}

TEST_F(failures, a_partition_moves_while_its_events_are_held) {
  deployment site{2, long_delay, "partition.assignment.strategy=cooperative-sticky\n"};
  messages first_halves;
  messages second_halves;
  for (int client = 0; client < 50; ++client) {
    const messages steps = connection("client-" + std::to_string(client), dawn);
    append(first_halves, slice(steps, 0, 2));
    append(second_halves, slice(steps, 1, 2));
  }
  site.send(first_halves);
  site.add_worker();
  site.wait_until_all_is_saved();

  wait_for_log(site.add_worker(), "assigned, from offset");
  EXPECT_THAT(site.verdicts(), SizeIs(0)) << "a revoked partition must not be flushed";
  site.send(second_halves);
  site.send(renewals(dawn + 1h));
  site.finish();
  EXPECT_THAT(site.verdicts(), AllOf(SizeIs(50), Each(HasSubstr(R"("verdict":"success")"))));
}

TEST_F(failures, the_owner_goes_on_from_a_checkpoint_that_a_woken_worker_saved) {
  namespace fs = std::filesystem;
  const scenario traffic = slow_traffic(3000);
  deployment site{1, long_delay};
  site.send(slice(traffic.events, 0, 2));
  const process& owner = site.add_worker();
  site.wait_until_all_is_saved();

  owner.freeze();
  std::set<fs::path> saved;
  for (const auto& entry : fs::directory_iterator{site.checkpoints_of(0)}) {
    if (!entry.path().has_extension()) saved.insert(entry.path());
  }
  fs::copy_file(*saved.rbegin(), fs::path{site.checkpoints_of(0)} / "checkpoint-000001000000");
  owner.send(SIGCONT);

  site.send(slice(traffic.events, 1, 2));
  site.finish();
  EXPECT_TRUE(has_logged(owner, "another process has saved a newer checkpoint") || has_logged(owner, "revoked"));
  EXPECT_EQ(difference(as_truths(site.verdicts()), traffic.truths), "");
}

/// Sends connections whose event time keeps pace with the test's, before and during a break in which `site` hears
/// nothing. The break is longer than the time after which silence would move the watermark past the backlog.
void expect_backlog_on_time(deployment& site, bool two_producers, const std::function<void(process&)>& begin_break,
                            const std::function<void(process&)>& end_break) {
  const auto started = std::chrono::steady_clock::now();
  const auto now = [&] { return dawn + ceil<std::chrono::milliseconds>(std::chrono::steady_clock::now() - started); };
  messages before;
  for (int client = 0; client < 10; ++client) append(before, connection("early-" + std::to_string(client), dawn));
  site.send(before);
  process& worker = site.add_worker({"--max-delay", "500ms", "--gap", "500ms", "--outage-grace", "5s"});
  site.wait_until_all_is_saved();

  begin_break(worker);
  messages backlog;
  messages gateway_backlog;
  for (int client = 0; client < 12; ++client) {
    const messages steps = connection("kept-" + std::to_string(client), now());
    append(backlog, slice(steps, 0, 2));
    append(two_producers ? gateway_backlog : backlog, slice(steps, 1, 2));
    std::this_thread::sleep_for(1s);
  }
  append(backlog, gateway_backlog);
  append(backlog, renewals(now() + 1h));
  end_break(worker);
  site.send(backlog);

  wait_until("all verdicts are out", [&] { return site.verdicts().size() >= 22 || !site.rejects().empty(); });
  site.finish();
  EXPECT_EQ(site.rejects(), "");
  EXPECT_THAT(site.verdicts(), AllOf(SizeIs(22), Each(HasSubstr(R"("verdict":"success")"))));
}

// With this, a worker keeps its partition and its state through the break.
constexpr const char* long_session = "session.timeout.ms=120000\n";

TEST_F(failures, after_a_broker_outage_the_backlog_is_not_late) {
  deployment site{1, {}, long_session};
  if (!site.cluster.can_stop()) GTEST_SKIP() << "SERIATE_TEST_KAFKA_STOP and SERIATE_TEST_KAFKA_START are not set";
  expect_backlog_on_time(site, true, [&](process&) { site.cluster.stop(); }, [&](process&) { site.cluster.start(); });
}

TEST_F(failures, a_frozen_worker_does_not_take_the_pause_for_silence) {
  deployment site{1, {}, long_session};
  expect_backlog_on_time(
      site, false, [](process& worker) { worker.freeze(); }, [](process& worker) { worker.send(SIGCONT); });
}

TEST_F(failures, a_sink_that_is_down_holds_the_input_back_and_loses_nothing) {
  if (!database::is_installed()) GTEST_SKIP() << "clickhouse-server is not installed";
  const scenario traffic = slow_traffic(6000);
  database clickhouse;
  clickhouse.kill();
  deployment site{1, long_delay + lines{"--clickhouse", clickhouse.url(), "--log-interval", "100ms"}};
  site.send(slice(traffic.events, 0, 2));
  process& first = site.add_worker();
  wait_for_log(first, "unavailable");

  site.send(slice(traffic.events, 1, 2));
  const std::size_t retries = occurrences(first.err(), "unavailable");
  wait_until("it has tried twice more", [&] { return occurrences(first.err(), "unavailable") >= retries + 2; });
  EXPECT_LE(site.saved(), site.sent() / 2);
  end_with(first, SIGKILL);

  clickhouse.start();
  site.add_worker();
  site.finish();
  EXPECT_EQ(difference(as_truths(verdicts_in(clickhouse)), traffic.truths), "");
}

TEST_F(failures, a_worker_stops_when_asked_although_the_broker_is_away) {
  deployment site{2, {}, long_session};
  if (!site.cluster.can_stop()) GTEST_SKIP() << "SERIATE_TEST_KAFKA_STOP and SERIATE_TEST_KAFKA_START are not set";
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

TEST_F(failures, an_offset_that_is_gone_is_an_error) {
  deployment site{1};
  if (!site.cluster.is_mock()) GTEST_SKIP() << "only the mock cluster deletes messages this soon";
  site.send(connection("client", dawn));
  process& first = site.add_worker();
  site.wait_until_all_is_saved();
  ASSERT_EQ(end_with(first, SIGTERM), 0);

  message padded = event("client", dawn, "roam");
  padded.value.append(500'000, ' ');
  site.send(messages(14, padded));
  process& second = site.add_worker();
  EXPECT_EQ(status_of(second), 2);
  EXPECT_THAT(second.err(), AllOf(HasSubstr("offset 4 of " + site.topic + "-0 is not in Kafka any more"),
                                  HasSubstr("remove " + site.checkpoints_of(0))));
}

}  // namespace
}  // namespace rig
