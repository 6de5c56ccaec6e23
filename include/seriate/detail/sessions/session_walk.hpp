// The walk that cuts a key's sorted events into sessions.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

#include <seriate/detail/sessions/due_bound.hpp>
#include <seriate/detail/sessions/rule.hpp>

namespace seriate::detail {

struct first_session {
  std::size_t size;
  ending end;
  bool is_cut;  // Its last event, or the one after it, ends it, whatever the watermark.
};

/// Finds the first session of `events`, and tightens `bound` so that the next walk resumes where this one stopped.
/// The walk gives up soon after `horizon`, since a session that goes past it is not due.
template <class Event, class Order, class Rule>
SERIATE_INLINE first_session walk(std::span<const Event> events, const Order& time_of, const Rule& rule,
                                  due_bound<Rule>& bound, ticks horizon) {
  constexpr std::size_t worth_searching = 32;
  constexpr std::size_t patience = 64;
  const ticks first = bound.first();
  std::size_t size = 1;
  if (!Rule::has::count && time_of(events.back()) <= bound.walked()) [[likely]] {
    size = events.size();
  } else if (events.size() > worth_searching) {
    const auto walked = std::partition_point(events.begin() + 1, events.end(),
                                             [&](const Event& event) { return time_of(event) < bound.walked(); });
    size = static_cast<std::size_t>(walked - events.begin());
  }

  ticks last = time_of(events[size - 1]);
  ticks stop = last_tick;
  bool is_cut = false;
  for (;; ++size) {
    is_cut = rule.ends_with(events[size - 1], size);
    stop = is_cut ? last : last_tick;
    if (is_cut || size == events.size()) break;
    stop = time_of(events[size]);
    is_cut = stop > rule.deadline(first, last);
    if (is_cut || (size % patience == 0 && last > horizon)) break;
    last = stop;
  }
  bound.walk_to(last, stop);
  return {size, rule.ending_of(first, last, events[size - 1], size), is_cut};
}

}  // namespace seriate::detail
