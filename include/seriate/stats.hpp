#pragma once

#include <cstdint>

#include <seriate/time.hpp>

namespace seriate {

/// A buffer's counters. Between calls, `pushed == delivered + size() + late`.
struct stats {
  std::uint64_t pushed = 0;      ///< Events offered, late ones too.
  std::uint64_t late = 0;        ///< Events handed back.
  std::uint64_t stragglers = 0;  ///< Events accepted behind the watermark.
  std::uint64_t delivered = 0;   ///< Events that have left.
  std::uint64_t sessions = 0;    ///< Sessions that have left.

  friend bool operator==(const stats&, const stats&) = default;
};

/// All of a buffer's state that belongs to no event.
template <time_type Time>
struct progress {
  Time watermark = time_traits<Time>::lowest();
  seriate::stats stats{};

  friend bool operator==(const progress&, const progress&) = default;
};

}  // namespace seriate
