// A stable sort for times that lie densely: each tick gets a counter.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>

#include <seriate/detail/support/hints.hpp>
#include <seriate/detail/support/lifetime.hpp>

namespace seriate::detail {

inline constexpr std::size_t most_counters = 4096;

/// With more than 8 counters for each event, clearing and summing them costs more than a second pass.
constexpr bool suits_counting(std::size_t count, std::uint64_t highest_key) noexcept {
  return std::endian::native == std::endian::little && count <= UINT16_MAX &&
         highest_key < lesser(8 * count, most_counters);
}

/// Replaces each count by the sum of those before it, four in a word. No sum overflows.
SERIATE_INLINE void sum_counts(std::span<std::uint16_t> counts) noexcept {
  constexpr std::uint64_t sum_up_to_each = 0x0001'0001'0001'0001;
  std::uint64_t sum = 0;
  SERIATE_UNROLL
  for (std::size_t i = 0; i < counts.size(); i += 4) {
    std::uint64_t four = 0;
    std::memcpy(&four, &counts[i], sizeof four);
    const std::uint64_t before = (sum + (four << 16)) * sum_up_to_each;
    sum += four * sum_up_to_each >> 48;
    std::memcpy(&counts[i], &before, sizeof before);
  }
}

/// Relocates `events` to `out`, in the order of their keys, if that `suits_counting`. It calls `meanwhile(step)` for
/// twice as many steps as there are events.
template <class Event>
SERIATE_NOINLINE void counting_sort(std::span<Event> events, Event* out, std::uint64_t highest_key, auto key_of,
                                    auto meanwhile) {
  std::array<std::uint16_t, most_counters> counters;  // NOLINT(*-member-init): it clears those that it uses
  const std::span<std::uint16_t> places(counters.data(), static_cast<std::size_t>(highest_key | 3) + 1);
  const auto place_of = [&](const Event& event) -> auto& { return places[static_cast<std::size_t>(key_of(event))]; };
  std::ranges::fill(places, std::uint16_t{0});
  std::size_t step = 0;
  SERIATE_UNROLL
  for (const Event& event : events) meanwhile(step++), ++place_of(event);
  detail::sum_counts(places);
  SERIATE_UNROLL
  for (Event& event : events) meanwhile(step++), detail::relocate(std::addressof(event), out + place_of(event)++);
}

}  // namespace seriate::detail
