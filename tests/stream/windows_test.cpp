// Seeded schedules under `evict::window`, with default options. A window is final: it comes out once.
#include <algorithm>
#include <set>
#include <string>
#include <utility>

#include <gtest/gtest.h>

#include "schedule.hpp"

namespace rig {
namespace {

/// Events of some keys at random, from one source or several. Some keys go quiet half way.
class windowed : public schedule {
 public:
  explicit windowed(trial& source_of_choices, bool always_live = false)
      : schedule(source_of_choices, {kind::windows, kind::folded_windows}) {
    if (always_live && !is_live()) how.style = loop::on_demand;
    const auto keys = dice.pick<std::uint64_t>({1, 2, 3, 8, 50, 2000});
    between = chosen.gap / dice.pick({3, 30, 300});
    length = 12 * chosen.gap;
    dice.note("keys", keys, "between", between.count());
    for (span time{}; time < length; time += told.below(2 * between))
      told.happen(static_cast<std::int64_t>(dice.below(time < length / 2 ? keys : (keys + 1) / 2)), time);
    key_count = static_cast<std::size_t>(keys + 1) / 2;
    spread_over_sources();
  }

  /// With fewer than three keys there is no majority to show that a late event's time is not the present.
  bool has_few_keys() const { return key_count < 2; }

  void delay_some_events() {
    const auto one_in = dice.pick<std::uint64_t>({20, 200});
    for (arrival& each : told.arrivals) {
      if (!dice.one_in(one_in)) continue;
      each.at += chosen.delay + told.below(chosen.gap * dice.pick({1, 10, 50}) / 10);
      each.honest = false;
    }
  }

  period outage() {
    const span from = told.below(length);
    return told.hold_up({from, from + chosen.gap * dice.pick({2, 5, 20}) / 10});
  }

  void run_and_check() {
    run();
    check_nothing_lost();
    const std::vector<arrival> all = by_number();
    std::set<std::pair<std::int64_t, instant>> seen;
    for (const auto& [key, sessions] : got.sessions) {
      for (const auto& session : sessions) {
        const instant start = window_of(all[index(session.front())].what.time, chosen.gap);
        check(window_of(all[index(session.back())].what.time, chosen.gap) == start, "an event is in its own window");
        const bool is_new = seen.emplace(key, start).second || wrong_clocks.contains(key);
        if (!is_new)
          dice.note("key", key, "window", (start - epoch).count(), "again at", all[index(session.front())].at.count());
        check(is_new, "a window comes out once");
      }
    }
    for (const event& e : got.late) {
      const arrival& refused = all[index(e.id)];
      const bool was_held_up = told.stall.contains(refused.at) && refused.at - (e.time - epoch) > chosen.delay;
      if (refused.honest && !was_held_up)
        dice.note("key", e.key, "at", refused.at.count(), "time", (e.time - epoch).count());
      check(!refused.honest || was_held_up, "no honest event is handed back");
    }
  }

  std::set<std::int64_t> wrong_clocks;
};

std::string first_window_failure(void (*arrange)(windowed&)) {
  return model::first_failure(60, [&](trial& dice) {
    windowed run(dice);
    arrange(run);
    run.run_and_check();
  });
}

TEST(windows, of_honest_events_are_whole) {
  EXPECT_EQ(first_window_failure([](windowed& /*run*/) {}), "");
}

TEST(windows, come_out_once_though_some_events_are_late) {
  const auto arrange = [](windowed& run) {
    if (!run.has_few_keys()) run.delay_some_events();
  };
  EXPECT_EQ(first_window_failure(arrange), "");
}

TEST(windows, come_out_once_though_some_events_of_one_or_two_keys_are_late) {
  const auto arrange = [](windowed& run) {
    if (run.has_few_keys()) run.delay_some_events();
  };
  EXPECT_EQ(first_window_failure(arrange), "");
}

TEST(windows, come_out_once_after_a_stall) {
  const auto arrange = [](windowed& run) {
    if (run.dice.one_in(2)) run.delay_some_events();
    run.told.stall = run.outage();
  };
  EXPECT_EQ(first_window_failure(arrange), "");
}

TEST(windows, lose_nothing_to_a_backlog_that_the_loop_knows_of) {
  EXPECT_EQ(first_window_failure([](windowed& run) { run.told.behind = run.outage(); }), "");
}

TEST(windows, of_right_clocks_are_not_harmed_by_a_wrong_one) {
  const auto arrange = [](windowed& run) {
    if (run.key_count < 4 * run.told.sources) return;
    run.wrong_clocks = {1};
    run.shift_clocks([&](std::int64_t key) { return key == 1 ? run.wrong_offset() : 0s; });
    if (run.dice.one_in(2)) run.delay_some_events();
  };
  EXPECT_EQ(first_window_failure(arrange), "");
}

TEST(windows, are_out_within_twice_the_delay_of_their_end_while_traffic_flows) {
  const auto test = [](trial& dice) {
    windowed run(dice, true);
    const std::int64_t steady = -1;
    const span spacing = std::max<span>(run.chosen.delay / 8, 100ms);
    for (span time{}; time < run.length + 3 * run.chosen.delay + 2s; time += spacing) run.told.add(time, steady, time);
    run.run_and_check();
    const bool polls = run.how.style == loop::polling || run.how.style == loop::erratic;
    for (const arrival& each : run.told.arrivals) {
      const span end = window_of(each.what.time, run.chosen.gap) - epoch + run.chosen.gap;
      const span wait = run.got.left_at[index(each.what.id)] - end;
      const bool in_time = end > run.length || wait <= 2 * run.chosen.delay + spacing + (polls ? 2s : 200ms);
      if (!in_time) dice.note("key", each.what.key, "window until", end.count(), "waits", wait.count());
      check(in_time, "the wait is bounded");
    }
  };
  EXPECT_EQ(model::first_failure(60, test), "");
}

}  // namespace
}  // namespace rig
