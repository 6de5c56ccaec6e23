// The capacities that a growing block of events may have: 1 to 8, and then four to each doubling (10, 12, 14, 16, 20,
// ...). So under a quarter of a new block is spare, and a freed one soon finds another user.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <stdexcept>

#include <seriate/detail/support/config.hpp>

namespace seriate::detail {

inline constexpr std::size_t most_events_in_a_block = std::size_t{1} << 30;

/// The smallest class with room for `count` events, which is not 0.
constexpr unsigned size_class_for(std::size_t count) {
  if (count <= 8) return static_cast<unsigned>(count);
  if (count > most_events_in_a_block)
    fail<std::length_error>("seriate: too many events for one key (the limit is 2^30)");
  const auto shift = static_cast<unsigned>(std::bit_width(count - 1)) - 3;
  return 4 * shift + static_cast<unsigned>((count - 1) >> shift) + 1;
}

inline constexpr auto capacity_of_class = [] {
  std::array<std::uint32_t, size_class_for(most_events_in_a_block) + 1> capacities{};
  for (unsigned each = 0; each < capacities.size(); ++each)
    capacities[each] = each <= 8 ? each : (4 + each % 4) << (each / 4 - 1);
  return capacities;
}();

}  // namespace seriate::detail
