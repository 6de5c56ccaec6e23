// The containers that a C++ programmer would reach for, and what all session baselines share.
#pragma once

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <boost/unordered/unordered_flat_map.hpp>
#include <functional>
#include <queue>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "harness/digest.hpp"
#include "harness/event_traits.hpp"

namespace bench {

template <template <class...> class Map, class Events, bool Stable>
struct containers {
  template <class Key, class Value>
  using map = Map<Key, Value>;
  using events = Events;
  using event_type = typename Events::value_type;
  static constexpr bool has_stable_addresses = Stable;
};

template <class Event>
using inline_events = boost::container::small_vector<Event, 8>;

template <class Event>
using textbook = containers<std::unordered_map, std::vector<Event>, true>;
template <class Event>
using flat_vector = containers<boost::unordered_flat_map, std::vector<Event>, false>;
template <class Event>
using flat_inline = containers<boost::unordered_flat_map, inline_events<Event>, false>;
template <class Event>
using node_inline = containers<std::unordered_map, inline_events<Event>, true>;

template <class Time, class Value>
using timer_heap = std::priority_queue<std::pair<Time, Value>, std::vector<std::pair<Time, Value>>, std::greater<>>;

template <class Order = by_time, class Events>
void sort_and_deliver(Events& events, digest& out) {
  std::sort(events.begin(), events.end(), Order{});
  out.add(std::span<const typename Events::value_type>(events.data(), events.size()));
}

}  // namespace bench
