// std::priority_queue, as the usual way to order a whole stream and to keep timers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <queue>
#include <vector>

#include "harness/digest.hpp"
#include "harness/event_traits.hpp"

namespace bench {

template <class Order = by_time>
class binary_heap {
  struct later {
    bool operator()(const event& a, const event& b) const { return Order{}(b, a); }
  };

 public:
  explicit binary_heap(const workload& /*load*/) {}

  void push(const event& e) { held_.push(e); }

  void advance(std::int64_t watermark, auto& out) {
    for (; !held_.empty() && held_.top().time < watermark; held_.pop()) out.extend({&held_.top(), 1});
  }

  void keep_newest(std::size_t count, digest& out) {
    for (; held_.size() > count; held_.pop()) out.extend({&held_.top(), 1});
  }

  void shrink_to_fit() { held_ = decltype(held_)(held_); }

 private:
  std::priority_queue<event, std::vector<event>, later> held_;
};

// It does less than a timer wheel must: no timer can be cancelled or moved.
class heap_timers {
  struct timer {
    std::int64_t deadline;
    std::uint64_t payload;
  };
  struct later {
    bool operator()(const timer& a, const timer& b) const { return a.deadline > b.deadline; }
  };

 public:
  void schedule(std::int64_t deadline, std::uint64_t payload) { timers_.push({deadline, payload}); }

  template <class Fire>
  void advance(std::int64_t now, Fire fire) {
    while (!timers_.empty() && timers_.top().deadline < now) {
      const std::uint64_t payload = timers_.top().payload;
      timers_.pop();
      fire(payload);
    }
  }

  void shrink_to_fit() { timers_ = decltype(timers_)(timers_); }

 private:
  std::priority_queue<timer, std::vector<timer>, later> timers_;
};

}  // namespace bench
