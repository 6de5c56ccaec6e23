#pragma once

#include <cstddef>
#include <cstdint>

#include "policy.hpp"
#include "sessions.hpp"
#include "spans.hpp"
#include "trace.hpp"

namespace seriate::compare {

inline constexpr std::size_t replayed_event_bytes = sizeof(event);

/// What came of sending a trace through a `stream`.
struct outcome {
  duration delay{};
  std::uint64_t late = 0;
  std::uint64_t stragglers = 0;
  std::uint64_t sessions = 0;
  std::size_t wrong_sessions = 0;  ///< True sessions that did not come out whole and alone.
  duration median_wait{};          ///< From an event's arrival to its delivery.
  duration percentile_99_wait{};
  std::size_t peak_events = 0;
  std::size_t peak_bytes = 0;
  double events_per_second = 0;
  std::vector<std::uint32_t>
      own_clocks{};  ///< The keys whose sessions were all on a clock that is a minute or more off.
};

/// All but the throughput. Memory is reckoned as if each event took `event_bytes`.
[[nodiscard]] outcome replay(const trace& replayed, const true_sessions& truth, const policy& rules, duration delay,
                             std::size_t event_bytes);

/// Events a second, in replays that keep no score.
[[nodiscard]] double measure_throughput(const trace& replayed, const policy& rules, duration delay);

}  // namespace seriate::compare
