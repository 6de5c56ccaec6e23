// A stable sort that makes almost no comparison that a processor could mispredict, and moves each event once.
//
// It sorts a number for each event, which item_sorts.hpp calls an item. A handful go through a sorting network. More
// are sorted by the leading bits of their times, and the few neighbours that those bits can't tell apart are then
// sorted among themselves. The events move only at the end, so a comparator that throws leaves them as they were.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include <seriate/detail/memory/fifo.hpp>
#include <seriate/detail/sort/event_order.hpp>
#include <seriate/detail/sort/item_sorts.hpp>

namespace seriate::detail {

template <class Event, class Order, class Allocator>
class event_sorter {
 public:
  /// Between calls it keeps up to `kept_bytes` of scratch.
  event_sorter(const Order& order, const Allocator& allocator, std::size_t kept_bytes = std::size_t{64} << 10)
      : order_(order), items_(rebound<Allocator, item>(allocator)), kept_bytes_(kept_bytes) {}

  /// Up to this many events take a network.
  static constexpr std::size_t handful = 8;

  /// Relocates `events`, of which there is at least one, to `out` in order.
  SERIATE_NOINLINE void sort(std::span<Event> events, Event* out) {
    if (events.size() > handful || !try_network(events.data(), events.size(), out)) sort_many(events, out);
  }

  /// The same without the network, which is slower for a handful.
  SERIATE_NOINLINE void sort_many(std::span<Event> events, Event* out) {
    const std::size_t count = events.size();
    if (count > ~std::uint32_t{0}) fail<std::length_error>("seriate: too many events to sort (the limit is 2^32 - 1)");
    item* const items = items_.make_room(2 * count);
    const scope_exit afterwards([&] { trim(kept_bytes_); });

    for (std::size_t i = 0; i < count; ++i) items[i] = i;
    sort_positions(events.data(), {items, count}, items + count);
    for (std::size_t i = 0; i < count; ++i) detail::relocate(events.data() + position(items[i]), out + i);
  }

  /// Gives back its scratch, if that is over `kept_bytes`.
  void trim(std::size_t kept_bytes) { items_.trim(kept_bytes); }

 private:
  /// Above this, an insertion sort mispredicts too much.
  static constexpr std::size_t most_to_insert = 12;
  /// Here an item has the low 61 bits of a time and 3 bits of position. It fails if the times' high bits differ.
  SERIATE_INLINE bool try_network(Event* events, std::size_t count, Event* out) {
    std::array<item, handful> items;  // NOLINT(*-member-init)
    const ticks first = order_(events[0]);
    ticks differences = 0;
    SERIATE_UNROLL
    for (std::size_t i = 0; i < handful; ++i) {
      const ticks time = order_(events[i < count ? i : 0]);
      differences |= time ^ first;
      items[i] = i < count ? time * handful + i : ~item{0};
    }
    if (differences >> 61 != 0) return false;
    detail::run_network(items);
    if constexpr (Order::breaks_ties) {
      detail::insertion_sort<item>({items.data(), count}, [&](item a, item b) {
        return a / handful == b / handful && std::invoke(order_.compare, events[a % handful], events[b % handful]);
      });
    }
    for (std::size_t i = 0; i < count; ++i) detail::relocate(events + items[i] % handful, out + i);
    return true;
  }

  /// Sorts some of the events' items, whose positions ascend.
  void sort_positions(const Event* events, std::span<item> items, item* scratch) {
    ticks lowest = last_tick;
    ticks highest = 0;
    for (std::size_t i = 0; i < items.size(); ++i) {
      scratch[i] = order_(events[position(items[i])]);
      lowest = lesser(lowest, scratch[i]);
      highest = greater(highest, scratch[i]);
    }
    const bool is_exact = detail::radix_sort(items, scratch, lowest, highest);
    // Where the prefixes are exact, the events that share one have equal times.
    if (is_exact && !Order::breaks_ties) return;
    const auto before = [&](item a, item b) { return order_.before(events[position(a)], events[position(b)]); };
    item* const end = items.data() + items.size();
    for (std::span<item> run = items.first(0); !(run = next_shared_prefix(run.data() + run.size(), end)).empty();) {
      if (run.size() <= most_to_insert) {
        detail::insertion_sort(run, before);
      } else if (!is_exact) {
        sort_positions(events, run, scratch);
      } else if constexpr (Order::breaks_ties) {
        // The items' positions decide between events that `Compare` leaves equal.
        std::ranges::sort(run, [&](item a, item b) { return a < b ? !before(b, a) : before(a, b); });
      }
    }
  }

  [[no_unique_address]] Order order_;
  fifo<item, rebound<Allocator, item>> items_;
  std::size_t kept_bytes_;
};

}  // namespace seriate::detail
