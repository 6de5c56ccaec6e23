#pragma once

#include <seriate/types/time.hpp>

namespace seriate {

/// A time that no event can truly be later than, such as the broker's or the machine's, with some tolerance.
template <time_type Time>
struct ceiling {
  Time time;
};

template <time_type Time>
ceiling(Time) -> ceiling<Time>;

}  // namespace seriate
