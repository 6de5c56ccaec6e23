// Where `evict::window` puts its boundaries. The models of sessions and folds test it in the buffers.
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <limits>
#include <stdexcept>

#include <gtest/gtest.h>

#include <seriate/detail/rule/rule.hpp>
#include <seriate/evict/built_in.hpp>

namespace seriate {
namespace {

using namespace std::chrono;

template <class Time>
void check_every_time(int size, int origin) {
  const evict::window windows{size, origin};
  const auto clamped = [](int time) {
    return std::clamp<int>(time, std::numeric_limits<Time>::min(), std::numeric_limits<Time>::max());
  };
  int start = origin - 1000 * size;
  for (int count = clamped(-1000); count <= clamped(1000); ++count) {
    while (start + size <= count) start += size;
    const auto time = static_cast<Time>(count);
    ASSERT_EQ(windows.start_of(time), clamped(start)) << size << ' ' << origin << ' ' << count;
    ASSERT_EQ(windows.end_of(time), clamped(start + size)) << size << ' ' << origin << ' ' << count;
    ASSERT_EQ(windows.deadline(time, time), clamped(start + size - 1)) << size << ' ' << origin << ' ' << count;
  }
}

TEST(window, is_right_for_every_time_of_a_small_type) {
  for (const int size : {1, 2, 7, 60, 127, 128, 255, 256, 1000}) {
    for (const int origin : {0, 1, -1, 59, -128, 127, 300, -300}) {
      check_every_time<std::int8_t>(size, origin);
      check_every_time<std::uint8_t>(size, origin);
    }
  }
}

TEST(window, saturates_at_the_ends_of_64_bits) {
  constexpr evict::window tens{10};
  static_assert(tens.start_of(INT64_MIN) == INT64_MIN && tens.end_of(INT64_MIN) == INT64_MIN + 8);
  static_assert(tens.start_of(INT64_MAX) == INT64_MAX - 7 && tens.end_of(INT64_MAX) == INT64_MAX);
  static_assert(tens.start_of(UINT64_MAX) == UINT64_MAX - 5 && tens.deadline(UINT64_MAX, UINT64_MAX) == UINT64_MAX);
  EXPECT_EQ(evict::window(10, INT64_MIN).start_of(INT64_MAX), INT64_MAX - 5);
  EXPECT_EQ(evict::window(hours::max(), -1h).start_of(5ns), -1h);
}

TEST(window, takes_chrono_types_in_any_coarser_unit) {
  constexpr sys_days monday{2024y / January / 1};
  constexpr sys_time<milliseconds> time = monday + 50h + 90s + 5ms;
  EXPECT_EQ(evict::window{1min}.start_of(time), monday + 50h + 1min);
  EXPECT_EQ(evict::window(1h, 30min).end_of(time), monday + 50h + 30min);
  EXPECT_EQ(evict::window(weeks{1}, monday + weeks{100}).start_of(time), monday);
  EXPECT_EQ(evict::window{1min}.start_of(-1ms), -1min);

  const evict::window<seconds> converted = evict::window{2min, 1min};
  EXPECT_EQ(converted.size(), 120s);
  EXPECT_EQ(converted.origin(), 60s);

  static_assert(evict::policy<evict::window<minutes, seconds>, int, sys_seconds>);
  static_assert(!detail::hooks<evict::window<milliseconds>, int, sys_seconds>::units_agree);
  static_assert(!detail::hooks<evict::window<minutes, milliseconds>, int, sys_seconds>::units_agree);
}

TEST(window, needs_a_positive_size) {
  EXPECT_THROW(evict::window{0}, std::invalid_argument);
  EXPECT_THROW(evict::window{-1s}, std::invalid_argument);
}

TEST(window, is_found_among_other_policies) {
  const evict::any_of all{evict::inactivity{1}, evict::any_of{evict::window{10}, evict::window{4}}};
  using rule = detail::rule<std::remove_const_t<decltype(all)>, int, unsigned>;
  static_assert(rule::has::window && !detail::hooks<evict::inactivity<int>, int, unsigned>::window);
  EXPECT_EQ(rule(all).deadline(4, 7), 7);
  EXPECT_EQ(rule(all).deadline(8, 9), 9);
}

}  // namespace
}  // namespace seriate
