// What an eviction policy is: a struct with one or more of seven pure hooks.
#pragma once

#include <concepts>
#include <cstddef>
#include <tuple>
#include <utility>

#include <seriate/detail/support/heap_bytes.hpp>
#include <seriate/types/delivery.hpp>
#include <seriate/types/session.hpp>
#include <seriate/types/time.hpp>

namespace seriate::evict {

/// Ends a session when any of its policies does. The earliest deadline gives the reason, then the order of the list.
template <class... Policies>
class any_of {
 public:
  constexpr explicit any_of(Policies... policies) : policies_(std::move(policies)...) {}

  template <class... Others>
    requires(sizeof...(Others) == sizeof...(Policies) && (std::convertible_to<Others, Policies> && ...))
  constexpr any_of(const any_of<Others...>& other) : policies_(other.policies()) {}

  constexpr const std::tuple<Policies...>& policies() const noexcept { return policies_; }

 private:
  std::tuple<Policies...> policies_;
};

/// How much a buffer may hold after `advance` or `tick`.
struct limits {
  std::size_t events = no_limit;
  std::size_t keys = no_limit;
  std::size_t bytes = no_limit;
  std::size_t events_per_key = no_limit;

  friend bool operator==(const limits&, const limits&) = default;
};

}  // namespace seriate::evict

namespace seriate::detail {

template <class Policy, class Time>
concept has_deadline = requires(const Policy& policy, Time time) {
  { policy.deadline(time, time) } -> std::convertible_to<Time>;
};

template <class Policy, class Event>
concept has_is_last = requires(const Policy& policy, const Event& event) {
  { policy.is_last(event) } -> std::convertible_to<bool>;
};

template <class Policy>
concept has_event_limit = requires(const Policy& policy) {
  { policy.event_limit() } -> std::convertible_to<std::size_t>;
};

template <class Policy>
concept has_byte_limit = requires(const Policy& policy) {
  { policy.byte_limit() } -> std::convertible_to<std::size_t>;
};
template <class Policy>
concept has_idle_limit = requires(const Policy& policy) {
  { policy.idle_limit() } -> std::convertible_to<processing_span>;
};

template <class Policy>
concept has_wait_limit = requires(const Policy& policy) {
  { policy.wait_limit() } -> std::convertible_to<processing_span>;
};

template <class Policy>
concept has_capacity_limits = requires(const Policy& policy) {
  { policy.capacity_limits() } -> std::convertible_to<evict::limits>;
};

/// The size of an event, with what it owns on the heap.
struct held_size {
  template <class Event>
  std::size_t operator()(const Event& event) const noexcept {
    return sizeof(Event) + detail::heap_bytes_of_one(event);
  }
};

/// What an event counts for towards a policy's `byte_limit`.
template <class Policy, class Event>
std::size_t bytes_under([[maybe_unused]] const Policy& policy, const Event& event) {
  if constexpr (requires { policy.bytes_of(event); } || requires { &Policy::bytes_of; }) {
    return static_cast<std::size_t>(policy.bytes_of(event));
  } else {
    return held_size{}(event);
  }
}

/// The built-in policies that have a deadline name themselves. A user's class that derives from one is not built in.
template <class Policy>
concept is_span_policy = std::same_as<typename Policy::built_in, Policy>;
template <class Policy>
concept is_inactivity = is_span_policy<Policy> && Policy::reason == close_reason::inactivity;
template <class Policy>
concept is_window = is_span_policy<Policy> && Policy::reason == close_reason::window;

/// Which hooks a policy has, or any of the policies in an `any_of`.
template <class Policy, class Event, class Time>
struct hooks {
  static constexpr bool deadline = has_deadline<Policy, Time>;
  static constexpr bool last = has_is_last<Policy, Event>;
  static constexpr unsigned byte_limits = has_byte_limit<Policy> ? 1 : 0;
  /// Something other than their times can end a session's events.
  static constexpr bool count = last || has_event_limit<Policy> || has_byte_limit<Policy>;
  static constexpr bool clock = has_idle_limit<Policy> || has_wait_limit<Policy>;
  static constexpr bool capacity = has_capacity_limits<Policy>;
  static constexpr bool window = is_window<Policy>;

  /// The deadline is the earlier of one that follows from `first` alone and one that follows from `last` alone.
  static constexpr bool separable = !deadline || is_span_policy<Policy>;
  /// The deadline follows from `last` alone.
  static constexpr bool only_pauses = !deadline || is_inactivity<Policy>;

  /// A hook that is there by name but can't be called, for lack of `const` say, would silently do nothing.
  static constexpr bool well_formed = (deadline || count || clock || capacity) &&
                                      (deadline || !requires { &Policy::deadline; }) &&
                                      (has_is_last<Policy, Event> || !requires { &Policy::is_last; }) &&
                                      (has_event_limit<Policy> || !requires { &Policy::event_limit; }) &&
                                      (has_byte_limit<Policy> || !requires { &Policy::byte_limit; }) &&
                                      (has_idle_limit<Policy> || !requires { &Policy::idle_limit; }) &&
                                      (has_wait_limit<Policy> || !requires { &Policy::wait_limit; }) &&
                                      (capacity || !requires { &Policy::capacity_limits; });

  /// False for a built-in policy whose span is not a whole number of the time's units.
  static constexpr bool units_agree = deadline || !is_span_policy<Policy>;
};

template <class... Policies, class Event, class Time>
struct hooks<evict::any_of<Policies...>, Event, Time> {
  static constexpr bool deadline = (hooks<Policies, Event, Time>::deadline || ...);
  static constexpr bool last = (hooks<Policies, Event, Time>::last || ...);
  static constexpr unsigned byte_limits = (0U + ... + hooks<Policies, Event, Time>::byte_limits);
  static constexpr bool count = (hooks<Policies, Event, Time>::count || ...);
  static constexpr bool clock = (hooks<Policies, Event, Time>::clock || ...);
  static constexpr bool capacity = (hooks<Policies, Event, Time>::capacity || ...);
  static constexpr bool window = (hooks<Policies, Event, Time>::window || ...);
  static constexpr bool separable = (hooks<Policies, Event, Time>::separable && ...);
  static constexpr bool only_pauses = (hooks<Policies, Event, Time>::only_pauses && ...);
  static constexpr bool well_formed = sizeof...(Policies) > 0 && (hooks<Policies, Event, Time>::well_formed && ...);
  static constexpr bool units_agree = (hooks<Policies, Event, Time>::units_agree && ...);
};

}  // namespace seriate::detail

namespace seriate::evict {

/// A copyable struct with at least one of these hooks, all `const` and pure, and optionally a `static constexpr`
/// member `reason`, which is a `close_reason` or a name of its own:
///
///     Time deadline(Time first, Time last);  // Never decreasing in either. A later event starts a new session.
///     bool is_last(const Event&);            // The session ends after this event.
///     std::size_t event_limit();             // The session ends after so many events.
///     std::size_t byte_limit();              // The session ends before it has more, by `bytes_of(const Event&)`.
///     processing_span idle_limit();          // The key closes so long after its last arrival.
///     processing_span wait_limit();          // The key closes so long after its first arrival.
///     limits capacity_limits();              // Keys close until the buffer is within these.
template <class Policy, class Event, class Time>
concept policy = std::copy_constructible<Policy> && time_type<Time> && detail::hooks<Policy, Event, Time>::well_formed;

}  // namespace seriate::evict
