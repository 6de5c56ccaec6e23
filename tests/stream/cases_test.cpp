// Traffic that is too rare for the random schedules to be sure of drawing it.
#include <algorithm>
#include <cstdint>
#include <set>
#include <tuple>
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
      if (each.honest) longest = std::max(longest, got.session_waits[index(each.what.id)]);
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

TEST_F(rare_traffic, a_fast_clock_that_is_dealt_out_to_sources_which_are_read_in_step_is_put_in_order) {
  chosen.type = kind::folded;
  told.sources = 2;
  told.sessions(2s, 0s, 1h);
  told.device(0s, 7200, 500ms, 24h, 500ms);
  for (arrival& each : told.arrivals) each.source = static_cast<std::size_t>(each.what.id % 2);
  EXPECT_EQ(miscut(run(loop::replay)), 0);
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

TEST_F(rare_traffic, the_session_from_before_a_clock_was_set_back_leaves_in_time) {
  chosen = {.type = kind::sessions, .max_age = 15min};
  for (span at = 0s; at < 1h; at += 1s) {
    for (std::int64_t key = at / 1s % 10; key < 20; key += 10)
      told.add(at, key, key == 7 && at < 10min ? at + 40 * 24h : at);
  }
  EXPECT_LE(std::ranges::max(run(loop::polling).session_waits), chosen.gap + 2 * chosen.delay + idle_after + 2s);
}

TEST_F(rare_traffic, a_stuck_clock_is_folded) {
  chosen.type = kind::folded;
  for (span at = 0s; at < 1h; at += 1s) {
    for (std::int64_t key = at / 1s % 4; key < 20; key += 4) told.add(at, key, key == 7 ? instant{} - epoch : at);
  }
  const outcome got = run(loop::polling);
  EXPECT_EQ(got.released.size(), told.arrivals.size());
  EXPECT_LE(std::ranges::max(got.event_waits), 2 * chosen.delay + 1s);
}

TEST_F(rare_traffic, a_first_burst_leaves_though_nothing_follows_it) {
  chosen.type = kind::ordered;
  for (int attempt = 0; attempt < 200; ++attempt) {
    told = story(dice, chosen);
    for (int key = 0; key < 200; ++key) told.happen(key, 1min + told.below(50ms));
    const outcome got = run(loop::polling);
    ASSERT_TRUE(got.late.empty());
    ASSERT_LE(std::ranges::max(got.event_waits), 2 * chosen.delay + idle_after + 1s) << attempt;
  }
}

TEST_F(rare_traffic, new_events_are_folded_in_time_after_yesterdays) {
  chosen = {.type = kind::folded, .gap = 30min, .delay = 1s};
  for (int i = 0; i < 100; ++i) told.add(0s, i % 50, i * 1s - 24h);
  for (int i = 1; i <= 100; ++i) told.add(i * 1min, i % 50, i * 1min);
  told.behind = {0ms, 1ms};
  const outcome got = run(loop::polling);
  EXPECT_LE(std::ranges::max(std::span(got.event_waits).subspan(100)), 2 * chosen.delay + 1s);
}

TEST_F(rare_traffic, new_events_are_put_in_order_in_time_after_old_ones) {
  chosen = {.type = kind::ordered, .delay = 1s};
  using spacings = std::tuple<span, span, int, span>;
  for (const auto& [old_spacing, age, count, spacing] :
       {spacings(1s, 1h, 10, 5s), spacings(10min, 24h, 300, 5s), spacings(1s, 1h, 100, 60s)}) {
    told = story(dice, chosen);
    for (int i = 99; i >= 0; --i) told.add(0s, 0, -age - i * old_spacing);
    for (int i = 1; i <= count; ++i) told.add(i * spacing, 0, i * spacing);
    told.behind = {0ms, 1ms};
    const outcome got = run(loop::polling);
    EXPECT_TRUE(got.late.empty());
    EXPECT_LE(std::ranges::max(std::span(got.event_waits).subspan(100)), 2 * chosen.delay + idle_after + 1s) << count;
  }
}

TEST_F(rare_traffic, times_that_are_rounded_down_to_the_minute_are_never_late) {
  chosen.type = kind::ordered;
  for (span at = 0s; at < 10min; at += 100ms) told.add(at, 0, std::chrono::floor<std::chrono::minutes>(at));
  for (const loop style : {loop::replay, loop::polling, loop::on_demand}) EXPECT_TRUE(run(style).late.empty());
}

TEST_F(rare_traffic, a_slow_source_holds_a_fast_one_only_until_its_next_event) {
  chosen = {.type = kind::ordered, .delay = 100ms};
  told.sources = 2;
  for (span at = 0s; at < 3min; at += 10ms) {
    told.add(at, 0, at);
    if (at % 1s == 0s) told.add(at, 0, at).source = 1;
  }
  const outcome got = run(loop::on_demand);
  EXPECT_LE(std::ranges::max(std::span(got.event_waits).subspan(6000, 11'000)), 2s);
}

TEST_F(rare_traffic, a_tick_just_before_catching_up_does_not_keep_sparse_sessions_waiting) {
  chosen.gap = 30min;
  for (int user = 0; user < 200; ++user) told.add(user * 10min, user, user * 10min);
  EXPECT_LE(longest_honest_wait(run(loop::hasty)), chosen.gap + 2 * chosen.delay + idle_after);
}

TEST_F(rare_traffic, a_tick_just_before_catching_up_does_not_let_a_fast_clock_make_others_late) {
  chosen.type = kind::ordered;
  span at{};
  for (int i = 0; i < 10'000; ++i) {
    at += 2ms + told.below(20s);
    told.add(at, 0, at - 2s + (i % 20 == 19 ? 40s : 0s));
  }
  EXPECT_TRUE(run(loop::hasty).late.empty());
}

TEST_F(rare_traffic, a_load_does_not_change_the_sessions_of_a_key_that_uploads_minutes_late) {
  for (span at = 0s; at < 2h; at += told.below(10s)) {
    told.add(at, static_cast<std::int64_t>(1 + dice.below(19)), at);
    if (dice.one_in(20)) told.add(at, 0, at - told.below(150s), false);
  }
  EXPECT_EQ(drive(told, chosen, {.pause_every = 9}, dice).sessions, run(loop::replay).sessions);
}

TEST_F(rare_traffic, the_rest_of_a_session_that_a_stall_has_cut_says_so_or_is_handed_back) {
  for (span at = 0s; at < 50s; at += 1s) told.add(at, 1, at);
  const event rest = told.add(200s, 1, 55s, false).what;
  for (const kind type : {kind::plain_sessions, kind::folded}) {
    chosen = {.type = type, .delay = 2s};
    EXPECT_EQ(run(loop::polling).stragglers, std::set{rest.id});
    chosen.refuses_late = true;
    EXPECT_EQ(run(loop::polling).late, std::vector{rest});
  }
}

TEST_F(rare_traffic, price_bars_come_out_once_and_few_trades_are_handed_back_after_a_stall) {
  chosen = {.type = kind::folded_windows, .delay = 2s};
  for (span time = 0s; time < 15min; time += 20ms) {
    span at = time + told.below(1s);
    if (dice.one_in(500)) at += 90s;
    if (at > 630s && at < 750s) at = 750s + (at - 630s) / 1000;
    told.add(at, static_cast<std::int64_t>(dice.below(50)), time);
  }
  const outcome got = run(loop::on_demand);
  EXPECT_EQ(got.released.size() + got.late.size(), told.arrivals.size());
  EXPECT_LE(got.late.size(), 1700U) << "the half minute that the stall cut off, and the trades that are 90 s late";
  for (const auto& [symbol, bars] : got.sessions) {
    ASSERT_EQ(bars.size(), 15U);
    for (int minute = 1; minute < 10; ++minute)
      EXPECT_LE(got.left_at[index(bars[index(minute - 1)].front())], minute * 1min + 2 * chosen.delay);
  }
}

// This is, event for event, an honest recording that loops, which has to be delivered as it goes.
TEST_F(rare_traffic, a_long_staircase_of_clocks_loses_no_event) {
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
}

}  // namespace
}  // namespace rig
