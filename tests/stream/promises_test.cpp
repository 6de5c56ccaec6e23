// Seeded random traffic, through every kind of stream and loop, against what a stream promises. The only model is
// holding everything, which shares no rule with the judge.
#include <algorithm>
#include <map>
#include <set>
#include <string>

#include <gtest/gtest.h>

#include "story.hpp"

namespace rig {
namespace {

using model::check;
using model::trial;

/// One seed's settings, loop and traffic.
class schedule {
 public:
  schedule(trial& dice, std::initializer_list<kind> kinds)
      : dice_(dice), chosen(choose(dice, kinds)), told(dice, chosen) {
    how = {.style = dice.pick({loop::replay, loop::replay, loop::polling, loop::on_demand}),
           .batch = dice.pick<std::size_t>({1, 1, 7, 100, 3000}),
           .reload_one_in = dice.pick<std::uint64_t>({0, 0, 0, 300}),
           .work_limit = dice.pick<std::size_t>({seriate::no_limit, seriate::no_limit, 1, 20})};
    between = chosen.gap * dice.pick({1, 3, 10, 100}) / 100;
    length = between * 400;
    dice.note("kind", static_cast<int>(chosen.type), "gap", chosen.gap.count(), "delay", chosen.delay.count(),
              "max_age", chosen.max_age.count(), "max_events", chosen.max_events, "loop", static_cast<int>(how.style),
              "batch", how.batch, "reload", how.reload_one_in, "limit", how.work_limit, "between", between.count());
  }

  bool is_live() const { return how.style != loop::replay; }
  bool has_rules() const { return chosen.type == kind::sessions || chosen.type == kind::folded; }

  /// Keys that come once or come back, a few that never pause, and perhaps a night.
  void add_honest_traffic(std::uint64_t fewest_keys = 3) {
    const auto key_count = dice_.pick<std::uint64_t>({0, 0, fewest_keys, 20, 150});
    dice_.note("keys", key_count);
    key_count_ = static_cast<std::size_t>(key_count);
    told.sessions(between, 0s, length, key_count);
    has_night = dice_.one_in(4);
    if (has_night) told.sessions(between, length + 20 * chosen.gap, length * 3 / 2 + 20 * chosen.gap, key_count);
    for (auto left = chosen.max_age == forever ? 0 : dice_.below(3); left > 0; --left) {
      const std::int64_t key = told.new_key();
      for (span time = 0s; time < length; time += 1ms + told.below(chosen.gap / 2)) told.happen(key, time);
    }
    if (!has_rules()) return;
    for (arrival& each : told.arrivals) each.what.is_last = dice_.one_in(20) ? 1 : 0;
  }

  /// In a replay, the sources may be read at different places.
  void spread_over_sources() {
    told.sources = dice_.pick<std::size_t>({1, 1, 2, 5});
    const bool by_key = dice_.one_in(2);
    // In a replay, a source that has no keys for now holds the others back, as it must.
    if (by_key && !is_live() && key_count_ != 0) told.sources = std::min(told.sources, key_count_);
    const span lag = is_live() ? 0s : chosen.gap * dice_.pick({0, 3});
    how.finishes_sources = !is_live() && dice_.one_in(2);
    dice_.note("sources", told.sources, "by key", by_key, "lag", lag.count());
    for (arrival& each : told.arrivals) {
      each.source = static_cast<std::size_t>(by_key ? each.what.key : each.what.id) % told.sources;
      each.at += lag * static_cast<int>(each.source);
    }
    lag_ = lag * static_cast<int>(told.sources);
  }

  span wrong_offset() {
    span size = dice_.pick<span>({9 * chosen.delay, 4min, 1h, 24h * 39, 24h * 365 * 50});
    size += told.below(1min);  // Within one expression, compilers would draw the two in different orders.
    return dice_.one_in(2) ? size : -size;
  }

  /// Gives each key for which `offset_of` says so a clock that is off, and otherwise right.
  void shift_clocks(auto offset_of) {
    std::map<std::int64_t, span> offsets;
    for (arrival& each : told.arrivals) {
      if (!offsets.contains(each.what.key)) offsets[each.what.key] = offset_of(each.what.key);
      each.what.time += offsets[each.what.key];
      each.honest = each.honest && offsets[each.what.key] == 0s;
    }
  }

  /// A clock that gains on the others in small steps, either among their events or with none in between.
  void add_runaway(bool in_bursts) {
    const std::int64_t key = told.new_key();
    unruly.insert(key);
    const span step = chosen.delay * dice_.pick({1, 5, 9}) / 10;
    span at = told.below(length / 2);
    span time = at;
    for (int i = 0; i < 600 && at < length; ++i) {
      const span burst_pause = i % 200 == 199 ? 20 * between : 0s;
      const span pause = in_bursts ? burst_pause : between;
      told.add(at += pause, key, time += pause + step, false);
    }
  }

