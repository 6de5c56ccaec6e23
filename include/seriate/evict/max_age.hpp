#pragma once

#include <seriate/evict/policy.hpp>

namespace seriate::evict {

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

}  // namespace seriate::evict
