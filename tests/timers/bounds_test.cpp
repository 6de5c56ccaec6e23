// The timer wheel's bounds on work and memory.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <span>
#include <utility>
#include <vector>

#include <gtest/gtest.h>

#include <seriate/timer_wheel.hpp>

#include "model/scarce_memory.hpp"
#include "model/seeded.hpp"

namespace {

using seriate::no_limit;
using seriate::timer_handle;

std::uint64_t moves = 0;

struct payload {
  explicit payload(std::size_t number) noexcept : id(number) {}
  payload(payload&& other) noexcept : id(other.id) { ++moves; }

  std::size_t id;
};

class counted_memory : public std::pmr::memory_resource {
 public:
  model::scarce_memory bytes;
  std::uint64_t calls = 0;

 private:
  void* do_allocate(std::size_t size, std::size_t alignment) override {
    return ++calls, bytes.allocate(size, alignment);
  }
  void do_deallocate(void* at, std::size_t size, std::size_t alignment) override {
    bytes.deallocate(at, size, alignment);
  }
  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }
};

struct subject {
  timer_handle schedule(std::uint64_t deadline) {
    handles.push_back(wheel.schedule(deadline, payload(handles.size())));
    return handles.back();
  }

  seriate::delivery advance(std::uint64_t now, std::size_t limit, bool in_order = false) {
    if (in_order) return wheel.advance_in_order(now, [](std::uint64_t /*deadline*/, payload& /*fired*/) {}, limit);
    return wheel.advance(now, [](std::span<payload> /*fired*/) {}, limit);
  }

  /// How many calls with a work limit of 1 pass before one delivers something, or says that nothing is due.
  std::size_t idle_calls(std::uint64_t now, bool in_order = false) {
    std::size_t calls = 0;
    while (advance(now, 1, in_order) == seriate::delivery{0, true}) ++calls;
    return calls;
  }

  static std::size_t allowance(std::size_t timers) {
    return 2 * timers * (sizeof(payload) + 64) + (std::size_t{512} << 10);
  }

  counted_memory memory;
  seriate::timer_wheel<payload, std::uint64_t, std::pmr::polymorphic_allocator<payload>> wheel{
      std::pmr::polymorphic_allocator<payload>(&memory)};
  std::vector<timer_handle> handles;
};

// NOLINTNEXTLINE(misc-multiple-inheritance): the histories below use a subject without a fixture
class timer_bounds : public testing::Test, protected subject {
 protected:
  static constexpr std::size_t many = 60'000;
  /// A call with a work limit of 1 may take some 4,000 steps, so this many calls show that the work was shared out.
  static constexpr std::size_t many_calls = many / 5'000;
};

TEST_F(timer_bounds, renewing_postponed_timers_counts_against_the_work_limit) {
  for (std::size_t i = 0; i < many; ++i) wheel.reschedule(schedule(60), 110 + i);
  EXPECT_GT(idle_calls(61), many_calls);
  EXPECT_EQ(wheel.size(), many);
}

