#pragma once

#include <seriate/evict/policy.hpp>

namespace seriate::evict {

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

}  // namespace seriate::evict
