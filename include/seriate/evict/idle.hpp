#pragma once

#include <seriate/evict/policy.hpp>

namespace seriate::evict {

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

}  // namespace seriate::evict
