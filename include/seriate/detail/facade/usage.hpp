// Turns each usual mistake into one readable error. Each check says whether it passed, so that its caller can leave out
// the code that would only fail again, at length.
#pragma once

#include <concepts>

#include <seriate/detail/sort/event_order.hpp>
#include <seriate/detail/support/lifetime.hpp>
#include <seriate/detail/support/ranges.hpp>

namespace seriate::detail {

/// Takes the place of a buffer's settings and state after a mistake has been reported.
struct stand_in {
  using key_type = int;
  using lookup_type = int;
  using time_type = int;
  using number_type = int;
  using order_type = stand_in;
  constexpr explicit stand_in(const auto&... /*ignored*/) noexcept {}
};

template <bool Valid, class Part>
using or_stand_in = std::conditional_t<Valid, Part, stand_in>;

template <class TimeOf, class Event>
using time_or_stand_in =
    typename or_stand_in<time_extractor<TimeOf, Event>, event_order<Event, TimeOf, arrival_order>>::time_type;

/// For an event, or a timer's payload.
template <class Event>
consteval bool check_movable() {
  static_assert(std::move_constructible<Event>, "seriate: an event must be move-constructible");
  static_assert(!std::move_constructible<Event> || std::is_nothrow_move_constructible_v<Event>,
                "seriate: moving an event must not throw: give it a noexcept move constructor (a declared destructor "
                "or copy, or a const member, makes a move copy)");
  return std::is_nothrow_move_constructible_v<Event>;
}

/// The default for a constructor's functor.
template <class Functor>
constexpr Functor implied() {
  static_assert(!std::is_convertible_v<std::nullptr_t, Functor>,
                "seriate: this functor is a pointer or a std::function, so it has no default: pass it to the "
                "constructor, or use the make_ function or empty_clone()");
  return Functor();
}

template <class Allocator>
concept allocator_like = requires(Allocator& allocator) { allocator.deallocate(allocator.allocate(1), 1); };

/// Of a factory's optional arguments, the one at `Place`. If they end before it, or come to the allocator, it is
/// `usual`.
template <std::size_t Place>
auto argument_or(auto usual) {
  return usual;
}

template <std::size_t Place>
auto argument_or([[maybe_unused]] auto usual, const auto& first, [[maybe_unused]] const auto&... rest) {
  if constexpr (allocator_like<std::decay_t<decltype(first)>>) {
    return usual;
  } else if constexpr (Place == 0) {
    return first;
  } else {
    return detail::argument_or<Place - 1>(usual, rest...);
  }
}

/// The allocator that may follow up to `Most` optional arguments, made one for `Event`s.
template <std::size_t Most, class Event, class First = std::allocator<Event>>
auto allocator_after([[maybe_unused]] const First& first = {}, [[maybe_unused]] const auto&... rest) {
  static_assert(allocator_like<First> ? sizeof...(rest) == 0 : Most != 0,
                "seriate: this factory has too many arguments, or its allocator is not the last");
  if constexpr (allocator_like<First>) {
    return rebound<First, Event>(first);
  } else {
    return detail::allocator_after<Most - 1, Event>(rest...);
  }
}

template <class Event, class TimeOf, class Compare>
consteval bool check_order() {
  static_assert(time_extractor<TimeOf, Event>,
                "seriate: TimeOf must take a const Event& and return an integer, or a std::chrono time_point or "
                "duration that counts in integers; wrap floating-point seconds in seriate::seconds_of");
  static_assert(tie_breaker<Compare, Event>, "seriate: Compare must take two const Event& and return bool");
  return check_movable<Event>() && time_extractor<TimeOf, Event> && tie_breaker<Compare, Event>;
}

template <class Callback, class Argument>
consteval bool check_callback() {
  static_assert(std::invocable<Callback&, Argument>,
                "seriate: the callback can't be called with what is delivered: a session by reference (auto&) from a "
                "session_buffer, a std::span from a reorder_buffer or a timer_wheel, an event for on_late");
  return std::invocable<Callback&, Argument>;
}

template <class Range, class Event>
consteval bool check_range() {
  constexpr bool of_events = std::same_as<std::remove_cvref_t<element_of<Range>>, Event>;
  constexpr bool can_take = std::constructible_from<Event, element_of<Range>>;
  static_assert(of_events, "seriate: the range's elements must be of the buffer's event type");
  static_assert(!of_events || can_take,
                "seriate: these events can't be copied; pass their container as an rvalue, or use move iterators");
  return of_events && can_take;
}

}  // namespace seriate::detail
