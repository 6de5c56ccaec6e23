// Seeded random schedules, each compared step by step with a naive model. model/seeded.hpp says how to replay one.
#include <cstdint>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include <gtest/gtest.h>

#include "model/timer_schedule.hpp"

namespace model {
namespace {

template <class Schedule>
void check_small_and_large() {
  EXPECT_EQ(Schedule::check_seeds(30, 12), "");
  EXPECT_EQ(Schedule::check_seeds(3, 2000), "");
}

TEST(timer_wheel_model, unsigned_times) { check_small_and_large<timer_schedule<plain_event<std::uint64_t>>>(); }
TEST(timer_wheel_model, small_times) { check_small_and_large<timer_schedule<plain_event<std::int16_t>>>(); }
TEST(timer_wheel_model, owning_payloads) { check_small_and_large<timer_schedule<owning_event<instant>>>(); }

/// Timers in small steps. A few thousand pass through the calendar, whose shape must follow them as their delays
/// change. More leave the wheel early. Both kinds are changed while they wait.
void run_a_crowd(trial& dice) {
  const auto count = dice.pick<std::size_t>({100, 1'500, 20'000});
  const auto draw_spread = [&] { return dice.pick<std::uint64_t>({50'000, 1'000'000, 30'000'000}); };
  std::uint64_t spread = draw_spread();
  seriate::timer_wheel<std::size_t, std::uint64_t> wheel;
  std::vector<std::pair<seriate::timer_handle, std::uint64_t>> timers(count);
  std::set<std::pair<std::uint64_t, std::size_t>> by_deadline;
  auto now = dice.pick<std::uint64_t>({0, UINT64_MAX / 4 * 3});
  const auto set = [&](std::size_t id, std::uint64_t reach) {
    auto& [handle, deadline] = timers[id];
    by_deadline.erase({deadline, id});
    by_deadline.emplace(deadline = now + dice.below(reach), id);
    if (dice.one_in(2) && wheel.reschedule(handle, deadline)) return;
    wheel.cancel(handle);
    handle = wheel.schedule(deadline, id);
  };
  const auto fire = [&](std::span<std::size_t> due) {
    for (const std::size_t id : due) check(timers[id].second < now, "only what is due fires");
    for (const std::size_t id : due) set(id, spread);
  };
  for (std::size_t id = 0; id < count; ++id) set(id, spread);
  for (int step = 0; step < 3'000; ++step) {
    if (dice.one_in(500)) spread = draw_spread();
    const auto soon = by_deadline.lower_bound({now + dice.below(spread / 100), 0});
    set(soon == by_deadline.end() ? 0 : soon->second, dice.one_in(2) ? spread : spread / 100);
    check(wheel.next_advance() <= by_deadline.begin()->first + 1, "next_advance is not late");
    now += dice.below(8 * spread / count);
    while (wheel.advance(now, fire, dice.one_in(4) ? 2 : seriate::no_limit).more) {
    }
    check(by_deadline.begin()->first >= now && wheel.size() == count, "all that is due has fired");
  }
}

TEST(timer_wheel_model, a_crowd_in_small_steps) { EXPECT_EQ(first_failure(12, run_a_crowd), ""); }

}  // namespace
}  // namespace model