  /// Without keys, a minority is one among any few dozen events in a row.
  void keep_wrong_clocks_a_minority() {
    told.sort();
    for (std::size_t i = 0; i < told.arrivals.size(); ++i) {
      const auto before = std::span(told.arrivals).first(i).last(std::min<std::size_t>(i, 31));
      arrival& next = told.arrivals[i];
      if (next.honest || 3 * std::ranges::count(before, false, &arrival::honest) + 3 <= std::ssize(before)) continue;
      next.what.time = epoch + next.at;
      next.honest = true;
    }
  }

  void run() {
    told.sort();
    got = drive(told, chosen, how, dice_);
  }

  /// The sessions of all keys but the unruly are those of holding everything, in whatever order they came out.
  void check_exact() {
    for (auto [key, expected] : true_sessions(told, chosen)) {
      if (unruly.contains(key)) continue;
      std::ranges::sort(expected);
      std::ranges::sort(got.sessions[key]);
      if (const auto [wrong, right] = std::ranges::mismatch(got.sessions[key], expected); right != expected.end())
        describe(key, right->front());
      check(got.sessions[key] == expected, "a key's sessions are exact");
    }
  }

  void check_nothing_lost() const {
    std::size_t count = got.late.size();
    for (const auto& [key, sessions] : got.sessions) {
      for (const auto& session : sessions) count += session.size();
    }
    check(count == told.arrivals.size(), "every event leaves once");
  }

  void check_waits() const {
    for (const arrival& each : told.arrivals) {
      if (!is_live() || unruly.contains(each.what.key) || (has_strays && !each.honest)) continue;
      const auto id = static_cast<std::size_t>(each.what.id);
      const bool in_time = got.session_waits[id] <= chosen.gap + 2 * chosen.delay + idle_after + 2s &&
                           got.event_waits[id] <= 2 * chosen.delay + 2s;
      if (!in_time) describe(each.what.key, each.what.id);
      check(in_time, "the wait is bounded");
    }
  }

  /// No more than if each session stayed for some `gaps` after its last arrival, and what it takes for a sparse
  /// stream's keys to agree. A replay can't tell a night from wrong clocks, so there a night counts for no time.
  void check_memory(int gaps, std::size_t in_doubt = 0) const {
    std::vector<span> arrived(told.arrivals.size());
    for (const arrival& each : told.arrivals) {
      const bool is_next_day = has_night && !is_live() && each.at >= length + 20 * chosen.gap;
      arrived[static_cast<std::size_t>(each.what.id)] = each.at - (is_next_day ? 20 * chosen.gap : 0s);
    }
    std::map<span, std::ptrdiff_t> changes;
    for (const auto& [key, sessions] : true_sessions(told, chosen)) {
      for (const auto& session : sessions) {
        for (const std::int32_t id : session) ++changes[arrived[static_cast<std::size_t>(id)]];
        const span end = arrived[static_cast<std::size_t>(session.back())] + gaps * (chosen.gap + chosen.delay) + lag_;
        changes[end] -= std::ssize(session);
      }
    }
    std::ptrdiff_t held = 0;
    std::size_t share = 0;
    for (const auto& [at, change] : changes)
      share = std::max(share, static_cast<std::size_t>(std::max<std::ptrdiff_t>(held += change, 0)));
    dice_.note("peak", got.peak, "of", told.arrivals.size(), "share", share);
    check(got.peak <= share + in_doubt + 400 + 400 * told.sources + 3 * how.batch + 600 * unruly.size(),
          "memory is bounded");
  }

  /// Notes a key's events around the one numbered `near`.
  void describe(std::int64_t key, std::int32_t near) const {
    const span at = std::ranges::find(told.arrivals, near, [](const arrival& each) { return each.what.id; })->at;
    for (const arrival& each : told.arrivals) {
      const auto id = static_cast<std::size_t>(each.what.id);
      if (each.what.key != key || each.at < at || each.at > at + 3 * chosen.gap) continue;
      dice_.note("key", key, "event", id, "at", each.at.count(), "time", (each.what.time - epoch).count(), "last",
                 each.what.is_last, "waits", got.event_waits[id].count(), got.session_waits[id].count());
    }
  }

 private:
  static settings choose(trial& dice, std::initializer_list<kind> kinds) {
    settings made{.type = dice.pick(kinds), .gap = dice.pick<span>({10s, 60s, 300s})};
    made.delay = made.gap * dice.pick({1, 8, 30}) / 100;
    if (made.type != kind::sessions && made.type != kind::folded) return made;
    made.max_age = dice.one_in(2) ? forever : 2 * made.gap;
    made.max_events = dice.one_in(2) ? seriate::no_limit : 5;
    return made;
  }

