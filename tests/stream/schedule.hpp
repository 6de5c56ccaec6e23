// A seed's random traffic and way of running it, and the checks of what a stream promises.
#pragma once

#include <algorithm>
#include <map>
#include <set>

#include "story.hpp"

namespace rig {

using model::check;
using model::trial;

/// In the extreme, the delay may be much longer than the gap or than all the traffic, or much shorter than a tick.
enum class proportions { usual, extreme };

/// One seed's settings, loop and traffic.
class schedule {
 public:
  schedule(trial& dice, std::initializer_list<kind> kinds, proportions shape = proportions::usual)
      : dice_(dice), chosen(choose(dice, kinds, shape)), told(dice, chosen) {
    how = {.style = dice.pick({loop::replay, loop::replay, loop::polling, loop::on_demand}),
           .batch = dice.pick<std::size_t>({1, 1, 7, 100, 3000}),
           .reload_one_in = dice.pick<std::uint64_t>({0, 0, 0, 300}),
           .work_limit = dice.pick<std::size_t>({seriate::no_limit, seriate::no_limit, 1, 20})};
    between = chosen.gap * dice.pick({1, 3, 10, 100}) / 100;
    if (shape == proportions::extreme) between = chosen.gap * dice.pick({1, 10, 100, 200}) / 100;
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

  /// Without keys, a replay holds a source's events after a night until they span as long as it did, or are about a
  /// thousand. To believe them sooner would be to believe one device's burst.
  std::size_t in_doubt_after_night() const {
    return has_night && !is_live() ? std::min(1024 * told.sources, told.busiest(20 * chosen.gap + lag_)) : 0;
  }

  void check_nothing_lost() const {
    std::size_t count = got.late.size();
    for (const auto& [key, sessions] : got.sessions) {
      for (const auto& session : sessions) count += session.size();
    }
    check(count == told.arrivals.size(), "every event leaves once");
  }

  /// A key's clock is in question if any of its events is not honest.
  void check_no_honest_clock_is_named() const {
    std::map<std::int64_t, span> named = got.clocks;
    for (const arrival& each : told.arrivals) {
      if (!each.honest) named.erase(each.what.key);
    }
    for (const auto& [key, offset] : named) dice_.note("named", key, "off by", offset.count());
    check(named.empty(), "no honest key is said to have a clock of its own");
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
  static settings choose(trial& dice, std::initializer_list<kind> kinds, proportions shape) {
    settings made{.type = dice.pick(kinds), .gap = dice.pick<span>({10s, 60s, 300s})};
    made.delay = made.gap * dice.pick({1, 8, 30}) / 100;
    if (shape == proportions::extreme) {
      made.gap = dice.pick<span>({1s, 10s, 60s});
      made.delay = dice.pick<span>({100ms, 1s, 5s, 60s});
    }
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

}  // namespace rig
