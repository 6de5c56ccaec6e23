// Seeded random schedules, each compared step by step with a naive model. model/seeded.hpp says how to replay one.
#include <gtest/gtest.h>

#include "model/session_cases.hpp"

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

}  // namespace
}  // namespace model
