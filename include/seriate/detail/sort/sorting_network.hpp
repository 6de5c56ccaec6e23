// The shortest fixed sequences of exchanges that sort up to 8 numbers. They compile to conditional moves.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include <seriate/detail/support/config.hpp>

namespace seriate::detail {

/// The network for 8, less the exchanges with places that don't exist.
template <std::size_t Count>
  requires(Count <= 8)
SERIATE_INLINE void run_network(std::array<std::uint64_t, Count>& numbers) noexcept {
  const auto order = [&](std::size_t low, std::size_t high) SERIATE_INLINE_LAMBDA {
    if (high >= Count) return;
    const std::uint64_t a = numbers[low];
    const std::uint64_t b = numbers[high];
    numbers[low] = a < b ? a : b;
    numbers[high] = a < b ? b : a;
  };
  order(0, 2), order(1, 3), order(4, 6), order(5, 7);
  order(0, 4), order(1, 5), order(2, 6), order(3, 7);
  order(0, 1), order(2, 3), order(4, 5), order(6, 7);
  order(2, 4), order(3, 5);
  order(1, 4), order(3, 6);
  order(1, 2), order(3, 4), order(5, 6);
}

}  // namespace seriate::detail
