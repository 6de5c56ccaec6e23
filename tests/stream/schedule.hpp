// A seed's random traffic and way of running it, and the checks of what a stream promises.
#pragma once

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "story.hpp"

namespace rig {

using model::check;
using model::trial;

/// In the extreme, the delay may be much longer than the gap or than all the traffic, or much shorter than a tick. The
/// real ones are pairs that services use.
enum class proportions { usual, extreme, real };

/// One seed's settings, loop and traffic.
class schedule {
 public:
  schedule(trial& source_of_choices, std::initializer_list<kind> kinds, proportions shape = proportions::usual)
      : dice(source_of_choices), chosen(choose(dice, kinds, shape)), told(dice, chosen) {
    how = {.style = dice.pick(
               {loop::replay, loop::replay, loop::replay, loop::polling, loop::erratic, loop::on_demand, loop::hasty}),
           .batch = dice.pick<std::size_t>({1, 1, 7, 100, 3000}),
           .pause_every = dice.pick<std::size_t>({0, 0, 0, 293}),
           .work_limit = dice.pick<std::size_t>({seriate::no_limit, seriate::no_limit, 1, 20})};
    between = chosen.gap * dice.pick({1, 3, 10, 100}) / 100;
    if (shape == proportions::extreme) between = chosen.gap * dice.pick({1, 10, 100, 200}) / 100;
    length = between * 400;
    dice.note("kind", static_cast<int>(chosen.type), "gap", chosen.gap.count(), "delay", chosen.delay.count(),
              "max_age", chosen.max_age.count(), "max_events", chosen.max_events, "loop", static_cast<int>(how.style),
              "batch", how.batch, "reload", how.pause_every, "limit", how.work_limit, "between", between.count());
  }

  bool is_live() const { return how.style != loop::replay; }

  /// Keys that come once or come back, a few that never pause, and perhaps a night.
  void add_honest_traffic(std::size_t fewest_keys = 3) {
    key_count = dice.pick<std::size_t>({0, 0, fewest_keys, 20, 150});
    dice.note("keys", key_count);
    told.sessions(between, 0s, length, key_count);
    has_night = dice.one_in(4);
    if (has_night) told.sessions(between, length + 20 * chosen.gap, length * 3 / 2 + 20 * chosen.gap, key_count);
    for (auto left = chosen.max_age == forever ? 0 : dice.below(3); left > 0; --left) {
      const std::int64_t key = told.new_key();
      for (span time = 0s; time < length; time += 1ms + told.below(chosen.gap / 2)) told.happen(key, time);
    }
    if (!chosen.has_rules()) return;
    for (arrival& each : told.arrivals) each.what.is_last = dice.one_in(20) ? 1 : 0;
  }

  /// In a replay, the sources may be read at different places.
  void spread_over_sources() {
    told.sources = dice.pick<std::size_t>({1, 1, 2, 5});
    const bool by_key = dice.one_in(2);
    // In a replay, a source that has no keys for now holds the others back, as it must.
    if (by_key && !is_live() && key_count != 0) told.sources = std::min(told.sources, key_count);
    const span lag = is_live() ? 0s : chosen.gap * dice.pick({0, 3});
    how.finishes_sources = !is_live() && dice.one_in(2);
    dice.note("sources", told.sources, "by key", by_key, "lag", lag.count());
    for (arrival& each : told.arrivals) {
      each.source = static_cast<std::size_t>(by_key ? each.what.key : each.what.id) % told.sources;
      each.at += lag * static_cast<int>(each.source);
    }
    lag_ = lag * static_cast<int>(told.sources);
  }

  span wrong_offset() {
    span size = dice.pick<span>({9 * chosen.delay, 4min, 1h, 24h * 39, 24h * 365 * 50});
    size += told.below(1min);  // Within one expression, compilers would draw the two in different orders.
    return dice.one_in(2) ? size : -size;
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
    const span step = chosen.delay * dice.pick({1, 5, 9}) / 10;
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
    got = drive(told, chosen, how, dice);
  }

