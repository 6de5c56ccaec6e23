// The timer wheel by example.
#include <cstdint>
#include <memory_resource>
#include <span>
#include <stdexcept>
#include <vector>

#include <gtest/gtest.h>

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

TEST_F(timer_wheel, restore_refuses_an_impossible_handle) {
  const auto handle = wheel.schedule(5, 1);
  auto copy = wheel.empty_clone();
  EXPECT_THROW(copy.restore(handle, 5, 1), std::invalid_argument) << "it was never given out";
  copy.restore(wheel.progress());
  copy.restore(handle, 5, 1);
  EXPECT_THROW(copy.restore(handle, 5, 1), std::invalid_argument) << "it is doubled";
  EXPECT_EQ(copy.size(), 1U);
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
