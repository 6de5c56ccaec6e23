// A fold_buffer in snapshots. The fixture was written by `sample()`, and must load in every later release.
#include <cstdint>
#include <sstream>
#include <string>

#include <gtest/gtest.h>

#include <seriate/seriate.hpp>
#include <seriate/snapshot.hpp>

namespace {

struct step {
  std::string client;
  std::int64_t time = 0;
  std::string name;

  void serialize(auto& archive, unsigned /*version*/) { archive & client & time & name; }
};

auto make_buffer() {
  namespace evict = seriate::evict;
  return seriate::make_fold_buffer<step, std::string>(&step::client, &step::time,
                                                      evict::any_of{evict::inactivity{100}, evict::max_events{3}});
}

/// A session's state is the names of its steps, and one that begins with "ask" waits for 5.
std::string sessions_until(auto& buffer, std::int64_t watermark) {
  std::string ended;
  buffer.advance(
      watermark,
      [](const std::string& /*client*/, std::string& names, const step& s, auto& session) {
        names += s.name + '.';
        if (s.name == "ask") session.set_deadline(s.time + 5);
      },
      [&](auto& session) { ended += session.key() + ':' + session.state() + std::string(session.reason_name()); });
  return ended;
}

auto sample() {
  auto buffer = make_buffer();
  for (const step& s : {step{"a", 8, "ask"}, {"b", 31, "three"}, {"b", 9, "one"}, {"b", 30, "two"}, {"c", 50, "new"}})
    EXPECT_EQ(buffer.push(s), seriate::push_result::accepted);
  EXPECT_EQ(sessions_until(buffer, 10), "");
  return buffer;
}

void expect_the_sample(auto& buffer) {
  EXPECT_EQ(buffer.stats(), sample().stats());
  EXPECT_EQ(buffer.push({"b", 8, "late"}), seriate::push_result::late);
  EXPECT_EQ(sessions_until(buffer, 14), "a:ask.timed_out");
  EXPECT_EQ(sessions_until(buffer, 32), "b:one.two.three.max_events");
  EXPECT_EQ(sessions_until(buffer, 151), "c:new.inactivity");
}

TEST(fold_snapshot, keeps_states_deadlines_counts_and_waiting_events) {
  std::stringstream bytes;
  seriate::save(bytes, sample());
  auto buffer = make_buffer();
  seriate::load(bytes, buffer);
  expect_the_sample(buffer);
}

TEST(fold_snapshot, of_version_1_loads) {
  if (sizeof(long) != 8 || sizeof(long double) != 16) GTEST_SKIP() << "the fixture is from a 64-bit platform";
  auto buffer = make_buffer();
  seriate::load_file(SERIATE_SOURCE_DIR "/tests/snapshot/fixtures/fold-1.snapshot", buffer);
  expect_the_sample(buffer);
}

}  // namespace
