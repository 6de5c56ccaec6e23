// The eviction policies that come with the library. docs/reference/policies.md says how each cuts sessions.
#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <utility>

#include <seriate/detail/support/config.hpp>
#include <seriate/evict/policy.hpp>

namespace seriate::evict {

/// Ends a session when its next event is more than `gap` after its last.
template <detail::span_like Span>
class inactivity {
 public:
  static constexpr close_reason reason = close_reason::inactivity;
  using built_in = inactivity;

  /// Throws `std::invalid_argument` if `gap` is negative.
  constexpr explicit inactivity(Span gap) : gap_(detail::checked_span<Span>(gap)) {}

  template <class Other>
  constexpr inactivity(inactivity<Other> other) : gap_(detail::checked_span<Span>(other.gap())) {}

  constexpr Span gap() const noexcept { return gap_; }

  template <time_type Time>
    requires span_for<Span, Time>
  constexpr Time deadline(Time /*first*/, Time last) const noexcept {
    return detail::later_by(last, detail::span_ticks<Time>(gap_, /*may_be_negative=*/false));
  }

 private:
  Span gap_;
};

/// Ends a session when its next event is more than `span` after its first.
template <detail::span_like Span>
class max_age {
 public:
  static constexpr close_reason reason = close_reason::max_age;
  using built_in = max_age;

  /// Throws `std::invalid_argument` if `span` is negative.
  constexpr explicit max_age(Span span) : span_(detail::checked_span<Span>(span)) {}

  template <class Other>
  constexpr max_age(max_age<Other> other) : span_(detail::checked_span<Span>(other.span())) {}

  constexpr Span span() const noexcept { return span_; }

  template <time_type Time>
    requires span_for<Span, Time>
  constexpr Time deadline(Time first, Time /*last*/) const noexcept {
    return detail::later_by(first, detail::span_ticks<Time>(span_));
  }

 private:
  Span span_;
};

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

/// Ends a session after its `count`th event.
class max_events {
 public:
  static constexpr close_reason reason = close_reason::max_events;

  /// Throws `std::invalid_argument` unless `count` is positive.
  constexpr explicit max_events(detail::integer auto count) : count_(static_cast<std::size_t>(count)) {
    detail::require(count > 0, "seriate: max_events needs a count of at least 1");
  }

  constexpr std::size_t event_limit() const noexcept { return count_; }

 private:
  std::size_t count_;
};

/// Ends a session before the event that would take it over `most` bytes. An event that is larger by itself is a session
/// of its own. By default an event counts as it does in `bytes()`; `size_of` may say otherwise.
template <std::copy_constructible SizeOf = detail::held_size>
class max_bytes {
 public:
  static constexpr close_reason reason = close_reason::max_bytes;

  /// Throws `std::invalid_argument` unless `most` is positive.
  template <detail::integer Count>
  constexpr explicit max_bytes(Count most, SizeOf size_of = {})
      : most_(static_cast<std::size_t>(most)), size_of_(std::move(size_of)) {
    detail::require(most > 0, "seriate: max_bytes needs a limit of at least 1");
  }

  constexpr std::size_t byte_limit() const noexcept { return most_; }

  /// It has no constraint, so that a `size_of` that can't take the event is an error, and not ignored.
  template <class Event>
  constexpr std::size_t bytes_of(const Event& event) const {
    return static_cast<std::size_t>(std::invoke(size_of_, event));
  }

 private:
  std::size_t most_;
  [[no_unique_address]] SizeOf size_of_;
};

/// Ends a session after an event that satisfies the predicate.
template <std::copy_constructible Predicate>
class terminal {
 public:
  static constexpr close_reason reason = close_reason::terminal;

  constexpr explicit terminal(Predicate predicate = {}) : predicate_(std::move(predicate)) {}

  template <class Event>
    requires std::predicate<const Predicate&, const Event&>
  constexpr bool is_last(const Event& event) const {
    return std::invoke(predicate_, event);
  }

 private:
  Predicate predicate_;
};

/// Closes a key when nothing has arrived for it for `span` of processing time.
class idle {
 public:
  static constexpr close_reason reason = close_reason::idle;

  /// Throws `std::invalid_argument` if `span` is negative.
  constexpr explicit idle(detail::span_like auto span) : span_(detail::checked_span<processing_span>(span)) {}

  constexpr processing_span idle_limit() const noexcept { return span_; }

 private:
  processing_span span_;
};

/// Closes a key `span` of processing time after the first event arrived since it was last empty.
class max_wait {
 public:
  static constexpr close_reason reason = close_reason::max_wait;

  /// Throws `std::invalid_argument` if `span` is negative.
  constexpr explicit max_wait(detail::span_like auto span) : span_(detail::checked_span<processing_span>(span)) {}

  constexpr processing_span wait_limit() const noexcept { return span_; }

 private:
  processing_span span_;
};

/// Closes keys early: those over their own limit, then those least recently pushed to, until no limit is exceeded.
class capacity {
 public:
  static constexpr close_reason reason = close_reason::capacity;

  /// Throws `std::invalid_argument` if a limit is 0.
  constexpr explicit capacity(limits most) : limits_(most) {
    detail::require(most.events > 0 && most.keys > 0 && most.bytes > 0 && most.events_per_key > 0,
                    "seriate: each limit of a capacity must be at least 1");
  }

  constexpr limits capacity_limits() const noexcept { return limits_; }

 private:
  limits limits_;
};

}  // namespace seriate::evict