  /// The sessions of all keys but the unruly are those of holding everything, in whatever order they came out. A stall
  /// may cut those that were open. Rules that count from a session's start then cut the key's later ones elsewhere too.
  void check_exact() {
    const std::vector<arrival> all = by_number();
    for (const auto& [key, expected] : true_sessions(told, chosen)) {
      if (unruly.contains(key)) continue;
      for (const auto& session : expected) {
        if (std::ranges::count(got.sessions[key], session) == 1) continue;
        const bool was_open = all[index(session.front())].what.time - epoch < told.stall.from &&
                              last_arrival(all, session) >= told.stall.from;
        if (!was_open) describe(key, session.front());
        check(was_open, "a key's sessions are exact");
        if (chosen.has_rules()) break;
      }
    }
  }

  /// Under `inactivity` alone, a session that follows its key's last within the gap is the rest of that one.
  void check_cuts_are_marked() const {
    const std::vector<arrival> all = by_number();
    for (const auto& [key, sessions] : got.sessions) {
      for (std::size_t i = 1; i < sessions.size() && !unruly.contains(key); ++i) {
        const span pause = all[index(sessions[i].front())].what.time - all[index(sessions[i - 1].back())].what.time;
        const bool is_right = pause > chosen.gap || pause < 0s || got.stragglers.contains(sessions[i].front());
        if (!is_right) describe(key, sessions[i - 1].front());
        check(is_right, "the rest of a session that was cut says that it had stragglers");
      }
    }
  }

  /// Without keys. The events that a stall has held up for longer than the delay are not honest.
  void check_ordered() const {
    check(std::ranges::is_sorted(got.released, {}, &event::time), "the output never goes back");
    check(got.released.size() + got.late.size() == told.arrivals.size(), "every event leaves once");
    std::set<std::int32_t> late;
    for (const event& e : got.late) late.insert(e.id);
    for (const arrival& each : told.arrivals) {
      if (!each.honest || (late.contains(each.what.id) && is_cut_off(each))) continue;
      const span wait = got.event_waits[index(each.what.id)];
      const bool in_time = !is_live() || wait <= wait_for_backlog(each.at, wait) + 2 * chosen.delay + idle_after + 3s;
      if (late.contains(each.what.id) || !in_time)
        dice.note("at", each.at.count(), "time", (each.what.time - epoch).count(), "waits", wait.count());
      check(!late.contains(each.what.id), "no honest event is late");
      check(in_time, "the wait is bounded");
    }
  }

  /// Without keys, a replay holds a source's events after a jump for 32 rounds. To believe them sooner would be to
  /// believe one device's burst. A night is a jump, and so may be the pauses between sparse sessions.
  std::size_t in_doubt_after_jump() const {
    return !is_live() && (has_night || between >= chosen.gap / 10) ? 1024 * told.sources : 0;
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
    for (const auto& [key, offset] : named) dice.note("named", key, "off by", offset.count());
    check(named.empty(), "no honest key is said to have a clock of its own");
  }

  /// An event that jumps ahead of its key's clock may wait to be folded like a session of its own.
  void check_waits() const {
    const span session_bound = chosen.gap + 2 * chosen.delay + idle_after + 2s;
    for (const arrival& each : told.arrivals) {
      const std::size_t id = index(each.what.id);
      const span left = got.left_at[id];
      if (!is_live() || left == 0s) continue;
      const bool may_jump = unruly.contains(each.what.key) || (has_strays && !each.honest) ||
                            told.behind.contains(each.at) || told.stall.contains(each.at);
      const span session_wait = got.session_waits[id];
      const span event_wait = got.event_waits[id];
      const bool in_time =
          left != got.flushed_at &&
          session_wait <= wait_for_backlog(left - session_wait, session_wait) + session_bound &&
          event_wait <= wait_for_backlog(each.at, event_wait) + (may_jump ? session_bound : 2 * chosen.delay + 2s);
      if (!in_time) describe(each.what.key, each.what.id);
      check(in_time, "the wait is bounded");
    }
  }

