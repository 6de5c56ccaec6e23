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

#include <seriate/detail/memory/fifo.hpp>
#include <seriate/detail/sort/event_order.hpp>
#include <seriate/detail/sort/item_sorts.hpp>

namespace seriate::detail {

template <class Event, class Order, class Allocator>
class event_sorter {
 public:
  event_sorter(const Order& order, const Allocator& allocator) : order_(order), items_(allocator) {}

  /// Up to this many events take a network, and prefetch nothing.
  static constexpr std::size_t handful = 8;

  /// Names the events that will likely be sorted after the next call's. That call then prefetches them, a little with
  /// each of its own: a processor gains nothing from a long row of prefetches.
  void expect(std::span<const Event> events) noexcept {
    expected_ = events.data();
    expected_bytes_ = events.size_bytes();
  }

  /// Relocates `events`, of which there is at least one, to `out` in order.
  SERIATE_NOINLINE void sort(std::span<Event> events, Event* out) {
    if (events.size() == 1) return detail::relocate(events.data(), out);
    if (events.size() > handful || !try_network(events, out)) sort_many(events, out);
  }

 private:
  /// Above this, an insertion sort mispredicts too much.
  static constexpr std::size_t most_to_insert = 12;

  /// Here an item has the low 61 bits of a time and 3 bits of position. It fails if the times' high bits differ.
  SERIATE_INLINE bool try_network(std::span<Event> events, Event* out) {
    std::array<item, handful> items;  // NOLINT(*-member-init)
    items.fill(~item{0});
    const ticks first = order_(events[0]);
    ticks differences = 0;
    for (std::size_t i = 0; i < events.size(); ++i) {
      const ticks time = order_(events[i]);
      differences |= time ^ first;
      items[i] = time * handful + i;
    }
    if (differences >> 61 != 0) return false;
    detail::run_network(items);
    if constexpr (Order::breaks_ties) {
      insertion_sort({items.data(), events.size()}, [&](item a, item b) {
        return a / handful == b / handful && std::invoke(order_.compare, events[a % handful], events[b % handful]);
      });
    }
    for (std::size_t i = 0; i < events.size(); ++i) detail::relocate(events.data() + items[i] % handful, out + i);
    return true;
  }

  SERIATE_NOINLINE void sort_many(std::span<Event> events, Event* out) {
    const std::size_t count = events.size();
    if (count > ~std::uint32_t{0}) fail<std::length_error>("seriate: too many events to sort (the limit is 2^32 - 1)");
    item* const items = items_.make_room(2 * count);
    ticks* const times = items + count;
    const scope_exit trim([&] { items_.trim(); });
    const void* const expected = expected_bytes_ != 0 ? expected_ : items;
    const std::size_t stride = lesser(std::exchange(expected_bytes_, 0) / count / 2 + 1, cache_line);

    survey found;
    for (std::size_t i = 0; i < count; ++i) {
      detail::prefetch(expected, i * stride);
      items[i] = i;
      found.note(times[i] = order_(events[i]));
    }
    const bool is_exact = detail::sort_items({items, count}, times, found);
    sort_shared_prefixes(events.data(), {items, count}, times, is_exact);
    for (std::size_t i = 0; i < count; ++i) {
      detail::prefetch(expected, (count + i) * stride);
      detail::relocate(events.data() + position(items[i]), out + i);
    }
  }

  /// Where the prefixes are exact, the events that share one have equal times.
  void sort_shared_prefixes(const Event* events, std::span<item> items, item* scratch, bool is_exact) {
    if (is_exact && !Order::breaks_ties) return;
    item* const end = items.data() + items.size();
    for (std::span<item> run = items.first(0); !(run = next_shared_prefix(run.data() + run.size(), end)).empty();) {
      if (run.size() <= most_to_insert) {
        insertion_sort(run, [&](item a, item b) { return order_.before(events[position(a)], events[position(b)]); });
      } else if (!is_exact) {
        survey found;
        for (std::size_t i = 0; i < run.size(); ++i) found.note(scratch[i] = order_(events[position(run[i])]));
        sort_shared_prefixes(events, run, scratch, detail::radix_sort(run, scratch, found));
      } else if constexpr (Order::breaks_ties) {
        sort_ties(events, run, scratch, 2 * static_cast<unsigned>(std::bit_width(run.size())));
      }
    }
  }

  static void insertion_sort(std::span<item> items, auto before) {
    for (std::size_t i = 1; i < items.size(); ++i) detail::sink(items.data(), i, items[i], before);
  }

  /// Sorts the items of one time by `Compare`: a stable three-way quicksort, so few distinct values take few passes.
  void sort_ties(const Event* events, std::span<item> items, item* scratch, unsigned depth_left) {
    const auto before = [this, events](item a, item b) -> bool {
      return std::invoke(order_.compare, events[position(a)], events[position(b)]);
    };
    if (items.size() <= most_to_insert) return insertion_sort(items, before);
    if (depth_left == 0)
      return std::sort(items.begin(), items.end(),
                       [&](item a, item b) { return a < b ? !before(b, a) : before(a, b); });
    std::array<item, 3> sample{items[items.size() / 4], items[items.size() / 2], items[items.size() / 4 * 3]};
    insertion_sort(sample, before);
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
  const void* expected_ = nullptr;
  std::size_t expected_bytes_ = 0;
};

}  // namespace seriate::detail
