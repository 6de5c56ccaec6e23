#pragma once

#include <cstddef>
#include <span>

#include "spans.hpp"

namespace seriate::compare {

/// Sets each `now` of a trace that has no arrival times, so that a wrong clock neither stops it nor makes it leap.
///
/// This only fills in the missing column: the stream alone decides what is late or due. A `watermark` can't fill it in,
/// since it believes a clock that is fast by less than two rounds, and the advised delay would grow by as much.
void estimate_arrivals(std::span<arrival> events, std::size_t keys);

}  // namespace seriate::compare
