// Seeded random schedules, each compared step by step with a naive model. model/seeded.hpp says how to replay one.
#include <gtest/gtest.h>

#include "model/reorder_schedule.hpp"

namespace model {
namespace {

template <class Schedule>
void check_small_and_large() {
  EXPECT_EQ(Schedule::check_seeds(200, 12), "");
  EXPECT_EQ(Schedule::check_seeds(12, 2000), "");
}

TEST(reorder_buffer_model, signed_times) { check_small_and_large<plain_reordering<std::int64_t>>(); }
TEST(reorder_buffer_model, small_times_and_a_compare) {
  check_small_and_large<plain_reordering<std::uint8_t, by_rank>>();
}
TEST(reorder_buffer_model, owning_events) { check_small_and_large<owning_reordering<std::uint64_t>>(); }
TEST(reorder_buffer_model, chrono_times_and_a_compare) { check_small_and_large<owning_reordering<instant, by_rank>>(); }

}  // namespace
}  // namespace model
