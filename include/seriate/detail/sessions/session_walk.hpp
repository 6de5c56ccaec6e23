// Finding a key's first session: in its sorted block, or in its backlog.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

#include <seriate/detail/rule/rule.hpp>
#include <seriate/detail/support/hints.hpp>
#include <seriate/detail/support/lifetime.hpp>

namespace seriate::detail {

/// A lower bound on the deadline of a key's first session, kept up without sorting its events. While no event is
/// delayed by more than a session's gap it is exact, and so a key is sorted just once, when it is delivered.
template <class Rule>
class due_bound {
 public:
  due_bound() = default;

  /// For a key with one event. It `may_end` a session if it is terminal, or makes the key's events reach their limit.
  due_bound(ticks time, bool may_end) noexcept : first_(time), reach_(time), stop_(may_end ? time : last_tick) {}

  /// The time of the key's oldest event.
  ticks first() const noexcept { return first_; }

  SERIATE_INLINE ticks deadline(const Rule& rule) const { return lesser(rule.deadline(first_, reach_), stop()); }

  SERIATE_INLINE due_at due(const Rule& rule) const {
    const ticks by_time = rule.deadline(first_, reach_);
    return Rule::has::count && stop() <= by_time ? due_at{stop(), first_, stop()} : due_at{by_time, first_, reach_};
  }

  ticks reach() const noexcept { return reach_; }

  /// The events before this time are known to be in the first session, and not to end it.
  ticks walked() const noexcept { return lesser(reach_, stop()); }

  /// Takes in an event. Returns whether that may have brought the first session's deadline forward.
  SERIATE_INLINE bool add(const Rule& rule, ticks time, [[maybe_unused]] bool may_end) {
    bool stops_sooner = false;
    if constexpr (Rule::has::count) {
      // Whether an event may end a session is hard to predict, but it is seldom the earliest that may.
      const ticks stop = opaque(time | (ticks{0} - !may_end));
      stops_sooner = stop < stop_;
      stop_ = lesser(stop_, stop);
    }
    if constexpr (Rule::has::only_pauses) {
      // An event near the newest joins it from either side, which spares a branch that disorder would mispredict.
      const ticks earlier = opaque(lesser(reach_, time));
      const ticks later = opaque(greater(reach_, time));
      if (later <= rule.deadline(earlier, earlier)) [[likely]] {
        first_ = opaque(lesser(first_, time));
        reach_ = later;
        return stops_sooner;
      }
    }
    if (time < first_) [[unlikely]] {
      prepend(rule, time);
      return true;
    }
    if (time <= rule.deadline(first_, reach_)) reach_ = opaque(greater(reach_, time));
    return stops_sooner;
  }

  /// Records that a walk came to `last` without a cut, and that no event before `stop` ends the session.
  void walk_to(ticks last, [[maybe_unused]] ticks stop) noexcept {
    reach_ = last;
    if constexpr (Rule::has::count) stop_ = stop;
  }

  /// The oldest events have left. What was known of the others still holds, since no deadline comes sooner for a later
  /// start. So the bound does not move back behind the key's timer.
  void start_at(ticks first) noexcept {
    first_ = first;
    walk_to(greater(reach_, first), greater(stop(), first));
  }

 private:
  ticks stop() const noexcept {
    if constexpr (Rule::has::count) return stop_;
    return last_tick;
  }

  SERIATE_INLINE void prepend(const Rule& rule, ticks time) {
    const ticks joins_until = rule.deadline(time, time);
    if (Rule::has::separable && first_ <= joins_until) {
      // The old chain of events holds as far as the new first one's own limit allows.
      reach_ = lesser(reach_, rule.deadline(time, reach_));
    } else if (reach_ > joins_until) {
      reach_ = time;
    }
    first_ = time;
  }

  ticks first_ = 0;
  ticks reach_ = 0;  // The newest time reached from the first without a cut.
  [[no_unique_address]] only_if<Rule::has::count, ticks> stop_{};  // No event before this ends a session by count.
};

struct first_session {
  std::size_t size = 0;
  ending end;
  bool is_cut = false;      // Its last event, or the one after it, ends it, whatever the watermark.
  std::size_t skipped = 0;  // The events that the walk did not have to look at.
};

/// A session as it grows by one sorted event after another.
template <class Event, class Rule>
class growing_session {
 public:
  /// It starts at `first`, and is empty.
  growing_session(const Rule& rule, ticks first) noexcept : rule_(&rule), first_(first), last_(first), next_(first) {}

