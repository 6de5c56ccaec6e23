#pragma once

#include <seriate/evict/policy.hpp>

namespace seriate::evict {

/// Tumbling windows: cuts a key's events at `origin` plus each multiple of `size`, so that a session is all the events
/// of one key in one window. A window includes its start, and not its end. The origin is a time, or a span from time 0.
template <detail::span_like Span, class Origin = Span>
class window {
 public:
  static constexpr close_reason reason = close_reason::window;
  using built_in = window;

  /// Whether the size and the origin are whole numbers of `Time`'s units.
  template <class Time>
  static constexpr bool suits = requires { requires span_for<Span, Time> && span_for<span_t<Origin>, Time>; };

  /// Throws `std::invalid_argument` unless `size` is positive.
  constexpr explicit window(Span size, Origin origin = {}) : size_(size), origin_(origin) {
    detail::require(size > Span{}, "seriate: a window's size must be positive");
  }

  template <class OtherSpan, std::convertible_to<Origin> OtherOrigin>
  constexpr window(window<OtherSpan, OtherOrigin> other)
      : window(detail::checked_span<Span>(other.size()), other.origin()) {}

  constexpr Span size() const noexcept { return size_; }
  constexpr Origin origin() const noexcept { return origin_; }

  /// The start of the window that `time` lies in, or the lowest time if it starts before that.
  template <time_type Time>
    requires suits<Time>
  constexpr Time start_of(Time time) const noexcept {
    return detail::earlier_by(time, since_start(time));
  }

  /// The start of the next window, or the highest time if it starts after that.
  template <time_type Time>
    requires suits<Time>
  constexpr Time end_of(Time time) const noexcept {
    return detail::later_by(time, detail::span_ticks<Time>(size_) - since_start(time));
  }

  template <time_type Time>
    requires suits<Time>
  constexpr Time deadline(Time first, Time /*last*/) const noexcept {
    return detail::later_by(first, detail::span_ticks<Time>(size_) - since_start(first) - 1);
  }

 private:
  /// `(time - origin) mod size`. Each is reduced first, since their difference could overflow.
  template <class Time>
  constexpr detail::ticks since_start(Time time) const noexcept {
    const detail::ticks size = detail::span_ticks<Time>(size_);
    const detail::ticks of_time = modulo<Time>(time, size);
    const detail::ticks of_origin = modulo<Time>(origin_, size);
    return of_time - of_origin + (of_time < of_origin ? size : 0);
  }

  /// How far `point` is past a multiple of `size`, in `Time`'s units. Unlike `%`, it rounds negative points down too.
  template <class Time, class Point>
  static constexpr detail::ticks modulo(Point point, detail::ticks size) noexcept {
    const span_t<Point> from_zero(time_traits<Point>::count(point));
    const detail::ticks length = detail::span_ticks<Time>(from_zero);
    const detail::ticks rest = length < size ? length : length % size;  // The usual origin, 0, needs no division.
    return detail::is_negative(from_zero) && rest != 0 ? size - rest : rest;
  }

  Span size_;
  Origin origin_;
};

}  // namespace seriate::evict
