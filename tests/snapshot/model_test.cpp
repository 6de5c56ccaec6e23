// The library's model tests again, where each restart is a `save` and a `load`: nothing that can be seen may change.
#include <sstream>

#include <gtest/gtest.h>

#include <seriate/snapshot.hpp>

#include "model/reorder_schedule.hpp"
#include "model/session_cases.hpp"
#include "model/timer_schedule.hpp"

/// Some plain events go in bulk, and the others field by field.
template <class Time>
struct boost::serialization::is_bitwise_serializable<model::plain_event<Time>> : boost::mpl::bool_<sizeof(Time) == 8> {
};

namespace model {

// NOLINTBEGIN(misc-use-internal-linkage): Boost looks for these in the events' own namespace.
template <class Archive, class Time>
void serialize(Archive& archive, plain_event<Time>& event, unsigned /*version*/) {
  archive & event.client & event.time & event.number;
}

template <class Archive, class Time>
void serialize(Archive& archive, owning_event<Time>& event, unsigned /*version*/) {
  archive & event.client & event.time;
}

template <class Archive, class Time>
void save_construct_data(Archive& archive, const owning_event<Time>* event, unsigned /*version*/) {
  archive << event->id();
}

template <class Archive, class Time>
void load_construct_data(Archive& archive, owning_event<Time>* event, unsigned /*version*/) {
  std::uint32_t id = 0;
  archive >> id;
  ::new (event) owning_event<Time>{"", Time{}, token(id)};
}
// NOLINTEND(misc-use-internal-linkage)

namespace {

template <class Part>
void by_snapshot(const Part& from, Part& to) {
  std::stringstream stream;
  seriate::save(stream, from);
  seriate::load(stream, to);
}

class session_buffer_snapshots : public testing::TestWithParam<session_case> {};

TEST_P(session_buffer_snapshots, change_nothing) {
  EXPECT_EQ(check_sessions(GetParam(), traffic::few_keys, 100), "");
  EXPECT_EQ(check_sessions(GetParam(), traffic::long_keys, 10), "");
  EXPECT_EQ(check_sessions(GetParam(), traffic::backlog, 1), "");
}

#define MODEL_CASE(name) case_of<recipes::name>(#name, &by_snapshot),
INSTANTIATE_TEST_SUITE_P(policy, session_buffer_snapshots, testing::ValuesIn({MODEL_SESSION_RECIPES(MODEL_CASE)}),
                         testing::PrintToStringParamName());

template <class Schedule>
void check_with_snapshots() {
  EXPECT_EQ(Schedule::check_seeds(50, 12, &by_snapshot), "");
  EXPECT_EQ(Schedule::check_seeds(3, 1000, &by_snapshot), "");
}

TEST(reorder_buffer_snapshots, change_nothing_in_bulk) { check_with_snapshots<plain_reordering<std::int64_t>>(); }
TEST(reorder_buffer_snapshots, change_nothing_by_field) { check_with_snapshots<owning_reordering<instant, by_rank>>(); }
TEST(timer_wheel_snapshots, change_nothing) { check_with_snapshots<timer_schedule<owning_event<instant>>>(); }

/// One random step, the same for any watermark that is given the same dice.
void stir(seriate::watermark<std::int64_t>& mark, trial dice, std::int64_t time, seriate::processing_time now) {
  const seriate::source_id source = dice.below(3);
  const auto roll = dice.below(400);
  if (mark.status(source) == seriate::source_status::finished || roll < 80) {
    mark.tick(now);
  } else if (roll < 200) {
    mark.caught_up(source);
  } else if (roll < 210) {
    mark.fell_behind(source);
  } else if (roll < 211) {
    mark.finish(source);
  } else {
    const auto jump = dice.pick<std::int64_t>({0, 0, 0, 100'000});
    for (auto left = dice.up_to(12); left > 0; --left) mark.observe(source, time + jump);
  }
}

TEST(watermark_snapshots, change_nothing) {
  const auto run = [](trial& dice) {
    seriate::watermark<std::int64_t> undisturbed({.max_delay = 5, .idle_after = std::chrono::seconds(3)});
    for (int i = 0; i < 3; ++i) undisturbed.add_source();
    auto restarted = undisturbed;
    for (std::int64_t step = 0; step < 300; ++step) {
      const seriate::processing_time now{std::chrono::seconds(step)};
      const trial same_dice(dice.up_to(UINT64_MAX), nullptr);
      stir(undisturbed, same_dice, step, now);
      stir(restarted, same_dice, step, now);
      if (dice.one_in(5)) {
        undisturbed.tick(now);
        restarted.tick(now);
        restart(restarted, &by_snapshot);
        undisturbed.tick(now);
        restarted.tick(now);
      }
      check(restarted.progress() == undisturbed.progress(), "a restart changes nothing");
    }
  };
  EXPECT_EQ(first_failure(30, run), "");
}

}  // namespace
}  // namespace model
