#pragma once

#include <seriate/detail/rule/rule.hpp>
#include <seriate/detail/support/hints.hpp>
#include <seriate/detail/support/lifetime.hpp>
#include <seriate/types/time.hpp>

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
    if (time <= rule.deadline(first_, reach_)) [[likely]] {
      reach_ = opaque(greater(reach_, time));
    }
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
    if constexpr (Rule::has::count) {
      return stop_;
    } else {
      return last_tick;
    }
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

}  // namespace seriate::detail
