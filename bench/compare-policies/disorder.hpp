#pragma once

#include <cstddef>
#include <vector>

#include "spans.hpp"
#include "trace.hpp"

namespace seriate::compare {

/// An event is out of order when its time is below the newest that arrived before it, and behind by the difference.
struct disorder {
  std::size_t out_of_order = 0;
  std::size_t out_of_order_within_key = 0;  ///< Below an earlier arrival of the same key.
  duration length{};                        ///< From the first arrival to the last.

  /// How far behind the events that are out of order are.
  duration median{};
  duration percentile_99{};
  duration furthest{};

  struct range {
    duration up_to;
    std::size_t events = 0;
  };
  /// The same, counted between round durations.
  std::vector<range> ranges{};
};

[[nodiscard]] disorder describe_disorder(const trace& replayed);

}  // namespace seriate::compare
