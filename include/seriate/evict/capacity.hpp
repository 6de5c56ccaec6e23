#pragma once

#include <seriate/evict/policy.hpp>

namespace seriate::evict {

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
