#include <seriate/watermark.hpp>

#include <chrono>
#include <cstdint>
#include <limits>
#include <random>
#include <stdexcept>
#include <utility>
#include <vector>

#include <gtest/gtest.h>

namespace {

using namespace std::chrono_literals;
using seriate::observe_result;
using seriate::source_id;
using seriate::source_status;
using instant = std::chrono::sys_time<std::chrono::milliseconds>;
using clock_mark = seriate::watermark<instant>;

constexpr instant noon = std::chrono::sys_days(2025y / 3 / 4) + 12h;
constexpr instant lowest = instant::min();
constexpr int quorum = 32;

seriate::processing_time at(seriate::processing_span since_boot) { return seriate::processing_time(since_boot); }

/// A hundred events a second up to `time`, and enough to be believed whatever came before.
void insist(clock_mark& mark, source_id source, instant time) {
  for (int i = 1200; i >= 0; --i) mark.observe(source, time - i * 10ms);
}

/// The default options with a delay of 5 s, and sources that have reached these times.
clock_mark mark_at(const std::vector<instant>& times) {
  clock_mark mark{{.max_delay = 5s}};
  for (std::size_t i = 0; i < times.size(); ++i) mark.add_source();
  for (source_id source = 0; source < times.size(); ++source) insist(mark, source, times[source]);
  return mark;
}

// One source

TEST(watermark, is_the_newest_time_less_the_delay_and_never_decreases) {
  auto mark = mark_at({noon});
  EXPECT_EQ(mark.observe(noon + 3s), observe_result::believed);
  EXPECT_EQ(mark.value(), noon - 2s);
  EXPECT_EQ(mark.observe(noon - 24h), observe_result::believed);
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
  EXPECT_EQ(mark.value(), highest - 11);
}

TEST(watermark, refuses_negative_spans) {
  EXPECT_THROW(clock_mark({.max_delay = -1ms}), std::invalid_argument);
  EXPECT_THROW(clock_mark({.max_jump = -1ms}), std::invalid_argument);
  EXPECT_THROW(clock_mark({.idle_after = -1ms}), std::invalid_argument);
  EXPECT_THROW(clock_mark({.time_unit = 0ms}), std::invalid_argument);
}

// Wrong clocks

TEST(watermark_jumps, one_future_time_makes_nothing_late) {
  clock_mark mark{{.max_delay = 5s}};
  mark.observe(instant(100s));
  EXPECT_NE(mark.observe(instant(90'000s)), observe_result::believed);
  EXPECT_LE(mark.value(), instant(101s));
}

/// Bursts of stray times in a stream that is up to 5 s out of order. Returns how many other events were late.
int late_among_strays(std::chrono::milliseconds ahead, int burst, int first_burst) {
  clock_mark mark{{.max_delay = 5s}};
  int late = 0;
  constexpr int count = 200;
  for (int i = 0; i < count; ++i) {
    const instant time = noon + i * 1s - (i % 3) * 2s;
    if (i >= first_burst && (i - first_burst) % 7 == 0) {
      for (int n = 0; n < burst; ++n) mark.observe(time + ahead + n * 1ms);
    }
    mark.observe(time);
    late += time < mark.value() ? 1 : 0;
    // The newest honest time is up to 2 s before the true one, and the delay is 5 s.
    EXPECT_TRUE(i < quorum || mark.value() >= noon + i * 1s - 7s) << "the strays held the watermark back at " << i;
  }
  return late;
}

TEST(watermark_jumps, bursts_of_strays_make_nothing_late_even_at_the_start) {
  for (const std::chrono::hours ahead : {1h, 24h * 365 * 70}) {
    for (const int burst : {1, 2, 4, 5, 6}) {
      for (const int first_burst : {0, 1, 8, 15, 16, 50}) {
        EXPECT_EQ(late_among_strays(ahead, burst, first_burst), 0) << burst << " strays from event " << first_burst;
      }
    }
  }
}

TEST(watermark_jumps, strays_that_outnumber_the_honest_events_do_not_hold_it_back) {
  for (const int burst : {7, 10, 20}) EXPECT_EQ(late_among_strays(1h, burst, 16), 0) << burst;
}

TEST(watermark_jumps, a_jump_is_believed_when_it_has_gone_on_for_as_long_as_it_skipped_or_for_a_thousand_events) {
  for (const auto& [skipped, needed] : {std::pair(100s, 100), std::pair(86'400s, 1000)}) {
    auto mark = mark_at({noon});
    int doubted = 0;
    while (doubted < 2000 && mark.observe(noon + skipped + doubted * 1s) == observe_result::jumped) ++doubted;
    EXPECT_GE(doubted, needed);
    EXPECT_LE(doubted, needed + 3 * quorum);
  }
}

TEST(watermark_jumps, a_burst_does_not_inherit_the_doubt_of_a_true_jump) {
  auto mark = mark_at({noon});
  for (int i = 0; i < 900; ++i) mark.observe(noon + 1h + i * 1s);
  for (int i = 0; i < 900; ++i) mark.observe(noon + 24h + i * 1s);
  EXPECT_LT(mark.value(), noon + 2h);
}

TEST(watermark_jumps, while_live_a_jump_must_keep_coming_for_idle_after) {
  for (const bool keeps_coming : {false, true}) {
    auto mark = mark_at({noon});
    for (auto now = 0s; now < 15s; ++now) {
      for (int i = 0; i < (now == 1s ? 200 : 0); ++i) mark.observe(noon + 24h - (200 - i) * 1s);
      if (now > 1s && keeps_coming) mark.observe(noon + 24h + now);
      mark.caught_up();
      mark.tick(at(now));
    }
    for (int i = 0; i < 8; ++i) mark.observe(noon + 15s + (keeps_coming ? 24h : 0h));
    EXPECT_EQ(mark.value(), noon + 10s + (keeps_coming ? 24h : 0h));
  }
}

TEST(watermark_jumps, a_burst_of_any_length_is_doubted_unless_it_spans_the_delay) {
  auto mark = mark_at({noon});
  for (int i = 0; i < 4000; ++i) EXPECT_EQ(mark.observe(noon + 24h + i * 1ms), observe_result::jumped);
  EXPECT_EQ(mark.value(), noon - 5s);
}

TEST(watermark_jumps, sixteen_strays_in_a_row_are_doubted_whatever_they_span) {
  auto mark = mark_at({noon});
  for (int i = 0; i < 16; ++i) EXPECT_EQ(mark.observe(noon + 24h + i * 1min), observe_result::jumped);
}

TEST(watermark_jumps, the_first_time_needs_sixteen_events_that_span_the_delay) {
  clock_mark mark{{.max_delay = 5s}};
  for (int i = 1; i < 16; ++i) EXPECT_EQ(mark.observe(noon + i * 2s), observe_result::unconfirmed);
  EXPECT_EQ(mark.value(), lowest);
  EXPECT_EQ(mark.observe(noon + 32s), observe_result::believed);
  EXPECT_EQ(mark.value(), noon + 27s);
}

TEST(watermark_jumps, a_clock_that_counts_from_1970_does_not_pin_it) {
  for (const int one_in : {3, 10}) {
    clock_mark mark{{.max_delay = 5s}};
    insist(mark, mark.add_source(), instant(1h));
    for (int i = 0; i <= 5000; ++i) mark.observe(i % one_in == 1 ? instant(1h + i * 100ms) : noon + i * 100ms);
    EXPECT_EQ(mark.value(), noon + 495s) << "one in " << one_in;
  }
}

TEST(watermark_jumps, a_clock_that_creeps_ahead_does_not_take_it_along) {
  auto mark = mark_at({noon});
  for (int i = 0; i < 10'000; ++i) {
    const instant now = noon + i * 10ms;
    mark.observe(i % 4 == 0 ? now + i * 100ms : now);
    ASSERT_LE(mark.value(), now + 5s);
  }
  EXPECT_EQ(mark.value(), noon + 99'990ms - 5s);
}

TEST(watermark_jumps, a_stray_inside_a_true_jump_is_not_believed_with_it) {
  auto mark = mark_at({noon});
  for (int i = 0; i <= 1100; ++i) mark.observe(i % 9 == 5 ? noon + 9000h : noon + 8h + i * 1s);
  EXPECT_EQ(mark.value(), noon + 8h + 1100s - 5s);
}

TEST(watermark_jumps, a_sparse_stream_is_not_doubted) {
  clock_mark mark{{.max_delay = 5s}};
  std::mt19937_64 random(1);
  instant time = noon;
  for (int i = 0; i < 2000; ++i) {
    time += 1min * static_cast<int>(1 + random() % 120);
    const observe_result result = mark.observe(time);
    ASSERT_TRUE(i < 15 || (result == observe_result::believed && mark.value() == time - 5s)) << i;
  }
}

TEST(watermark_jumps, a_clock_that_is_nine_delays_fast_is_doubted) {
  for (const auto spacing : {1ms, 100ms, 1000ms}) {
    clock_mark mark{{.max_delay = 5s}};
    for (int i = 0; i < 20'000; ++i) {
      mark.observe(noon + i * spacing);
      if (i % 50 != 49) continue;
      ASSERT_NE(mark.observe(noon + i * spacing + 45s), observe_result::believed);
    }
  }
}

TEST(watermark_jumps, processing_time_explains_a_step) {
  auto mark = mark_at({noon});
  mark.tick(at(0s));
  mark.tick(at(8h));
  EXPECT_EQ(mark.observe(noon + 9h), observe_result::jumped);
  EXPECT_EQ(mark.observe(noon + 8h), observe_result::believed);
  EXPECT_EQ(mark.value(), noon + 8h - 5s);

  EXPECT_EQ(mark.observe(noon + 10h), observe_result::jumped);
  mark.tick(at(10h));
  EXPECT_EQ(mark.value(), noon + 10h - 5s) << "a tick that follows the event explains it too";
}

TEST(watermark_jumps, another_source_explains_a_step_to_its_own_time_only) {
  auto mark = mark_at({noon + 2h, noon});
  EXPECT_EQ(mark.observe(1, noon + 1h), observe_result::jumped);
  EXPECT_EQ(mark.value(), noon - 5s);
  EXPECT_EQ(mark.observe(1, noon + 2h + 1s), observe_result::believed);
  EXPECT_EQ(mark.value(), noon + 2h - 5s);
}

TEST(watermark_jumps, a_ceiling_explains_a_step_that_it_has_made_too) {
  clock_mark mark{{.max_delay = 5s}};
  EXPECT_EQ(mark.observe(noon, seriate::ceiling{noon + 2s}), observe_result::believed);
  EXPECT_EQ(mark.observe(noon + 1s, seriate::ceiling{noon + 1min}), observe_result::believed);
  EXPECT_EQ(mark.observe(noon + 8h, seriate::ceiling{noon + 8h + 1min}), observe_result::believed);
  EXPECT_EQ(mark.observe(noon + 8h + 59s, seriate::ceiling{noon + 8h + 61s}), observe_result::jumped);
  EXPECT_EQ(mark.value(), noon + 8h - 5s);
}

TEST(watermark_jumps, max_jump_sets_the_limit) {
  clock_mark mark{{.max_delay = 5s, .max_jump = 1min}};
  insist(mark, mark.add_source(), noon);
  EXPECT_EQ(mark.observe(noon + 1min + 1ms), observe_result::jumped);
  EXPECT_EQ(mark.observe(noon + 1min), observe_result::believed);
  EXPECT_EQ(mark.observe(noon + 2min), observe_result::believed);
  EXPECT_EQ(mark.observe(noon + 4min), observe_result::jumped);
}

TEST(watermark_jumps, doubt_can_be_turned_off_and_is_off_for_counters) {
  constexpr auto highest = std::numeric_limits<std::int32_t>::max();
  seriate::watermark<std::int32_t> undelayed;
  EXPECT_EQ(undelayed.observe(highest), observe_result::believed);
  EXPECT_EQ(undelayed.value(), highest);
  for (clock_mark trusting : {clock_mark{{.max_delay = 5s, .trusts_clocks = true}},
                              clock_mark{{.max_delay = 5s, .max_jump = instant::duration::max()}}}) {
    trusting.observe(noon);
    EXPECT_EQ(trusting.value(), noon - 5s);
  }
}

TEST(watermark_jumps, the_ceiling_wins_over_agreement_and_silence) {
  auto mark = mark_at({noon});
  const seriate::ceiling limit{noon + 1s};
  for (int i = 0; i < 100; ++i) EXPECT_EQ(mark.observe(noon + 1001ms, limit), observe_result::over_ceiling);
  mark.caught_up();
  mark.tick(at(0s));
  mark.tick(at(10s));
  EXPECT_EQ(mark.value(), noon - 5s);
  EXPECT_EQ(mark.observe(noon + 1s, limit), observe_result::believed);
  EXPECT_EQ(mark.value(), noon - 4s);
}

TEST(watermark_jumps, a_time_under_the_ceiling_can_still_be_a_stray) {
  auto mark = mark_at({noon});
  EXPECT_EQ(mark.observe(noon + 1h, seriate::ceiling{noon + 24h}), observe_result::jumped);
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
  EXPECT_EQ(mark.observe(1, noon + 12s), observe_result::believed);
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

// Silence

TEST(watermark_silence, stops_just_past_the_newest_believed_time) {
  auto mark = mark_at({noon});
  mark.observe(noon + 1h);
  mark.caught_up();
  for (const auto& [now, value] : {std::pair(0s, noon - 5s), std::pair(10s, noon - 5s), std::pair(15s, noon),
                                   std::pair(16s, noon + 1ms), std::pair(86'400s, noon + 1ms)}) {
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
  auto mark = mark_at({noon});
  for (auto now = 0s; now <= 16s; ++now) {
    if (now > 8s) mark.observe(noon + now / 1s * 1ms);
    mark.caught_up();
    mark.tick(at(now));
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
  for (auto now = 0us; now <= 13s; now += 625us) mark.tick(at(now));
  EXPECT_EQ(mark.value(), noon - 2s);
}

TEST(watermark_silence, an_outage_stops_it_so_the_backlog_is_not_late) {
  auto mark = mark_at({noon});
  mark.caught_up();
  mark.tick(at(0s));
  mark.tick(at(11s));
  mark.fell_behind();
  mark.tick(at(1h));
  EXPECT_EQ(mark.value(), noon - 4s);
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
  insist(mark, 0, noon + 20s);
  insist(mark, 0, noon + 30s);
  EXPECT_EQ(mark.value(), noon + 10s);
}

TEST(watermark_restore, goes_on_without_evidence) {
  auto state = mark_at({noon, noon + 1h}).progress();
  state.evidence.clear();
  clock_mark mark{{.max_delay = 5s}};
  mark.restore(state);
  EXPECT_EQ(mark.observe(0, noon + 1min), observe_result::jumped);
  EXPECT_EQ(mark.observe(0, noon + 1s), observe_result::believed);
  EXPECT_EQ(mark.value(), noon - 4s);
}

TEST(watermark_restore, refuses_an_impossible_state_and_keeps_its_own) {
  auto mark = mark_at({noon});
  const auto good = mark.progress();
  std::vector bad(5, good);
  bad[0].value = noon + 1s;
  bad[1].sources[0].doubted.resize(quorum + 1);
  bad[2].sources[0].quiet_for = 1s;
  bad[3].silence = {.from = noon, .lasted = -1s};
  bad[4].evidence.pop_back();
  for (const auto& state : bad) EXPECT_THROW(mark.restore(state), std::invalid_argument);
  EXPECT_TRUE(mark.progress() == good);
}

}  // namespace
