// An eviction policy's hooks, merged and put into ticks. Each question about where a session ends is answered here.
#pragma once

#include <cstddef>
#include <tuple>
#include <utility>

#include <seriate/detail/support/hints.hpp>
#include <seriate/evict/any_of.hpp>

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

template <class Policy>
constexpr close_reason reason_of(const Policy& /*policy*/) noexcept {
  if constexpr (requires { close_reason{Policy::reason}; }) {
    return Policy::reason;
  } else {
    return close_reason::custom;
  }
}

/// When something ends, and why.
struct ending {
  ticks deadline = last_tick;
  close_reason reason = close_reason::custom;
  bool found = false;

  SERIATE_INLINE void consider(ticks other, const auto& policy) noexcept {
    if (!found || other < deadline) *this = {other, detail::reason_of(policy), true};
  }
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
    detail::for_each_policy(eviction_, [&]<class Policy>(const Policy& policy) SERIATE_INLINE_LAMBDA {
      if constexpr (has_deadline<Policy, Time>) earliest = lesser(earliest, deadline_of(policy, first, last));
    });
    return earliest;
  }

  /// Whether a session ends with `event`, its `count`th.
  SERIATE_INLINE bool ends_with(const Event& event, std::size_t count) const {
    bool ends = false;
    detail::for_each_policy(
        eviction_, [&](const auto& policy) SERIATE_INLINE_LAMBDA { ends = ends || ends_under(policy, event, count); });
    return ends;
  }

  /// The deadline and the reason of the session from `first` to `event`, its `count`th, which is at `last`.
  SERIATE_INLINE ending ending_of(ticks first, ticks last, const Event& event, std::size_t count) const {
    ending earliest;
    detail::for_each_policy(eviction_, [&]<class Policy>(const Policy& policy) SERIATE_INLINE_LAMBDA {
      if (ends_under(policy, event, count)) earliest.consider(last, policy);
      if constexpr (has_deadline<Policy, Time>) earliest.consider(deadline_of(policy, first, last), policy);
    });
    return earliest;
  }

  /// The same in processing time, for a key whose arrivals were stamped from `first` to `last`.
  SERIATE_INLINE ending expiry(ticks first, ticks last) const {
    ending earliest;
    detail::for_each_policy(eviction_, [&]<class Policy>(const Policy& policy) SERIATE_INLINE_LAMBDA {
      if constexpr (has_idle_limit<Policy>) earliest.consider(add_ticks(last, length(policy.idle_limit())), policy);
      if constexpr (has_wait_limit<Policy>) earliest.consider(add_ticks(first, length(policy.wait_limit())), policy);
    });
    return earliest;
  }

  /// The tightest of all limits.
  evict::limits limits() const {
    evict::limits least;
    detail::for_each_policy(eviction_, [&]<class Policy>(const Policy& policy) {
      if constexpr (has_capacity_limits<Policy>) {
        const evict::limits own = policy.capacity_limits();
        least = {lesser(least.events, own.events), lesser(least.keys, own.keys), lesser(least.bytes, own.bytes),
                 lesser(least.events_per_key, own.events_per_key)};
      }
    });
    return least;
  }

  /// The reason of the first policy that has limits.
  close_reason capacity_reason() const {
    ending first;
    detail::for_each_policy(eviction_, [&]<class Policy>(const Policy& policy) {
      if constexpr (has_capacity_limits<Policy>) first.consider(0, policy);
    });
    return first.reason;
  }

 private:
  /// A deadline is never before the session's last event.
  template <class Policy>
  SERIATE_INLINE static ticks deadline_of(const Policy& policy, ticks first, ticks last) {
    const ticks deadline =
        detail::to_ticks<Time>(static_cast<Time>(policy.deadline(from_ticks<Time>(first), from_ticks<Time>(last))));
    return hooks<Policy, Event, Time>::separable ? deadline : greater(deadline, last);
  }

  template <class Policy>
  SERIATE_INLINE static bool ends_under([[maybe_unused]] const Policy& policy, [[maybe_unused]] const Event& event,
                                        [[maybe_unused]] std::size_t count) {
    bool ends = false;
    if constexpr (has_event_limit<Policy>) ends = count >= static_cast<std::size_t>(policy.event_limit());
    if constexpr (has_is_last<Policy, Event>) ends = ends || policy.is_last(event);
    return ends;
  }

  static ticks length(processing_span span) noexcept {
    return is_negative(span) ? 0 : span_ticks<processing_time>(span);
  }

  Eviction eviction_;
};

}  // namespace seriate::detail
