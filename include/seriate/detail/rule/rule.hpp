// An eviction policy's hooks, merged and put into ticks. Each question about where a session ends is answered here.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <tuple>
#include <utility>

#include <seriate/detail/support/hints.hpp>
#include <seriate/evict/policy.hpp>
#include <seriate/types/session.hpp>

namespace seriate::detail {

/// Calls `visit` with a policy or, for an `any_of`, with each policy inside it, in the order of the list.
template <class Policy>
SERIATE_INLINE constexpr void for_each_policy(const Policy& policy, auto&& visit) {
  visit(policy);
}

template <class... Policies>
SERIATE_INLINE constexpr void for_each_policy(const evict::any_of<Policies...>& all, auto&& visit) {
  // Compilers give up inlining `std::apply` in large programs.
  [&]<std::size_t... Index>(std::index_sequence<Index...> /*all*/) SERIATE_INLINE_LAMBDA {
    (detail::for_each_policy(std::get<Index>(all.policies()), visit), ...);
  }(std::index_sequence_for<Policies...>{});
}

/// A policy's `reason` is a `close_reason` or a name of its own. It may have none.
template <class Policy>
inline constexpr cause cause_of_policy = [] {
  if constexpr (requires { close_reason{Policy::reason}; }) {
    return cause_of(Policy::reason);
  } else if constexpr (requires { std::string_view(Policy::reason); }) {
    return cause{close_reason::custom, Policy::reason};
  } else {
    return cause_of(close_reason::custom);
  }
}();

/// When something ends, and why.
struct ending {
  ticks deadline = last_tick;
  const cause* why = nullptr;  // Null if no policy ends it.

  template <class Policy>
  SERIATE_INLINE void consider(ticks other, const Policy& /*policy*/) noexcept {
    if (why == nullptr || other < deadline) *this = {other, &cause_of_policy<Policy>};
  }
};

/// How much a run of events is. The bytes are as the policy with a `byte_limit` counts them, and 0 without one.
struct amount {
  std::size_t events = 0;
  std::size_t bytes = 0;

  friend amount operator+(amount a, amount b) noexcept { return {a.events + b.events, a.bytes + b.bytes}; }
  friend amount operator-(amount a, amount b) noexcept { return {a.events - b.events, a.bytes - b.bytes}; }
};

/// What a key waits for next: a watermark past `deadline`, for the events from `first` to `last`.
struct due_at {
  ticks deadline;
  ticks first;
  ticks last;
};

template <class Eviction, class Event, class Time>
class rule {
 public:
  using has = hooks<Eviction, Event, Time>;

  /// A deadline that no watermark passes.
  static constexpr ticks never = detail::to_ticks(time_traits<Time>::highest());

  explicit rule(Eviction eviction) : eviction_(std::move(eviction)) {}

  /// The last time at which an event still joins the session from `first` to `last`.
  SERIATE_INLINE ticks deadline(ticks first, ticks last) const {
    ticks earliest = never;
    for_each([&]<class Policy>(const Policy& policy) SERIATE_INLINE_LAMBDA {
      if constexpr (has_deadline<Policy, Time>) earliest = lesser(earliest, deadline_of(policy, first, last));
    });
    return earliest;
  }

  SERIATE_INLINE amount amount_of(const Event& event) const {
    amount one{.events = 1};
    for_each([&]<class Policy>(const Policy& policy) SERIATE_INLINE_LAMBDA {
      if constexpr (has_byte_limit<Policy>) one.bytes = detail::bytes_under(policy, event);
    });
    return one;
  }

  /// The first policy under which a session that has come to `total` takes no more, if there is one. Without its last
  /// `event`, only the amounts are asked.
  SERIATE_INLINE const cause* filled_by(amount total, const Event* event = nullptr) const {
    ending full;
    for_each([&](const auto& policy) SERIATE_INLINE_LAMBDA {
      if (ends_under(policy, event, total)) full.consider(0, policy);
    });
    return full.why;
  }
  SERIATE_INLINE bool is_full(amount total) const { return filled_by(total) != nullptr; }
  SERIATE_INLINE bool ends_with(const Event& event, amount total) const {
    return filled_by(total, std::addressof(event)) != nullptr;
  }

