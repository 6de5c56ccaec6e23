#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include <seriate/detail/support/hints.hpp>
#include <seriate/detail/time/rules.hpp>

namespace seriate::detail {

struct quartiles {
  ticks low = 0;
  ticks middle = 0;
  ticks high = 0;
};

/// The last 32 votes on what time it is. A voter is the hash of a key.
struct ballot {
  std::array<ticks, round_size> times{};
  std::array<std::uint32_t, round_size> voters{};
  ticks count = 0;  // Of all votes, with those that have been overwritten.

  std::size_t size() const noexcept { return static_cast<std::size_t>(lesser<ticks>(count, round_size)); }

  /// Adds a vote, and returns its place.
  std::size_t append(ticks time, std::uint32_t voter = 0) noexcept {
    const auto place = static_cast<std::size_t>(count++ % round_size);
    times[place] = time;
    voters[place] = voter;
    return place;
  }

  /// The same, but it replaces the voter's earlier vote.
  std::size_t cast(ticks time, std::uint32_t voter) noexcept {
    // Whether and where it has voted can't be predicted, so this has no branch.
    const auto cast_so_far = static_cast<std::uint32_t>(size());
    std::uint32_t after = 0;
    for (std::uint32_t i = 0; i < round_size; ++i) after |= ((voters[i] == voter) & (i < cast_so_far)) ? i + 1 : 0;
    const auto place = static_cast<std::size_t>(detail::choose<ticks>(after != 0, after - 1, count) % round_size);
    count += after == 0 ? 1 : 0;
    times[place] = time;
    voters[place] = voter;
    return place;
  }

  SERIATE_NOINLINE quartiles result() const noexcept {
    SERIATE_ASSERT(count != 0, "seriate: a ballot without votes has no result");
    // Votes come nearly in order, and `std::sort` would be dozens of functions for every program to compile.
    ticks sorted[round_size]{};
    for (std::size_t each = 0; each != size(); ++each) {
      std::size_t place = each;
      for (; place != 0 && times[each] < sorted[place - 1]; --place) sorted[place] = sorted[place - 1];
      sorted[place] = times[each];
    }
    const std::size_t last = size() - 1;
    return {sorted[last / 4], sorted[last / 2], sorted[last - last / 4]};
  }
};

}  // namespace seriate::detail
