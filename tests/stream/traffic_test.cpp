// Traffic as services really see it, through each loop that a service may run, against what a stream promises.
#include <algorithm>
#include <ostream>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "schedule.hpp"

namespace rig {
namespace {

/// A key that is in no crowd.
constexpr std::int64_t odd_key = 999;

/// A schedule with ways to make its traffic.
class world : public schedule {
 public:
  world(trial& source_of_choices, kind type) : schedule(source_of_choices, {type}, proportions::real) {
    length = 40 * gap();
  }

  span gap() const { return chosen.gap; }

  void happen(std::int64_t key, span time) { told.happen(key, time).what.is_last = dice.one_in(12) ? 1 : 0; }

  /// Users who come back many times. Some of their pauses are near the gap, on either side.
  void crowd(int count) {
    dice.note("keys", count);
    const span away = gap() * dice.pick({2, 6, 20});
    for (std::int64_t key = 0; key < count; ++key) {
      for (span time = told.below(away); time < length; time += gap() * 8 / 10 + told.below(away)) {
        for (auto left = 1 + dice.below(12); left > 0 && time < length; --left) {
          happen(key, time);
          time += 1ms + told.below(dice.one_in(6) ? gap() : gap() / 20);
        }
      }
    }
  }
  void crowd() { crowd(dice.pick({12, 40, 100})); }

  void heartbeat(std::int64_t key, span every) {
    for (span time = told.below(every); time < length; time += every + told.below(every / 20)) happen(key, time);
  }

  /// An event of about the `n`th key is `n` times as rare as one of the first.
  void zipf(unsigned key_bits, auto mean_pause_at) {
    for (span time{}; time < length; time += told.below(2 * mean_pause_at(time))) {
      const std::uint64_t first = std::uint64_t{1} << dice.below(key_bits);
      happen(static_cast<std::int64_t>(first + dice.below(first)), time);
    }
  }

  void deal(std::size_t sources, bool by_key) {
    dice.note("sources", told.sources = sources);
    for (arrival& each : told.arrivals)
      each.source =
          static_cast<std::size_t>(by_key ? static_cast<std::uint64_t>(each.what.key) % sources : dice.below(sources));
  }

  span some_error() {
    const span size = dice.pick<span>(
        {3 * chosen.delay + 500ms, gap() / 2 + 2 * chosen.delay, 3 * gap() + 2 * chosen.delay, 1h, 40 * 24h});
    const span error = dice.one_in(2) ? size : -size;
    dice.note("error", error.count());
    return error;
  }

  /// Every `step`th key below `end` has a clock that is off by `error`.
  void shift(std::int64_t end, std::int64_t step, span error) {
    shift_clocks([&](std::int64_t key) { return key < end && key % step == 0 ? error : 0s; });
  }

  /// Gives a key a clock that disagrees with itself. `clock_at` is given the true time.
  void unsettle(std::int64_t key, auto clock_at) {
    unruly.insert(key);
    for (arrival& each : told.arrivals) {
      if (each.what.key != key) continue;
      each.what.time = epoch + clock_at(each.what.time - epoch);
      each.honest = false;
    }
  }

  void drift(std::int64_t key) {
    const int per_thousand = dice.pick({-20, -1, 1, 20});
    unsettle(key, [&](span time) { return time + time * per_thousand / 1000; });
  }

  bool sources_agree = true;  // A replay holds what lies between its sources.
};

struct traffic {
  const char* name;
  void (*make)(world&);

