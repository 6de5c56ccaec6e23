// A stream that is saved in the middle of its work goes on from there.
#include <chrono>
#include <filesystem>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>
#include <boost/serialization/vector.hpp>
#include <seriate/checkpoint.hpp>
#include <seriate/seriate.hpp>

namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

struct step {
  int key = 0;
  int time = 0;

  void serialize(auto& archive, unsigned /*version*/) { archive & key & time; }
};

auto make_stream() {
  return seriate::stream{seriate::make_session_buffer<step>(&step::key, &step::time, seriate::evict::inactivity{10}),
                         {.max_delay = 1, .idle_after = 2s, .time_unit = 1s}};
}

/// What a service saves beside its stream: how far it has read, and what it has written.
struct journal {
  int second = 0;
  bool has_read = false;
  std::vector<std::vector<int>> sessions;

  void operator()(seriate::session<int, step>& session) {
    sessions.emplace_back();
    for (const step& s : session.events()) sessions.back().push_back(s.time);
  }
  void operator()(const step& /*late*/) const { FAIL() << "an event was refused"; }
  void serialize(auto& archive, unsigned /*version*/) { archive & second & has_read & sessions; }
};

/// Three keys take turns and never pause. One event of the first is from the far future.
struct service {
  static constexpr int stray = 1'000'000;
  static constexpr int end = 40;

  /// One read, or one tick that delivers no more than a session.
  void work() {
    if (log.second == end) return;
    if (!log.has_read) {
      stream.push_range(std::vector<step>{{log.second % 3, log.second == 9 ? stray : log.second}}, log, log, 1);
      stream.caught_up();
      log.has_read = true;
    } else if (!stream.tick(seriate::processing_time(log.second * 1s), log, 1).more) {
      ++log.second;
      log.has_read = false;
    }
  }

  decltype(make_stream()) stream = make_stream();
  journal log;
};

class resumed_stream : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(folder); }

  std::filesystem::path folder = testing::TempDir() + "seriate-resumed-stream-" + std::to_string(getpid());
};

TEST_F(resumed_stream, a_stray_leaves_by_itself_and_once_wherever_the_service_is_killed) {
  for (bool is_done = false; !is_done;) {
    service life;
    seriate::checkpointer saver(folder, life.stream, life.log);
    // The first tick after a load adds no time, so it repeats the last one.
    life.stream.tick(seriate::processing_time((life.log.second - 1) * 1s), life.log, 0);
    life.work();
    saver.save();
    is_done = life.log.second == service::end;
    // Destroying the checkpointer leaves the folder as a kill would, and this work is lost.
    saver.begin();
    for (int i = 0; i < 3; ++i) life.work();
  }

  service last;
  ASSERT_TRUE(seriate::checkpointer(folder, last.stream, last.log).resumed());
  EXPECT_THAT(last.log.sessions, ElementsAre(ElementsAre(service::stray)));
  last.stream.close(0, last.log);
  EXPECT_THAT(last.log.sessions.back(), ElementsAre(0, 3, 6, 12, 15, 18, 21, 24, 27, 30, 33, 36, 39));
  EXPECT_EQ(last.stream.size(), 26U);
}

TEST_F(resumed_stream, asks_for_a_tick_if_sessions_were_due_when_it_was_saved) {
  service saved;
  std::vector<step> events;
  events.reserve(4000);
  for (int i = 0; i < 4000; ++i) events.push_back({i / 2, i / 4});
  ASSERT_TRUE(saved.stream.push_range(std::move(events), saved.log, saved.log, 1).more);
  seriate::checkpointer(folder, saved.stream, saved.log).save();

  service loaded;
  ASSERT_TRUE(seriate::checkpointer(folder, loaded.stream, loaded.log).resumed());
  loaded.stream.fell_behind();
  EXPECT_TRUE(loaded.stream.next_tick().has_value());
  EXPECT_EQ(loaded.stream.tick({}, loaded.log, 5000).count, saved.stream.tick({}, saved.log, 5000).count);
  EXPECT_GT(loaded.log.sessions.size(), 1500U);
}

}  // namespace
