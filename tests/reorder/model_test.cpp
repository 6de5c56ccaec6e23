// Seeded random schedules, each compared step by step with a naive model. model/seeded.hpp says how to replay one.
#include <array>
#include <cstdint>
#include <memory_resource>

#include <gtest/gtest.h>

#include "model/reorder_schedule.hpp"

namespace model {
namespace {

template <class Schedule>
void check_small_and_large() {
  EXPECT_EQ(Schedule::check_seeds(100, 12), "");
  EXPECT_EQ(Schedule::check_seeds(12, 2000), "");
}

TEST(reorder_buffer_model, signed_times) { check_small_and_large<plain_reordering<std::int64_t>>(); }
TEST(reorder_buffer_model, small_times_and_a_compare) {
  check_small_and_large<plain_reordering<std::uint8_t, by_rank>>();
}
/// So large that a few hundred of one time are too many to sort at once.
struct bulky_event : plain_event<std::uint16_t> {
  static bulky_event from(const record& r) { return {plain_event::from(r), {}}; }
  std::array<char, 1500> filling;
};

template <class Compare>
using bulky_reordering = reorder_schedule<bulky_event, Compare, std::pmr::polymorphic_allocator<bulky_event>>;

TEST(reorder_buffer_model, bulky_events) {
  EXPECT_EQ(bulky_reordering<seriate::arrival_order>::check_seeds(12, 1000), "");
}
TEST(reorder_buffer_model, bulky_events_and_a_compare) {
  EXPECT_EQ(bulky_reordering<by_rank>::check_seeds(12, 1000), "");
}
TEST(reorder_buffer_model, owning_events) { check_small_and_large<owning_reordering<std::uint64_t>>(); }
TEST(reorder_buffer_model, chrono_times_and_a_compare) { check_small_and_large<owning_reordering<instant, by_rank>>(); }

}  // namespace
}  // namespace model
