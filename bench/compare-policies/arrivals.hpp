#pragma once

#include <cstddef>
#include <span>

#include "spans.hpp"

namespace seriate::compare {

/// Sets each `now` of a trace that has no arrival times, so that a wrong clock neither stops it nor makes it leap.
void estimate_arrivals(std::span<arrival> events, std::size_t keys);

}  // namespace seriate::compare