  /// No more than if each session stayed for some `gaps` after its last arrival, and what it takes for a sparse
  /// stream's keys to agree. A replay can't tell a night from wrong clocks, so there a night counts for no time.
  void check_memory(int gaps, std::size_t in_doubt = 0) const {
    if (!is_live() && !has_majority) return;
    std::vector<span> arrived(told.arrivals.size());
    for (const arrival& each : told.arrivals) {
      const bool is_next_day = has_night && !is_live() && each.at >= length + 20 * chosen.gap;
      arrived[index(each.what.id)] = each.at - (is_next_day ? 20 * chosen.gap : 0s);
    }
    std::map<span, std::ptrdiff_t> changes;
    for (const auto& [key, sessions] : true_sessions(told, chosen)) {
      for (const auto& session : sessions) {
        for (const std::int32_t id : session) ++changes[arrived[index(id)]];
        const span end = arrived[index(session.back())] + gaps * (chosen.gap + chosen.delay) + lag_;
        changes[end] -= std::ssize(session);
      }
    }
    std::ptrdiff_t held = 0;
    std::size_t share = 0;
    for (const auto& [at, change] : changes)
      share = std::max(share, static_cast<std::size_t>(std::max<std::ptrdiff_t>(held += change, 0)));
    dice.note("peak", got.peak, "of", told.arrivals.size(), "share", share);
    check(got.peak <= share + in_doubt + 400 + 400 * told.sources + 3 * how.batch + 600 * unruly.size(),
          "memory is bounded");
  }

  std::vector<arrival> by_number() const {
    std::vector<arrival> all(told.arrivals.size());
    for (const arrival& each : told.arrivals) all[index(each.what.id)] = each;
    return all;
  }

  /// Notes a key's events around the one numbered `near`.
  void describe(std::int64_t key, std::int32_t near) const {
    const span at = std::ranges::find(told.arrivals, near, [](const arrival& each) { return each.what.id; })->at;
    for (const arrival& each : told.arrivals) {
      const auto id = index(each.what.id);
      if (each.what.key != key || each.at < at || each.at > at + 3 * chosen.gap) continue;
      dice.note("key", key, "event", id, "at", each.at.count(), "time", (each.what.time - epoch).count(), "last",
                each.what.is_last, "waits", got.event_waits[id].count(), got.session_waits[id].count());
    }
  }

 private:
  static span last_arrival(const std::vector<arrival>& all, const std::vector<std::int32_t>& session) {
    span last{};
    for (const std::int32_t id : session) last = std::max(last, all[index(id)].at);
    return last;
  }

  /// Whether it happened before a stall, and was held up by it.
  bool is_cut_off(const arrival& each) const {
    return each.what.time - epoch < told.stall.from && each.at >= told.stall.from;
  }

  /// The part of a wait that began at `from` which passed before the loop had caught up with a backlog.
  span wait_for_backlog(span from, span wait) const {
    return from < told.behind.until && from + wait >= told.behind.from ? told.behind.until - from : 0s;
  }

  static settings choose(trial& dice, std::initializer_list<kind> kinds, proportions shape) {
    settings made{.type = dice.pick(kinds), .gap = dice.pick<span>({10s, 60s, 300s})};
    made.delay = made.gap * dice.pick({1, 8, 30}) / 100;
    if (shape == proportions::extreme) {
      made.gap = dice.pick<span>({1s, 10s, 60s});
      made.delay = dice.pick<span>({100ms, 1s, 5s, 60s});
    }
    if (shape == proportions::real) {
      std::tie(made.gap, made.delay) =
          dice.pick<std::pair<span, span>>({{60s, 5s}, {60s, 5s}, {30min, 5s}, {30s, 1s}, {10s, 10s}, {5min, 1min}});
    }
    if (!made.has_rules()) return made;
    made.max_age = dice.one_in(2) ? forever : 2 * made.gap;
    made.max_events = dice.one_in(2) ? seriate::no_limit : 5;
    return made;
  }

  span lag_{};

 public:
  trial& dice;
  settings chosen;
  driving how;
  story told;
  span between;
  span length;
  std::set<std::int64_t> unruly;  // keys whose clocks disagree with themselves
  bool has_strays = false;        // single events from the future, among honest ones of their keys
  std::size_t key_count = 0;      // that are heard throughout, or 0 if each session has its own
  bool has_majority = true;       // of clocks that agree; without one, a replay holds the keys that have gone quiet
  bool has_night = false;
  outcome got;
};

}  // namespace rig
