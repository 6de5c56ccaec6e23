#include <seriate/watermark.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <limits>
#include <random>

#include <gtest/gtest.h>

#include "model.hpp"

namespace {

using namespace std::chrono_literals;
using seriate::observe_result;
using seriate::source_id;
using seriate::source_status;

/// Does the same random things to the model and to three watermarks: one that trusts clocks as the model does, one
/// that doubts, and a twin of that which is restored now and then.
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
        const source_id added = model_.add_source();
        each([&](auto& mark) { ASSERT_EQ(mark.add_source(), added); });
      }
    } else if (choice < 40) {
      observe_burst(source);
    } else if (choice < 65) {
      each([&](auto& mark) { mark.caught_up(source); });
      model_.caught_up(source);
    } else if (choice < 68) {
      each([&](auto& mark) { mark.fell_behind(source); });
      model_.fell_behind(source);
      settle(source);
    } else if (choice < 70) {
      each([&](auto& mark) { mark.finish(source); });
      model_.finish(source);
    } else if (choice < 73) {
      const std::int32_t time = clamped(time_ - below(60));
      each([&](auto& mark) { mark.reached(source, time); });
      model_.reached(source, time);
    } else if (choice < 97) {
      tick(below(30));
    } else {
      restart();
    }
  }

  void compare() {
    ASSERT_EQ(mark_.value(), model_.value());
    ASSERT_EQ(twin_.value(), doubting_.value());
    ASSERT_GE(doubting_.value(), std::exchange(last_value_, doubting_.value()));
    for (source_id source = 0; source < model_.size(); ++source) {
      ASSERT_EQ(mark_.status(source), model_.status_of(source));
    }
  }

 private:
  std::int64_t below(std::int64_t bound) {
    return static_cast<std::int64_t>(random_() % static_cast<std::uint64_t>(bound));
  }

  static std::int32_t clamped(std::int64_t time) {
    return static_cast<std::int32_t>(std::clamp(time, watermark_model::lowest, watermark_model::highest));
  }

  /// A source that was idle may be ahead of the value. It is unspecified how soon the value follows it, unless its line
  /// is looked at again, which `reached` does.
  void settle(source_id source) {
    const std::int32_t lowest = clamped(watermark_model::lowest);
    each([&](auto& mark) { mark.reached(source, lowest); });
    model_.reached(source, lowest);
  }

  void observe_burst(source_id source) {
    if (below(10) == 0) time_ += below(2000);
    const std::int64_t stray_share = below(4);
    for (std::int64_t left = 1 + below(24); left > 0; --left) {
      time_ += below(8);
      const std::int64_t error = below(8) < stray_share ? below(3000) - 1500 : -below(30);
      const std::int32_t time = clamped(time_ + error);
      const bool lone = model_.size() == 1 && below(10) != 0;
      const auto observe = [&](auto& mark) { return lone ? mark.observe(time) : mark.observe(source, time); };
      const bool was_idle = model_.status_of(source) == source_status::idle;
      model_.observe(source, time);
      ASSERT_EQ(observe(mark_), observe_result::believed);
      ASSERT_EQ(observe(twin_), observe(doubting_));
      if (was_idle) settle(source);
      ASSERT_EQ(mark_.value(), model_.value());
    }
  }

  void tick(std::int64_t elapsed) {
    now_ += elapsed * 1ms;
    time_ += elapsed;
    doubting_.tick(now_);
    for (auto* mark : {&mark_, &twin_}) mark->tick(now_ + shift_);
    model_.pass(elapsed);
  }

  /// The first tick after a restore adds no time, so it can come from another clock.
  void restart() {
    tick(0);
    shift_ = below(1000) * 1s;
    for (auto* mark : {&mark_, &twin_}) {
      auto restored = mark->empty_clone();
      restored.restore(mark->progress());
      ASSERT_TRUE(restored.progress() == mark->progress());
      mark->swap_state(restored);
    }
    tick(0);
  }

  void each(auto call) {
    for (auto* mark : {&mark_, &doubting_, &twin_}) call(*mark);
  }

  std::mt19937_64 random_;
  std::size_t most_sources_ = below(2) == 0 ? 1 : 9;
  std::int64_t time_ = std::array{watermark_model::lowest, std::int64_t{-500},
                                  watermark_model::highest - 20'000}[static_cast<std::size_t>(below(3))];
  std::int32_t delay_ = static_cast<std::int32_t>(below(40));
  std::int64_t idle_after_ = below(40);
  seriate::watermark<std::int32_t> mark_{
      {.max_delay = delay_, .idle_after = idle_after_ * 1ms, .time_unit = 1ms, .trusts_clocks = true}};
  seriate::watermark<std::int32_t> doubting_{{.max_delay = delay_, .idle_after = idle_after_ * 1ms, .time_unit = 1ms}};
  seriate::watermark<std::int32_t> twin_ = doubting_;
  watermark_model model_{delay_, idle_after_};
  std::int32_t last_value_ = std::numeric_limits<std::int32_t>::min();
  seriate::processing_time now_;
  seriate::processing_span shift_{};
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
