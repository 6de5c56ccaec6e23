#include <seriate/watermark.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <limits>
#include <random>
#include <stdexcept>
#include <vector>

#include <gtest/gtest.h>

#include "model.hpp"

namespace {

using namespace std::chrono_literals;
using seriate::observe_result;
using seriate::source_id;
using seriate::source_status;
using instant = std::chrono::sys_time<std::chrono::milliseconds>;
using clock_mark = seriate::watermark<instant>;

constexpr instant noon = std::chrono::sys_days(2025y / 3 / 4) + 12h;
constexpr instant lowest = instant::min();
constexpr int quorum = 16;

seriate::processing_time at(seriate::processing_span since_boot) { return seriate::processing_time(since_boot); }

/// Enough events to be believed whatever came before.
void insist(clock_mark& mark, source_id source, instant time) {
  for (int i = 0; i < quorum; ++i) mark.observe(source, time);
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
  EXPECT_EQ(mark.observe(noon + 7s), observe_result::believed);
  EXPECT_EQ(mark.value(), noon + 2s);
  EXPECT_EQ(mark.observe(noon - 24h), observe_result::believed);
  EXPECT_EQ(mark.value(), noon + 2s);
}

TEST(watermark, starts_at_the_lowest_time_and_does_not_wrap) {
  EXPECT_EQ(clock_mark{{.max_delay = 5s}}.value(), lowest);
  seriate::watermark<std::uint64_t> mark{{.max_delay = 10}};
  EXPECT_EQ(mark.value(), 0U);
  mark.observe(3);
  EXPECT_EQ(mark.value(), 0U);
  constexpr auto highest = std::numeric_limits<std::uint64_t>::max();
  for (int i = 0; i < quorum; ++i) mark.observe(highest - 1);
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
      for (int n = 0; n < burst; ++n) EXPECT_NE(mark.observe(time + ahead + n * 1ms), observe_result::believed);
    }
    mark.observe(time);
    late += time < mark.value() ? 1 : 0;
  }
  EXPECT_GE(mark.value(), noon + count * 1s - 10s) << "the strays stalled the watermark";
  return late;
}

TEST(watermark_jumps, short_bursts_of_strays_make_nothing_late_even_at_the_start) {
  for (const std::chrono::hours ahead : {1h, 24h, 24h * 365, 24h * 365 * 70}) {
    for (int burst = 1; burst < quorum; ++burst) {
      for (const int first_burst : {0, 1, 8, 15, 16, 50}) {
        EXPECT_EQ(late_among_strays(ahead, burst, first_burst), 0) << burst << " strays from event " << first_burst;
      }
    }
  }
}

TEST(watermark_jumps, the_first_time_needs_sixteen_events) {
  clock_mark mark{{.max_delay = 5s}};
  for (int i = 1; i < quorum; ++i) EXPECT_EQ(mark.observe(noon + i * 1s), observe_result::unconfirmed);
  EXPECT_EQ(mark.value(), lowest);
  EXPECT_EQ(mark.observe(noon), observe_result::believed);
  EXPECT_EQ(mark.value(), noon + 10s);
}

TEST(watermark_jumps, sixteen_in_a_row_are_believed_despite_a_clock_stuck_in_the_past) {
  auto mark = mark_at({noon});
  for (int i = 1; i < quorum; ++i) {
    EXPECT_EQ(mark.observe(noon + 8h), observe_result::jumped);
    mark.observe(instant{});
  }
  EXPECT_EQ(mark.value(), noon - 5s);
  EXPECT_EQ(mark.observe(noon + 8h), observe_result::believed);
  EXPECT_EQ(mark.value(), noon + 8h - 5s);
}

TEST(watermark_jumps, a_stray_inside_a_true_jump_is_not_believed_with_it) {
  auto mark = mark_at({noon});
  for (int i = 0; i < quorum; ++i) mark.observe(i == 5 ? noon + 9000h : noon + 8h);
  EXPECT_EQ(mark.value(), noon + 8h - 5s);
}

TEST(watermark_jumps, a_stream_of_nothing_but_jumps_is_followed_fifteen_events_behind) {
  clock_mark mark{{.max_delay = 5s}};
  for (int i = 0; i <= 100; ++i) mark.observe(noon + i * 1h);
  EXPECT_EQ(mark.value(), noon + 85h - 5s);
}

TEST(watermark_jumps, a_source_that_is_ahead_does_not_vouch_for_another) {
  auto mark = mark_at({noon + 2h, noon});
  EXPECT_EQ(mark.observe(1, noon + 1h), observe_result::jumped);
  EXPECT_EQ(mark.value(), noon - 5s);
}

TEST(watermark_jumps, the_default_limit_is_ten_delays_and_at_least_a_minute) {
  for (const auto& [delay, limit] : {std::pair(0s, 60s), std::pair(5s, 60s), std::pair(30s, 300s)}) {
    clock_mark mark{{.max_delay = delay}};
    insist(mark, mark.add_source(), noon);
    EXPECT_EQ(mark.observe(noon + limit + 1ms), observe_result::jumped);
    EXPECT_EQ(mark.observe(noon + limit), observe_result::believed);
    EXPECT_EQ(mark.observe(noon + 2 * limit), observe_result::believed);
    EXPECT_EQ(mark.observe(noon + 3 * limit + 1ms), observe_result::jumped);
  }
}

