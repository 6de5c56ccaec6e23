// A stable sort that makes almost no comparison that a processor could mispredict, and moves each event once.
//
// It sorts items, not events: a number whose high half holds the leading bits of an event's time within the range at
// hand, and whose low half holds the event's position. A handful go through a sorting network. Of more, those that are
// nearly in order pass through a small window, tens are ranked by counting, and others take two passes of a radix sort.
// The few neighbours that those bits can't tell apart are then sorted among themselves. The events move only at the
// end, so a comparator that throws leaves them as they were. Times that lie densely are counted, and need no items.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

#include <seriate/detail/memory/fifo.hpp>
#include <seriate/detail/sort/counting_sort.hpp>
#include <seriate/detail/sort/event_order.hpp>
#include <seriate/detail/sort/item_sorts.hpp>
#include <seriate/detail/sort/sorting_network.hpp>

namespace seriate::detail {

template <class Event, class Order, class Allocator>
class event_sorter {
 public:
  event_sorter(const Order& order, const Allocator& allocator) : order_(order), items_(allocator) {}

  /// Up to this many events take a network, and prefetch nothing.
  static constexpr std::size_t handful = 8;

  /// Names the events that will likely be sorted after the next call's. That call then prefetches them, a little with
  /// each of its own: a processor gains nothing from a long row of prefetches.
  SERIATE_INLINE void expect(std::span<const Event> events) noexcept { expected_ = std::as_bytes(events); }

  /// Relocates `events`, in order, to `out`.
  SERIATE_NOINLINE void sort(std::span<Event> events, Event* out) {
    // The caller's own loops over the events will branch on their number anyway, and this choice foretells those.
    switch (events.size()) {
      case 1:
        return detail::relocate(events.data(), out);
      case 2:
        return sort_handful<2>(events.data(), out);
      case 3:
        return sort_handful<3>(events.data(), out);
      case 4:
        return sort_handful<4>(events.data(), out);
      case 5:
        return sort_handful<5>(events.data(), out);
      case 6:
        return sort_handful<6>(events.data(), out);
      case 7:
        return sort_handful<7>(events.data(), out);
      case 8:
        return sort_handful<8>(events.data(), out);
      default:
        return sort_many(events, out);
    }
  }

 private:
  static constexpr std::size_t worth_merging = 256;

  /// Prefetches a little for each step of some other work.
  struct trickle {
    const void* start;
    std::size_t stride;
    SERIATE_INLINE void operator()(std::size_t step) const noexcept { detail::prefetch(start, step * stride); }
  };

  /// Here an item has the low 61 bits of a time, which decide unless the high ones differ, and 3 bits of position.
  template <std::size_t Count>
  SERIATE_INLINE void sort_handful(Event* events, Event* out) {
    std::array<item, Count> items;  // NOLINT(*-member-init)
    const ticks first = order_(events[0]);
    ticks differences = 0;
    SERIATE_UNROLL
    for (std::size_t i = 0; i < Count; ++i) {
      const ticks time = order_(events[i]);
      differences |= time ^ first;
      items[i] = time * 8 + i;
    }
    if (differences >> 61 != 0) [[unlikely]] {
      return sort_many({events, Count}, out);
    }
    run_network(items);
    if constexpr (std::is_trivially_copyable_v<Event> && sizeof(Event) <= cache_line && !Order::breaks_ties) {
      SERIATE_UNROLL
      for (std::size_t i = 0; i < Count; ++i) detail::relocate(events + (items[i] & 7), out + i);
    } else {
      finish_handful(items, events, out);
    }
  }

  /// For what is too long to spell out for each count.
  SERIATE_NOINLINE void finish_handful(std::span<item> items, Event* events, Event* out) {
    if constexpr (Order::breaks_ties) {
      const auto before = [&](item a, item b) {
        return a >> 3 == b >> 3 && std::invoke(order_.compare, events[a & 7], events[b & 7]);
      };
      detail::insertion_sort(items, before);
    }
    for (const item each : items) detail::relocate(events + (each & 7), out++);
  }

