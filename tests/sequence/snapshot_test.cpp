#include <filesystem>
#include <sstream>
#include <string>

#include <gtest/gtest.h>

#include <seriate/snapshot.hpp>

#include "../snapshot/refusal.hpp"
#include "feed.hpp"

namespace sequence_tests {
namespace {

using namespace std::chrono_literals;

constexpr seriate::sequence_options options{.first = 65530, .max_wait = max_wait, .follows_restarts = true};

/// Has some of every kind of state: a loss, holes of two ages, a heartbeat, and strays with and without a time.
void fill(feed& f) {
  f.push({65530, 65532, 65532});
  f.time_out();
  f.push({65535, 1});
  f.tick();
  f.new_holes();
  f.buffer.expect_through(3);
  f.push(40000);
  f.tick(20ms);
  f.push(40001);
}

void expect_the_rest(feed& f) {
  EXPECT_EQ(f.buffer.stats(), (seriate::sequence_stats{.pushed = 7, .delivered = 2, .duplicates = 1, .lost = 1}));
  EXPECT_EQ(f.holes(), "65533-65534 0 2-3");
  EXPECT_EQ(f.new_holes(), "2-3");
  EXPECT_EQ(f.push({65530, 65531, 65529}), "duplicate:65530 late:65531 late:65529");
  EXPECT_EQ(f.tick(), "");
  EXPECT_EQ(f.tick(29ms), "");
  EXPECT_EQ(f.tick(1ms), "lost:65533-65534 65535 lost:0 1");
  EXPECT_EQ(f.tick(20ms), "lost:2-3 restart:40000 40000 40001");
}

TEST(sequence_snapshot, goes_on_as_if_never_stopped_whatever_the_new_clock_says) {
  feed saved(options);
  fill(saved);
  std::stringstream bytes;
  seriate::save(bytes, saved.buffer);
  feed loaded(options);
  loaded.now += 1000h;
  seriate::load(bytes, loaded.buffer);
  EXPECT_EQ(loaded.buffer.progress(), saved.buffer.progress());
  expect_the_rest(saved);
  expect_the_rest(loaded);
}

// The file was saved from `fill` by the first release that had a sequence_buffer. It must never be saved anew.
TEST(sequence_snapshot, version_1_loads) {
  feed f(options);
  seriate::load_file(std::filesystem::path(SERIATE_SOURCE_DIR) / "tests/sequence/fixtures/version-1.snapshot",
                     f.buffer);
  expect_the_rest(f);
}

TEST(sequence_snapshot, a_buffer_that_follows_no_restarts_hands_back_the_saved_strays_of_one) {
  feed f({.first = 0, .max_wait = max_wait});
  seriate::load_file(std::filesystem::path(SERIATE_SOURCE_DIR) / "tests/sequence/fixtures/version-1.snapshot",
                     f.buffer);
  EXPECT_EQ(f.time_out(), "lost:65533-65534 65535 lost:0 1 lost:2-3");
  EXPECT_EQ(f.flush(), "late:40000 late:40001");
}

TEST(sequence_snapshot, a_smaller_window_keeps_what_is_held) {
  feed saved({.first = 0});
  saved.push({1, 3000});
  std::stringstream bytes;
  seriate::save(bytes, saved.buffer);
  feed loaded({.first = 7, .window = 4});
  seriate::load(bytes, loaded.buffer);
  EXPECT_EQ(loaded.push(0), "0 1");
  EXPECT_EQ(loaded.flush(), "lost:2-2999 3000");
}

TEST(sequence_snapshot, numbers_of_another_width_are_refused) {
  std::stringstream bytes;
  seriate::save(bytes, feed({.first = 0}).buffer);
  feed narrow({.first = 0, .bits = 12});
  narrow.push(2);
  EXPECT_TRUE(refuses([&] { seriate::load(bytes, narrow.buffer); }, seriate::snapshot_fault::other_type, "16 bits"));
  EXPECT_EQ(narrow.holes(), "0-1");
}

TEST(sequence_snapshot, an_impossible_state_is_refused) {
  feed f({.first = 0});
  using progress = seriate::sequence_progress;
  for (const progress& bad :
       {progress{.bits = 16}, progress{.bits = 8, .next = 0}, progress{.bits = 16, .next = 0, .known = 1, .listed = 2},
        progress{.bits = 16, .next = 0, .remembered = 3, .losses = {{4, 1}}},
        progress{.bits = 16, .next = 0, .remembered = 9, .losses = {{4, 5}}},
        progress{.bits = 16, .next = 0, .known = 1, .waits = {{2, 1s}}}}) {
    EXPECT_THROW(f.buffer.restore(bad), std::invalid_argument);
  }
  f.buffer.restore(packet{2}, {});
  EXPECT_THROW(f.buffer.restore(packet{2}, {}), std::invalid_argument);
  EXPECT_THROW(f.buffer.restore(packet{65535}, {}), std::invalid_argument);
  EXPECT_EQ(f.flush(), "lost:0-1 2");
}

}  // namespace
}  // namespace sequence_tests
