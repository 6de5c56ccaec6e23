// All that the keys' clocks are told of the stream's time.
#pragma once

#include <seriate/time.hpp>

namespace seriate::detail {

struct frame {
  /// Event time that has surely passed. It never decreases, and starts high enough for a position before it to be told.
  ticks pace = ticks{1} << 62;
  /// The slowest line among those of the sources that hold time back, if there is one.
  bool has_line = false;
  ticks line = 0;
  /// The limit of that line's own source, and the latest limit of any.
  ticks near_front = 0;
  ticks front = 0;
  /// With several sources, the earliest and the latest of their last times, believed or not.
  ticks heard = last_tick;
  ticks loudest = 0;
  /// No source has a majority of clocks that agree, so pace has to come from the keys' own clocks.
  bool adrift = false;
};

}  // namespace seriate::detail
