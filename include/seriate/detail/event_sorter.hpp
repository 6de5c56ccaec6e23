// A stable sort that makes almost no comparison that a processor could mispredict, and moves each event once.
//
// It sorts items, not events: a number whose high half holds the leading bits of an event's time within the range at
// hand, and whose low half holds the event's position. A handful go through a sorting network, tens are ranked by
// counting, and more take two passes of a radix sort. The few neighbours that those bits can't tell apart are then
// sorted among themselves. The events move only at the end, so a comparator that throws leaves them as they were.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

#include <seriate/detail/event_order.hpp>
#include <seriate/detail/fifo.hpp>
#include <seriate/detail/sorting_network.hpp>

namespace seriate::detail {

template <class Event, class Order, class Allocator>
class event_sorter {
 public:
  event_sorter(const Order& order, const Allocator& allocator) : order_(order), items_(allocator) {}

  /// Relocates `events`, in order, to `out`. Both have storage for `room` events, all of which may be copied.
  SERIATE_INLINE void sort(std::span<Event> events, Event* out, std::size_t room) {
    // The room is steadier than the count, so the processor foresees this choice.
    const bool sorted =
        room <= 4 ? sort_handful<4>(events, out, room) : events.size() <= 8 && sort_handful<8>(events, out, room);
    if (!sorted) sort_many(events, out);
  }

 private:
  using item = std::uint64_t;

  /// Then a few needless copies cost less than the mispredicted end of a loop.
  static constexpr bool cheap_to_copy = std::is_trivially_copyable_v<Event> && sizeof(Event) <= cache_line;
  static constexpr unsigned rank_bits = 6;
  static constexpr std::size_t most_to_rank = 48;
  static constexpr unsigned widest_digit = 11;
  static constexpr std::size_t most_to_insert = 12;

  static constexpr std::uint32_t position(item of) noexcept { return static_cast<std::uint32_t>(of); }
  static constexpr std::uint32_t prefix(item of) noexcept { return static_cast<std::uint32_t>(of >> 32); }

  /// Here an item has 61 bits of time, which is exact unless the times are absurdly far apart. Then it gives up.
  template <std::size_t Width>
  SERIATE_INLINE bool sort_handful(std::span<Event> events, Event* out, std::size_t room) {
    constexpr ticks half = ticks{1} << 60;
    const ticks base = std::clamp(order_(events[0]), half, last_tick - half + 1) - half;
    const std::size_t last = events.size() - 1;
    std::array<item, Width> items{};
    ticks all_bits = 0;
    SERIATE_UNROLL
    for (std::size_t i = 0; i < Width; ++i) {
      const ticks time = order_(*opaque(i > last ? events.data() : events.data() + i)) - base;
      all_bits |= time;
      items[i] = opaque(i > last ? last_tick : time) * 8 + i;  // The places without an event sort last.
    }
    if (all_bits >= 2 * half) [[unlikely]] {
      return false;
    }
    run_network(items);
    if constexpr (Order::breaks_ties) {
      insertion_sort(std::span(items).first(last + 1), [&](item a, item b) {
        return a >> 3 == b >> 3 && std::invoke(order_.compare, events[a & 7], events[b & 7]);
      });
    }
    if (cheap_to_copy && room >= Width) {
      SERIATE_UNROLL
      for (std::size_t i = 0; i < Width; ++i)
        std::memcpy(static_cast<void*>(out + i), events.data() + (items[i] & 7), sizeof(Event));
    } else {
      for (std::size_t i = 0; i <= last; ++i) relocate(events.data() + (items[i] & 7), out + i);
    }
    return true;
  }

  SERIATE_NOINLINE void sort_many(std::span<Event> events, Event* out) {
    const std::size_t count = events.size();
    if (count > ~std::uint32_t{0}) fail<std::length_error>("seriate: too many events to sort (the limit is 2^32 - 1)");
    const std::span<item> items(items_.make_room(2 * count), count);
    sort_items(events.data(), items, items.data() + count, [](std::size_t i) { return static_cast<std::uint32_t>(i); });
    for (const item each : items) relocate(events.data() + position(each), out++);
  }

