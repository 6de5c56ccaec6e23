#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "baselines/containers.hpp"

namespace bench {

// map_and_heap for work where one key holds several sessions. A Rule has deadline(first, last), and may have
// is_last(event) or event_limit(). It still does less than a session buffer must: it refuses nothing, and it sorts a
// key only when the key as a whole may be due, so it delivers some sessions later than it could.
template <class Containers, class Rule>
class cutting_map {
  static constexpr bool has_terminal = requires(Rule rule, event e) { rule.is_last(e); };
  static constexpr bool has_limit = requires(Rule rule) { rule.event_limit(); };
  static constexpr bool ends_early = has_terminal || has_limit;

  struct held {
    std::int64_t first = 0;
    std::int64_t last = 0;
    std::int64_t timer = 0;  // the key's other entries in the heap are stale
    bool has_ended = false;  // by an event or a count, which no renewal can undo
    typename Containers::events events;
  };

  struct cut {
    std::size_t length;
    std::int64_t due;
  };

 public:
  explicit cutting_map(const workload& load) : rule_(load) {}

  void push(const event& e) {
    auto [it, fresh] = keys_.try_emplace(e.key);
    held& h = it->second;
    h.first = fresh ? e.time : std::min(h.first, e.time);
    h.last = fresh ? e.time : std::max(h.last, e.time);
    h.events.push_back(e);
    if (fresh) arm(e.key, h, rule_.deadline(e.time, e.time));
    if (ends_session(e, h.events.size())) {
      h.has_ended = true;
      if (h.last < h.timer) arm(e.key, h, h.last);
    }
  }

  void advance(std::int64_t watermark, digest& out) {
    while (!timers_.empty() && timers_.top().first < watermark) {
      const auto [time, key] = timers_.top();
      timers_.pop();
      auto it = keys_.find(key);
      if (ends_early && (it == keys_.end() || it->second.timer != time)) continue;
      held& h = it->second;
      if (const std::int64_t deadline = rule_.deadline(h.first, h.last); !h.has_ended && deadline >= watermark) {
        arm(key, h, deadline);
      } else if (deliver_due(key, h, watermark, out)) {
        keys_.erase(it);
      }
    }
  }

 private:
  void arm(std::uint64_t key, held& h, std::int64_t time) {
    h.timer = time;
    timers_.emplace(time, key);
  }

  [[nodiscard]] bool ends_session([[maybe_unused]] const event& e, [[maybe_unused]] std::size_t length) const {
    if constexpr (has_terminal) {
      return rule_.is_last(e);
    } else if constexpr (has_limit) {
      return length >= rule_.event_limit();
    } else {
      return false;
    }
  }

  [[nodiscard]] cut first_session(std::span<const event> sorted) const {
    for (std::size_t length = 1;; ++length) {
      const event& last = sorted[length - 1];
      if (ends_session(last, length)) return {length, last.time};
      const std::int64_t deadline = rule_.deadline(sorted.front().time, last.time);
      if (length == sorted.size() || sorted[length].time > deadline) return {length, deadline};
    }
  }

  // Returns whether that was all that the key held.
  bool deliver_due(std::uint64_t key, held& h, std::int64_t watermark, digest& out) {
    std::sort(h.events.begin(), h.events.end(), by_time{});
    for (std::span<const event> rest(h.events.data(), h.events.size()); !rest.empty();) {
      const cut next = first_session(rest);
      if (next.due >= watermark) {
        h.first = rest.front().time;
        h.events.erase(h.events.begin(), h.events.end() - std::ssize(rest));
        arm(key, h, next.due);
        return false;
      }
      out.add(rest.first(next.length));
      rest = rest.subspan(next.length);
    }
    return true;
  }

  typename Containers::template map<std::uint64_t, held> keys_;
  timer_heap<std::int64_t, std::uint64_t> timers_;
  Rule rule_;
};

// The plainest rule: a session ends after a gap.
class gap_rule {
 public:
  explicit gap_rule(const workload& load) : gap_(load.gap) {}
  [[nodiscard]] std::int64_t deadline(std::int64_t /*first*/, std::int64_t last) const { return last + gap_; }

 private:
  std::int64_t gap_;
};

}  // namespace bench