TEST_F(timer_bounds, dropping_cancelled_timers_counts_against_the_work_limit) {
  for (std::size_t i = 0; i < 2 * many; ++i) schedule(i % 2 == 0 ? 60 : 1'000);
  for (std::size_t i = 0; i < many; ++i) wheel.cancel(handles[2 * i]);
  EXPECT_GT(idle_calls(61), many_calls);
}

TEST_F(timer_bounds, filing_what_a_callback_made_due_counts_against_the_work_limit) {
  schedule(1);
  wheel.advance(5, [&](std::span<payload> /*fired*/) {
    for (std::size_t i = 0; i < many; ++i) schedule(2);
  });
  EXPECT_GT(idle_calls(5), many_calls);
  EXPECT_EQ(advance(5, no_limit), (seriate::delivery{many - 1, false}));
}

TEST_F(timer_bounds, lining_up_equal_deadlines_counts_against_the_work_limit) {
  for (std::size_t i = 0; i < many; ++i) schedule(60);
  EXPECT_GT(idle_calls(61, true), many_calls);
  EXPECT_EQ(wheel.size(), many - 1);
}

TEST_F(timer_bounds, passing_free_records_counts_against_the_work_limit_of_a_flush) {
  for (std::size_t i = 0; i < 3 * many; ++i) schedule(60);
  for (std::size_t i = 0; i < many; ++i) wheel.cancel(handles[i]);
  std::size_t calls = 0;
  while (wheel.flush([](std::span<payload> /*fired*/) {}, 1).count == 0) ++calls;
  EXPECT_GT(calls, many_calls);
}

TEST_F(timer_bounds, a_few_survivors_keep_their_handles_and_none_of_a_spikes_memory) {
  for (std::size_t i = 0; i < many; ++i) schedule(i % 500 == 499 ? 1'000'000 + i : i);
  EXPECT_EQ(advance(many, no_limit).count, many - many / 500);
  EXPECT_LT(memory.bytes.in_use(), allowance(many / 500) / 2);
  for (std::size_t i = 0; i < many; ++i) ASSERT_EQ(wheel.contains(handles[i]), i % 500 == 499);
  for (std::size_t i = 0; i < many; ++i) schedule(2'000'000);
  for (std::size_t i = 499; i < many; i += 500) ASSERT_TRUE(wheel.cancel(handles[i]));
  EXPECT_EQ(wheel.size(), many);
}

/// The number of timers rises and falls, and between changes the same few kinds of step are repeated.
class history {
 public:
  explicit history(model::trial& dice)
      : spread_(dice.pick<std::uint64_t>({1, 1'000, 1'000'000, std::uint64_t{1} << 50})),
        limit_(dice.pick<std::size_t>({4, no_limit})),
        in_order_(dice.one_in(3)),
        step_(dice.below(4)),
        seed_(dice.up_to(UINT64_MAX)) {
    for (int phase = 0; phase < 4; ++phase) percents_.push_back(dice.pick<std::size_t>({0, 1, 30, 45, 55, 100, 100}));
  }

  /// Returns the moves of payloads and the calls of the allocator.
  [[nodiscard]] std::uint64_t work_at(std::size_t n) const {
    moves = 0;
    model::trial dice(seed_, nullptr);
    subject tested;
    std::uint64_t now = 0;
    std::size_t recent_peak = 0;
    for (const std::size_t percent : percents_) {
      const std::size_t size = n * percent / 100;
      recent_peak = std::max(recent_peak, size);
      while (tested.handles.size() > size) {
        std::swap(tested.handles[dice.below(tested.handles.size())], tested.handles.back());
        tested.wheel.cancel(tested.handles.back());
        tested.handles.pop_back();
      }
      while (tested.handles.size() < size) tested.schedule(now + spread_ + dice.below(spread_));
      for (std::size_t call = 0; call < 8 * size + n / 100 + 10; ++call) {
        if (size != 0 && call % 4 == 0) change(tested, tested.handles[dice.below(size / 2 + 1) % size], now, dice);
        tested.advance(now += call % 8 == 0 ? spread_ / n : 0, limit_, in_order_);
        model::check(tested.memory.bytes.in_use() <= subject::allowance(recent_peak), "memory follows the recent peak");
      }
      recent_peak = size;
      model::check(tested.memory.bytes.in_use() <= subject::allowance(size), "memory has gone back");
    }
    return moves + tested.memory.calls;
  }

 private:
  void change(subject& tested, timer_handle& handle, std::uint64_t now, model::trial& dice) const {
    const std::uint64_t deadline = now + (step_ % 2 == 0 ? 2 * spread_ : dice.below(2 * spread_));
    if (step_ < 2 && tested.wheel.reschedule(handle, deadline)) return;
    tested.wheel.cancel(handle);
    handle = tested.wheel.schedule(deadline, payload(0));
  }

  std::uint64_t spread_;
  std::size_t limit_;
  bool in_order_;
  std::uint64_t step_;  // Postpone, move, replace with a later timer, or replace with any.
  std::uint64_t seed_;
  std::vector<std::size_t> percents_;
};

TEST(timer_histories, none_keeps_memory_or_costs_more_than_its_length) {
  const auto try_a_history = [](model::trial& dice) {
    constexpr std::size_t n = 2'000;
    const history tried(dice);
    model::check(tried.work_at(10 * n) <= 15 * tried.work_at(n) + n, "ten times the timers cost ten times as much");
  };
  EXPECT_EQ(model::first_failure(18, try_a_history), "");
}

}  // namespace
