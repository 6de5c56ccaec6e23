// Each policy twice: as the library takes it, and as the model's rules.
#pragma once

#include <seriate/seriate.hpp>

#include "session_schedule.hpp"

namespace model::policy {

struct inactivity {
  template <class Time>
  static auto make(const knobs& k) {
    return seriate::evict::inactivity{axis<Time>::span(k.gap)};
  }
  static void describe(const knobs& k, session_rules& rules) {
    rules.cuts.push_back(
        {close_reason::inactivity, [k](moment, moment last) { return plus(last, k.gap, k.highest); }, {}});
  }
};

struct max_age {
  template <class Time>
  static auto make(const knobs& k) {
    return seriate::evict::max_age{axis<Time>::span(k.age)};
  }
  static void describe(const knobs& k, session_rules& rules) {
    rules.cuts.push_back(
        {close_reason::max_age, [k](moment first, moment) { return plus(first, k.age, k.highest); }, {}});
  }
};

/// The origin is `gap` after the lowest time, where the model can count from it without signs.
struct window {
  static moment size_of(const knobs& k) { return std::max<moment>(k.age, 1); }

  template <class Time>
  static auto make(const knobs& k) {
    return seriate::evict::window{axis<Time>::span(size_of(k)), axis<Time>::time(k.gap)};
  }
  static void describe(const knobs& k, session_rules& rules) {
    const auto last_of_window = [k, size = size_of(k)](moment first, moment) {
      if (first < k.gap) return first + (k.gap - 1 - first) % size;
      return plus(first - (first - k.gap) % size, size - 1, k.highest);
    };
    rules.cuts.push_back({close_reason::window, last_of_window, {}});
  }
};

struct max_events {
  template <class Time>
  static auto make(const knobs& k) {
    return seriate::evict::max_events{k.count};
  }
  static void describe(const knobs& k, session_rules& rules) {
    rules.cuts.push_back(
        {close_reason::max_events, {}, [k](const record&, std::size_t count) { return count == k.count; }});
  }
};

struct max_bytes {
  struct size_of {
    std::size_t operator()(const auto& event) const { return heap_bytes_of(event.id()); }
  };

  template <class Time>
  static auto make(const knobs& k) {
    return seriate::evict::max_bytes{40 * k.count, size_of{}};
  }
  static void describe(const knobs& k, session_rules& rules) {
    rules.cuts.push_back({close_reason::max_bytes, {}, {}, 40 * k.count});
  }
};

struct terminal {
  struct predicate {
    std::uint32_t odds;
    bool operator()(const auto& event) const { return is_terminal(event.id(), odds); }
  };

  template <class Time>
  static auto make(const knobs& k) {
    return seriate::evict::terminal{predicate{k.terminal_odds}};
  }
  static void describe(const knobs& k, session_rules& rules) {
    rules.cuts.push_back({close_reason::terminal, {}, [k](const record& event, std::size_t) {
                            return is_terminal(event.id, k.terminal_odds);
                          }});
  }
};

struct idle {
  template <class Time>
  static auto make(const knobs& k) {
    return seriate::evict::idle{std::chrono::nanoseconds(k.idle)};
  }
  static void describe(const knobs& k, session_rules& rules) {
    rules.timeouts.push_back({close_reason::idle, k.idle, false});
  }
};

struct max_wait {
  template <class Time>
  static auto make(const knobs& k) {
    return seriate::evict::max_wait{std::chrono::nanoseconds(k.wait)};
  }
  static void describe(const knobs& k, session_rules& rules) {
    rules.timeouts.push_back({close_reason::max_wait, k.wait, true});
  }
};

struct capacity {
  template <class Time>
  static auto make(const knobs& k) {
    const bounds& most = k.capacity;
    return seriate::evict::capacity{
        {.events = most.events, .keys = most.keys, .bytes = most.bytes, .events_per_key = most.events_per_key}};
  }
  static void describe(const knobs& k, session_rules& rules) {
    rules.capacity = k.capacity;
    rules.keeps_recency = true;
  }
};

/// A user's policy, from a function of the first and the last moment.
template <moment (*Deadline)(const knobs&, moment, moment)>
struct own_deadline {
  template <class Time>
  struct hooks {
    knobs k;
    Time deadline(Time first, Time last) const {
      return axis<Time>::time(Deadline(k, axis<Time>::moment_of(first), axis<Time>::moment_of(last)));
    }
  };

  template <class Time>
  static auto make(const knobs& k) {
    return hooks<Time>{k};
  }
  static void describe(const knobs& k, session_rules& rules) {
    rules.cuts.push_back(
        {close_reason::custom, [k](moment first, moment last) { return Deadline(k, first, last); }, {}});
  }
};

/// The longer a session is, the less it waits, until its deadline falls below its last event.
inline moment after_midpoint(const knobs& k, moment first, moment last) {
  return plus(first / 2 + last / 2, k.gap, k.highest);
}

/// Tumbling windows: the deadline stands still, then leaps.
inline moment end_of_window(const knobs& k, moment first, moment /*last*/) {
  return plus(first - first % (k.age + 1), k.age, k.highest);
}

using tapering = own_deadline<after_midpoint>;
using tumbling = own_deadline<end_of_window>;

/// A user's policy with several hooks, and a reason of its choice.
struct own_hooks {
  struct hooks {
    static constexpr close_reason reason = close_reason::terminal;
    knobs k;
    bool is_last(const auto& event) const { return is_terminal(event.id(), 3 * k.terminal_odds); }
    [[nodiscard]] std::size_t event_limit() const { return 2 * k.count; }
    [[nodiscard]] seriate::processing_span idle_limit() const { return std::chrono::nanoseconds(k.wait); }
  };

  template <class Time>
  static auto make(const knobs& k) {
    return hooks{k};
  }
  static void describe(const knobs& k, session_rules& rules) {
    rules.cuts.push_back({hooks::reason, {}, [k](const record& event, std::size_t count) {
                            return count == 2 * k.count || is_terminal(event.id, 3 * k.terminal_odds);
                          }});
    rules.timeouts.push_back({hooks::reason, k.wait, false});
  }
};

template <class... Policies>
struct any_of {
  template <class Time>
  static auto make(const knobs& k) {
    return seriate::evict::any_of{Policies::template make<Time>(k)...};
  }
  static void describe(const knobs& k, session_rules& rules) { (Policies::describe(k, rules), ...); }
};

}  // namespace model::policy