  SERIATE_NOINLINE void sort_many(std::span<Event> events, Event* out) {
    const std::size_t count = events.size();
    if (count > ~std::uint32_t{0}) fail<std::length_error>("seriate: too many events to sort (the limit is 2^32 - 1)");
    const std::span<item> items(items_.make_room(2 * count), count);
    const scope_exit trim([&] { items_.trim(); });
    if constexpr (!Order::breaks_ties) {
      if (count >= worth_merging && try_merging_stragglers(events, items.data(), out)) return;
    }
    const std::span<const std::byte> expected = std::exchange(expected_, std::as_bytes(items).first(0));
    const trickle ahead{expected.data(), lesser(expected.size() / count / 2 + 1, cache_line)};
    const survey times = take_survey(events.data(), count, position_is_index{});
    if (!Order::breaks_ties && detail::suits_counting(count, times.highest - times.lowest)) {
      const auto key_of = [this, lowest = times.lowest](const Event& event) { return order_(event) - lowest; };
      return detail::counting_sort(events, out, times.highest - times.lowest, key_of, ahead);
    }
    sort_items(events.data(), items, items.data() + count, position_is_index{}, times, ahead);
    SERIATE_UNROLL
    for (std::size_t i = 0; i < count; ++i) {
      ahead(count + i);
      detail::relocate(events.data() + position(items[i]), out + i);
    }
  }

  /// A straggler is an event that comes after a later one. If there are few, it sorts only those, and merges them with
  /// the rest. `scratch` has two items for each event.
  SERIATE_NOINLINE bool try_merging_stragglers(std::span<Event> events, item* scratch, Event* out) {
    constexpr std::size_t stretch = 32;
    item* const positions = scratch;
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
    if (count != 0) sort_some(events.data(), stragglers, stragglers.data() + count, positions);

    // Each straggler is older than the newest of the others, so none is left at the end.
    Event* next = events.data();
    const item* skipped = positions;
    const auto pass_while = [&](auto goes_first) SERIATE_INLINE_LAMBDA {
      for (;; ++next, ++skipped) {
        for (const Event* const end = events.data() + *skipped; next != end; ++next) {
          if (!goes_first(*next)) return;
          detail::relocate(next, out++);
        }
        if (skipped == positions + count) return;
      }
    };
    for (const item each : stragglers) {
      Event* const straggler = events.data() + position(each);
      pass_while([&, time = order_(*straggler)](const Event& other) { return order_(other) <= time; });
      detail::relocate(straggler, out++);
    }
    pass_while([](const Event& /*any*/) { return true; });
    return true;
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
  void sort_items(const Event* events, std::span<item> items, item* scratch, auto position_at, survey times,
                  trickle ahead) {
    const std::size_t count = items.size();
    const auto range_bits = static_cast<unsigned>(std::bit_width(times.highest - times.lowest));
    unsigned shift = 0;
    const auto with_prefixes_of = [&](unsigned bits) {
      shift = greater(range_bits, bits) - bits;
      return [this, events, position_at, ahead, lowest = times.lowest, by = shift](std::size_t i) {
        ahead(i);
        const std::uint32_t at = position_at(i);
        return (order_(events[at]) - lowest) >> by << 32 | at;
      };
    };
    const bool nearly_sorted = count >= window_size && times.overtaken <= count / 4 + count / 8;
    if (!nearly_sorted || !detail::window_sort(items, with_prefixes_of(32))) {
      detail::sort_by_prefix(items, scratch, with_prefixes_of);
    }
    if (shift != 0 || Order::breaks_ties) sort_shared_prefixes(events, items, scratch, shift == 0);
  }

  struct position_is_index {
    std::uint32_t operator()(std::size_t i) const noexcept { return static_cast<std::uint32_t>(i); }
  };

  struct position_in {
    const item* items;
    std::uint32_t operator()(std::size_t i) const noexcept { return position(items[i]); }
  };

  /// The same for the events that `chosen` names.
  void sort_some(const Event* events, std::span<item> items, item* scratch, const item* chosen) {
    const position_in position_at{chosen};
    sort_items(events, items, scratch, position_at, take_survey(events, items.size(), position_at), {events, 0});
  }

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
        detail::comparison_sort(run, scratch, tie_before, 2 * static_cast<unsigned>(std::bit_width(run.size())));
      } else if (run.size() <= most_to_insert) {
        detail::insertion_sort(run, before);
      } else {
        sort_some(events, run, scratch, run.data());
      }
    }
  }

  [[no_unique_address]] Order order_;
  fifo<item, Allocator> items_;
  std::span<const std::byte> expected_;  // Only its addresses are used.
};

}  // namespace seriate::detail
