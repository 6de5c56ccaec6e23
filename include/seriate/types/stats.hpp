// A buffer's counters, and the rest of its state beside its events.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include <seriate/types/session.hpp>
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

/// Where a key's own clock stands, in a `stream`. The numbers mean something only to the stream.
using key_clock_state = std::array<std::uint64_t, 5>;

/// What a buffer knows of a key beside its events. Spans are as of the last `tick`; they are empty where no
/// tick has stamped the arrival yet, or no policy needs them.
struct key_state {
  bool had_stragglers = false;
  bool evicting = false;                    ///< Its eviction for capacity has begun, and was interrupted.
  std::optional<processing_span> waited{};  ///< Since its first arrival.
  std::optional<processing_span> idle{};    ///< Since its last arrival.
  std::optional<key_clock_state> clock{};

  friend bool operator==(const key_state&, const key_state&) = default;
};

}  // namespace seriate
