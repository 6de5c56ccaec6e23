#pragma once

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

}  // namespace seriate::evict
