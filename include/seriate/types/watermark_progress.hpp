// A watermark's logical state as plain values, for snapshots and other stores.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <seriate/types/source_status.hpp>
#include <seriate/types/time.hpp>

namespace seriate {

template <time_type Time>
struct source_progress {
  source_status status = source_status::reading;
  Time newest = time_traits<Time>::lowest();   ///< Its newest believed time.
  std::vector<Time> doubted{};                 ///< Recent times that are not believed yet: at most 32.
  std::optional<processing_span> quiet_for{};  ///< Time spent caught up, as of the last tick; none before the first.

  friend bool operator==(const source_progress&, const source_progress&) = default;
};

/// A spell in which every source that has not finished is idle.
template <time_type Time>
struct watermark_silence {
  Time from = time_traits<Time>::lowest();  ///< The event time at which it began.
  processing_span lasted{};                 ///< As of the last tick.

  friend bool operator==(const watermark_silence&, const watermark_silence&) = default;
};

template <time_type Time>
struct watermark_progress {
  Time value = time_traits<Time>::lowest();
  std::optional<Time> reached{};              ///< `value` before the delay is taken off; none until a time is believed.
  Time newest = time_traits<Time>::lowest();  ///< The newest time believed of any source.
  std::optional<watermark_silence<Time>> silence{};
  std::vector<source_progress<Time>> sources{};  ///< By `source_id`.

  /// The recent times that judgement rests on, in a private form. Without it, judging goes on from the fields above.
  std::vector<std::uint64_t> evidence{};

  friend bool operator==(const watermark_progress&, const watermark_progress&) = default;
};

}  // namespace seriate
