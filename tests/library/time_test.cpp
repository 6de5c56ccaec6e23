#include <algorithm>
#include <chrono>
#include <cstdint>
#include <limits>

#include <gtest/gtest.h>

#include <seriate/types/time.hpp>

namespace {

using namespace std::chrono_literals;
using seriate::saturating_add;
using seriate::saturating_sub;
using seriate::span_for;
using seriate::time_traits;
using seriate::time_type;
using std::chrono::sys_seconds;
using instant = std::chrono::sys_time<std::chrono::nanoseconds>;

static_assert(time_type<std::int8_t> && time_type<std::uint64_t> && time_type<instant>);
static_assert(!time_type<bool> && !time_type<double> && time_type<std::chrono::seconds>);
static_assert(!time_type<std::chrono::sys_time<std::chrono::duration<double>>>);
static_assert(span_for<std::chrono::minutes, sys_seconds> && span_for<int, std::uint8_t>);
static_assert(!span_for<std::chrono::milliseconds, sys_seconds>, "it would be rounded");
static_assert(!span_for<int, sys_seconds> && !span_for<std::chrono::seconds, int>, "an integer has no unit");

template <class Time>
void check_every_sum() {
  constexpr int lowest = std::is_signed_v<Time> ? -128 : 0;
  constexpr int highest = lowest + 255;
  for (int time = lowest; time <= highest; ++time) {
    for (int span = -300; span <= 300; ++span) {
      ASSERT_EQ(saturating_add(static_cast<Time>(time), span), std::clamp(time + span, lowest, highest));
      ASSERT_EQ(saturating_sub(static_cast<Time>(time), span), std::clamp(time - span, lowest, highest));
    }
  }
}

TEST(time, every_sum_of_small_times_is_exact_or_saturates) {
  check_every_sum<std::int8_t>();
  check_every_sum<std::uint8_t>();
}

TEST(time, the_widest_times_and_spans_saturate) {
  EXPECT_EQ(saturating_add(INT64_MAX - 1, 2), INT64_MAX);
  EXPECT_EQ(saturating_sub(INT64_MIN + 1, 2), INT64_MIN);
  EXPECT_EQ(saturating_add(INT64_MIN, UINT64_MAX - 1), INT64_MAX - 1);
  EXPECT_EQ(saturating_sub(std::int64_t{-2}, INT64_MIN), INT64_MAX - 1);
  EXPECT_EQ(saturating_add(UINT64_MAX, INT64_MIN), UINT64_MAX / 2);
  EXPECT_EQ(saturating_sub(std::uint64_t{3}, 5), 0U);
}

TEST(time, the_extremes_of_a_time_point_are_not_the_epoch) {
  EXPECT_TRUE(time_traits<instant>::lowest() == instant::min());
  EXPECT_TRUE(time_traits<instant>::highest() == instant::max());
}

TEST(time, coarser_units_convert_exactly_or_saturate) {
  EXPECT_TRUE(saturating_add(sys_seconds(-20s), 3min) == sys_seconds(160s));
  EXPECT_TRUE(saturating_add(instant(), std::chrono::hours::max()) == instant::max());
  EXPECT_TRUE(saturating_add(instant(), std::chrono::hours::min()) == instant::min());
  // Four centuries overflow a count of nanoseconds, and yet fit between its extremes.
  constexpr std::chrono::hours two_centuries(24 * 73'000);
  EXPECT_TRUE(saturating_add(instant(-two_centuries), 2 * two_centuries) == instant(two_centuries));
}

}  // namespace
