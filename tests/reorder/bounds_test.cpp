// The reorder buffer's bounds on work and memory. Work is counted, never timed: each look at an event's time, each
// comparison and each move.
#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <span>
#include <vector>

#include <gtest/gtest.h>

#include <seriate/reorder_buffer.hpp>

#include "model/scarce_memory.hpp"
#include "model/seeded.hpp"

namespace {

using seriate::no_limit;

std::uint64_t work = 0;

struct event {
  std::int64_t when;
  std::uint64_t rank;

  event(std::int64_t time, std::uint64_t tie) noexcept : when(time), rank(tie) {}
  event(event&& other) noexcept : when(other.when), rank(other.rank) { ++work; }

  [[nodiscard]] std::int64_t time() const { return ++work, when; }
};

struct by_rank {
  bool operator()(const event& a, const event& b) const { return ++work, a.rank < b.rank; }
};

enum class shape { one_time, two_times, rising, falling, scattered, coarse, far_apart, count };

/// The time of the `i`th of `n` events, from 0 on.
std::int64_t time_in(shape kind, std::int64_t i, std::int64_t n) {
  const auto random = static_cast<std::int64_t>(static_cast<std::uint64_t>(i) * 0x9E3779B97F4A7C15U >> 20);
  switch (kind) {
    case shape::one_time:
      return 5;
    case shape::two_times:
      return 5 + random % 2;
    case shape::rising:
      return 3 * i;
    case shape::falling:
      return 3 * (n - i);
    case shape::scattered:
      return random % (3 * n);
    case shape::coarse:
      return random % 5 * 1'000'000;
    default:
      return random >> (random % 43);
  }
}

/// A buffer that checks the bound on its memory after every call.
template <class Compare>
class subject {
 public:
  void push(std::int64_t time) {
    static_cast<void>(buffer.push(event(time, ++pushed_ * 0x9E3779B97F4A7C15U >> 40)));
    peak_ = std::max(peak_, buffer.bytes());
    check_memory();
  }

  void fill(shape kind, std::int64_t n) {
    for (std::int64_t i = 0; i < n; ++i) push(time_in(kind, i, n));
  }

  bool advance(std::int64_t watermark, std::size_t limit) {
    return measure([&] { return buffer.advance(watermark, [&](std::span<event> all) { take(all); }, limit); });
  }

  bool flush(std::size_t limit) {
    return measure([&] { return buffer.flush([&](std::span<event> all) { take(all); }, limit); });
  }

  model::scarce_memory memory;
  seriate::reorder_buffer<event, seriate::member<&event::time>, Compare, std::pmr::polymorphic_allocator<event>> buffer{
      std::pmr::polymorphic_allocator<event>(&memory)};
  std::int64_t last_delivered = 0;
  std::uint64_t longest_call = 0;

 private:
  void take(std::span<event> events) { last_delivered = events.back().when; }

  bool measure(auto call) {
    const std::uint64_t before = work;
    const bool more = call().more;
    longest_call = std::max(longest_call, work - before);
    peak_ = buffer.bytes();
    check_memory();
    return more;
  }

  void check_memory() const {
    model::check(memory.in_use() <= 2 * peak_ + (std::size_t{2} << 20), "at most twice what is held is allocated");
  }

  std::uint64_t pushed_ = 0;
  std::size_t peak_ = 0;
};

/// A buffer is filled, and then a few kinds of step are repeated.
struct pattern {
  enum class step {
    flush_one,
    advance_one,
    advance_a_little,
    push_tie,
    push_behind,
    push_next,
    push_like_the_rest,
    count
  };

  explicit pattern(model::trial& dice)
      : filling(static_cast<shape>(dice.below(static_cast<unsigned>(shape::count)))), is_limited(dice.one_in(4)) {
    steps.push_back(static_cast<step>(dice.below(3)));
    do {
      steps.push_back(static_cast<step>(dice.below(static_cast<unsigned>(step::count))));
    } while (steps.size() < 4 && dice.one_in(2));
    dice.note("filling", static_cast<int>(filling), "size limit", is_limited);
    for (const step each : steps) dice.note("step", static_cast<int>(each));
  }