TEST(watermark_jumps, doubt_is_off_for_integers_with_no_delay_and_for_the_greatest_span) {
  constexpr auto highest = std::numeric_limits<std::int32_t>::max();
  seriate::watermark<std::int32_t> undelayed;
  EXPECT_EQ(undelayed.observe(highest), observe_result::believed);
  EXPECT_EQ(undelayed.value(), highest);
  clock_mark trusting{{.max_delay = 5s, .max_jump = instant::duration::max()}};
  trusting.observe(noon);
  EXPECT_EQ(trusting.value(), noon - 5s);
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
  mark.observe(0, noon + 30s);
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

TEST(watermark_silence, one_event_then_silence_moves_the_value_past_it) {
  clock_mark mark{{.max_delay = 5s}};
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
  mark.tick(at(0s));
  EXPECT_EQ(mark.value(), noon - 4s);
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
  seriate::watermark<std::int32_t> mark{{.idle_after = 0s, .time_unit = 1ms}};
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
  mark.observe(noon + 30s);
  EXPECT_EQ(mark.value(), noon + 10s);
}

TEST(watermark_restore, refuses_an_impossible_state_and_keeps_its_own) {
  auto mark = mark_at({noon});
  const auto good = mark.progress();
  std::vector bad(4, good);
  bad[0].value = noon + 1s;
  bad[1].sources[0].doubted.resize(quorum);
  bad[2].sources[0].quiet_for = 1s;
  bad[3].silence = {.from = noon, .lasted = -1s};
  for (const auto& state : bad) EXPECT_THROW(mark.restore(state), std::invalid_argument);
  EXPECT_TRUE(mark.progress() == good);
}

// The model

/// Does the same random things to a watermark and to the model.
class schedule {
 public:
  explicit schedule(unsigned seed) : random_(seed) {}

  void step() {
    const source_id source =
        model_.size() == 0 ? 0 : static_cast<source_id>(below(static_cast<std::int64_t>(model_.size())));
    const bool open = source < model_.size() && model_.status_of(source) != source_status::finished;
    const std::int64_t choice = below(100);
    if (!open || choice < 2) {
      if (!open || model_.size() < most_sources_) {
        ASSERT_EQ(mark_.add_source(), model_.add_source());
      }
    } else if (choice < 40) {
      observe_burst(source);
    } else if (choice < 65) {
      mark_.caught_up(source);
      model_.set_status(source, source_status::caught_up);
    } else if (choice < 68) {
      mark_.fell_behind(source);
      model_.set_status(source, source_status::reading);
    } else if (choice < 70) {
      mark_.finish(source);
      model_.set_status(source, source_status::finished);
    } else if (choice < 97) {
      tick(below(30));
    } else {
      restart();
    }
  }

  void compare() const {
    ASSERT_EQ(mark_.value(), model_.value());
    for (source_id source = 0; source < model_.size(); ++source) {
      ASSERT_EQ(mark_.status(source), model_.status_of(source));
    }
  }

 private:
  std::int64_t below(std::int64_t bound) {
    return static_cast<std::int64_t>(random_() % static_cast<std::uint64_t>(bound));
  }

  void observe_burst(source_id source) {
    if (below(10) == 0) time_ += below(2000);
    const std::int64_t stray_share = below(4);
    for (std::int64_t left = 1 + below(24); left > 0; --left) {
      time_ += below(8);
      const std::int64_t error = below(8) < stray_share ? below(3000) - 1500 : -below(30);
      const auto time =
          static_cast<std::int32_t>(std::clamp(time_ + error, watermark_model::lowest, watermark_model::highest));
      const bool lone = model_.size() == 1 && below(10) != 0;
      const observe_result result = lone ? mark_.observe(time) : mark_.observe(source, time);
      ASSERT_EQ(result == observe_result::believed, model_.observe(source, time));
      ASSERT_EQ(mark_.value(), model_.value());
    }
  }

  void tick(std::int64_t elapsed) {
    now_ += elapsed * 1ms;
    time_ += elapsed;
    mark_.tick(now_);
    model_.pass(ticked_ ? elapsed : 0);
    ticked_ = true;
  }

  void restart() {
    auto restored = mark_.empty_clone();
    restored.restore(mark_.progress());
    ASSERT_TRUE(restored.progress() == mark_.progress());
    mark_.swap_state(restored);
    now_ = at(below(1000) * 1s);
    ticked_ = false;
  }

  std::mt19937_64 random_;
  std::size_t most_sources_ = below(2) == 0 ? 1 : 9;
  std::int64_t time_ = std::array{watermark_model::lowest, std::int64_t{-500},
                                  watermark_model::highest - 20'000}[static_cast<std::size_t>(below(3))];
  std::int32_t delay_ = static_cast<std::int32_t>(below(40));
  std::int32_t max_jump_ = static_cast<std::int32_t>(below(200));
  std::int64_t idle_after_ = below(40);
  seriate::watermark<std::int32_t> mark_{
      {.max_delay = delay_, .max_jump = max_jump_, .idle_after = idle_after_ * 1ms, .time_unit = 1ms}};
  watermark_model model_{delay_, max_jump_, idle_after_};
  seriate::processing_time now_;
  bool ticked_ = false;
};

TEST(watermark_model, random_schedules_agree_with_it) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    schedule run(seed);
    for (int step = 0; step < 600; ++step) {
      run.step();
      run.compare();
      ASSERT_FALSE(HasFailure()) << "seed " << seed << ", step " << step;
    }
  }
}

}  // namespace
