// session_buffer under inactivity, with events of 32 bytes, on every shape of traffic.
#include <array>
#include <thread>
#include <vector>

#include "baselines/cutting_map.hpp"
#include "rows/session_engine.hpp"

namespace bench {
namespace {

// The stream comes already split by key, as a topic's partitions do, and each thread has a buffer of its own.
measurement on_two_threads(const trial& input) {
  std::array<std::vector<event>, 2> shards;
  for (auto& shard : shards) shard.reserve(input.events.size());
  for (const event& e : input.events) shards.at(e.key % shards.size()).push_back(e);
  const auto run = [&](const auto& shard) { return run_batches<session_engine<>>({input.load, shard}); };

  const meter cost;
  digest theirs;
  std::thread other([&] { theirs = run(shards[1]); });
  const digest ours = run(shards[0]);
  other.join();
  return cost.stop({ours.sum + theirs.sum, ours.sessions + theirs.sessions, ours.events + theirs.events});
}

std::vector<row> rows() {
  using namespace workloads;
  const auto batch = [](const workload& load, goal target) {
    return row{row_name("sessions/batch", load), load, plain_line_up<in_batches>(), target};
  };
  const auto single = [](const workload& load, goal target) {
    return row{row_name("sessions/single", load), load, plain_line_up<singly>(), target};
  };
  const auto shape = [](const workload& load) {
    return row{row_name("shapes", load), load, plain_line_up<in_batches>(), wide_goal};
  };
  const auto reused_keys = [](const workload& load) {
    return row{row_name("shapes", load), load, line_up<in_batches, session_engine<>, event, cutting_map, gap_rule>(),
               wide_goal};
  };
  workload sparse = typical;
  sparse.rate = 100;
  return {batch(cisco, {9}),
          batch(campus, {5.5}),
          batch(office, {2.5}),
          batch(long_sessions, {2.5}),
          single(campus, {3}),
          single(office, {1.6}),
          single(long_sessions, {}),
          {"sessions/sixteen/campus", campus, plain_line_up<in_turns<16>>()},
          {"sessions/sixteen/office", office, plain_line_up<in_turns<16>>()},
          {"sessions/batch/stragglers", typical, plain_line_up<with_stragglers<in_batches, 24>>()},
          {"sessions/single/many-small", sparse, plain_line_up<in_turns<1, 1'000>>(), {1}},
          shape(typical),
          shape(short_sessions),
          shape(tens),
          shape(any_length),
          shape(disordered),
          shape(disordered_tens),
          reused_keys(returning),
          reused_keys(zipf),
          {row_name("two-threads", campus),
           campus,
           {{"seriate", on_two_threads}, enter<in_batches, session_engine<>>("one_thread")},
           {1.7}}};
}

const row_source source(rows);

}  // namespace
}  // namespace bench