  friend std::ostream& operator<<(std::ostream& out, const traffic& given) { return out << given.name; }
};

const traffic with_right_clocks[] = {
    {"users_return", [](world& w) { w.crowd(); }},
    {"keys_never_pause",
     [](world& w) {
       for (int key = w.dice.pick({3, 20, 60}); key > 0; --key) w.heartbeat(key, w.gap() / w.dice.pick({2, 3, 6}));
     }},
    {"a_few_keys_are_hot",
     [](world& w) {
       const span pause = w.gap() / w.dice.pick({5, 100});
       w.zipf(11, [&](span /*time*/) { return pause; });
     }},
    {"few_keys",
     [](world& w) {
       w.length *= 3;
       w.crowd(w.dice.pick({1, 2, 3, 4, 5}));
     }},
    {"days_and_nights",
     [](world& w) {
       w.length *= 4;
       w.zipf(8, [&](span time) {
         const auto tenth_of_day = time * 30 / w.length % 10;
         if (tenth_of_day == 0) return w.gap() / 60;
         return tenth_of_day == 1 ? w.gap() / 5 : w.gap() * 2;
       });
     }},
    {"jobs_run_together",
     [](world& w) {
       const int keys = w.dice.pick({5, 40, 200});
       const span every = w.gap() * w.dice.pick({5, 9, 15}) / 10;
       for (span time{}; time < w.length; time += every) {
         for (int key = 0; key < keys; ++key) {
           if (!w.dice.one_in(10)) w.happen(key, time + w.told.below(50ms));
         }
       }
     }},
    {"partitions",
     [](world& w) {
       w.crowd();
       w.deal(w.dice.pick<std::size_t>({2, 4, 16}), true);
     }},
    {"round_robin",
     [](world& w) {
       w.crowd();
       w.deal(w.dice.pick<std::size_t>({2, 4, 16}), false);
     }},
    {"sources_come_and_go",
     [](world& w) {
       w.crowd();
       w.deal(7, false);
       for (std::size_t source = 1; source < 7; ++source) {
         const span from = w.told.below(w.length);
         w.told.lives[source] = {from, from + w.told.below(w.length / 2)};
       }
       for (arrival& each : w.told.arrivals) {
         if (each.source == 0) continue;
         const period life = w.told.lives[each.source];
         if (!life.contains(each.what.time - epoch) || !life.contains(each.at)) each.source = 0;
       }
     }},
    {"a_backlog_and_then_live",
     [](world& w) {
       w.crowd();
       w.deal(w.dice.pick<std::size_t>({1, 3}), true);
       w.told.behind = w.told.hold_up({0s, w.length / 2});
     }},
    {"live_and_then_a_backlog",
     [](world& w) {
       w.crowd();
       w.deal(w.dice.pick<std::size_t>({1, 3}), true);
       w.told.behind = w.told.hold_up({w.length / 3, w.length / 3 + w.gap() * w.dice.pick({1, 10})});
     }},
    {"an_unannounced_stall",
     [](world& w) {
       w.crowd();
       w.told.stall = w.told.hold_up({w.length / 3, w.length / 3 + w.gap() * w.dice.pick({2, 10})});
     }},
    {"old_history_and_then_live",
     [](world& w) {
       w.crowd(w.dice.pick({3, 40}));
       w.told.sort();
       const span age = w.length + w.dice.pick<span>({1h, 24h});
       for (arrival& each : w.told.arrivals) {
         const bool is_history = each.what.time < epoch + w.length / 2;
         each.what.time -= is_history ? age : 0s;
         each.at = is_history ? 0s : each.at - w.length / 2 + 2ms;
       }
       w.told.behind = {0ms, 1ms};
     }},
};

const traffic with_wrong_clocks[] = {
    {"one_is_off",
     [](world& w) {
       w.crowd();
       w.shift(1, 1, w.some_error());
     }},
    {"one_is_a_little_off",
     [](world& w) {
       w.crowd(w.dice.pick({3, 8, 40}));
       w.shift(1, 1, w.chosen.delay * w.dice.pick({-20, -11, -5, 5, 11, 20}) / 10);
     }},
    {"one_of_few_is_off",
     [](world& w) {
       w.length *= 3;
       w.crowd(w.dice.pick({2, 3, 4, 5}));
       w.shift(1, 1, w.some_error());
     }},
    {"one_is_off_and_never_pauses",
     [](world& w) {
       w.heartbeat(-1, w.gap() / w.dice.pick({3, 30}));
       w.shift(0, 1, w.some_error());
       w.crowd();
     }},
    {"a_tenth_are_off",
     [](world& w) {
       w.crowd(100);
       w.shift_clocks([&](std::int64_t key) { return key < 10 ? w.some_error() : 0s; });
     }},
    {"a_fifth_are_off_together",
     [](world& w) {
       w.crowd();
       w.shift(odd_key, 5, w.some_error());
     }},
    {"half_are_off_together",
     [](world& w) {
       w.crowd();
       w.shift(odd_key, 2, w.some_error());
     }},
    {"a_whole_source_is_off",
     [](world& w) {
       w.crowd(90);
       w.deal(3, true);
       w.shift(90, 3, w.some_error());
       w.sources_agree = false;
     }},
    {"no_two_agree",
     [](world& w) {
       w.crowd();
       const span spread = w.dice.pick<span>({10 * w.gap(), 30 * 24h});
       w.shift_clocks([&](std::int64_t /*key*/) { return w.told.below(2 * spread) - spread; });
       w.has_majority = false;
     }},
    {"one_is_set_right",
     [](world& w) {
       w.crowd();
       w.heartbeat(odd_key, w.gap() / 10);
       const span error = w.some_error();
       const span set_at = w.told.below(w.length);
       w.unsettle(odd_key, [&](span time) { return time < set_at ? time + error : time; });
     }},
    {"a_tenth_drift",
     [](world& w) {
       w.crowd(60);
       for (int key = 0; key < 6; ++key) w.drift(key);
     }},
    {"one_of_few_drifts",
     [](world& w) {
       w.length *= 2;
       w.crowd(w.dice.pick({1, 2, 3, 4}));
       w.heartbeat(odd_key, w.gap() / 10);
       w.drift(odd_key);
     }},
    {"one_is_stuck",
     [](world& w) {
       w.crowd();
       w.heartbeat(odd_key, w.gap() / 10);
       w.unsettle(odd_key, [](span /*time*/) { return instant{} - epoch; });
     }},
    {"one_has_strays",
     [](world& w) {
       w.crowd();
       const span error = w.some_error();
       w.unsettle(0, [&](span time) { return w.dice.one_in(10) ? time + error : time; });
     }},
    {"one_uploads_in_batches",
     [](world& w) {
       w.heartbeat(odd_key, w.gap() / 10);
       w.unsettle(odd_key, [](span time) { return time; });
       const span every = w.gap() * w.dice.pick({1, 5}) / 2;
       for (arrival& each : w.told.arrivals) each.at = ((each.what.time - epoch) / every + 1) * every;
       w.crowd();
     }},
};

void run_and_check(world& w, const driving& how) {
  w.dice.note("loop", static_cast<int>(how.style), "batch", how.batch);
  w.how = how;
  w.run();
  if (!w.chosen.has_keys()) {
    w.check_ordered();
    return;
  }
  w.check_nothing_lost();
  w.check_exact();
  w.check_waits();
  if (w.chosen.type != kind::plain_sessions) return;
  w.check_cuts_are_marked();
  if (w.told.behind.from == forever && w.told.stall.from == forever && (w.is_live() || w.sources_agree))
    w.check_memory(6);
}

/// Runs a loop twice: once as it is, and once with a save and a load at each pause.
void check_loads_change_nothing(world& w, loop style) {
  const std::size_t pause_every = w.told.arrivals.size() / 7 + 1;
  run_and_check(w, {.style = style, .pause_every = pause_every, .reloads = false});
  const outcome plain = std::move(w.got);
  w.how.reloads = true;
  w.run();
  check(w.got.sessions == plain.sessions && w.got.late == plain.late && w.got.stragglers == plain.stragglers,
        "a loaded stream delivers what the saved one would have");
  if (const auto [loaded, saved] = std::ranges::mismatch(w.got.left_at, plain.left_at); saved != plain.left_at.end()) {
    const arrival first = w.by_number()[static_cast<std::size_t>(saved - plain.left_at.begin())];
    w.describe(first.what.key, first.what.id);
    w.dice.note("event", first.what.id, "left at", loaded->count(), "and without loads at", saved->count());
  }
  check(w.got.left_at == plain.left_at && w.got.event_waits == plain.event_waits,
        "a loaded stream delivers when the saved one would have");
}

void check_every_loop(world& w) {
  const auto batch = w.dice.pick<std::size_t>({20, 1500});
  check_loads_change_nothing(w, loop::polling);
  run_and_check(w, {.style = loop::erratic, .batch = batch});
  run_and_check(w, {.style = loop::on_demand});
  run_and_check(w, {.style = loop::hasty});
  if (w.told.behind.from != forever || w.told.stall.from != forever) return;
  check_loads_change_nothing(w, loop::replay);
  run_and_check(w, {.style = loop::replay, .batch = batch});
}

class real_traffic : public testing::TestWithParam<traffic> {
 protected:
  static std::string first_failure(std::initializer_list<kind> kinds) {
    return model::first_failure(2, [&](trial& dice) {
      // The same seed would otherwise give the same settings to every kind of traffic.
      for (const char* letter = GetParam().name; *letter != 0; ++letter) dice.below(1);
      world w(dice, dice.pick(kinds));
      GetParam().make(w);
      w.told.sort();
      if (!w.chosen.has_keys()) w.keep_wrong_clocks_a_minority();
      if (w.chosen.has_keys() || w.sources_agree) check_every_loop(w);
    });
  }
};

TEST_P(real_traffic, comes_out_as_sessions) { EXPECT_EQ(first_failure({kind::plain_sessions}), ""); }
TEST_P(real_traffic, is_cut_by_every_rule) {
  EXPECT_EQ(first_failure({kind::sessions, kind::folded, kind::folded}), "");
}
TEST_P(real_traffic, comes_out_in_order) { EXPECT_EQ(first_failure({kind::ordered}), ""); }

INSTANTIATE_TEST_SUITE_P(right_clocks, real_traffic, testing::ValuesIn(with_right_clocks),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(wrong_clocks, real_traffic, testing::ValuesIn(with_wrong_clocks),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace rig
