// The timer wheel by example.
#include <cstdint>
#include <memory_resource>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <gtest/gtest.h>
#include <boost/container/new_allocator.hpp>

#include <seriate/timer_wheel.hpp>

#include "model/scarce_memory.hpp"

namespace {

class timer_wheel : public testing::Test {
 protected:
  using ints = std::vector<int>;

  ints advance(std::int64_t now) {
    ints fired;
    wheel.advance(now, [&](std::span<int> batch) { fired.insert(fired.end(), batch.begin(), batch.end()); });
    return fired;
  }

  model::scarce_memory memory;
  seriate::timer_wheel<int, std::int64_t, std::pmr::polymorphic_allocator<int>> wheel{
      std::pmr::polymorphic_allocator<int>(&memory)};
};

TEST_F(timer_wheel, a_distant_deadline_fires_once_just_after_it) {
  constexpr std::int64_t distant = std::int64_t{1} << 62;
  static_cast<void>(wheel.schedule(distant, 1));
  for (int bit = 0; bit <= 62; ++bit) ASSERT_EQ(advance(std::int64_t{1} << bit), ints{});
  EXPECT_EQ(advance(distant + 1), ints{1});
  EXPECT_EQ(advance(INT64_MAX), ints{});
}

TEST_F(timer_wheel, a_stale_handle_does_not_reach_the_timer_that_took_its_place) {
  const auto stale = wheel.schedule(5, 1);
  EXPECT_TRUE(wheel.cancel(stale));
  wheel.shrink_to_fit();
  static_cast<void>(wheel.schedule(5, 2));
  EXPECT_FALSE(wheel.cancel(stale));
  EXPECT_FALSE(wheel.reschedule(stale, 100));
  EXPECT_FALSE(wheel.cancel({}));
  EXPECT_FALSE(wheel.cancel({stale.serial, UINT32_MAX}));
  EXPECT_EQ(advance(6), ints{2});
}

TEST_F(timer_wheel, following_next_advance_reaches_a_deadline_in_a_few_calls) {
  static_cast<void>(wheel.schedule(123'456'789'012'345, 1));
  int calls = 0;
  while (const auto next = wheel.next_advance()) {
    advance(*next);
    ASSERT_LT(++calls, 64);
  }
  EXPECT_EQ(wheel.now(), 123'456'789'012'346);
}

TEST_F(timer_wheel, cancelling_and_rescheduling_leave_no_litter) {
  const auto lasting = wheel.schedule(1000, 1);
  std::size_t early = 0;
  for (std::int64_t i = 0; i < 200'000; ++i) {
    ASSERT_TRUE(wheel.cancel(wheel.schedule(1000 + i, 2)));
    ASSERT_TRUE(wheel.reschedule(lasting, 1'000'000 - i));
    if (i == 10'000) early = memory.in_use();
  }
  EXPECT_LE(memory.in_use(), 2 * early);
  EXPECT_EQ(advance(INT64_MAX), ints{1});
}

TEST_F(timer_wheel, in_order_means_by_deadline_and_then_by_schedule_call) {
  wheel.schedule(40, 1);
  const auto moved = wheel.schedule(10, 2);
  wheel.schedule(30, 3);
  wheel.schedule(20, 4);
  wheel.schedule(50, 5);
  wheel.reschedule(moved, 30);
  std::vector<std::pair<std::int64_t, int>> fired;
  const auto note = [&](std::int64_t deadline, int payload) { fired.emplace_back(deadline, payload); };
  EXPECT_EQ(wheel.advance_in_order(50, note, 3), (seriate::delivery{3, true}));
  EXPECT_EQ(wheel.advance_in_order(50, note), (seriate::delivery{1, false}));
  EXPECT_EQ(fired, (decltype(fired){{20, 4}, {30, 2}, {30, 3}, {40, 1}}));
}

TEST_F(timer_wheel, in_order_a_periodic_timer_fires_in_every_period_of_a_jump) {
  wheel.schedule(10, 1);
  wheel.schedule(55, 2);
  ints fired;
  wheel.advance_in_order(1000, [&](std::int64_t deadline, int payload) {
    fired.push_back(payload);
    if (payload == 1) wheel.schedule(deadline + 10, 1);
  });
  ints expected(100, 1);
  expected[5] = 2;
  EXPECT_EQ(fired, expected);
}

TEST_F(timer_wheel, in_batches_what_a_callback_makes_due_waits_for_the_next_call) {
  wheel.schedule(10, 1);
  EXPECT_EQ(wheel.advance(1000, [&](std::span<int> /*fired*/) { wheel.schedule(20, 2); }).count, 1U);
  EXPECT_EQ(advance(1000), ints{2});
}

TEST_F(timer_wheel, restore_takes_indexes_in_any_order_and_no_memory_for_those_between) {
  wheel.restore({0, std::uint64_t{1} << 40});
  const std::vector<seriate::timer_handle> handles{{5'000'000'000, 4'000'000'000}, {9, 3}, {900'000, 800'000}, {7, 0}};
  for (const seriate::timer_handle handle : handles) wheel.restore(handle, 5, 1);
  EXPECT_LT(memory.in_use(), 16U << 10);
  for (const seriate::timer_handle handle : handles) EXPECT_TRUE(wheel.reschedule(handle, 9));
  EXPECT_EQ(advance(9), ints{});
  EXPECT_EQ(advance(10), ints(4, 1));
}

TEST_F(timer_wheel, restore_refuses_an_impossible_handle) {
  const auto handle = wheel.schedule(5, 1);
  auto copy = wheel.empty_clone();
  EXPECT_THROW(copy.restore(handle, 5, 1), std::invalid_argument) << "it was never given out";
  copy.restore(wheel.progress());
  copy.restore(handle, 5, 1);
  EXPECT_THROW(copy.restore(handle, 5, 1), std::invalid_argument) << "it is doubled";
  EXPECT_EQ(copy.size(), 1U);
}

struct alignas(128) aligned_payload {
  explicit aligned_payload(int number) noexcept : id(number) {}
  aligned_payload(aligned_payload&& other) noexcept : id(other.id) {
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(this) % alignof(aligned_payload), 0U);
  }

  int id;
};

TEST(timer_wheel_memory, is_aligned_with_an_allocator_that_aligns_no_further_than_malloc) {
  seriate::timer_wheel<aligned_payload, int, boost::container::new_allocator<aligned_payload>> wheel;
  for (int id = 0; id < 5'000; ++id) wheel.schedule(id % 500 == 499 ? 10'000 + id : id, aligned_payload(id));
  EXPECT_EQ(wheel.advance(5'000, [](std::span<aligned_payload> /*fired*/) {}).count, 4'990U);
  int sum = 0;
  wheel.advance_in_order(20'000, [&](int /*deadline*/, const aligned_payload& survivor) { sum += survivor.id; });
  EXPECT_EQ(sum, 27'490);
}

TEST(timer_wheel_memory, reaches_payloads_that_take_an_allocator) {
  model::scarce_memory memory;
  seriate::timer_wheel<std::pmr::string, int, std::pmr::polymorphic_allocator<std::pmr::string>> wheel(&memory);
  wheel.schedule(1, std::pmr::string(100, 'x'));
  const auto check = [&](std::span<std::pmr::string> fired) {
    EXPECT_EQ(fired[0].get_allocator().resource(), &memory);
  };
  EXPECT_EQ(wheel.advance(2, check).count, 1U);
}

TEST(timer_wheel_memory, stays_flat_while_only_the_callbacks_of_flush_schedule) {
  model::scarce_memory memory;
  seriate::timer_wheel<int, int, std::pmr::polymorphic_allocator<int>> wheel(&memory);
  static_cast<void>(wheel.schedule(1, 0));
  const auto flush_often = [&] {
    for (int round = 0; round < 20'000; ++round) {
      wheel.flush([&](std::span<int> /*fired*/) { static_cast<void>(wheel.schedule(1, 0)); });
    }
  };
  flush_often();
  const std::size_t settled = memory.in_use();
  flush_often();
  flush_often();
  EXPECT_EQ(memory.in_use(), settled);
}

}  // namespace
