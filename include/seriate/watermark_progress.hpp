// A watermark's logical state as plain values, for snapshots and other stores.
#pragma once

#include <optional>
#include <vector>

#include <seriate/source_status.hpp>
#include <seriate/time.hpp>

namespace seriate {

template <time_type Time>
struct source_progress {
  source_status status = source_status::reading;
  Time newest = time_traits<Time>::lowest();   ///< Jumps are measured from here.
  std::vector<Time> doubted{};                 ///< The latest run of jumps, in order of arrival: at most 15.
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

  friend bool operator==(const watermark_progress&, const watermark_progress&) = default;
};

}  // namespace seriate
