// A stable sort that makes almost no comparison that a processor could mispredict, and moves each event once.
//
// It sorts a number for each event, which item_sorts.hpp calls an item. A handful go through a sorting network. More
// are sorted by the leading bits of their times, and the few neighbours that those bits can't tell apart are then
// sorted among themselves. The events move only at the end, so a comparator that throws leaves them as they were.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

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
    if (events.size() > handful || !try_network(events, out)) sort_many(events, out);
  }

  /// The same without a network, which is a little slower for a handful and quicker to compile.
  SERIATE_NOINLINE void sort_many(std::span<Event> events, Event* out) {
    const std::size_t count = events.size();
    if (count > ~std::uint32_t{0}) fail<std::length_error>("seriate: too many events to sort (the limit is 2^32 - 1)");
    item* const items = items_.make_room(2 * count);
    ticks* const times = items + count;
    const scope_exit afterwards([&] { trim(kept_bytes_); });

    time_range range;
    for (std::size_t i = 0; i < count; ++i) {
      items[i] = i;
      range.include(times[i] = order_(events[i]));
    }
    sort_shared_prefixes(events.data(), {items, count}, times, detail::radix_sort({items, count}, times, range));
    for (std::size_t i = 0; i < count; ++i) {
      detail::relocate(events.data() + position(items[i]), out + i);
    }
  }

  /// The same for a stream that is nearly in order. A straggler is an event that comes after a later one. It sorts only
  /// those, and merges them with the rest. If it finds many, or `Compare` has a say, it moves nothing and returns
  /// false.
  SERIATE_NOINLINE bool try_merging_stragglers(std::span<Event> events, Event* out) {
    if (Order::breaks_ties || events.size() < 256) return false;
    constexpr std::size_t stretch = 32;
    item* const positions = items_.make_room(events.size() / 2 + 4 * stretch);
    std::size_t count = 0;
    ticks newest = 0;
    for (std::size_t i = 0; i < events.size();) {
      for (const std::size_t end = lesser(i + stretch, events.size()); i < end; ++i) {
        const ticks time = order_(events[i]);
        positions[count] = i;
        count += time < newest;
        newest = opaque(greater(newest, time));
      }
      if (count > i / 8 + stretch / 4) return false;
    }
    positions[count] = events.size();
    const std::span<item> stragglers(positions + count + 1, count);
    std::copy_n(positions, count, stragglers.data());
    if (count > 1) sort_positions(events.data(), stragglers, stragglers.data() + count);

    // Each straggler is older than the newest of the others, so none is left at the end.
    Event* next = events.data();
    const item* skipped = positions;
    const auto pass_up_to = [&](ticks last) SERIATE_INLINE_LAMBDA {
      for (;; ++next, ++skipped) {
        for (const Event* const end = events.data() + *skipped; next != end; ++next) {
          if (order_(*next) > last) return;
          detail::relocate(next, out++);
        }
        if (skipped == positions + count) return;
      }
    };
    for (const item each : stragglers) {
      pass_up_to(order_(events[position(each)]));
      detail::relocate(events.data() + position(each), out++);
    }
    pass_up_to(last_tick);
    return true;
  }

  /// Gives back its scratch, if that is over `kept_bytes`.
  void trim(std::size_t kept_bytes) { items_.trim(kept_bytes); }

 private:
  /// Above this, an insertion sort mispredicts too much.
  static constexpr std::size_t most_to_insert = 12;
  /// Moving and ordering these takes so few instructions that a copy of the code for each count is worth having.
  static constexpr bool is_plain =
      std::is_trivially_copyable_v<Event> && sizeof(Event) <= cache_line && !Order::breaks_ties;

  SERIATE_INLINE bool try_network(std::span<Event> events, Event* out) {
    if (events.size() == 1) return detail::relocate(events.data(), out), true;
    return try_network_from<2>(events, out);
  }

  /// Plain events have a network for each count. The caller's own loops over the events will branch on their number
  /// anyway, and this choice foretells those.
  template <std::size_t Count>
  SERIATE_INLINE bool try_network_from(std::span<Event> events, Event* out) {
    if constexpr (is_plain && Count < handful) {
      if (events.size() == Count) return try_network<Count>(events.data(), Count, out);
      return try_network_from<Count + 1>(events, out);
    } else {
      return try_network<handful>(events.data(), is_plain ? handful : events.size(), out);
    }
  }

  /// Here an item has the low 61 bits of a time and 3 bits of position. It fails if the times' high bits differ.
  template <std::size_t Most>
  SERIATE_INLINE bool try_network(Event* events, std::size_t count, Event* out) {
    std::array<item, Most> items;  // NOLINT(*-member-init)
    const ticks first = order_(events[0]);
    ticks differences = 0;
    SERIATE_UNROLL
    for (std::size_t i = 0; i < Most; ++i) {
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
    if constexpr (is_plain) {
      SERIATE_UNROLL
      for (std::size_t i = 0; i < Most; ++i) detail::relocate(events + items[i] % handful, out + i);
    } else {
      for (std::size_t i = 0; i < count; ++i) detail::relocate(events + items[i] % handful, out + i);
    }
    return true;
  }

  /// Sorts some of the events' items, whose positions ascend.
  void sort_positions(const Event* events, std::span<item> items, item* scratch) {
    time_range range;
    for (std::size_t i = 0; i < items.size(); ++i) range.include(scratch[i] = order_(events[position(items[i])]));
    sort_shared_prefixes(events, items, scratch, detail::radix_sort(items, scratch, range));
  }

  /// Where the prefixes are exact, the events that share one have equal times.
  void sort_shared_prefixes(const Event* events, std::span<item> items, item* scratch, bool is_exact) {
    if (is_exact && !Order::breaks_ties) return;
    item* const end = items.data() + items.size();
    for (std::span<item> run = items.first(0); !(run = next_shared_prefix(run.data() + run.size(), end)).empty();) {
      if (run.size() <= most_to_insert) {
        detail::insertion_sort(run,
                               [&](item a, item b) { return order_.before(events[position(a)], events[position(b)]); });
      } else if (!is_exact) {
        sort_positions(events, run, scratch);
      } else if constexpr (Order::breaks_ties) {
        sort_ties(events, run, scratch, 2 * static_cast<unsigned>(std::bit_width(run.size())));
      }
    }
  }

  /// Sorts the items of one time by `Compare`: a stable three-way quicksort, so few distinct values take few passes.
  void sort_ties(const Event* events, std::span<item> items, item* scratch, unsigned depth_left) {
    const auto before = [this, events](item a, item b) -> bool {
      return std::invoke(order_.compare, events[position(a)], events[position(b)]);
    };
    if (items.size() <= most_to_insert) return detail::insertion_sort(items, before);
    if (depth_left == 0)
      return std::sort(items.begin(), items.end(),
                       [&](item a, item b) { return a < b ? !before(b, a) : before(a, b); });
    std::array<item, 3> sample{items[items.size() / 4], items[items.size() / 2], items[items.size() / 4 * 3]};
    detail::insertion_sort<item>(sample, before);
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
    sort_ties(events, items.first(smaller), scratch, depth_left - 1);
    sort_ties(events, {rest, items.end()}, scratch, depth_left - 1);
  }

  [[no_unique_address]] Order order_;
  fifo<item, rebound<Allocator, item>> items_;
  std::size_t kept_bytes_;
};

}  // namespace seriate::detail
