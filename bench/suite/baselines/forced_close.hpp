// Baselines that close a key whole, without regard to event time. Where they need processing time, the watermark
// stands in for it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <queue>
#include <utility>

#include "baselines/containers.hpp"

namespace bench {

// Closes a key when nothing has arrived for it for the workload's gap.
template <class Containers>
class idle_map {
  struct held {
    std::int64_t seen = 0;
    typename Containers::events events;
  };

 public:
  explicit idle_map(const workload& load) : idle_(load.gap) {}

  void push(const event& e) {
    auto [it, fresh] = keys_.try_emplace(e.key);
    if (fresh) timers_.emplace(now_ + idle_, e.key);
    it->second.seen = now_;
    it->second.events.push_back(e);
  }

  void advance(std::int64_t now, digest& out) {
    now_ = now;
    while (!timers_.empty() && timers_.top().first <= now) {
      const auto it = keys_.find(timers_.top().second);
      timers_.pop();
      if (const std::int64_t expiry = it->second.seen + idle_; expiry > now) {
        timers_.emplace(expiry, it->first);
      } else {
        sort_and_deliver(it->second.events, out);
        keys_.erase(it);
      }
    }
  }

 private:
  typename Containers::template map<std::uint64_t, held> keys_;
  timer_heap<std::int64_t, std::uint64_t> timers_;
  std::int64_t idle_;
  std::int64_t now_ = stream_start;
};

// Closes a key the workload's gap after its first arrival. Keys expire in the order that they came, so a queue will do.
template <class Containers>
class waiting_map {
 public:
  explicit waiting_map(const workload& load) : wait_(load.gap) {}

  void push(const event& e) {
    auto [it, fresh] = keys_.try_emplace(e.key);
    if (fresh) expiries_.emplace(now_ + wait_, e.key);
    it->second.push_back(e);
  }

  void advance(std::int64_t now, digest& out) {
    now_ = now;
    for (; !expiries_.empty() && expiries_.front().first <= now; expiries_.pop()) {
      const auto it = keys_.find(expiries_.front().second);
      sort_and_deliver(it->second, out);
      keys_.erase(it);
    }
  }

 private:
  typename Containers::template map<std::uint64_t, typename Containers::events> keys_;
  std::queue<std::pair<std::int64_t, std::uint64_t>> expiries_;
  std::int64_t wait_;
  std::int64_t now_ = stream_start;
};

// As many events as arrive in one gap.
inline std::size_t event_capacity(const workload& load) {
  return static_cast<std::size_t>(load.rate * static_cast<double>(load.gap) / second);
}

// Closes the least recently pushed keys while it holds too many events.
template <class Containers>
class recency_map {
  using recency_list = std::list<typename Containers::events>;

 public:
  explicit recency_map(const workload& load) : capacity_(event_capacity(load)) {}

  void push(const event& e) {
    auto [it, fresh] = keys_.try_emplace(e.key);
    if (fresh) {
      it->second = by_recency_.emplace(by_recency_.end());
    } else {
      by_recency_.splice(by_recency_.end(), by_recency_, it->second);
    }
    it->second->push_back(e);
    ++size_;
  }

  void advance(std::int64_t /*watermark*/, digest& out) { evict_down_to(capacity_, out); }
  void flush(digest& out) { evict_down_to(0, out); }

 private:
  void evict_down_to(std::size_t limit, digest& out) {
    for (; size_ > limit; by_recency_.pop_front()) {
      auto& events = by_recency_.front();
      size_ -= events.size();
      keys_.erase(events.front().key);
      sort_and_deliver(events, out);
    }
  }

  recency_list by_recency_;
  typename Containers::template map<std::uint64_t, typename recency_list::iterator> keys_;
  std::size_t size_ = 0;
  std::size_t capacity_;
};

}  // namespace bench
