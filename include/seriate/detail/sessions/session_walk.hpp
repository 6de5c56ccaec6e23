// Finding a key's first session: in its sorted block, or in its backlog.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

#include <seriate/detail/rule/rule.hpp>
#include <seriate/detail/sessions/due_bound.hpp>

namespace seriate::detail {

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
