#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "baselines/containers.hpp"

namespace bench {

// A hash map of vectors, with one lazily renewed heap entry for each key. It does less than a session buffer must: it
// never splits a key's events and never refuses one, which its workloads don't need.
template <class Containers, class Order = by_time>
class map_and_heap {
  using event_type = typename Containers::event_type;
  using key_type = key_of<event_type>;
  using time_type = time_of<event_type>;

  struct held {
    time_type last{};
    typename Containers::events events;
  };
  using entry = std::pair<const key_type, held>;

  // A string in the heap would be copied and moved about, so a timer points at its entry where entries stay put.
  static constexpr bool by_address = std::is_class_v<key_type> && Containers::has_stable_addresses;
  using link = std::conditional_t<by_address, entry*, key_type>;

 public:
  explicit map_and_heap(const workload& load) : gap_(load.gap) {}

  template <class Event>
  void push(Event&& e) {
    auto [it, fresh] = keys_.try_emplace(e.key);
    held& h = it->second;
    if (fresh) timers_.emplace(e.time + gap_, link_to(*it));
    h.last = fresh ? e.time : std::max(h.last, e.time);
    h.events.push_back(std::forward<Event>(e));
  }

  void advance(std::int64_t microseconds, digest& out) {
    const time_type watermark = as_time<event_type>(microseconds);
    while (!timers_.empty() && timers_.top().first < watermark) {
      link target = timers_.top().second;
      timers_.pop();
      auto it = follow(target);
      held& h = it->second;
      if (h.last + gap_ >= watermark) {
        timers_.emplace(h.last + gap_, std::move(target));
        continue;
      }
      sort_and_deliver<Order>(h.events, out);
      if constexpr (by_address) {
        keys_.erase(keys_.find(it->first));
      } else {
        keys_.erase(it);
      }
    }
  }

  void shrink_to_fit() {
    keys_.rehash(0);
    timers_ = decltype(timers_)(timers_);
  }

 private:
  static link link_to(entry& target) {
    if constexpr (by_address) {
      return &target;
    } else {
      return target.first;
    }
  }

  auto follow(const link& target) {
    if constexpr (by_address) {
      return target;
    } else {
      return keys_.find(target);
    }
  }

  typename Containers::template map<key_type, held> keys_;
  timer_heap<time_type, link> timers_;
  span_of<event_type> gap_;
};

}  // namespace bench
