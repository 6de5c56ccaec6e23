// What engines need to know of a type of event. Each has the members key, time and id.
#pragma once

#include <cstdint>
#include <utility>

namespace bench {

template <class Event>
using key_of = decltype(Event::key);

template <class Event>
using time_of = decltype(Event::time);

template <class Event>
using span_of = decltype(std::declval<time_of<Event>>() - std::declval<time_of<Event>>());

template <class Event>
constexpr time_of<Event> as_time(std::int64_t microseconds) {
  return time_of<Event>{span_of<Event>{microseconds}};
}

// The orders that baselines sort by. rank() is the part that does not come from arrival.
struct by_time {
  static auto rank(const auto& e) { return e.time; }
  bool operator()(const auto& a, const auto& b) const { return a.time != b.time ? a.time < b.time : a.id < b.id; }
};

struct by_time_and_step {
  static auto rank(const auto& e) { return std::pair{e.time, e.step}; }
  bool operator()(const auto& a, const auto& b) const {
    if (a.time != b.time) return a.time < b.time;
    return a.step != b.step ? a.step < b.step : a.id < b.id;
  }
};

// The same order for seriate, whose comparator sees only equal times.
struct by_step {
  bool operator()(const auto& a, const auto& b) const { return a.step < b.step; }
};

}  // namespace bench
