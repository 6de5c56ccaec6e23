// Times, spans of time, and sums of them that saturate.
#pragma once

#include <chrono>
#include <concepts>
#include <cstdint>
#include <limits>
#include <ratio>
#include <type_traits>

#include <seriate/detail/support/config.hpp>

namespace seriate {

/// The clock that `tick` takes. The library never reads it.
using processing_time = std::chrono::steady_clock::time_point;
using processing_span = processing_time::duration;

namespace detail {

template <class T>
concept integer = std::integral<T> && !std::same_as<std::remove_cv_t<T>, bool> && sizeof(T) <= sizeof(std::uint64_t);

template <class T>
inline constexpr bool is_integer_duration = false;
template <integer Rep, class Period>
inline constexpr bool is_integer_duration<std::chrono::duration<Rep, Period>> = true;

}  // namespace detail

/// What the library needs to know of a time: its span, its extremes, and its count of units.
template <class Time>
struct time_traits {};

template <detail::integer Time>
struct time_traits<Time> {
  using rep = Time;
  using span = Time;
  static constexpr rep count(Time time) noexcept { return time; }
  static constexpr Time from_count(rep count) noexcept { return count; }
  static constexpr Time lowest() noexcept { return std::numeric_limits<Time>::lowest(); }
  static constexpr Time highest() noexcept { return (std::numeric_limits<Time>::max)(); }
};

template <detail::integer Rep, class Period>
struct time_traits<std::chrono::duration<Rep, Period>> {
  using rep = Rep;
  using span = std::chrono::duration<Rep, Period>;
  static constexpr rep count(span time) noexcept { return time.count(); }
  static constexpr span from_count(rep count) noexcept { return span(count); }
  static constexpr span lowest() noexcept { return from_count(time_traits<Rep>::lowest()); }
  static constexpr span highest() noexcept { return from_count(time_traits<Rep>::highest()); }
};

template <class Clock, detail::integer Rep, class Period>
struct time_traits<std::chrono::time_point<Clock, std::chrono::duration<Rep, Period>>> {
  using rep = Rep;
  using span = std::chrono::duration<Rep, Period>;
  using time = std::chrono::time_point<Clock, span>;
  static constexpr rep count(time point) noexcept { return point.time_since_epoch().count(); }
  static constexpr time from_count(rep count) noexcept { return time(span(count)); }
  static constexpr time lowest() noexcept { return from_count(time_traits<Rep>::lowest()); }
  static constexpr time highest() noexcept { return from_count(time_traits<Rep>::highest()); }
};

/// An integer, or a `std::chrono::time_point` or `duration` that counts in one. For floating point, see `seconds_of`.
template <class Time>
concept time_type = requires { typename time_traits<Time>::span; };

/// An integer, or a `std::chrono::duration` that counts in one.
template <class Span>
concept span_type = detail::integer<Span> || detail::is_integer_duration<Span>;

template <time_type Time>
using span_t = typename time_traits<Time>::span;

/// A span that is a whole number of `Time`'s units: minutes suit a time in seconds, and milliseconds don't.
template <class Span, class Time>
concept span_for = time_type<Time> && span_type<Span> &&
                   ((detail::integer<Span> && detail::integer<Time>) ||
                    std::ratio_divide<typename Span::period, typename span_t<Time>::period>::den == 1);

namespace detail {

/// Takes any span. Options of this "time" are what is left when those of the real one do not fit, so that a constructor
/// which takes them can say what is wrong.
struct misfit {
  constexpr misfit(const auto&... /*span*/) noexcept {}  // NOLINT(*-explicit-*): it stands for the span itself
};

}  // namespace detail

template <>
struct time_traits<detail::misfit> {
  using span = detail::misfit;
};

namespace detail {

/// Inside the library a time is its distance from the lowest time, so that one unsigned type serves for all.
using ticks = std::uint64_t;

inline constexpr ticks last_tick = (std::numeric_limits<ticks>::max)();

template <time_type Time>
constexpr ticks to_ticks(Time time) noexcept {
  using traits = time_traits<Time>;
  return static_cast<ticks>(traits::count(time)) - static_cast<ticks>(traits::count(traits::lowest()));
}

template <time_type Time>
constexpr Time from_ticks(ticks distance) noexcept {
  using traits = time_traits<Time>;
  return traits::from_count(
      static_cast<typename traits::rep>(distance + static_cast<ticks>(traits::count(traits::lowest()))));
}

constexpr ticks add_ticks(ticks a, ticks b) noexcept { return (a + b) | (ticks{0} - (a + b < a ? 1U : 0U)); }

constexpr ticks sub_ticks(ticks a, ticks b) noexcept { return a > b ? a - b : 0; }

template <span_type Span>
constexpr bool is_negative(Span span) noexcept {
  return span < Span{};
}

/// The length of `span`, whatever its sign, in `Time`'s units. It saturates. A hot path that knows the sign says so.
template <time_type Time, span_for<Time> Span>
constexpr ticks span_ticks(Span span, bool may_be_negative = true) noexcept {
  if constexpr (integer<Span>) {
    return may_be_negative && is_negative(span) ? ticks{0} - static_cast<ticks>(span) : static_cast<ticks>(span);
  } else {
    constexpr auto factor = static_cast<ticks>(std::ratio_divide<typename Span::period, typename Time::period>::num);
    const ticks count = span_ticks<ticks>(span.count(), may_be_negative);
    return count > last_tick / factor ? last_tick : count * factor;
  }
}

template <time_type Time>
constexpr Time later_by(Time time, ticks length) noexcept {
  constexpr ticks highest = detail::to_ticks(time_traits<Time>::highest());
  const ticks sum = add_ticks(detail::to_ticks(time), length);
  return from_ticks<Time>(highest == last_tick || sum < highest ? sum : highest);
}

template <time_type Time>
constexpr Time earlier_by(Time time, ticks length) noexcept {
  return from_ticks<Time>(length < detail::to_ticks(time) ? detail::to_ticks(time) - length : 0);
}

/// A length in `Time`'s units as its span, or the longest span that there is.
template <time_type Time>
constexpr span_t<Time> span_of(ticks length) noexcept {
  using traits = time_traits<Time>;
  return span_t<Time>(traits::count(detail::later_by(traits::from_count(0), length)));
}

/// What a user may take for a span. Policies accept all of these, so that one of the wrong kind gets the message below,
/// and not a page of failed deduction.
template <class T>
concept span_like = std::is_arithmetic_v<T> || requires { typename T::period; };

template <bool Agree>
consteval bool check_units() {
  static_assert(Agree,
                "seriate: a span must be a whole number of the time's units: an integer for an integer time, and for "
                "any other a std::chrono duration that counts in integers and is no finer than the time's own");
  return Agree;
}

/// Converts a span that a user gave. One too long for `To` becomes the longest that fits.
template <span_like To, span_like From>
constexpr To checked_span(From span) {
  require(span >= From{}, "seriate: a span of time must not be negative");
  if constexpr (std::same_as<To, From>) {
    return span;
  } else if constexpr (check_units<span_for<From, To>>()) {
    return detail::span_of<To>(detail::span_ticks<To>(span));
  }
  return {};
}

}  // namespace detail

/// `time + span`, or the extreme time that the sum would pass.
template <time_type Time, span_for<Time> Span>
constexpr Time saturating_add(Time time, Span span) noexcept {
  const detail::ticks length = detail::span_ticks<Time>(span);
  return detail::is_negative(span) ? detail::earlier_by(time, length) : detail::later_by(time, length);
}

/// `time - span`, or the extreme time that the difference would pass.
template <time_type Time, span_for<Time> Span>
constexpr Time saturating_sub(Time time, Span span) noexcept {
  const detail::ticks length = detail::span_ticks<Time>(span);
  return detail::is_negative(span) ? detail::later_by(time, length) : detail::earlier_by(time, length);
}

}  // namespace seriate
