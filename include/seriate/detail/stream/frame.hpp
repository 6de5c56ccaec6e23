// All that the keys' clocks are told of the stream's time.
#pragma once

#include <seriate/types/time.hpp>

namespace seriate::detail {

struct frame {
  /// Event time that has surely passed. It never decreases, and starts high enough for a position before it to be told.
  ticks pace = ticks{1} << 62;
  /// Pace that has been made, and is not the stream's yet: another source is behind, or it is being paid out.
  ticks banked = 0;
  /// The slowest line among those of the sources that hold time back, if there is one.
  bool has_line = false;
  ticks line = 0;
  /// The pace, and as much as the newest time is ahead of the line, up to the delay. It never decreases.
  ticks present = pace;
  /// The present at which the line last did anything but keep step with it.
  ticks calm_since = last_tick;
  /// The pace at which a line last passed a vote that had been doubted, as it does where traffic thins out. If it
  /// has gone back since, the pace at which it would have reached the front.
  ticks even_since = 0;
  /// Whether its last rise was pace, and its source's events have not left it behind since.
  bool in_step = false;
  /// The newest believed time of that line's own source.
  ticks newest = 0;
  /// That source's limit, the latest limit of any source, and the latest since the line last went back.
  ticks near_front = 0;
  ticks front = 0;
  ticks high_front = 0;
  bool has_several = false;
  /// With several sources, the earliest and the latest of their last times, believed or not.
  ticks heard = last_tick;
  ticks loudest = 0;
  /// No source has a majority of clocks that agree, so pace has to come from the keys' own clocks.
  bool adrift = false;
  /// While live, the pace that twice the speed of processing time would have reached. Beyond it, this is a fast replay.
  ticks real_time_until = 0;

  bool is_real_time() const noexcept { return pace < real_time_until; }

  friend bool operator==(const frame&, const frame&) = default;
};

}  // namespace seriate::detail
