// Made-up traffic, a loop that feeds it to a stream, and what came out.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <vector>

#include "../library/model/seeded.hpp"
#include "subject.hpp"

namespace rig {

struct arrival {
  span at;  ///< Processing time.
  event what;
  seriate::source_id source = 0;
  bool honest = true;  ///< Its clock is right, and it is no later than the delay.
};

/// A stretch of processing time, without its end.
struct period {
  span from = forever;
  span until = forever;

  bool contains(span at) const { return from <= at && at < until; }
};

/// Events are numbered from 0 as they are added.
class story {
 public:
  story(model::trial& dice, const settings& chosen) : dice_(&dice), gap_(chosen.gap), delay_(chosen.delay) {}

  span below(span most) { return span(dice_->below(static_cast<std::uint64_t>(std::max(most, 1ms).count()))); }
  std::int64_t new_key() { return ++keys_; }
  arrival& add(span at, std::int64_t key, span time, bool honest = true);
  /// An event that happens at `time`, and is usually a little late, and sometimes by nearly the delay.
  arrival& happen(std::int64_t key, span time) {
    return add(time + below(dice_->one_in(8) ? delay_ : delay_ / 20), key, time);
  }

  /// Sessions of 4 to 8 events, one every `between` on average, with some pauses of nearly a gap, so that closing
  /// early shows. Each has a key of its own, unless they share `key_count` keys.
  void sessions(span between, span from, span until, std::uint64_t key_count = 0);

  /// One new key's events, evenly spaced in time and in arrival, from a clock that is off by `error`.
  std::int64_t device(span from, int count, span spacing, span error, span arrival_spacing,
                      seriate::source_id source = 0);

  /// What is due to arrive during `outage` comes after it as a backlog, at 50 times the speed of real time. Returns
  /// the period until that has been read.
  period hold_up(period outage);

  /// Puts the arrivals in their order.
  void sort();
  /// The most events that arrive within `window`.
  std::size_t busiest(span window) const;

  std::vector<arrival> arrivals;
  std::size_t sources = 1;
  std::map<std::size_t, period> lives;  ///< Of the sources that are not there from start to end.
  period behind;                        ///< The loop knows that it has not caught up.
  period stall;                         ///< Events are held up, and the loop does not know it.

 private:
  model::trial* dice_;
  span gap_;
  span delay_;
  std::int64_t keys_ = 0;
};

enum class loop {
  replay,     ///< It never ticks.
  polling,    ///< It says that all are caught up, and ticks, once a second.
  erratic,    ///< It does so after random pauses of up to a second.
  on_demand,  ///< It does so only at `next_tick()`.
  hasty,      ///< The same, but it also ticks after each read, a millisecond before it learns that it has caught up.
  busy        ///< It ticks once a second, but is caught up only if nothing has come in that second.
};

struct driving {
  loop style = loop::replay;
  std::size_t batch = 1;
  std::size_t pause_every = 0;  ///< After so many pushes, a live loop ticks twice.
  bool reloads = true;          ///< At each pause, between those ticks.
  std::size_t work_limit = seriate::no_limit;
  bool finishes_sources = false;  ///< Each after its last event.
  bool tells_progress = false;    ///< After each push, every source has `reached` the earliest time still to come.
};

using cuts = std::vector<std::vector<std::int32_t>>;

struct outcome {
  std::map<std::int64_t, cuts> sessions;  ///< The events' numbers, by key, in the order of delivery.
  std::vector<event> released;            ///< Folded, or in order.
  std::vector<event> late;
  std::vector<span> event_waits;        ///< By number, from its arrival until it was released.
  std::vector<span> session_waits;      ///< By number, from its session's last arrival until that came out.
  std::vector<span> left_at;            ///< By number, when it came out: with keys, in its session.
  std::map<std::int64_t, span> clocks;  ///< The last offset of each key that was ever said to have one.
  std::set<std::int32_t> stragglers;    ///< The first event of each session that said so.
  span flushed_at{};
  std::size_t peak = 0;
  std::size_t ticks = 0;
};

outcome drive(const story& told, const settings& chosen, const driving& how, model::trial& dice);

/// The sessions that come from holding everything.
std::map<std::int64_t, cuts> true_sessions(const story& told, const settings& chosen);

inline std::size_t index(std::int32_t id) { return static_cast<std::size_t>(id); }

/// The start of the window that a time lies in.
inline instant window_of(instant time, span size) { return time - (time.time_since_epoch() % size + size) % size; }

}  // namespace rig
