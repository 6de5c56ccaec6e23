#pragma once

#include <cstddef>

#include <seriate/evict/policy.hpp>

namespace seriate::evict {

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

}  // namespace seriate::evict
