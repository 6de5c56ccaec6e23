// Seeded random schedules, each compared step by step with a naive model. model/seeded.hpp says how to replay one.
#include <gtest/gtest.h>

#include "model/reorder_schedule.hpp"
#include "model/session_cases.hpp"
#include "model/timer_schedule.hpp"

namespace model {
namespace {

class session_buffer_model : public testing::TestWithParam<session_case> {};

TEST_P(session_buffer_model, few_keys) { EXPECT_EQ(check_sessions(GetParam(), traffic::few_keys, 400), ""); }
TEST_P(session_buffer_model, long_keys) { EXPECT_EQ(check_sessions(GetParam(), traffic::long_keys, 20), ""); }
TEST_P(session_buffer_model, crowd) { EXPECT_EQ(check_sessions(GetParam(), traffic::crowd, 1), ""); }
TEST_P(session_buffer_model, backlog) { EXPECT_EQ(check_sessions(GetParam(), traffic::backlog, 3), ""); }

#define MODEL_CASE(name) case_of<recipes::name>(#name, nullptr),
INSTANTIATE_TEST_SUITE_P(policy, session_buffer_model, testing::ValuesIn({MODEL_SESSION_RECIPES(MODEL_CASE)}),
                         testing::PrintToStringParamName());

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

TEST(timer_wheel_model, unsigned_times) { check_small_and_large<timer_schedule<plain_event<std::uint64_t>>>(); }
TEST(timer_wheel_model, small_times) { check_small_and_large<timer_schedule<plain_event<std::int16_t>>>(); }
TEST(timer_wheel_model, owning_payloads) { check_small_and_large<timer_schedule<owning_event<instant>>>(); }

}  // namespace
}  // namespace model
