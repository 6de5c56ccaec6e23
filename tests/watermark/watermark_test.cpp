#include <seriate/watermark.hpp>

#include <chrono>
#include <cstdint>
#include <limits>
#include <stdexcept>
#include <utility>
#include <vector>

#include <gtest/gtest.h>

#include "marks.hpp"

namespace {

using namespace marks;

// One source

TEST(watermark, trails_the_newest_time_by_the_delay_and_under_three_rounds_and_never_decreases) {
  clock_mark mark{{.max_delay = 5s}};
  for (int i = 0; i < 1000; ++i) {
    mark.observe(noon + i * 1s);
    ASSERT_LE(mark.value(), noon + i * 1s - 5s);
    ASSERT_TRUE(i < 2 * round_size || mark.value() >= noon + (i - 3 * round_size) * 1s - 5s) << i;
  }
  const instant before = mark.value();
  for (int i = 0; i < 2000; ++i) ASSERT_EQ(mark.observe(noon - 24h), observe_result::believed);
  EXPECT_GE(mark.value(), before);
}

TEST(watermark, rests_between_dense_rounds_cost_a_small_part_of_the_delay) {
  clock_mark mark{{.max_delay = 5s}};
  for (int i = 0; i < 100'000; ++i) {
    mark.observe(noon + i * 1ms);
    ASSERT_TRUE(i < 2 * round_size || mark.value() >= noon + i * 1ms - 5s - 5000ms / 4) << i;
  }
}

TEST(watermark, live_it_is_the_newest_time_less_the_delay) {
  auto mark = live_mark();
  EXPECT_EQ(mark.value(), noon - 5s);
  EXPECT_EQ(mark.observe(noon + 3s), observe_result::believed);
  catch_up(mark, 63s);
  EXPECT_EQ(mark.value(), noon - 2s);
}

TEST(watermark, starts_at_the_lowest_time_and_does_not_wrap) {
  EXPECT_EQ(clock_mark{{.max_delay = 5s}}.value(), lowest);
  seriate::watermark<std::uint64_t> mark{{.max_delay = 10}};
  EXPECT_EQ(mark.value(), 0U);
  mark.observe(3);
  EXPECT_EQ(mark.value(), 0U);
  constexpr auto highest = std::numeric_limits<std::uint64_t>::max();
  for (std::uint64_t i = 100; i > 0; --i) mark.observe(highest - i);
  EXPECT_LE(mark.value(), highest - 11);
  EXPECT_GE(mark.value(), highest - 11 - std::uint64_t{2} * round_size);
}

TEST(watermark, refuses_negative_spans) {
  EXPECT_THROW(clock_mark({.max_delay = -1ms}), std::invalid_argument);
  EXPECT_THROW(clock_mark({.max_jump = -1ms}), std::invalid_argument);
  EXPECT_THROW(clock_mark({.idle_after = -1ms}), std::invalid_argument);
  EXPECT_THROW(clock_mark({.time_unit = 0ms}), std::invalid_argument);
}

// Sources

TEST(watermark_sources, the_first_source_read_does_not_make_the_others_late) {
  clock_mark mark{{.max_delay = 5s}};
  const source_id first = mark.add_source();
  const source_id second = mark.add_source();
  insist(mark, first, noon + 100s);
  EXPECT_EQ(mark.value(), lowest);
  insist(mark, second, noon + 5s);
  EXPECT_EQ(mark.value(), noon);
}

TEST(watermark_sources, a_silent_source_stops_holding_the_others_once_it_is_idle) {
  auto mark = mark_at({noon});
  const source_id silent = mark.add_source();
  insist(mark, 0, noon + 30s);
  for (const auto now : {0ms, 9'999ms, 10'000ms}) {
    EXPECT_EQ(mark.value(), noon - 5s);
    mark.caught_up(silent);
    mark.tick(at(now));
  }
  EXPECT_EQ(mark.status(silent), source_status::idle);
  EXPECT_EQ(mark.value(), noon + 25s);
}

TEST(watermark_sources, a_blocked_source_is_never_idle) {
  auto mark = mark_at({noon + 1h, noon});
  mark.tick(at(0s));
  mark.tick(at(24h));
  EXPECT_EQ(mark.value(), noon - 5s);
}

TEST(watermark_sources, finished_and_idle_sources_leave_the_value_finite) {
  auto mark = mark_at({noon, noon});
  mark.finish(0);
  mark.caught_up(1);
  mark.tick(at(0s));
  mark.tick(at(12s));
  insist(mark, 1, noon + 12s);
  EXPECT_EQ(mark.value(), noon + 7s);
  mark.finish(1);
  mark.tick(at(24h));
  EXPECT_EQ(mark.value(), noon + 7s);
}

TEST(watermark_sources, an_unknown_or_finished_source_is_refused) {
  auto mark = mark_at({noon, noon});
  mark.finish(0);
  EXPECT_THROW(mark.observe(0, noon), std::invalid_argument);
  EXPECT_THROW(mark.observe(2, noon), std::invalid_argument);
  EXPECT_THROW(mark.observe(noon), std::invalid_argument);
  EXPECT_EQ(mark.add_source(), 0U);
}

// A scan for each event or tick would take 10^10 steps here.
TEST(watermark_sources, a_hundred_thousand_sources_need_no_scan) {
  constexpr std::int32_t count = 100'000;
  seriate::watermark<std::int32_t> mark;
  for (std::int32_t i = 0; i < count; ++i) mark.add_source();
  for (std::int32_t i = 0; i < 2 * count; ++i) {
    const auto source = static_cast<source_id>(i % count);
    mark.observe(source, i);
    mark.caught_up(source);
    mark.tick(at(i * 1ns));
  }
  EXPECT_EQ(mark.value(), count);
}

// Sources that say how far they have come

TEST(watermark_reached, is_believed_at_once_without_the_delay_and_never_goes_back) {
  clock_mark mark{{.max_delay = 5s}};
  mark.reached(noon);
  EXPECT_EQ(mark.value(), noon);
  mark.reached(noon + 9000h);
  mark.reached(noon);
  EXPECT_EQ(mark.value(), noon + 9000h);
}

TEST(watermark_reached, waits_for_the_slowest_source_and_survives_a_restore) {
  auto saved = mark_at({noon, noon});
  saved.reached(0, noon + 1h);
  EXPECT_EQ(saved.value(), noon - 5s);
  auto mark = saved.empty_clone();
  mark.restore(saved.progress());
  mark.reached(1, noon + 2h);
  EXPECT_EQ(mark.value(), noon + 1h);
  mark.finish(0);
  EXPECT_EQ(mark.value(), noon + 2h);
  EXPECT_THROW(mark.reached(0, noon + 3h), std::invalid_argument);
}

// Silence

TEST(watermark_silence, stops_just_past_the_newest_believed_time) {
  auto mark = mark_at({noon});
  mark.observe(noon + 1h);
  mark.caught_up();
  for (const auto& [now, value] : {std::pair(0s, noon - 5s), std::pair(14s, noon - 5s), std::pair(15s, noon + 1ms),
                                   std::pair(86'400s, noon + 1ms)}) {
    mark.tick(at(now));
    EXPECT_EQ(mark.value(), value) << now.count();
  }
}

TEST(watermark_silence, confirms_the_first_event_and_can_follow_the_clock) {
  clock_mark mark{{.max_delay = 5s, .follows_clock = true}};
  mark.observe(noon);
  mark.caught_up();
  mark.tick(at(1h));
  EXPECT_EQ(mark.value(), lowest);
  mark.tick(at(1h + 10s + 3min));
  EXPECT_EQ(mark.value(), noon + 3min - 5s);
}

TEST(watermark_silence, does_not_believe_a_stray_that_a_later_event_refuted) {
  clock_mark mark{{.max_delay = 5s, .idle_after = 0s}};
  for (const instant time : {noon + 9000h, noon + 1s, noon}) mark.observe(time);
  mark.caught_up();
  for (const auto now : {0s, 6s}) mark.tick(at(now));
  EXPECT_EQ(mark.value(), noon + 1s + 1ms);
}

TEST(watermark_silence, a_first_event_waits_for_those_that_are_as_late_as_the_delay) {
  clock_mark mark{{.max_delay = 30s}};
  mark.observe(noon + 9000h);
  for (auto now = 0s; now < 100s; ++now) {
    if (now >= 30s) mark.observe(noon + now - 30s);
    mark.caught_up();
    mark.tick(at(now));
  }
  EXPECT_EQ(mark.value(), noon + 39s);
}

TEST(watermark_silence, a_slow_clock_does_not_make_an_earlier_event_wait_longer) {
  auto mark = live_mark();
  for (auto now = 0s; now <= 16s; ++now) {
    if (now > 8s) mark.observe(noon + now / 1s * 1ms);
    catch_up(mark, 1min + now);
  }
  EXPECT_GT(mark.value(), noon);
}

TEST(watermark_silence, each_jump_in_a_backlog_waits_for_itself_alone) {
  auto mark = mark_at({noon});
  mark.caught_up();
  for (const auto now : {0s, 3600s}) mark.tick(at(now));
  for (auto since = 0s; since <= 20s; ++since) {
    if (since < 10s) mark.observe(noon + 10min + since * 60);
    mark.caught_up();
    mark.tick(at(1h + since));
    EXPECT_TRUE(since < 16s || mark.value() > noon + 10min + (since - 16s) * 60) << since.count();
  }
}

TEST(watermark_silence, passes_the_last_event_of_a_source_whose_number_was_reused_before_the_tick) {
  auto mark = live_mark();
  mark.observe(noon + 1s);
  mark.finish(0);
  mark.add_source();
  for (const auto now : {61s, 76s}) catch_up(mark, now);
  EXPECT_EQ(mark.value(), noon + 1s + 1ms);
}

TEST(watermark_silence, invents_no_time_when_there_was_never_an_event) {
  seriate::watermark<std::uint64_t> mark;
  mark.caught_up();
  mark.tick(at(0s));
  mark.tick(at(24h));
  EXPECT_EQ(mark.value(), 0U);
}

TEST(watermark_silence, loses_no_fraction_of_a_unit_between_ticks) {
  auto mark = mark_at({noon});
  mark.caught_up();
  for (auto now = 0us; now < 15s; now += 625us) mark.tick(at(now));
  EXPECT_EQ(mark.value(), noon - 5s);
  mark.tick(at(15s));
  EXPECT_EQ(mark.value(), noon + 1ms);
}

TEST(watermark_silence, an_outage_stops_it_so_the_backlog_is_not_late) {
  auto mark = mark_at({noon});
  mark.caught_up();
  mark.tick(at(0s));
  mark.tick(at(11s));
  mark.fell_behind();
  mark.tick(at(1h));
  EXPECT_EQ(mark.value(), noon - 5s);
}

TEST(watermark_silence, saturates_and_ignores_a_clock_that_goes_back) {
  seriate::watermark<std::int32_t> mark{{.idle_after = 0s, .time_unit = 1ms, .follows_clock = true}};
  mark.observe(0);
  mark.caught_up();
  for (const auto now : {5s, 6s, 1s, 6s}) mark.tick(at(now));
  EXPECT_EQ(mark.value(), 1000);
  mark.tick(seriate::processing_time::max());
  EXPECT_EQ(mark.value(), std::numeric_limits<std::int32_t>::max());
}

// Restoring

TEST(watermark_restore, keeps_the_remaining_idle_time_under_another_clock) {
  auto saved = mark_at({noon});
  saved.caught_up();
  saved.tick(at(100h));
  saved.tick(at(100h + 6s));
  auto mark = saved.empty_clone();
  mark.restore(saved.progress());
  mark.tick(at(5s));
  mark.tick(at(9s - 1ns));
  EXPECT_EQ(mark.status(0), source_status::caught_up);
  mark.tick(at(9s));
  EXPECT_EQ(mark.status(0), source_status::idle);
}

TEST(watermark_restore, under_a_longer_delay_the_value_waits) {
  clock_mark mark{{.max_delay = 20s}};
  mark.restore(mark_at({noon}).progress());
  mark.observe(noon + 10s);
  EXPECT_EQ(mark.value(), noon - 5s);
  for (int i = 0; i <= 1000; ++i) mark.observe(noon + i * 100ms);
  EXPECT_LE(mark.value(), noon + 80s);
  EXPECT_GE(mark.value(), noon + 80s - 3 * round_size * 100ms);
}

TEST(watermark_restore, goes_on_without_evidence) {
  auto state = mark_at({noon, noon + 1h}).progress();
  state.evidence.clear();
  clock_mark mark{{.max_delay = 5s}};
  mark.restore(state);
  EXPECT_EQ(mark.observe(0, noon + 1min), observe_result::jumped);
  EXPECT_EQ(mark.value(), noon - 5s);
  mark.finish(1);
  for (int i = 0; i < 3 * round_size; ++i) EXPECT_EQ(mark.observe(0, noon + 1s), observe_result::believed);
  EXPECT_EQ(mark.value(), noon - 4s);
}

TEST(watermark_restore, refuses_an_impossible_state_and_keeps_its_own) {
  auto mark = mark_at({noon});
  const auto good = mark.progress();
  std::vector bad(5, good);
  bad[0].value = noon + 1s;
  bad[1].sources[0].doubted.resize(round_size + 1);
  bad[2].sources[0].quiet_for = 1s;
  bad[3].silence = {.from = noon, .lasted = -1s};
  bad[4].evidence.pop_back();
  for (const auto& state : bad) EXPECT_THROW(mark.restore(state), std::invalid_argument);
  EXPECT_TRUE(mark.progress() == good);
}

}  // namespace
