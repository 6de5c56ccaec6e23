// Seeded random traffic, through every kind of stream and loop, against what a stream promises. The only model is
// holding everything, which shares no rule with the judge.
#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "schedule.hpp"

namespace rig {
namespace {

constexpr unsigned seeds = 60;

std::string first_keyed_failure(auto arrange, int gaps = 3) {
  return model::first_failure(seeds, [&](trial& dice) {
    schedule run(dice, {kind::plain_sessions, kind::sessions, kind::folded});
    arrange(run, dice);
    run.run();
    run.check_nothing_lost();
    run.check_exact();
    run.check_waits();
    run.check_memory(gaps);
  });
}

TEST(keyed_promises, honest_traffic_is_exact_and_has_no_stragglers) {
  const auto arrange = [](schedule& run, trial& /*dice*/) {
    run.add_honest_traffic();
    run.spread_over_sources();
    run.chosen.refuses_late = true;
    run.run();
    check(run.got.stragglers.empty(), "no session had stragglers");
    run.check_no_honest_clock_is_named();
  };
  EXPECT_EQ(first_keyed_failure(arrange), "");
}

TEST(keyed_promises, keys_on_other_clocks_are_served_and_harm_no_other) {
  const auto arrange = [](schedule& run, trial& dice) {
    run.add_honest_traffic();
    const auto one_in = dice.pick<std::uint64_t>({4, 10, 50});
    run.shift_clocks([&](std::int64_t /*key*/) { return dice.one_in(one_in) ? run.wrong_offset() : 0s; });
    if (run.is_live()) run.spread_over_sources();
  };
  EXPECT_EQ(first_keyed_failure(arrange, 6), "");
}

TEST(keyed_promises, keys_that_send_one_event_wait_little_and_do_not_pile_up) {
  const auto arrange = [](schedule& run, trial& dice) {
    const span between = run.between / dice.pick({1, 1, 30});
    span time{};
    for (int i = 0; i < 4000; ++i) {
      time += run.told.below(2 * between);
      run.told.happen(run.told.new_key(), time);
    }
    const auto one_in = dice.pick<std::uint64_t>({5, 50, 100'000});
    run.shift_clocks([&](std::int64_t /*key*/) { return dice.one_in(one_in) ? run.wrong_offset() : 0s; });
    run.spread_over_sources();
  };
  EXPECT_EQ(first_keyed_failure(arrange, 6), "");
}

TEST(keyed_promises, no_honest_clock_is_named_where_traffic_thins_out) {
  const auto test = [](trial& dice) {
    schedule run(dice, {kind::plain_sessions, kind::sessions, kind::folded});
    span from{};
    for (int spell = 0; spell < 6; ++spell) {
      const span between = run.between * dice.pick({1, 10, 100}) / 10;
      const span until = from + between * dice.pick({5, 50, 300});
      run.told.sessions(between, from, until);
      from = until + run.chosen.gap * dice.pick({0, 0, 1, 20});
    }
    const span error = dice.pick<span>({0s, 24h * 39, -24h * 39});
    // Each source gets its share of the wrong clocks, so that they are a minority of its rounds.
    run.shift_clocks([&](std::int64_t key) { return key % 21 == 0 ? error : 0s; });
    run.spread_over_sources();
    run.run();
    run.check_no_honest_clock_is_named();
  };
  EXPECT_EQ(model::first_failure(seeds / 2, test), "");
}

TEST(keyed_promises, a_wrong_clock_is_named_with_its_true_offset) {
  const auto test = [](trial& dice) {
    schedule run(dice, {kind::plain_sessions, kind::sessions, kind::folded});
    run.between = run.chosen.gap / 100;
    run.told.sessions(run.between, 0s, 10 * run.chosen.gap);
    std::map<std::int64_t, span> offsets;
    run.shift_clocks([&](std::int64_t key) {
      const bool is_wrong = key % 20 == 0 && key > 200 && key < 700;
      return is_wrong ? offsets[key] = run.chosen.gap * dice.pick({-1000, -10, 10, 1000}) : 0s;
    });
    run.how.batch = std::min<std::size_t>(run.how.batch, 100);
    run.run();
    run.check_no_honest_clock_is_named();
    for (const auto& [key, offset] : offsets) {
      dice.note("key", key, "is off by", offset.count(), "and said to be by", run.got.clocks[key].count());
      // An event's lateness can't be told from its clock's error, and rounds place an arrival within a part of the gap.
      check(abs(run.got.clocks[key] - offset) <= run.chosen.delay + run.chosen.gap / 2, "the offset is the true one");
    }
  };
  EXPECT_EQ(model::first_failure(seeds / 3, test), "");
}

TEST(keyed_promises, a_clock_that_creeps_or_bursts_ahead_harms_no_other_key) {
  const auto arrange = [](schedule& run, trial& dice) {
    run.add_honest_traffic();
    run.add_runaway(dice.one_in(2));
    run.spread_over_sources();
  };
  EXPECT_EQ(first_keyed_failure(arrange), "");
}

TEST(keyed_promises, a_stray_among_a_keys_honest_events_cuts_nothing) {
  const auto arrange = [](schedule& run, trial& dice) {
    run.told.sessions(run.between, 0s, run.length);
    run.has_strays = true;
    const std::size_t honest = run.told.arrivals.size();
    for (std::size_t i = 40; i < honest; i += 20 + dice.below(100)) {
      const arrival beside = run.told.arrivals[i];
      run.told.add(beside.at, beside.what.key, beside.at + 24h * 365 + run.told.below(1h), false);
    }
  };
  EXPECT_EQ(first_keyed_failure(arrange), "");
}

TEST(keyed_promises, a_fleet_in_which_no_two_clocks_agree_is_served) {
  const auto arrange = [](schedule& run, trial& /*dice*/) {
    run.between = std::min(run.between, run.chosen.gap / 30);
    run.length = run.between * 1500;
    run.add_honest_traffic(10);
    run.has_majority = false;
    run.shift_clocks([&](std::int64_t /*key*/) { return run.told.below(24h * 3650); });
  };
  EXPECT_EQ(first_keyed_failure(arrange, 8), "");
}

TEST(keyed_promises, devices_that_report_in_turn_with_ever_later_clocks_are_served) {
  const auto arrange = [](schedule& run, trial& dice) {
    const int devices = dice.pick({5, 25, 50});  // Hundreds would look like time passing.
    run.has_majority = false;
    const span step = dice.pick<span>({run.chosen.gap / 10, 1h});
    dice.note("devices", devices, "step", step.count());
    run.chosen.max_age = run.chosen.has_rules() ? 2 * run.chosen.gap : forever;
    run.length = run.chosen.gap * (run.chosen.has_rules() ? 3000 / devices : 2);
    for (span round = 0s; round < run.length; round += run.chosen.gap / 2) {
      for (int device = 0; device < devices; ++device) {
        const span at = round + device * run.chosen.gap / 2 / devices;
        run.told.add(at, device, at + device * step, false);
      }
    }
  };
  EXPECT_EQ(first_keyed_failure(arrange, 8), "");
}

TEST(keyed_promises, a_delay_that_is_much_too_short_still_delivers) {
  const auto test = [](trial& dice) {
    schedule run(dice, {kind::plain_sessions, kind::sessions});
    const span disorder = run.chosen.gap * dice.pick({1, 10, 30}) / 10;
    run.chosen.delay = 0s;
    for (int i = 0; i < 5000; ++i) {
      const span time = i * run.chosen.gap / 30;
      run.told.add(time + run.told.below(disorder), run.told.new_key(), time);
    }
    run.run();
    run.check_nothing_lost();
    dice.note("peak", run.got.peak);
    check(run.got.peak <= 1500 + run.how.batch, "memory is bounded");
  };
  EXPECT_EQ(model::first_failure(seeds / 3, test), "");
}

TEST(keyed_promises, policies_of_processing_time_and_capacity_hold_too) {
  const auto test = [](trial& dice) {
    schedule run(dice, {kind::limited});
    run.chosen.idle = run.chosen.gap / dice.pick({1, 4});
    run.chosen.max_wait = run.chosen.gap * dice.pick({1, 100}) / 2;
    run.chosen.capacity = dice.pick<std::size_t>({30, 100'000});
    run.add_honest_traffic();
    run.shift_clocks([&](std::int64_t /*key*/) { return dice.one_in(10) ? run.wrong_offset() : 0s; });
    run.run();
    run.check_nothing_lost();
    check(run.got.peak <= run.chosen.capacity, "capacity holds after each push");
    const span longest = std::ranges::max(run.got.session_waits);
    check(!run.is_live() || longest <= std::max(run.chosen.max_wait, run.chosen.idle) + run.chosen.gap +
                                           2 * run.chosen.delay + idle_after,
          "the wait is bounded");
  };
  EXPECT_EQ(model::first_failure(seeds / 2, test), "");
}

/// The arrival after which no source has anything up to `deadline` left to bring.
span told_past(const story& told, instant deadline) {
  const auto is_up_to = [&](const arrival& each) { return each.what.time <= deadline; };
  return std::ranges::find_if(told.arrivals.rbegin(), told.arrivals.rend(), is_up_to)->at;
}

TEST(told_progress, lets_out_at_once_what_it_has_passed_and_cuts_nothing) {
  const auto test = [](trial& dice) {
    schedule run(dice, {kind::plain_sessions, kind::folded_windows, kind::ordered, kind::bare_ordered});
    run.how = {.pause_every = run.how.pause_every, .work_limit = run.how.work_limit, .tells_progress = true};
    run.length /= 4;
    run.add_honest_traffic();
    run.spread_over_sources();
    run.run();
    if (run.chosen.has_keys()) {
      run.check_nothing_lost();
      run.check_exact();
    } else {
      run.check_ordered();
    }
    const std::vector<arrival> all = run.by_number();
    const auto check_left = [&](std::int32_t id, instant deadline) {
      check(run.got.left_at[index(id)] <= told_past(run.told, deadline), "it leaves once all sources are past it");
    };
    for (const event& e : run.chosen.has_keys() ? std::vector<event>() : run.got.released) check_left(e.id, e.time);
    for (const auto& [key, sessions] : run.got.sessions) {
      for (const auto& session : sessions) {
        const instant last = all[index(session.back())].what.time;
        check_left(session.back(),
                   run.chosen.gap + (run.chosen.has_windows() ? window_of(last, run.chosen.gap) - 1ms : last));
      }
    }
  };
  EXPECT_EQ(model::first_failure(seeds, test), "");
}

class ordered_promises : public testing::TestWithParam<proportions> {};

INSTANTIATE_TEST_SUITE_P(in, ordered_promises, testing::Values(proportions::usual, proportions::extreme),
                         [](const auto& given) { return given.param == proportions::usual ? "usual" : "extreme"; });

TEST_P(ordered_promises, honest_traffic_is_never_late_and_waits_little) {
  const auto test = [](trial& dice) {
    schedule run(dice, {kind::ordered}, GetParam());
    run.add_honest_traffic();
    run.spread_over_sources();
    run.run();
    run.check_ordered();
    run.check_memory(1, run.in_doubt_after_jump());
  };
  EXPECT_EQ(model::first_failure(2 * seeds, test), "");
}

TEST_P(ordered_promises, a_night_with_wrong_clocks_and_several_sources_makes_nothing_honest_late) {
  const auto test = [](trial& dice) {
    schedule run(dice, {kind::ordered}, GetParam());
    run.told.sessions(run.between, 0s, run.length / 2);
    run.told.sessions(run.between, run.length / 2 + 2h, run.length + 2h);
    run.shift_clocks([&](std::int64_t key) { return key % 8 == 5 ? run.wrong_offset() : 0s; });
    run.keep_wrong_clocks_a_minority();
    if (run.is_live()) run.spread_over_sources();
    run.run();
    run.check_ordered();
  };
  EXPECT_EQ(model::first_failure(seeds / 2, test), "");
}

TEST_P(ordered_promises, a_minority_of_wrong_clocks_makes_nothing_honest_late) {
  const auto test = [](trial& dice) {
    schedule run(dice, {kind::ordered}, GetParam());
    run.told.sessions(run.between, 0s, run.length);
    const span slightly = run.chosen.delay / 2;
    run.shift_clocks([&](std::int64_t key) {
      if (key % 8 != 5) return span{};
      return dice.one_in(4) ? slightly : run.wrong_offset();
    });
    if (dice.one_in(2)) run.add_runaway(false);
    run.keep_wrong_clocks_a_minority();
    if (dice.one_in(2)) run.told.device(run.length / 2, 500, run.chosen.delay / dice.pick({600, 10}), 24h, 0s);
    run.run();
    run.check_ordered();
  };
  EXPECT_EQ(model::first_failure(2 * seeds, test), "");
}

}  // namespace
}  // namespace rig
