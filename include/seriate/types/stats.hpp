#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include <seriate/types/close_reason.hpp>
#include <seriate/types/time.hpp>

namespace seriate {

/// A buffer's counters. Between calls, `pushed == delivered + size() + late + erased`.
struct stats {
  std::uint64_t pushed = 0;                                      ///< Events offered, late ones too.
  std::uint64_t late = 0;                                        ///< Events handed back.
  std::uint64_t stragglers = 0;                                  ///< Events accepted behind the watermark.
  std::uint64_t delivered = 0;                                   ///< Events that have left.
  std::uint64_t sessions = 0;                                    ///< Sessions that have left.
  std::uint64_t erased = 0;                                      ///< Events that `erase` has destroyed.
  std::array<std::uint64_t, detail::causes.size()> by_reason{};  ///< The sessions, by the number of their reason.

  std::uint64_t sessions_by(close_reason reason) const noexcept { return by_reason[static_cast<std::size_t>(reason)]; }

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
