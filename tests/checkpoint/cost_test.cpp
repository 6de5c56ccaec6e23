// What checkpoints promise at their usual sizes: how much a step does, how much is written, and how much is kept.
#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <tuple>
#include <vector>

#include <gtest/gtest.h>
#include <boost/serialization/shared_ptr.hpp>
#include <boost/serialization/vector.hpp>

#include <seriate/checkpoint.hpp>
#include <seriate/stream.hpp>

#include "simulated_folder.hpp"

namespace {

using namespace std::chrono_literals;
using seriate::member;
using setting = seriate::detail::checkpoint::setting;

/// It counts how often it is written, and can refuse to be.
struct event {
  std::int64_t key = 0;
  std::int64_t time = 0;

  static inline std::uint64_t written = 0;
  static inline std::uint64_t throws_at = 0;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    if (Archive::is_saving::value && ++written == throws_at) throw std::range_error("from serialize");
    archive & key & time;
  }
};
constexpr std::uint64_t event_bytes = 19;

const auto discard = [](auto&& /*delivered*/) {};

struct sessions {
  using policy = seriate::evict::inactivity<std::int64_t>;
  seriate::session_buffer<event, member<&event::key>, member<&event::time>> part{policy{10}};

  void add(std::int64_t key, std::int64_t time) { std::ignore = part.push({key, time}); }
};

struct ordered {
  seriate::reorder_buffer<event, member<&event::time>> part;

  void add(std::int64_t key, std::int64_t time) { std::ignore = part.push({key, time}); }
};

struct timers {
  seriate::timer_wheel<event, std::int64_t> part;

  void add(std::int64_t key, std::int64_t time) { part.schedule(time, {key, time}); }
};

template <class Container>
class checkpoint_cost : public testing::Test, public Container {  // NOLINT(misc-multiple-inheritance)
 protected:
  using Container::part;
  static constexpr std::int64_t far_future = std::int64_t{1} << 40;

  checkpoint_cost() { restart(); }
  ~checkpoint_cost() override { event::throws_at = 0; }

  void restart() {
    const std::size_t size = part.size();
    saver.reset();
    part = part.empty_clone();
    saver.emplace(setting{place}, seriate::checkpoint_options{}, part);
    EXPECT_EQ(part.size(), size);
  }

  /// Four events a key, and one unit of time for each.
  void add_some(int count) {
    for (; count > 0; --count, ++now) this->add(now / 4, now);
  }

  std::uint64_t bytes_to_save() {
    const std::uint64_t before = saver->stats().bytes_written;
    saver->save();
    return saver->stats().bytes_written - before;
  }

  /// The most events that one step of a checkpoint writes, with `between()` called before each.
  std::uint64_t largest_step(auto between) {
    std::uint64_t largest = 0;
    for (saver->begin(); saver->busy();) {
      between();
      const std::uint64_t before = event::written;
      saver->step();
      largest = std::max(largest, event::written - before);
      largest_folder = std::max(largest_folder, place->total_size());
    }
    return largest;
  }

  std::shared_ptr<simulated_folder> place = std::make_shared<simulated_folder>();
  std::optional<seriate::checkpointer> saver;
  std::int64_t now = 0;
  std::uint64_t largest_folder = 0;
};

using containers = testing::Types<sessions, ordered, timers>;
TYPED_TEST_SUITE(checkpoint_cost, containers, );