  /// Fills `items` with the events at `position_at(0)`, `position_at(1)`, ..., which ascend, and sorts them.
  void sort_items(const Event* events, std::span<item> items, item* scratch, auto position_at) {
    ticks lowest = last_tick;
    ticks highest = 0;
    for (std::size_t i = 0; i < items.size(); ++i) {
      const ticks time = order_(events[position_at(i)]);
      lowest = lesser(lowest, time);
      highest = greater(highest, time);
    }
    // With 16 prefixes or more for each event, few events share one.
    const unsigned digit_bits = lesser((static_cast<unsigned>(std::bit_width(items.size())) + 5) / 2, widest_digit);
    const unsigned prefix_bits = items.size() <= most_to_rank ? 31 - rank_bits : 2 * digit_bits;
    const unsigned shift = greater(static_cast<unsigned>(std::bit_width(highest - lowest)), prefix_bits) - prefix_bits;
    const auto item_at = [&, lowest, shift](std::size_t i) {
      const std::uint32_t at = position_at(i);
      return (order_(events[at]) - lowest) >> shift << 32 | at;
    };
    if (items.size() <= most_to_rank) {
      rank_sort(items, scratch, item_at);
    } else {
      radix_sort(items, scratch, digit_bits, item_at);
    }
    if (shift != 0 || Order::breaks_ties) sort_shared_prefixes(events, items, scratch, shift == 0);
  }

  /// An item's place is the number of smaller ones. Compilers turn the inner loop into vector instructions.
  static void rank_sort(std::span<item> items, item* scratch, auto item_at) {
    constexpr std::size_t lanes = 16;
    std::array<std::int32_t, most_to_rank> keys{};
    for (std::size_t i = 0; i < items.size(); ++i) {
      scratch[i] = item_at(i);
      keys[i] = static_cast<std::int32_t>(prefix(scratch[i]) << rank_bits | i);
    }
    std::array<std::int32_t, most_to_rank> ranks;  // NOLINT(*-member-init): each one that is read is written first
    for (std::size_t group = 0; group < items.size(); group += lanes) {
      std::array<std::int32_t, lanes> smaller{};
      for (std::size_t other = 0; other < items.size(); ++other) {
        SERIATE_UNROLL
        for (std::size_t lane = 0; lane < lanes; ++lane) smaller[lane] += keys[other] < keys[group + lane];
      }
      std::copy(smaller.begin(), smaller.end(), &ranks[group]);
    }
    for (std::size_t i = 0; i < items.size(); ++i) items[static_cast<std::size_t>(ranks[i])] = scratch[i];
  }

  static void radix_sort(std::span<item> items, item* scratch, unsigned digit_bits, auto item_at) {
    const std::uint32_t digits = std::uint32_t{1} << digit_bits;
    const auto low_digit = [&](item of) { return prefix(of) & (digits - 1); };
    const auto high_digit = [&](item of) { return of >> (32 + digit_bits); };
    std::array<std::uint32_t, 2U << widest_digit> counters;  // NOLINT(*-member-init): only those in use are cleared
    std::uint32_t* const low = counters.data();
    std::uint32_t* const high = low + digits;
    std::fill_n(low, 2 * digits, 0);
    for (std::size_t i = 0; i < items.size(); ++i) {
      const item each = items[i] = item_at(i);
      ++low[low_digit(each)];
      ++high[high_digit(each)];
    }
    for (std::uint32_t digit = 0, low_sum = 0, high_sum = 0; digit < digits; ++digit) {
      low_sum += std::exchange(low[digit], low_sum);
      high_sum += std::exchange(high[digit], high_sum);
    }
    for (const item each : items) scratch[low[low_digit(each)]++] = each;
    for (const item each : std::span(scratch, items.size())) items[high[high_digit(each)]++] = each;
  }

  struct position_in {
    const item* items;
    std::uint32_t operator()(std::size_t i) const noexcept { return position(items[i]); }
  };

  /// Where the prefixes are `exact`, the events that share one have equal times.
  void sort_shared_prefixes(const Event* events, std::span<item> items, item* scratch, bool exact) {
    const auto before = [&](item a, item b) { return order_.before(events[position(a)], events[position(b)]); };
    for (std::size_t end = 1; end < items.size(); ++end) {
      if (prefix(items[end - 1]) != prefix(items[end])) [[likely]] {
        continue;
      }
      const std::size_t begin = end - 1;
      while (end < items.size() && prefix(items[end]) == prefix(items[begin])) ++end;
      const std::span<item> run = items.subspan(begin, end - begin);
      if (run.size() <= most_to_insert) {
        insertion_sort(run, before);
      } else if (!exact) {
        sort_items(events, run, scratch, position_in{run.data()});
      } else if constexpr (Order::breaks_ties) {
        std::sort(run.begin(), run.end(), [&](item a, item b) { return a < b ? !before(b, a) : before(a, b); });
      }
    }
  }

  SERIATE_INLINE static void insertion_sort(std::span<item> items, auto before) {
    for (std::size_t i = 1; i < items.size(); ++i) {
      const item next = items[i];
      std::size_t hole = i;
      for (; hole > 0 && before(next, items[hole - 1]); --hole) items[hole] = items[hole - 1];
      items[hole] = next;
    }
  }

  [[no_unique_address]] Order order_;
  fifo<item, Allocator> items_;
};

}  // namespace seriate::detail
