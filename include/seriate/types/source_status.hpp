// How a watermark names its sources, and what it knows of each.
#pragma once

#include <cstddef>

namespace seriate {

/// Sources are numbered from 0. As with file descriptors, a new one gets the lowest number that is not in use.
using source_id = std::size_t;

enum class source_status {
  reading,    ///< It may have a backlog, so it holds the watermark back however long it is quiet.
  caught_up,  ///< The caller has read all that it has. It holds the watermark back until it is idle.
  idle,       ///< It stayed caught up for `idle_after`, and holds nothing back until it returns.
  finished    ///< It has ended, and its number is free.
};

}  // namespace seriate