  /// Gives up once the work has passed `budget`.
  template <class Compare>
  [[nodiscard]] std::uint64_t work_at(std::int64_t n, std::uint64_t budget) const {
    work = 0;
    subject<Compare> tested;
    if (is_limited) tested.buffer.set_limit(seriate::size_limit{n / 2});
    tested.fill(filling, n);
    for (std::int64_t i = 0; i < n && work <= budget; ++i) {
      for (const step each : steps) take(each, tested, i, n);
    }
    tested.flush(no_limit);
    return work;
  }

  void take(step kind, auto& tested, std::int64_t i, std::int64_t n) const {
    if (kind == step::flush_one) tested.flush(1);
    if (kind == step::advance_one) tested.advance(tested.last_delivered + (tested.buffer.empty() ? 0 : 1 + i % 4), 1);
    if (kind == step::advance_a_little) tested.advance(i, no_limit);
    if (kind == step::push_tie) tested.push(tested.last_delivered);
    if (kind == step::push_behind) tested.push(std::max(tested.buffer.watermark(), tested.last_delivered - i % 100));
    if (kind == step::push_next) tested.push(std::max(tested.buffer.watermark(), tested.last_delivered) + 1);
    if (kind == step::push_like_the_rest) tested.push(time_in(filling, i, n));
  }

  shape filling;
  bool is_limited;
  std::vector<step> steps;
};

template <class Compare>
class reorder_bounds : public testing::Test {};

using compares = testing::Types<seriate::arrival_order, by_rank>;
TYPED_TEST_SUITE(reorder_bounds, compares, );

TYPED_TEST(reorder_bounds, no_pattern_costs_more_than_n_log_n) {
  const auto try_a_pattern = [](model::trial& dice) {
    const pattern tried(dice);
    for (const std::int64_t n : {1'500, 15'000}) {
      const auto events = static_cast<std::uint64_t>(n) * (1 + tried.steps.size());
      const std::uint64_t budget = 12 * events * static_cast<unsigned>(std::bit_width(events));
      model::check(tried.work_at<TypeParam>(n, budget) <= budget, "the work is at most 12 n log n");
    }
  };
  EXPECT_EQ(model::first_failure(30, try_a_pattern), "");
}

TYPED_TEST(reorder_bounds, a_sliced_flush_alternates_with_arrivals_of_the_same_time) {
  const auto work_at = [](std::int64_t n) {
    work = 0;
    subject<TypeParam> tested;
    tested.fill(shape::one_time, n);
    for (std::int64_t i = 0; i < n; ++i) {
      tested.flush(1);
      tested.push(5);
    }
    return work;
  };
  EXPECT_LT(work_at(26'000), 20 * work_at(2'600));
}

TYPED_TEST(reorder_bounds, a_work_limit_bounds_a_call_however_much_is_held) {
  constexpr std::int64_t n = 400'000;
  for (const shape kind : {shape::one_time, shape::falling, shape::coarse}) {
    subject<TypeParam> tested;
    tested.fill(kind, n);
    while (tested.buffer.size() > n - 2000) kind == shape::coarse ? tested.flush(1) : tested.advance(INT64_MAX, 1);
    EXPECT_LT(tested.longest_call, 300'000U) << static_cast<int>(kind);
  }
}

TYPED_TEST(reorder_bounds, the_memory_of_a_spike_goes_back_by_itself) {
  for (const shape kind : {shape::two_times, shape::scattered}) {
    subject<TypeParam> tested;
    tested.fill(kind, 100'000);
    for (int survivor = 0; survivor < 100; ++survivor) tested.push(std::int64_t{1'000'000} << (survivor % 40));
    for (std::int64_t now = 900'000; now < 905'000; ++now) {
      tested.advance(now, no_limit);
      tested.push(now);
    }
    EXPECT_EQ(tested.buffer.size(), 101U);
    EXPECT_LT(tested.memory.in_use(), std::size_t{256} << 10) << static_cast<int>(kind);
  }
}

}  // namespace
