// What a `stream` is told, and what it tells.
#pragma once

#include <cstdint>
#include <optional>

#include <seriate/types/sources.hpp>
#include <seriate/types/stats.hpp>
#include <seriate/types/time.hpp>

namespace seriate {

template <time_type Time>
struct stream_options {
  /// How far behind the newest event another may be, and still be sure of its place.
  span_t<Time> max_delay{};

  /// A time further ahead of the newest is doubted. By default that follows from `max_delay` and the stream's pace.
  std::optional<span_t<Time>> max_jump{};

  /// How long a source must stay caught up before its silence counts. By default 10 s or, so that short sessions are
  /// not held for many times their length, five gaps if that is less, down to 5 s.
  std::optional<processing_span> idle_after{};

  /// How long 1 lasts, where `Time` is an integer. Only `tick` needs it, and throws without it.
  std::optional<processing_span> time_unit{};

  /// Every time is believed at once.
  bool trusts_clocks = false;

  /// With keys, an event for a session that the watermark or silence has ended is handed back, and does not open
  /// another. By default that is so under `evict::window`, and not otherwise.
  std::optional<bool> refuses_late{};
};

template <time_type Time>
struct stream_report {
  std::optional<Time> line{};          ///< The newest believed time of the slowest source that holds time back.
  std::optional<Time> front{};         ///< The same of the fastest source.
  span_t<Time> lag{};                  ///< From `line` to `front`.
  std::optional<source_id> slowest{};  ///< The source that holds time back, if any does.
  std::uint64_t doubted = 0;           ///< Events that were off the line when they came.
  std::uint64_t over_ceiling = 0;      ///< Events that were later than their ceiling.
  std::uint64_t moves = 0;             ///< How often a line has followed a jump.
  bool stepped_back = false;           ///< Time has gone back for good under a `reorder_buffer`: call `restart`.
};

/// All of a stream's state that belongs to no event.
template <time_type Time>
struct stream_progress {
  watermark_progress<Time> time{};
  progress<Time> buffer{};

  friend bool operator==(const stream_progress&, const stream_progress&) = default;
};

}  // namespace seriate