TYPED_TEST(checkpoint_cost, only_what_has_changed_is_written_even_after_a_restart) {
  this->add_some(60'000);
  EXPECT_LT(this->bytes_to_save(), 2 * event_bytes * 60'000);
  for (int life = 0; life < 2; ++life) {
    EXPECT_LT(this->bytes_to_save(), 1000U);
    this->add_some(1000);
    this->part.advance(1000 * (life + 1), discard);
    EXPECT_LT(this->bytes_to_save(), 2 * event_bytes * 1000 + 5000);
    this->restart();
  }
}

TYPED_TEST(checkpoint_cost, a_step_is_bounded_and_catches_up_with_any_stream) {
  this->add_some(60'000);
  EXPECT_LT(this->largest_step([&] { this->add_some(100); }), 10'000U);
  this->add_some(60'000);
  EXPECT_LT(this->largest_step([&] { this->add_some(12'000); }), 10'000U + 4 * 12'000);
  this->saver->save();
  this->restart();
}

TYPED_TEST(checkpoint_cost, events_that_never_leave_keep_no_file_and_cause_no_pause) {
  constexpr int rounds = 60;
  constexpr int per_round = 4000;
  for (int round = 0; round < rounds; ++round) {
    for (int i = 0; i < (round < 10 ? 4000 : 10); ++i) this->add(-1 - round * 4000 - i, this->far_future + i);
    this->add_some(per_round);
    this->part.advance(this->now - per_round, discard);
    EXPECT_LT(this->largest_step([] {}), 16'000U);
  }
  std::ostringstream snapshot;
  seriate::save(snapshot, this->part);
  EXPECT_LT(this->largest_folder, snapshot.view().size() * 5 / 2 + 300'000);
  EXPECT_LT(this->saver->stats().bytes_written, 4 * std::uint64_t{rounds} * per_round * event_bytes);
  this->restart();
}

TYPED_TEST(checkpoint_cost, the_folder_shrinks_with_the_state) {
  this->add(-1, this->far_future);
  this->add_some(60'000);
  this->saver->save();
  this->part.advance(this->now + 100, discard);
  for (int more = 0; more < 3; ++more) this->saver->save();
  EXPECT_LT(this->place->total_size(), 300'000U);
  this->restart();
  this->part.flush(discard);
  this->saver->save();
  EXPECT_EQ(this->place->names().size(), 2U);  // The head and its receipt.
}

TYPED_TEST(checkpoint_cost, an_exception_from_serialize_loses_nothing) {
  this->add_some(20'000);
  this->saver->save();
  event::throws_at = event::written + 500;
  this->add_some(1000);
  try {
    this->saver->save();  // A reorder_buffer has met the exception in a push, which went on.
  } catch (const std::range_error&) {
    this->saver->save();
  }
  EXPECT_GT(event::written, event::throws_at);
  this->restart();
}

TYPED_TEST(checkpoint_cost, a_step_from_a_callback_is_refused) {
  this->add_some(100);
  this->saver->begin();
  EXPECT_THROW(this->part.flush([&](auto&& /*delivered*/) { this->saver->step(); }), std::logic_error);
  this->saver->save();
  this->restart();
}

TYPED_TEST(checkpoint_cost, a_second_checkpointer_of_the_same_part_disturbs_neither) {
  const auto other_place = std::make_shared<simulated_folder>();
  seriate::checkpointer other(setting{other_place}, {}, this->part);
  for (int round = 0; round < 2; ++round) {
    this->add_some(2000);
    other.save();
    this->saver->save();
  }
  this->restart();
  this->place = other_place;
  this->restart();
}

using session_checkpoints = checkpoint_cost<sessions>;

TEST_F(session_checkpoints, one_long_key_is_written_in_steps_and_only_once) {
  for (; now < 60'000; ++now) add(0, now);
  EXPECT_LT(largest_step([] {}), 10'000U);
  for (int round = 0; round < 10; ++round) {
    add(0, ++now);
    EXPECT_LT(bytes_to_save(), 5000U);
  }
  restart();
}

TEST_F(session_checkpoints, a_long_key_that_delivers_is_not_written_again) {
  for (; now < 20'000; ++now) add(0, 20 * now);
  saver->save();
  for (std::int64_t round = 1; round <= 10; ++round) {
    for (std::int64_t i = 0; i < 10; ++i) add(0, 20 * now - 30 * i);
    part.advance(2000 * round, discard);
    EXPECT_LT(bytes_to_save(), 5000U);
    if (round % 3 == 0) restart();
  }
}

// When most keys have left, the buffer gives the rest other records, here while their old files are being emptied.
TEST_F(session_checkpoints, keys_that_move_in_memory_are_still_followed) {
  const auto contents = [&] {
    std::vector<std::array<std::int64_t, 2>> all;
    part.visit([&](auto /*key*/, const auto& events, const auto& /*state*/) {
      for (const event& each : events) all.push_back({each.key, each.time});
    });
    std::ranges::sort(all);
    return all;
  };
  saver.emplace(setting{place, {.step_items = 50, .smallest_file = 20'000, .long_key = 3}},
                seriate::checkpoint_options{}, part);
  constexpr std::int64_t keys = 30'000;
  for (std::int64_t key = 0; key < keys; ++key) {
    for (std::int64_t i = 0; i < (key % 50 == 0 ? 8 : 1); ++i) add(key, key % 50 == 0 ? 6000 * i + key % 6000 : key);
  }
  saver->save();
  const auto& records = seriate::detail::core_access::of(part).get().table().records();
  for (now = 0; now < keys + 5000; now += 100) {
    add(now * 7 % keys / 50 * 50, now + 3000);
    part.advance(now, discard);
    saver->begin();
    if (now % 300 == 0) saver->step();
  }
  EXPECT_LT(records.limit(), keys / 2);
  saver->save();
  const auto before = contents();
  restart();
  EXPECT_EQ(contents(), before);
  EXPECT_GT(before.size(), 600U);
}

TEST_F(session_checkpoints, a_buffer_that_is_replaced_is_written_in_steps_too) {
  add_some(60'000);
  saver->save();
  part.shrink_to_fit();
  EXPECT_LT(largest_step([] {}), 10'000U);
  restart();
}

TEST_F(session_checkpoints, memory_waits_for_a_slow_disk_only_up_to_a_limit) {
  add_some(60'000);
  saver.reset();
  const setting tight{place,
                      {.step_items = 500, .chunk_bytes = 20'000, .sync_bytes = 40'000, .backlog_bytes = 100'000}};
  saver.emplace(tight, seriate::checkpoint_options{.run_in_background = [](const auto& /*never_run*/) {}}, part);
  saver->begin();
  for (int step = 0; step < 1000; ++step) EXPECT_FALSE(saver->step());
  EXPECT_LT(saver->stats().backlog_bytes, 150'000U);
  EXPECT_TRUE(saver->finish());
  restart();
}

/// One stream restarts from checkpoints, and another from snapshots at the same moments. Both must deliver the same.
template <class Container>
void check_stream_against_snapshots(auto events_of) {  // NOLINT(readability-function-cognitive-complexity)
  using stream = seriate::stream<decltype(Container::part)>;
  const auto make = [] { return stream(Container().part, {.max_delay = 20, .idle_after = 1s, .time_unit = 10ms}); };
  const auto place = std::make_shared<simulated_folder>();
  std::array streams{make(), make()};
  std::array<std::vector<std::array<std::int64_t, 2>>, 2> delivered;
  model::trial dice(1, nullptr);
  std::int64_t now = 0;

  for (int life = 0; life < 8; ++life) {
    streams[0] = make();
    seriate::checkpointer saver(setting{place}, {}, streams[0]);
    for (const std::int64_t end = now + 300; now < end; ++now) {
      const std::int64_t key = now / 2 + static_cast<std::int64_t>(dice.below(20));
      // Some keys have wrong clocks, and stay for long.
      const event next{key, now - static_cast<std::int64_t>(dice.below(15)) + (key % 9 == 0 ? 100'000 : 0)};
      for (std::size_t i = 0; i < 2; ++i) {
        const auto note = [&](auto&& out) {
          for (const event& each : events_of(out)) delivered[i].push_back({each.key, each.time});
        };
        std::ignore = streams[i].push(next, note);
        if (now % 50 == 0) streams[i].tick(seriate::processing_time(now * 10ms), note);
        if (now + 1 == end) streams[i].poll(note);
      }
      if (now % 70 == 0) saver.save();
    }
    saver.save();
    std::stringstream snapshot;
    seriate::save(snapshot, streams[1]);
    streams[1] = make();
    seriate::load(snapshot, streams[1]);
    for (auto& each : delivered) std::ranges::sort(each);
    ASSERT_EQ(delivered[0], delivered[1]);
    ASSERT_EQ(streams[0].size(), streams[1].size());
  }
  EXPECT_GT(delivered[0].size(), 1000U);

  // Single pushes may be waiting in its inbox at the checkpoint's moment.
  seriate::checkpointer saver(setting{place}, {}, streams[0]);
  for (std::int64_t key = 0; key < 20'000; ++key) std::ignore = streams[0].push({key, now}, discard);
  saver.save();
  const std::uint64_t before = event::written;
  for (std::int64_t key = -5; key < 0; ++key) std::ignore = streams[0].push({key, now}, discard);
  saver.save();
  EXPECT_LT(event::written - before, 1000U);
  stream loaded = make();
  const seriate::checkpointer loader(setting{place}, {}, loaded);
  EXPECT_EQ(loaded.size(), streams[0].size());
  EXPECT_GT(loaded.size(), 20'000U);
}

TEST(stream_checkpoints, of_sessions_are_as_good_as_snapshots) {
  check_stream_against_snapshots<sessions>([](auto& session) { return session.events(); });
}

TEST(stream_checkpoints, of_ordered_events_are_as_good_as_snapshots) {
  check_stream_against_snapshots<ordered>([](auto events) { return events; });
}

struct pointing_event {
  std::int64_t time = 0;
  std::shared_ptr<event> target;

  void serialize(auto& archive, unsigned /*version*/) { archive & time & target; }
};

TEST(checkpoint, does_not_take_a_new_object_for_an_old_one_at_the_same_address) {
  const auto place = std::make_shared<simulated_folder>();
  seriate::reorder_buffer<pointing_event, member<&pointing_event::time>> buffer;
  seriate::checkpointer saver(setting{place}, {}, buffer);
  for (std::int64_t time = 0; time < 100; ++time) {
    std::ignore = buffer.push({time, std::make_shared<event>(event{time, time})});
    buffer.advance(time - 3, discard);
  }
  saver.save();
  auto loaded = buffer.empty_clone();
  const seriate::checkpointer loader(setting{place}, {}, loaded);
  EXPECT_EQ(loaded.size(), 4U);
  loaded.flush([](auto events) {
    for (const pointing_event& each : events) EXPECT_EQ(each.target->time, each.time);
  });
}

TEST(checkpoint, of_many_containers_gives_a_table_to_those_that_grow_large) {
  const auto place = std::make_shared<simulated_folder>();
  std::vector<seriate::row_table<int>> tables(200);
  seriate::checkpointer saver(setting{place}, {}, tables);
  for (auto& each : tables) each.emplace_back(7);
  for (int row = 0; row < 50'000; ++row) tables.back().emplace_back(row);
  saver.save();
  const std::uint64_t before = saver.stats().bytes_written;
  tables.back().edit(5) = -1;
  tables.erase(tables.begin());
  saver.save();
  EXPECT_LT(saver.stats().bytes_written - before, 30'000U);

  std::vector<seriate::row_table<int>> loaded;
  const seriate::checkpointer loader(setting{place}, {}, loaded);
  ASSERT_EQ(loaded.size(), 199U);
  EXPECT_EQ(loaded[100][0], 7);
  EXPECT_EQ(loaded.back()[5], -1);
  EXPECT_EQ(loaded.back()[50'000], 49'999);
}

TEST(row_table, keeps_its_rows_in_place_and_goes_into_a_snapshot) {
  seriate::row_table<int> rows;
  const int* const first = &rows.emplace_back(0);
  for (int row = 1; row < 5000; ++row) rows.emplace_back(row);
  rows.pop_back();
  EXPECT_EQ(&rows[0], first);
  std::stringstream bytes;
  seriate::save(bytes, rows);
  rows.clear();
  EXPECT_TRUE(rows.empty());
  seriate::load(bytes, rows);
  ASSERT_EQ(rows.size(), 4999U);
  for (std::size_t row = 0; row < rows.size(); ++row) ASSERT_EQ(rows[row], static_cast<int>(row));
}

}  // namespace
