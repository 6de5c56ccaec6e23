#pragma once

#include <seriate/detail/support/span_policy.hpp>
#include <seriate/evict/policy.hpp>

namespace seriate::evict {

/// Ends a session when its next event is more than `gap` after its last.
template <span_type Span>
class inactivity {
 public:
  static constexpr close_reason reason = close_reason::inactivity;

  /// Throws `std::invalid_argument` if `gap` is negative.
  constexpr explicit inactivity(Span gap) : gap_(detail::checked_span<Span>(gap)) {}

  template <span_for<detail::time_in<Span>> Other>
  constexpr inactivity(inactivity<Other> other) : gap_(detail::checked_span<Span>(other.gap())) {}

  constexpr Span gap() const noexcept { return gap_; }

  template <time_type Time>
    requires span_for<Span, Time>
  constexpr Time deadline(Time /*first*/, Time last) const noexcept {
    return detail::after(last, gap_);
  }

 private:
  Span gap_;
};

}  // namespace seriate::evict
