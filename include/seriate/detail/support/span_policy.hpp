#pragma once

#include <limits>

#include <seriate/types/time.hpp>

namespace seriate::detail {

/// A time that counts in `Span`'s units.
template <class Span>
using time_in = std::conditional_t<integer<Span>, Span, std::chrono::time_point<std::chrono::steady_clock, Span>>;

/// Converts a span that a user gave to a policy. One too long for `To` becomes the longest that fits.
template <span_type To, span_for<time_in<To>> From>
constexpr To checked_span(From span) {
  require(!is_negative(span), "seriate: a span of time must not be negative");
  using traits = time_traits<time_in<To>>;
  return To(traits::count(detail::later_by(traits::from_count(0), span_ticks<time_in<To>>(span))));
}

/// `time + span` for a span that is known not to be negative.
template <time_type Time, span_for<Time> Span>
SERIATE_INLINE constexpr Time after(Time time, Span span) noexcept {
  if constexpr (integer<Span>) {
    return detail::later_by(time, static_cast<ticks>(span));
  } else {
    using unsigned_span = std::chrono::duration<ticks, typename Span::period>;
    return detail::later_by(time, span_ticks<Time>(unsigned_span(static_cast<ticks>(span.count()))));
  }
}

}  // namespace seriate::detail