  /// If an event at `time` would bring a session to `total`, and that is too much, the session ends before it.
  SERIATE_INLINE ending overflow(ticks time, amount total) const {
    ending found;
    for_each([&]<class Policy>(const Policy& policy) SERIATE_INLINE_LAMBDA {
      if constexpr (has_byte_limit<Policy>) {
        if (total.bytes > static_cast<std::size_t>(policy.byte_limit())) found.consider(time, policy);
      }
    });
    return found;
  }

  /// How the session from `first` to `last` ends, if no further event joins it. Without its last `event`, only the
  /// times are asked.
  SERIATE_INLINE ending ending_of(ticks first, ticks last, const Event* event = nullptr, amount total = {}) const {
    ending earliest;
    for_each([&]<class Policy>(const Policy& policy) SERIATE_INLINE_LAMBDA {
      if (event != nullptr && ends_under(policy, event, total)) earliest.consider(last, policy);
      if constexpr (has_deadline<Policy, Time>) earliest.consider(deadline_of(policy, first, last), policy);
    });
    return earliest;
  }

  /// The same in processing time, for a key whose arrivals were stamped from `first` to `last`.
  SERIATE_INLINE ending expiry(ticks first, ticks last) const {
    ending earliest;
    for_each([&]<class Policy>(const Policy& policy) SERIATE_INLINE_LAMBDA {
      if constexpr (has_idle_limit<Policy>) earliest.consider(add_ticks(last, length(policy.idle_limit())), policy);
      if constexpr (has_wait_limit<Policy>) earliest.consider(add_ticks(first, length(policy.wait_limit())), policy);
    });
    return earliest;
  }

  /// The tightest of all limits.
  evict::limits limits() const {
    evict::limits least;
    for_each([&]<class Policy>(const Policy& policy) {
      if constexpr (has_capacity_limits<Policy>) {
        const evict::limits own = policy.capacity_limits();
        least = {lesser(least.events, own.events), lesser(least.keys, own.keys), lesser(least.bytes, own.bytes),
                 lesser(least.events_per_key, own.events_per_key)};
      }
    });
    return least;
  }

  /// That of the first policy that has limits.
  const cause* capacity_cause() const {
    ending first;
    for_each([&]<class Policy>(const Policy& policy) {
      if constexpr (has_capacity_limits<Policy>) first.consider(0, policy);
    });
    return first.why;
  }

  /// The place in the list of the policy that has this cause, which a record can hold in a byte. There is one.
  std::uint8_t place_of(const cause* why) const {
    std::uint8_t place = 0;
    while (cause_at(place) != why) ++place;
    return place;
  }

  const cause* cause_at(unsigned place) const {
    const cause* found = &cause_of(close_reason::custom);
    for_each([&]<class Policy>(const Policy& /*policy*/) {
      if (place-- == 0) found = &cause_of_policy<Policy>;
    });
    return found;
  }

 private:
  SERIATE_INLINE void for_each(auto&& visit) const { detail::for_each_policy(eviction_, visit); }

  /// A deadline is never before the session's last event.
  template <class Policy>
  SERIATE_INLINE static ticks deadline_of(const Policy& policy, ticks first, ticks last) {
    const ticks deadline =
        detail::to_ticks<Time>(static_cast<Time>(policy.deadline(from_ticks<Time>(first), from_ticks<Time>(last))));
    return hooks<Policy, Event, Time>::separable ? deadline : greater(deadline, last);
  }

  template <class Policy>
  SERIATE_INLINE static bool ends_under([[maybe_unused]] const Policy& policy, [[maybe_unused]] const Event* event,
                                        [[maybe_unused]] amount total) {
    bool ends = false;
    if constexpr (has_event_limit<Policy>) ends = total.events >= static_cast<std::size_t>(policy.event_limit());
    if constexpr (has_byte_limit<Policy>) ends = ends || total.bytes >= static_cast<std::size_t>(policy.byte_limit());
    if constexpr (has_is_last<Policy, Event>) ends = ends || (event != nullptr && policy.is_last(*event));
    return ends;
  }

  static ticks length(processing_span span) noexcept {
    return is_negative(span) ? 0 : span_ticks<processing_time>(span);
  }

  Eviction eviction_;
};

}  // namespace seriate::detail
