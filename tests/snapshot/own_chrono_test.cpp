// A program that has a `serialize` of its own for chrono's types: here one before the library's header, and one after.
#include <chrono>
#include <sstream>
#include <vector>

#include <gtest/gtest.h>
#include <boost/archive/text_iarchive.hpp>
#include <boost/archive/text_oarchive.hpp>
#include <boost/serialization/vector.hpp>

namespace boost::serialization {

template <class Archive, class Rep, class Period>
// NOLINTNEXTLINE(misc-use-anonymous-namespace): Boost must find it in its own namespace
static void serialize(Archive& archive, std::chrono::duration<Rep, Period>& span, unsigned /*version*/) {
  Rep count = span.count();
  archive & count;
  span = std::chrono::duration<Rep, Period>(count);
}

}  // namespace boost::serialization

#include <seriate/snapshot.hpp>

namespace boost::serialization {

template <class Archive, class Clock, class Duration>
// NOLINTNEXTLINE(misc-use-anonymous-namespace): Boost must find it in its own namespace
static void serialize(Archive& archive, std::chrono::time_point<Clock, Duration>& time, unsigned /*version*/) {
  Duration since_epoch = time.time_since_epoch();
  archive & since_epoch;
  time = std::chrono::time_point<Clock, Duration>(since_epoch);
}

}  // namespace boost::serialization

namespace {

using namespace std::chrono_literals;
using instant = std::chrono::sys_seconds;

TEST(own_chrono, the_archives_that_the_program_had_before_still_load) {
  // Each class starts with Boost's usual tracking flag and version.
  std::istringstream text("0 0 0 0 42");
  instant time{};
  boost::archive::text_iarchive(text, boost::archive::no_header) >> time;
  EXPECT_EQ(time.time_since_epoch().count(), 42);
}

TEST(own_chrono, goes_into_snapshots) {
  seriate::timer_wheel<int, instant> wheel;
  const auto handle = wheel.schedule(instant(10s), 7);
  std::vector<instant> times{instant(1s), instant(2s)};
  std::stringstream bytes;
  seriate::save(bytes, wheel, times, 5ms);

  auto loaded = wheel.empty_clone();
  std::vector<instant> loaded_times;
  auto span = 0ms;
  seriate::load(bytes, loaded, loaded_times, span);
  EXPECT_TRUE(loaded.contains(handle));
  EXPECT_TRUE(loaded_times == times);
  EXPECT_EQ(span.count(), 5);
}

}  // namespace
