// Stable sorts of items: numbers whose high half is a sort key, the prefix, and whose low half is a position.
// Those that take an `item_at` fill `items` with `item_at(0)`, `item_at(1)`, ... in order.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <utility>

#include <seriate/detail/support/hints.hpp>
#include <seriate/types/delivery.hpp>

namespace seriate::detail {

using item = std::uint64_t;

constexpr std::uint32_t position(item of) noexcept { return static_cast<std::uint32_t>(of); }
constexpr std::uint32_t prefix(item of) noexcept { return static_cast<std::uint32_t>(of >> 32); }

/// Puts an item among the sorted ones before `hole`, and returns how many it has passed.
SERIATE_INLINE std::size_t sink(std::span<item> items, const std::size_t hole, item next, auto before) {
  std::size_t place = hole;
  for (; place > 0 && before(next, items[place - 1]); --place) items[place] = items[place - 1];
  items[place] = next;
  return hole - place;
}

/// For a few items, since it branches on each that is out of place.
SERIATE_INLINE void insertion_sort(std::span<item> items, auto before) {
  for (std::size_t i = 0; i < items.size(); ++i) detail::sink(items, i, items[i], before);
}

inline constexpr std::size_t window_size = 3;

/// For items that are nearly in order, and fill a window. The largest so far stay in that window, so it branches only
/// on an item that is further out of place. If there are many such it gives up, with only the first items filled.
SERIATE_INLINE bool window_sort(std::span<item> items, auto item_at) {
  constexpr std::size_t cost_of_a_branch = 16;  // In moves.
  std::array<item, window_size> window{};       // The largest first.
  const auto pass_through = [&](item next) SERIATE_INLINE_LAMBDA {
    SERIATE_UNROLL
    for (item& held : window) held = greater(held, std::exchange(next, lesser(held, next)));
    return next;
  };
  for (std::size_t i = 0; i < window_size; ++i) pass_through(item_at(i));

  std::size_t passed = 0;
  std::size_t cost = 0;
  for (item largest = 0; passed + window_size != items.size();) {
    const item next = pass_through(item_at(passed + window_size));
    if (next >= largest) [[likely]] {
      items[passed++] = largest = next;
      continue;
    }
    cost += cost_of_a_branch + detail::sink(items, passed++, next, std::less<>{});
    if (cost > 2 * passed + 4 * cost_of_a_branch) break;
  }
  SERIATE_UNROLL
  for (std::size_t i = 0; i < window_size; ++i) items[passed + i] = window[window_size - 1 - i];
  return passed + window_size == items.size();
}

inline constexpr unsigned ranked_prefix_bits = 25;

/// Spelt as four lanes, which compilers turn into one vector instruction for each group, with no loop left.
template <std::size_t... Groups>
SERIATE_INLINE std::uint32_t count_smaller(const std::int32_t* keys, std::int32_t key,
                                           std::index_sequence<Groups...> /*all*/) noexcept {
  std::uint32_t smaller = 0;
  for (std::size_t lane = 0; lane < 4; ++lane) smaller += (std::uint32_t{keys[4 * Groups + lane] < key} + ...);
  return smaller;
}

/// An item's place is the number of smaller ones.
template <std::size_t Most>
void rank_sort(std::span<item> items, item* scratch, auto item_at) {
  std::array<std::int32_t, Most> keys;  // NOLINT(*-member-init)
  keys.fill(INT32_MAX);
  for (std::size_t i = 0; i < items.size(); ++i) {
    scratch[i] = item_at(i);
    keys[i] = static_cast<std::int32_t>(prefix(scratch[i]) << (31 - ranked_prefix_bits) | i);
  }
  for (std::size_t i = 0; i < items.size(); ++i) {
    items[count_smaller(keys.data(), keys[i], std::make_index_sequence<Most / 4>{})] = scratch[i];
  }
}

/// Two counting passes, for prefixes of two digits.
template <unsigned DigitBits>
void radix_sort(std::span<item> items, item* scratch, auto item_at) {
  constexpr std::size_t digits = std::size_t{1} << DigitBits;
  const auto low_digit = [](item of) { return static_cast<std::size_t>(of >> 32) % digits; };
  const auto high_digit = [](item of) { return static_cast<std::size_t>(of >> (32 + DigitBits)); };
  // The two counts of a digit share a word, so that one pass sums both.
  struct counts {
    std::uint32_t low, high;
  };
  std::array<counts, digits> places{};
  for (std::size_t i = 0; i < items.size(); ++i) {
    const item each = items[i] = item_at(i);
    ++places[low_digit(each)].low;
    ++places[high_digit(each)].high;
  }
  std::uint64_t sums = 0;
  SERIATE_UNROLL
  for (counts& each : places) sums += std::bit_cast<std::uint64_t>(std::exchange(each, std::bit_cast<counts>(sums)));
  SERIATE_UNROLL
  for (const item each : items) scratch[places[low_digit(each)].low++] = each;
  SERIATE_UNROLL
  for (const item each : std::span(scratch, items.size())) items[places[high_digit(each)].high++] = each;
}

/// Picks one of the above. `with_prefixes_of(bits)` makes its `item_at`. There are some 16 prefixes or more for each
/// item, so that few items share one.
void sort_by_prefix(std::span<item> items, item* scratch, auto with_prefixes_of) {
  if (items.size() <= 20) {
    detail::rank_sort<20>(items, scratch, with_prefixes_of(ranked_prefix_bits));
  } else if (items.size() <= 40) {
    detail::rank_sort<40>(items, scratch, with_prefixes_of(ranked_prefix_bits));
  } else if (items.size() <= 192) {
    detail::radix_sort<6>(items, scratch, with_prefixes_of(12));
  } else if (items.size() <= 4096) {
    detail::radix_sort<8>(items, scratch, with_prefixes_of(16));
  } else {
    detail::radix_sort<11>(items, scratch, with_prefixes_of(22));
  }
}

inline constexpr std::size_t most_to_insert = 12;

/// Sorts items in place by a comparator: a stable three-way quicksort, so few distinct values take few passes.
void comparison_sort(std::span<item> items, item* scratch, auto& before, unsigned depth_left) {
  if (items.size() <= most_to_insert) {
    detail::insertion_sort(items, before);
  } else if (depth_left == 0) {
    std::sort(items.begin(), items.end(), [&](item a, item b) { return a < b ? !before(b, a) : before(a, b); });
  } else {
    std::array<item, 3> sample{items[items.size() / 4], items[items.size() / 2], items[items.size() / 4 * 3]};
    detail::insertion_sort(sample, before);
    // The smaller close up, the equal fill the scratch from its front, and the larger from its back.
    std::size_t smaller = 0;
    item* equal = scratch;
    item* larger = scratch + items.size();
    for (const item pivot = sample[1]; const item each : items) {
      const bool is_smaller = before(each, pivot);
      const bool is_larger = before(pivot, each) > is_smaller;
      items[smaller] = *equal = larger[-1] = each;
      smaller += is_smaller;
      larger -= is_larger;
      equal += 1 - is_smaller - is_larger;
    }
    const auto rest = std::copy(scratch, equal, items.subspan(smaller).begin());
    std::reverse_copy(larger, scratch + items.size(), rest);
    detail::comparison_sort(items.first(smaller), scratch, before, depth_left - 1);
    detail::comparison_sort({rest, items.end()}, scratch, before, depth_left - 1);
  }
}

}  // namespace seriate::detail
