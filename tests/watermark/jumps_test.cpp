// What a watermark makes of times that are ahead of the others: wrong clocks, and true jumps.
#include <chrono>
#include <cstdint>
#include <limits>
#include <optional>
#include <random>
#include <vector>

#include <gtest/gtest.h>
#include <seriate/watermark.hpp>

#include "marks.hpp"

namespace {

using namespace marks;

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
  }
  // The newest honest time is up to 4 s before the true one, and the delay is 5 s. Longer bursts are the
  // majority of some rounds.
  EXPECT_TRUE(burst > 5 || mark.value() >= noon + (count - 3 * round_size) * 1s - 9s) << "the strays held it back";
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

TEST(watermark_jumps, strays_that_outnumber_the_honest_events_for_a_while_make_nothing_late) {
  for (const int burst : {7, 10, 20}) EXPECT_EQ(late_among_strays(1h, burst, 16), 0) << burst;
}

TEST(watermark_jumps, a_jump_is_believed_when_it_has_lasted_for_32_rounds) {
  for (const auto skipped : {100s, 86'400s}) {
    auto mark = mark_at({noon});
    int doubted = 0;
    while (doubted < 2000 && mark.observe(noon + skipped + doubted * 1s) == observe_result::jumped) ++doubted;
    EXPECT_GE(doubted, 31 * round_size);
    EXPECT_LE(doubted, 34 * round_size);
  }
}

TEST(watermark_jumps, a_burst_does_not_inherit_the_doubt_of_a_true_jump) {
  auto mark = mark_at({noon});
  for (int i = 0; i < 900; ++i) mark.observe(noon + 1h + i * 1s);
  for (int i = 0; i < 900; ++i) mark.observe(noon + 24h + i * 1s);
  EXPECT_LT(mark.value(), noon + 2h);
}

/// After a burst that is a day ahead, `each_second` more such events come until `end`. Returns how far the value is
/// then.
std::chrono::milliseconds after_a_live_burst(std::chrono::seconds end, auto each_second) {
  auto mark = live_mark();
  for (auto now = 1s; now <= end; ++now) {
    for (int i = now == 1s ? 200 : each_second(now); i > 0; --i) mark.observe(noon + 24h + now - (i - 1) * 100ms);
    catch_up(mark, 1min + now);
  }
  return mark.value() - noon;
}

TEST(watermark_jumps, while_live_a_jump_must_be_the_majority_in_most_of_32_seconds) {
  EXPECT_EQ(after_a_live_burst(60s, [](auto /*now*/) { return 0; }), 1ms);
  EXPECT_EQ(after_a_live_burst(60s, [](auto now) { return now == 15s ? 16 : 0; }), 1ms);
  EXPECT_EQ(after_a_live_burst(15s, [](auto /*now*/) { return 3; }), 1ms);
  EXPECT_GE(after_a_live_burst(20s, [](auto /*now*/) { return 3; }), 24h + 14s);
}

TEST(watermark_jumps, a_sparse_live_stream_with_a_short_delay_is_not_doubted_and_outlasts_a_burst) {
  clock_mark mark{{.max_delay = 100ms}};
  for (auto now = 0s; now < 1h; ++now) {
    if (now % 20s == 0s) {
      ASSERT_LE(mark.value(), noon + now);
      EXPECT_TRUE(mark.observe(noon + now) == observe_result::believed || now < 10min) << now.count();
    }
    for (int i = 0; i < (now == 30min ? 200 : 0); ++i) mark.observe(noon + 24h + i * 1ms);
    mark.caught_up();
    mark.tick(at(now));
  }
}

TEST(watermark_jumps, a_burst_is_doubted_though_the_events_before_it_do_not_span_the_delay) {
  clock_mark mark{{.max_delay = 1min}};
  for (int i = 0; i < 100; ++i) mark.observe(noon + i * 10ms);
  for (int i = 0; i < 500; ++i) mark.observe(noon + 24h + i * 10s);
  EXPECT_LE(mark.value(), noon);
}

TEST(watermark_jumps, a_burst_of_under_a_thousand_events_is_doubted_whatever_it_spans) {
  for (const auto spacing : {1ms, 60'000ms}) {
    auto mark = mark_at({noon});
    for (int i = 0; i < 900; ++i) ASSERT_EQ(mark.observe(noon + 24h + i * spacing), observe_result::jumped);
    EXPECT_EQ(mark.value(), noon - 5s);
  }
}

TEST(watermark_jumps, the_first_value_is_the_lesser_middle_of_two_rounds) {
  clock_mark mark{{.max_delay = 5s}};
  for (int i = 1; i < 2 * round_size; ++i) EXPECT_EQ(mark.observe(noon + i * 1s), observe_result::unconfirmed);
  EXPECT_EQ(mark.value(), lowest);
  mark.observe(noon + 64s);
  EXPECT_EQ(mark.value(), noon + 16s - 5s);
  EXPECT_EQ(mark.observe(noon + 65s), observe_result::believed);
}

TEST(watermark_jumps, a_clock_that_counts_from_1970_does_not_pin_it) {
  for (const int one_in : {3, 10}) {
    clock_mark mark{{.max_delay = 5s}};
    insist(mark, mark.add_source(), instant(1h));
    for (int i = 0; i <= 5000; ++i) mark.observe(i % one_in == 1 ? instant(1h + i * 100ms) : noon + i * 100ms);
    EXPECT_LE(mark.value(), noon + 495s) << "one in " << one_in;
    EXPECT_GE(mark.value(), noon + 495s - 3 * round_size * 100ms) << "one in " << one_in;
  }
}

TEST(watermark_jumps, a_clock_that_creeps_ahead_does_not_take_it_along) {
  auto mark = mark_at({noon});
  for (int i = 0; i < 10'000; ++i) {
    const instant now = noon + i * 10ms;
    mark.observe(i % 4 == 0 ? now + i * 100ms : now);
    ASSERT_LE(mark.value(), now + 5s);
  }
  EXPECT_GE(mark.value(), noon + 99'990ms - 5s - 2500ms) << "it trails by no more than half of the delay";
}

// Nothing tells such a clock's first event from time passing. The first event that it makes late does.
TEST(watermark_jumps, clocks_that_are_fast_by_less_than_the_allowance_mislead_it_only_once) {
  for (const auto spacing : {1ms, 100ms, 1000ms, 60'000ms}) {
    for (const auto error : {2s, 8s, 45s, 240s}) {
      clock_mark mark{{.max_delay = 5s}};
      std::optional<instant> misled_to;
      for (int i = 0; i < 12'000; ++i) {
        const instant time = noon + i * spacing - (i % 7) * 800ms;
        if (time < mark.value()) {
          misled_to = misled_to.value_or(mark.value());
          ASSERT_LT(time, *misled_to) << spacing.count() << " ms apart, " << error.count() << " s fast";
        }
        mark.observe(time);
        if (i % 50 == 49) mark.observe(noon + i * spacing + error);
      }
    }
  }
}

TEST(watermark_jumps, a_stray_inside_a_true_jump_is_not_believed_with_it) {
  auto mark = mark_at({noon});
  for (int i = 0; i <= 1100; ++i) mark.observe(i % 9 == 5 ? noon + 9000h : noon + 8h + i * 1s);
  EXPECT_LE(mark.value(), noon + 8h + 1100s - 5s);
  EXPECT_GE(mark.value(), noon + 8h + 1100s - 5s - 3 * round_size * 1s);
}

TEST(watermark_jumps, a_sparse_stream_is_followed_and_seldom_doubted) {
  clock_mark mark{{.max_delay = 5s}};
  std::mt19937_64 random(1);
  std::vector times{noon};
  int doubted = 0;
  for (std::size_t i = 1; i < 2000; ++i) {
    times.push_back(times.back() + 1min * static_cast<int>(1 + random() % 120));
    doubted += mark.observe(times[i]) == observe_result::jumped ? 1 : 0;
    ASSERT_TRUE(i < 96 || mark.value() >= times[i - 96]) << i;
  }
  EXPECT_LT(doubted, 100);
}

TEST(watermark_jumps, a_clock_that_is_nine_delays_fast_moves_nothing_and_in_dense_traffic_is_doubted) {
  for (const auto spacing : {1ms, 100ms, 1000ms}) {
    clock_mark mark{{.max_delay = 5s}};
    for (int i = 0; i < 20'000; ++i) {
      mark.observe(noon + i * spacing);
      if (i % 50 != 49) continue;
      ASSERT_TRUE(mark.observe(noon + i * spacing + 45s) != observe_result::believed || spacing == 1s);
      ASSERT_LE(mark.value(), noon + i * spacing - 5s);
    }
  }
}

TEST(watermark_jumps, the_present_explains_a_step) {
  auto mark = live_mark();
  catch_up(mark, 1min + 8h);
  EXPECT_EQ(mark.observe(noon + 9h), observe_result::jumped);
  EXPECT_EQ(mark.observe(noon + 8h), observe_result::believed);
  catch_up(mark, 1min + 8h);
  EXPECT_EQ(mark.value(), noon + 8h - 5s);

  EXPECT_EQ(mark.observe(noon + 10h), observe_result::jumped);
  catch_up(mark, 1min + 10h);
  EXPECT_EQ(mark.value(), noon + 10h - 5s) << "a tick that follows the event explains it too";
}

TEST(watermark_jumps, neither_another_source_nor_a_ceiling_explains_a_step) {
  auto mark = mark_at({noon + 2h, noon});
  EXPECT_EQ(mark.observe(1, noon + 2h), observe_result::jumped);
  EXPECT_EQ(mark.observe(1, noon + 8h, seriate::ceiling{noon + 8h + 1min}), observe_result::jumped);
  EXPECT_EQ(mark.value(), noon - 5s);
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
  mark.tick(at(1h));
  EXPECT_EQ(mark.value(), noon + 1ms);
  EXPECT_EQ(mark.observe(noon + 1s, limit), observe_result::believed);
}

}  // namespace
