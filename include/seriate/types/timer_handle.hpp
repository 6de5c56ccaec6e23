#pragma once

#include <cstdint>

#include <seriate/types/time.hpp>

namespace seriate {

/// Names one timer of a `timer_wheel`, also after a snapshot. No serial is used twice, so a stale handle names none.
struct timer_handle {
  std::uint64_t serial = 0;
  std::uint32_t index = 0;

  friend bool operator==(const timer_handle&, const timer_handle&) = default;
};

/// All of a timer wheel's state that belongs to no timer.
template <time_type Time>
struct timer_progress {
  Time now = time_traits<Time>::lowest();
  std::uint64_t next_serial = 1;

  friend bool operator==(const timer_progress&, const timer_progress&) = default;
};

}  // namespace seriate