  /// Takes the events up to `newest`, which are known to join, and come to `total`.
  SERIATE_INLINE void skip_to(const Event& newest, ticks time, amount total) {
    last_ = next_ = time;
    total_ = total;
    is_cut_ = rule_->ends_with(newest, total);
  }

  bool is_cut() const noexcept { return is_cut_; }
  std::size_t size() const noexcept { return total_.events; }
  ticks last() const noexcept { return last_; }

  /// Takes the next event, which counts for `one`, if it joins. The session is not cut yet.
  SERIATE_INLINE bool admit(const Event& next, ticks time, amount one) {
    next_ = time;
    is_cut_ = time > rule_->deadline(first_, last_);
    if (!is_cut_ && size() != 0) overflow_ = rule_->overflow(time, total_ + one);
    is_cut_ = is_cut_ || overflow_.why != nullptr;
    if (is_cut_) return false;
    skip_to(next, time, total_ + one);
    return true;
  }

  /// Tightens `bound`, so that the next walk resumes here. `unseen` is the time of the next event, if there is one that
  /// it was not offered.
  SERIATE_INLINE first_session finish(const Event& newest, due_bound<Rule>& bound, ticks unseen = last_tick) const {
    bound.walk_to(last_, is_cut_ ? next_ : unseen);
    return {size(), overflow_.why != nullptr ? overflow_ : rule_->ending_of(first_, last_, &newest, total_), is_cut_};
  }

 private:
  const Rule* rule_;
  ticks first_;
  ticks last_;
  ticks next_;  // The time of the last event that it was offered.
  amount total_;
  bool is_cut_ = false;
  ending overflow_;
};

/// Finds the first session of sorted `events`, resuming from `bound` unless it has to `add_up` their bytes. It gives up
/// soon after `horizon`, since a session that goes on until then is not due.
template <class Event, class Order, class Rule>
SERIATE_INLINE first_session walk(std::span<const Event> events, const Order& time_of, const Rule& rule,
                                  due_bound<Rule>& bound, ticks horizon, bool add_up) {
  constexpr std::size_t worth_searching = 32;
  constexpr std::size_t patience = 64;

  std::size_t size = 1;
  if (!Rule::has::count && time_of(events.back()) <= bound.walked()) [[likely]] {
    size = events.size();
  } else if (events.size() > worth_searching && !add_up) {
    const auto walked = std::partition_point(events.begin() + 1, events.end(),
                                             [&](const Event& event) { return time_of(event) < bound.walked(); });
    size = static_cast<std::size_t>(walked - events.begin());
  }

  const Event& newest = events[size - 1];
  growing_session<Event, Rule> found(rule, bound.first());
  found.skip_to(newest, time_of(newest), {size, rule.amount_of(newest).bytes});
  ticks unseen = last_tick;
  while (!found.is_cut() && found.size() != events.size()) {
    const Event& next = events[found.size()];
    if (found.size() % patience == 0 && found.last() > horizon) {
      unseen = time_of(next);
      break;
    }
    found.admit(next, time_of(next), rule.amount_of(next));
  }
  first_session first = found.finish(events[found.size() - 1], bound, unseen);
  first.skipped = size;
  return first;
}

/// Tightens `bound` for events that all lie in a `backlog`, without a walk over them. Afterwards it is before `horizon`
/// only if the first session's deadline is.
template <class Backlog, class Rule>
void probe(Backlog& events, const Rule& rule, due_bound<Rule>& bound, ticks horizon) {
  const ticks first = bound.first();
  ticks reach = bound.reach();
  if constexpr (Rule::has::deadline) {
    auto& known = events.known_chain();
    for (ticks before = last_tick; reach != before && rule.deadline(first, reach) < horizon;) {
      before = reach;
      if (reach >= known.first && reach < known.last && (first >= known.first || Rule::has::separable)) {
        reach = greater(reach, lesser(known.last, rule.deadline(first, known.last)));
      }
      reach = greater(reach, events.last_until(rule.deadline(first, reach)));
    }
    if (reach >= known.last) known = {first, reach};
  }
  ticks stop = last_tick;
  if constexpr (Rule::has::count) {
    const auto amount_of = [&](const auto& event) { return rule.amount_of(event); };
    if (rule.is_full(events.amount_before(horizon, amount_of))) {
      stop = first;
    } else if (rule.is_full({events.size(), no_limit})) {
      stop = events.first_from(horizon);
    }
    if constexpr (Rule::has::last)
      stop = lesser(stop, events.first_that([&](const auto& event) { return rule.ends_with(event, {}); }));
  }
  bound.walk_to(reach, stop);
}

}  // namespace seriate::detail
