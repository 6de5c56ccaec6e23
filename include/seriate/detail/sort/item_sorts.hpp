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

/// Puts `next` among the sorted elements before `hole`, and returns how many it has passed.
template <class T>
SERIATE_INLINE std::size_t sink(T* sorted, const std::size_t hole, T next, auto before) {
  std::size_t place = hole;
  for (; place > 0 && before(next, sorted[place - 1]); --place) sorted[place] = sorted[place - 1];
  sorted[place] = next;
  return hole - place;
}

/// The shortest fixed sequence of exchanges that sorts 8 numbers, less those with places that don't exist. It compiles
/// to conditional moves.
template <std::size_t Count>
  requires(Count <= 8)
SERIATE_INLINE void run_network(std::array<item, Count>& numbers) noexcept {
  const auto order = [&](std::size_t low, std::size_t high) SERIATE_INLINE_LAMBDA {
    if (high >= Count) return;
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

/// What one pass over some times tells about how to sort them.
struct survey {
  SERIATE_INLINE void note(ticks time) noexcept {
    overtaken += time < highest;
    highest = opaque(greater(highest, time));
    lowest = lesser(lowest, time);
  }

  unsigned range_bits() const noexcept { return static_cast<unsigned>(std::bit_width(highest - lowest)); }

  ticks lowest = last_tick;
  ticks highest = 0;
  std::size_t overtaken = 0;  // How many come after a later one.
};

/// Makes the items of one sort. A prefix has at most `bits` bits, of a time's distance from the lowest.
struct item_maker {
  item_maker(const survey& times, unsigned bits) noexcept
      : lowest(times.lowest), dropped_bits(greater(times.range_bits(), bits) - bits) {}

  item operator()(ticks time, std::size_t at) const noexcept { return (time - lowest) >> dropped_bits << 32 | at; }

  ticks lowest;
  unsigned dropped_bits;
};

/// Fills `items` in order, for more than 3 `times` that are nearly in order. The 3 largest so far stay in a window, so
/// it branches only on one that is further out of place. If there are many such it gives up, and returns false.
SERIATE_NOINLINE inline bool window_sort(std::span<item> items, const ticks* times, const item_maker make) noexcept {
  constexpr std::size_t cost_of_a_branch = 16;  // In moves.
  std::array<item, 3> window{};                 // The largest first.
  const auto pass_through = [&](std::size_t i) SERIATE_INLINE_LAMBDA {
    item next = make(times[i], i);
    SERIATE_UNROLL
    for (item& held : window) held = greater(held, std::exchange(next, lesser(held, next)));
    return next;
  };
  for (std::size_t i = 0; i < window.size(); ++i) pass_through(i);

  std::size_t passed = 0;
  std::size_t cost = 0;
  for (item largest = 0; passed + window.size() != items.size();) {
    const item next = pass_through(passed + window.size());
    if (next >= largest) [[likely]] {
      items[passed++] = largest = next;
      continue;
    }
    cost += cost_of_a_branch + detail::sink(items.data(), passed++, next, [](item a, item b) { return a < b; });
    if (cost <= 2 * passed + 4 * cost_of_a_branch) continue;
    for (std::size_t i = 0; i < passed; ++i) items[i] = i;
    return false;
  }
  for (const item held : window) items[--passed + window.size()] = held;
  return true;
}

/// Sorts items in two counting passes, given the time of each. It overwrites `times`. Returns whether the prefixes
/// hold the whole times.
SERIATE_NOINLINE inline bool radix_sort(std::span<item> items, ticks* times, const survey& found) noexcept {
  // There are some 16 prefixes or more for each item, so that few items share one.
  constexpr unsigned widest_digit = 11;
  const unsigned wanted_bits = lesser(static_cast<unsigned>(std::bit_width(items.size())) + 4, found.range_bits());
  const unsigned digit_bits = lesser((wanted_bits + 1) / 2, widest_digit);
  const std::size_t digits = std::size_t{1} << digit_bits;
  const item_maker make(found, 2 * digit_bits);
  const auto low_digit = [=](item of) { return prefix(of) & (digits - 1); };
  const auto high_digit = [=](item of) { return static_cast<std::size_t>(of >> (32 + digit_bits)); };

  // The two counts of a digit share a word, so that one pass sums both.
  struct counts {
    std::uint32_t low, high;
  };
  std::array<counts, std::size_t{1} << widest_digit> places;  // NOLINT(*-member-init): it clears those that it uses
  std::memset(places.data(), 0, digits * sizeof(counts));
  for (std::size_t i = 0; i < items.size(); ++i) {
    const item each = items[i] = make(times[i], position(items[i]));
    ++places[low_digit(each)].low;
    ++places[high_digit(each)].high;
  }
  std::uint64_t sums = 0;
  for (counts& each : std::span(places.data(), digits))
    sums += std::bit_cast<std::uint64_t>(std::exchange(each, std::bit_cast<counts>(sums)));
  for (const item each : items) times[places[low_digit(each)].low++] = each;
  for (const item each : std::span(times, items.size())) items[places[high_digit(each)].high++] = each;
  return make.dropped_bits == 0;
}

/// Sorts the items 0, 1, 2 ... in the way that suits their times, as `radix_sort` does.
inline bool sort_items(std::span<item> items, ticks* times, const survey& found) noexcept {
  const item_maker make(found, 32);
  const bool is_nearly_sorted = items.size() > 3 && found.overtaken <= items.size() / 8 * 3;
  if (is_nearly_sorted && detail::window_sort(items, times, make)) return make.dropped_bits == 0;
  return detail::radix_sort(items, times, found);
}

/// The first run of two or more items that share a prefix, from `from` on. If there is none, it is empty.
inline std::span<item> next_shared_prefix(item* from, item* const end) noexcept {
  while (end - from > 1 && prefix(from[0] ^ from[1]) != 0) ++from;
  if (end - from <= 1) return {};
  item* last = from + 1;
  while (last + 1 != end && prefix(last[0] ^ last[1]) == 0) ++last;
  return {from, last + 1};
}

}  // namespace seriate::detail
