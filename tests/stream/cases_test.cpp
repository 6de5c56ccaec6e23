// Traffic that is too rare for the random schedules to be sure of drawing it.
#include <algorithm>
#include <cstdint>
#include <vector>

#include <gtest/gtest.h>

#include "story.hpp"

namespace rig {
namespace {

class rare_traffic : public testing::Test {
 protected:
  outcome run(loop style) {
    told.sort();
    return drive(told, chosen, {.style = style}, dice);
  }

  /// The number of keys whose sessions are not those of holding everything.
  int miscut(outcome got) const {
    int count = 0;
    for (const auto& [key, expected] : true_sessions(told, chosen)) count += got.sessions[key] != expected ? 1 : 0;
    return count;
  }

  span longest_honest_wait(const outcome& got) const {
    span longest{};
    for (const arrival& each : told.arrivals) {
      if (each.honest) longest = std::max(longest, got.session_waits[static_cast<std::size_t>(each.what.id)]);
    }
    return longest;
  }

  model::trial dice{1, nullptr};
  settings chosen;
  story told{dice, chosen};
};

TEST_F(rare_traffic, a_majority_of_wrong_clocks_does_not_keep_the_first_honest_keys_waiting) {
  for (const span error : {45min, -45min}) {
    told = story(dice, chosen);
    for (span at = 0s; at < 2s; at += 100ms) told.happen(told.new_key(), at);
    for (int i = 0; i < 300; ++i) told.device(5s + i * 10ms, 3, 1s, error, 1s);
    for (span at = 10s; at < 20min; at += 6s) told.device(at, 3, 2s, 0s, 2s);
    for (const loop style : {loop::polling, loop::on_demand, loop::busy}) {
      const outcome got = run(style);
      EXPECT_EQ(miscut(got), 0);
      const span until_live = style == loop::busy ? 12s : 0s;
      EXPECT_LE(longest_honest_wait(got), until_live + chosen.gap + 2 * chosen.delay + idle_after);
    }
  }
}

TEST_F(rare_traffic, a_sparse_source_with_a_fast_clock_cuts_no_session_of_an_idle_one) {
  told.sources = 2;
  const std::int64_t fast = told.new_key();
  for (span at = 0s; at < 10h; at += 5min) {
    told.add(at + 30s, fast, at + 1h, false).source = 1;
    const std::int64_t key = told.new_key();
    for (const span time : {at, at + 55s}) told.happen(key, time);
  }
  for (const loop style : {loop::polling, loop::on_demand}) EXPECT_EQ(miscut(run(style)), 0);
}

TEST_F(rare_traffic, a_key_whose_clock_is_slow_by_less_than_the_delay_has_the_whole_delay_too) {
  chosen.type = kind::folded;
  told.sessions(20ms, 0s, 3min);
  const std::int64_t slow = told.new_key();
  for (span at = 1min; at < 3min; at += 10s) {
    told.add(at, slow, at - 4s, false);
    told.add(at + 4s, slow, at - 4100ms, false);
  }
  for (const loop style : {loop::replay, loop::polling}) EXPECT_EQ(miscut(run(style)), 0);
}

TEST_F(rare_traffic, a_key_on_another_clock_waits_for_its_events_in_a_source_that_is_read_later) {
  chosen.type = kind::folded;
  told.sources = 2;
  told.sessions(1s, 0s, 20min);
  told.device(5min, 100, 5s, -24h, 5s);
  for (arrival& each : told.arrivals) {
    each.source = static_cast<std::size_t>(each.what.id % 2);
    each.at += each.what.id % 2 * 3min;
  }
  EXPECT_EQ(miscut(run(loop::replay)), 0);
}

TEST_F(rare_traffic, a_fast_clock_that_never_pauses_does_not_pile_up_in_a_replay_of_several_sources) {
  chosen.type = kind::folded;
  told.sources = 2;
  told.sessions(2s, 0s, 1h);
  told.device(0s, 7200, 500ms, 24h, 500ms);
  for (arrival& each : told.arrivals) each.source = static_cast<std::size_t>(each.what.id % 2);
  const outcome got = run(loop::replay);
  EXPECT_EQ(miscut(got), 0);
  EXPECT_LE(got.peak, told.busiest(4 * chosen.gap));
}

TEST_F(rare_traffic, short_sessions_are_not_held_for_ten_times_their_length_by_a_source_that_is_behind) {
  chosen = {.gap = 1s, .delay = 100ms};
  told = story(dice, chosen);
  told.sources = 2;
  told.sessions(30ms, 0s, 1min);
  for (span at = 0s; at < 1min; at += 200ms) told.device(at, 5, 10ms, -24h, 10ms, 1);
  const outcome got = run(loop::on_demand);
  EXPECT_EQ(miscut(got), 0);
  EXPECT_LE(longest_honest_wait(got), chosen.gap + 2 * chosen.delay + 5 * chosen.gap);
}

TEST_F(rare_traffic, without_keys_the_wait_is_bounded_after_a_first_stray_and_after_a_long_outage) {
  chosen = {.type = kind::ordered, .gap = 30min, .delay = 100ms};
  told = story(dice, chosen);
  told.add(0s, 0, 8760h, false);
  for (span time = 1s; time < 25h; time += 1min) {
    const bool is_held_up = time > 1h && time < 24h;
    told.add(is_held_up ? 24h : time, 0, time);
  }
  const outcome got = run(loop::on_demand);
  EXPECT_TRUE(got.late.empty());
  const span drift = span(17min) / 8192;  // allowed to the processing clock, until the majority is up to date again
  EXPECT_LE(std::ranges::max(std::span(got.event_waits).subspan(1)), 2 * chosen.delay + idle_after + drift);
}

// In a replay this is, event for event, an honest recording that loops, which has to be delivered as it goes.
TEST_F(rare_traffic, a_long_staircase_of_clocks_loses_no_event_and_is_whole_while_live) {
  for (int round = 0; round < 4; ++round) {
    for (int device = 0; device < 1000; ++device) {
      const span at = round * 30s + device * 30ms;
      told.add(at, device, at + device * 1h, false);
    }
  }
  const outcome got = run(loop::replay);
  EXPECT_TRUE(got.late.empty());
  for (const auto& [key, sessions] : got.sessions) {
    std::vector<std::int32_t> all;
    for (const auto& session : sessions) all.insert(all.end(), session.begin(), session.end());
    EXPECT_TRUE(all.size() == 4 && std::ranges::is_sorted(all)) << key;
  }
  EXPECT_EQ(miscut(run(loop::polling)), 0);
}

}  // namespace
}  // namespace rig
