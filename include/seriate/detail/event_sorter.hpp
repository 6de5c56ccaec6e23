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
#include <seriate/detail/item_sorts.hpp>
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
  /// Then a few needless copies cost less than the mispredicted end of a loop.
  static constexpr bool cheap_to_copy = std::is_trivially_copyable_v<Event> && sizeof(Event) <= cache_line;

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
      const auto before = [&](item a, item b) {
        return a >> 3 == b >> 3 && std::invoke(order_.compare, events[a & 7], events[b & 7]);
      };
      insertion_sort(std::span(items).first(last + 1), [&](std::size_t i) { return items[i]; }, before);
    }
    if constexpr (cheap_to_copy) {
      if (room >= Width) {
        SERIATE_UNROLL
        for (std::size_t i = 0; i < Width; ++i) relocate(events.data() + (items[i] & 7), 1, out + i);
        return true;
      }
    }
    for (std::size_t i = 0; i <= last; ++i) relocate(events.data() + (items[i] & 7), out + i);
    return true;
  }

  SERIATE_NOINLINE void sort_many(std::span<Event> events, Event* out) {
    const std::size_t count = events.size();
    if (count > ~std::uint32_t{0}) fail<std::length_error>("seriate: too many events to sort (the limit is 2^32 - 1)");
    const std::span<item> items(items_.make_room(2 * count), count);
    sort_items(events.data(), items, items.data() + count, [](std::size_t i) { return static_cast<std::uint32_t>(i); });
    SERIATE_UNROLL
    for (const item each : items) relocate(events.data() + position(each), out++);
  }

  struct survey {
    ticks lowest;
    ticks highest;
    std::size_t overtaken = 0;  // How many events come after a later one.
  };

  SERIATE_INLINE survey take_survey(const Event* events, std::size_t count, auto position_at) const {
    survey found{last_tick, 0};
    SERIATE_UNROLL
    for (std::size_t i = 0; i < count; ++i) {
      const ticks time = order_(events[position_at(i)]);
      found.overtaken += time < found.highest;
      found.highest = opaque(greater(found.highest, time));
      found.lowest = lesser(found.lowest, time);
    }
    return found;
  }

  /// Fills `items` with the events at `position_at(0)`, `position_at(1)`, ..., which ascend, and sorts them.
  void sort_items(const Event* events, std::span<item> items, item* scratch, auto position_at) {
    const std::size_t count = items.size();
    const survey times = take_survey(events, count, position_at);
    const auto range_bits = static_cast<unsigned>(std::bit_width(times.highest - times.lowest));
    unsigned shift = 0;
    const auto with_prefixes_of = [&](unsigned bits) {
      shift = greater(range_bits, bits) - bits;
      return [this, events, position_at, lowest = times.lowest, by = shift](std::size_t i) {
        const std::uint32_t at = position_at(i);
        return (order_(events[at]) - lowest) >> by << 32 | at;
      };
    };
    const bool nearly_sorted = times.overtaken <= count / 8;
    if (!nearly_sorted || !insertion_sort(items, with_prefixes_of(32), std::less<>{}, 2 * count)) {
      sort_by_prefix(items, scratch, with_prefixes_of);
    }
    if (shift != 0 || Order::breaks_ties) sort_shared_prefixes(events, items, scratch, shift == 0);
  }

  struct position_in {
    const item* items;
    std::uint32_t operator()(std::size_t i) const noexcept { return position(items[i]); }
  };

  /// Where the prefixes are `exact`, the events that share one have equal times.
  void sort_shared_prefixes(const Event* events, std::span<item> items, item* scratch, bool exact) {
    const auto share = [](item a, item b) { return prefix(a ^ b) == 0; };
    const auto before = [&](item a, item b) { return order_.before(events[position(a)], events[position(b)]); };
    const auto tie_before = [this, events](item a, item b) -> bool {
      return std::invoke(order_.compare, events[position(a)], events[position(b)]);
    };
    for (auto end = items.begin(); end != items.end();) {
      const auto begin = std::adjacent_find(end, items.end(), share);
      end = std::find_if_not(begin, items.end(), [&](item each) { return share(each, *begin); });
      const std::span<item> run(begin, end);
      if (Order::breaks_ties && exact) {
        comparison_sort(run, scratch, tie_before, 2 * static_cast<unsigned>(std::bit_width(run.size())));
      } else if (run.size() <= most_to_insert) {
        insertion_sort(run, [&](std::size_t i) { return run[i]; }, before);
      } else {
        sort_items(events, run, scratch, position_in{run.data()});
      }
    }
  }

  [[no_unique_address]] Order order_;
  fifo<item, Allocator> items_;
};

}  // namespace seriate::detail
