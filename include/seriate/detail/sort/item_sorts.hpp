// The part of sorting that does not depend on the type of an event, and so is compiled once.
//
// It sorts *items*: numbers whose low half is an event's position, and whose high half, the *prefix*, holds the leading
// bits of its time. No two items are equal, and events of one prefix stay in the order of their positions.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <utility>

#include <seriate/detail/support/hints.hpp>
#include <seriate/types/time.hpp>

namespace seriate::detail {

using item = std::uint64_t;

constexpr std::uint32_t position(item of) noexcept { return static_cast<std::uint32_t>(of); }
constexpr std::uint32_t prefix(item of) noexcept { return static_cast<std::uint32_t>(of >> 32); }

/// Sorts `all`, whose first `sorted` are in order. It is for a few, since it branches on each that is out of place.
template <class T>
void insertion_sort(std::span<T> all, auto before, std::size_t sorted = 1) {
  for (; sorted < all.size(); ++sorted) {
    const T next = all[sorted];
    std::size_t place = sorted;
    for (; place > 0 && before(next, all[place - 1]); --place) all[place] = all[place - 1];
    all[place] = next;
  }
}

/// The shortest fixed sequence of exchanges that sorts 8 numbers. It compiles to conditional moves.
SERIATE_INLINE void run_network(std::array<item, 8>& numbers) noexcept {
  const auto order = [&](std::size_t low, std::size_t high) SERIATE_INLINE_LAMBDA {
    const item a = numbers[low];
    const item b = numbers[high];
    numbers[low] = lesser(a, b);
    numbers[high] = greater(a, b);
  };
  order(0, 2), order(1, 3), order(4, 6), order(5, 7);
  order(0, 4), order(1, 5), order(2, 6), order(3, 7);
  order(0, 1), order(2, 3), order(4, 5), order(6, 7);
  order(2, 4), order(3, 5);
  order(1, 4), order(3, 6);
  order(1, 2), order(3, 4), order(5, 6);
}

/// Sorts items in two counting passes, given the time of each, and the lowest and highest of those. It overwrites
/// `times`. Returns whether the prefixes tell all different times apart.
SERIATE_NOINLINE inline bool radix_sort(std::span<item> items, ticks* times, ticks lowest, ticks highest) noexcept {
  // There are some 32 prefixes or more for each item, so that few items share one. A few more are worth it if no two
  // times then do.
  constexpr unsigned widest_digit = 11;
  const auto range_bits = static_cast<unsigned>(std::bit_width(highest - lowest));
  const unsigned enough_bits = static_cast<unsigned>(std::bit_width(items.size())) + 5;
  const unsigned digit_bits =
      lesser(((range_bits <= enough_bits + 2 ? range_bits : enough_bits) + 1) / 2, widest_digit);
  const unsigned dropped_bits = greater(range_bits, 2 * digit_bits) - 2 * digit_bits;
  const std::size_t digits = std::size_t{1} << digit_bits;
  const auto low_digit = [=](item of) { return prefix(of) & (digits - 1); };
  const auto high_digit = [=](item of) { return static_cast<std::size_t>(of >> (32 + digit_bits)); };

  // The two counts of a digit share a word, so that one pass sums both.
  struct counts {
    std::uint32_t low, high;
  };
  std::array<counts, std::size_t{1} << widest_digit> places;  // NOLINT(*-member-init): it clears those that it uses
  std::memset(places.data(), 0, digits * sizeof(counts));
  for (std::size_t i = 0; i < items.size(); ++i) {
    const item each = items[i] = (times[i] - lowest) >> dropped_bits << 32 | position(items[i]);
    ++places[low_digit(each)].low;
    ++places[high_digit(each)].high;
  }
  std::uint64_t sums = 0;
  SERIATE_UNROLL
  for (counts& each : std::span(places.data(), digits))
    sums += std::bit_cast<std::uint64_t>(std::exchange(each, std::bit_cast<counts>(sums)));
  SERIATE_UNROLL
  for (const item each : items) times[places[low_digit(each)].low++] = each;
  SERIATE_UNROLL
  for (const item each : std::span(times, items.size())) items[places[high_digit(each)].high++] = each;
  return dropped_bits == 0;
}

/// The first run of two or more items that share a prefix, from `from` on. If there is none, it is empty.
inline std::span<item> next_shared_prefix(item* from, const item* end) noexcept {
  while (end - from > 1 && prefix(from[0] ^ from[1]) != 0) ++from;
  if (end - from <= 1) return {};
  item* last = from + 1;
  while (last + 1 != end && prefix(last[0] ^ last[1]) == 0) ++last;
  return {from, last + 1};
}

}  // namespace seriate::detail
