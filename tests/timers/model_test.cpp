// Seeded random schedules, each compared step by step with a naive model. model/seeded.hpp says how to replay one.
#include <gtest/gtest.h>

#include "model/timer_schedule.hpp"

namespace model {
namespace {

template <class Schedule>
void check_small_and_large() {
  EXPECT_EQ(Schedule::check_seeds(30, 12), "");
  EXPECT_EQ(Schedule::check_seeds(3, 2000), "");
}

TEST(timer_wheel_model, unsigned_times) { check_small_and_large<timer_schedule<plain_event<std::uint64_t>>>(); }
TEST(timer_wheel_model, small_times) { check_small_and_large<timer_schedule<plain_event<std::int16_t>>>(); }
TEST(timer_wheel_model, owning_payloads) { check_small_and_large<timer_schedule<owning_event<instant>>>(); }

}  // namespace
}  // namespace model
