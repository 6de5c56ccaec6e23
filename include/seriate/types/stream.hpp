// What a `stream` or a `watermark` is told, what it tells, and its state as plain values.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include <seriate/types/stats.hpp>
#include <seriate/types/time.hpp>

namespace seriate {

/// Sources are numbered from 0. As with file descriptors, a new one gets the lowest number that is not in use.
using source_id = std::size_t;

enum class source_status {
  reading,    ///< It may have a backlog, so it holds the watermark back however long it is quiet.
  caught_up,  ///< The caller has read all that it has. It holds the watermark back until it is idle.
  idle,       ///< It stayed caught up for `idle_after`, and holds nothing back until it returns.
  finished    ///< It has ended, and its number is free.
};

/// A time that no event can truly be later than, such as the broker's or the machine's, with some tolerance.
template <time_type Time>
struct ceiling {
  Time time;
};

template <time_type Time>
ceiling(Time) -> ceiling<Time>;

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