  trial& dice_;
  span lag_{};
  std::size_t key_count_ = 0;

 public:
  settings chosen;
  driving how;
  story told;
  span between;
  span length;
  std::set<std::int64_t> unruly;  // keys whose clocks disagree with themselves
  bool has_strays = false;        // each waits for as long as its key is heard from
  bool has_night = false;
  outcome got;
};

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
    check(run.got.stragglers == 0, "no session had stragglers");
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
  const auto arrange = [](schedule& run, trial& dice) {
    run.between = std::min(run.between, run.chosen.gap / 30);
    run.length = run.between * 1500;
    run.add_honest_traffic(10);
    const bool is_staircase = dice.one_in(3);
    dice.note("staircase", is_staircase);
    run.shift_clocks([&](std::int64_t key) { return is_staircase ? 24h * key : run.told.below(24h * 3650); });
  };
  EXPECT_EQ(first_keyed_failure(arrange, 8), "");
}

TEST(keyed_promises, devices_that_report_in_turn_with_ever_later_clocks_are_served) {
  const auto arrange = [](schedule& run, trial& dice) {
    const int devices = run.is_live() ? dice.pick({50, 600}) : dice.pick({5, 25, 50, 200});
    const span step = dice.pick<span>({run.chosen.gap / 10, 1h});
    dice.note("devices", devices, "step", step.count());
    run.chosen.max_age = run.has_rules() ? 2 * run.chosen.gap : forever;
    run.length = run.chosen.gap * (run.has_rules() ? 3000 / devices : 2);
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

void check_ordered(schedule& run, trial& dice) {
  run.run();
  check(std::ranges::is_sorted(run.got.released, {}, &event::time), "the output never goes back");
  check(run.got.released.size() + run.got.late.size() == run.told.arrivals.size(), "every event leaves once");
  std::set<std::int32_t> late;
  for (const event& e : run.got.late) late.insert(e.id);
  for (const arrival& each : run.told.arrivals) {
    if (!each.honest) continue;
    const span wait = run.got.event_waits[static_cast<std::size_t>(each.what.id)];
    const bool in_time = !run.is_live() || wait <= 2 * run.chosen.delay + idle_after + 3s;
    if (late.contains(each.what.id) || !in_time)
      dice.note("at", each.at.count(), "time", (each.what.time - epoch).count(), "waits", wait.count());
    check(!late.contains(each.what.id), "no honest event is late");
    check(in_time, "the wait is bounded");
  }
}

TEST(ordered_promises, honest_traffic_is_never_late_and_waits_little) {
  const auto test = [](trial& dice) {
    schedule run(dice, {kind::ordered});
    run.add_honest_traffic();
    run.spread_over_sources();
    check_ordered(run, dice);
    run.check_memory(1, run.has_night && !run.is_live() ? 1024 * run.told.sources : 0);
  };
  EXPECT_EQ(model::first_failure(2 * seeds, test), "");
}

TEST(ordered_promises, a_night_with_wrong_clocks_and_several_sources_makes_nothing_honest_late) {
  const auto test = [](trial& dice) {
    schedule run(dice, {kind::ordered});
    run.told.sessions(run.between, 0s, run.length / 2);
    run.told.sessions(run.between, run.length / 2 + 2h, run.length + 2h);
    run.shift_clocks([&](std::int64_t key) { return key % 8 == 5 ? run.wrong_offset() : 0s; });
    run.keep_wrong_clocks_a_minority();
    if (run.is_live()) run.spread_over_sources();
    check_ordered(run, dice);
  };
  EXPECT_EQ(model::first_failure(seeds / 2, test), "");
}

TEST(ordered_promises, a_minority_of_wrong_clocks_makes_nothing_honest_late) {
  const auto test = [](trial& dice) {
    schedule run(dice, {kind::ordered});
    run.told.sessions(run.between, 0s, run.length);
    const span slightly = run.chosen.delay / 2;
    run.shift_clocks([&](std::int64_t key) {
      if (key % 8 != 5) return span{};
      return dice.one_in(4) ? slightly : run.wrong_offset();
    });
    if (dice.one_in(2)) run.add_runaway(false);
    run.keep_wrong_clocks_a_minority();
    if (dice.one_in(2)) run.told.device(run.length / 2, 500, run.chosen.delay / dice.pick({600, 10}), 24h, 0s);
    check_ordered(run, dice);
  };
  EXPECT_EQ(model::first_failure(2 * seeds, test), "");
}

}  // namespace
}  // namespace rig
