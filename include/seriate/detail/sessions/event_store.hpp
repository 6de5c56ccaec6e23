// Where each key's events live, and how they get sorted.
//
//     block   | delivered | sorted        | as they arrived | room |
//                         ^ begin         ^ sorted          ^ end
//
// A push only appends. When a key is due, its new arrivals are sorted together with the old events that they overtake.
// If a few arrivals would overtake very many, as when a key holds a long future and sessions leave one at a time, the
// future moves to a tree, the backlog, and comes back as it is needed. That keeps every order of arrival O(log n).
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <stdexcept>

#include <seriate/detail/memory/block_pool.hpp>
#include <seriate/detail/sessions/held_events.hpp>
#include <seriate/detail/sort/event_sorter.hpp>

namespace seriate::detail {

template <class Event>
struct event_run {
  std::span<Event> events() const noexcept { return {block + begin, block + end}; }
  std::size_t capacity() const noexcept { return std::size_t{1} << size_class; }

  Event* block = nullptr;
  std::uint32_t begin = 0;
  std::uint32_t sorted = 0;
  std::uint32_t end = 0;
  std::uint8_t size_class = 0;
  bool has_backlog = false;  // All its times are after the sorted events'.

 protected:
  event_run() = default;  // It is a base, so that a record can use the padding at its end.
};

/// Whatever throws here leaves every event held, and equal times in their order.
template <class Event, class Order, class Allocator>
class event_store {
  using run_type = event_run<Event>;
  using backlog = std::multimap<ticks, Event, std::less<>, rebound<Allocator, std::pair<const ticks, Event>>>;

 public:
  event_store(arena<Allocator>& memory, const Order& order)
      : order_(order),
        allocator_(memory.allocator()),
        blocks_(memory),
        sorter_(order, allocator_),
        backlogs_(allocator_) {}

  static unsigned size_class_for(std::size_t count) {
    if (count > most_events) fail<std::length_error>("seriate: too many events for one key (the limit is 2^30)");
    return static_cast<unsigned>(std::bit_width(count - 1));
  }

  SERIATE_INLINE void open(run_type& run, unsigned size_class) {
    set_block(run, blocks_.acquire(size_class), size_class);
    run.begin = run.sorted = run.end = 0;
  }

  SERIATE_INLINE void close(run_type& run) noexcept {
    std::destroy(run.block + run.begin, run.block + run.end);
    blocks_.release(run.block, run.size_class);
    if (run.has_backlog) [[unlikely]] {
      drop_backlog(run);
    }
  }

  SERIATE_INLINE std::size_t size(const run_type& run) const noexcept {
    return run.end - run.begin + (run.has_backlog ? backlog_of(run).size() : 0);
  }

  template <class Element>
  held_events<Element, typename backlog::iterator> all_events(const run_type& run) const noexcept {
    if (!run.has_backlog) return {{}, 0, run.events()};
    return {backlog_of(run).begin(), backlog_of(run).size(), run.events()};
  }

  template <class Source>
  SERIATE_INLINE const Event& append(run_type& run, Source&& event) {
    if (run.end >> run.size_class != 0) [[unlikely]] {
      move_to_fit(run, 1);
    }
    const std::uint32_t end = run.end;
    Event* place = run.block + end;
    detail::construct(allocator_, place, std::forward<Source>(event));
    run.end = end + 1;
    detail::prefetch(place, sizeof(Event) + cache_line);
    return *place;
  }

  /// Destroys the first `count` events, which leaves at least one.
  void pop_front(run_type& run, std::size_t count) noexcept {
    std::destroy_n(run.block + run.begin, count);
    run.begin += static_cast<std::uint32_t>(count);
  }

  /// Sorts the block. Events after `needed_until`, which is no earlier than the oldest, may go to the backlog instead.
  SERIATE_INLINE void sort(run_type& run, ticks needed_until) {
    if (run.begin == 0 && run.sorted == 0 && !run.has_backlog) [[likely]] {
      sort_all(run, {run.block, run.end}, run.size_class);
    } else if (run.sorted != run.end) {
      merge_arrivals(run, needed_until);
    }
  }

  /// Moves the oldest events of the backlog to the end of the sorted block.
  SERIATE_NOINLINE void recall(run_type& run) {
    backlog& later = backlog_of(run);
    auto end = later.begin();
    std::size_t count = 0;
    for (ticks time = 0; end != later.end() && (count < recall_size || end->first == time); ++end, ++count) {
      time = end->first;
    }
    if (run.end + count > run.capacity()) move_to_fit(run, count);
    for (auto at = later.begin(); at != end; at = later.erase(at)) {
      ::new (static_cast<void*>(run.block + run.end++)) Event(std::move(at->second));
    }
    if (later.empty()) drop_backlog(run);
    if constexpr (Order::breaks_ties) sort_from(run, run.sorted);
    run.sorted = run.end;
  }

 private:
  static constexpr std::size_t most_events = std::size_t{1} << 30;
  static constexpr std::size_t recall_size = 8;
  static constexpr std::size_t worth_merging = 32;  // Fewer sorted events than this are simply sorted again.

  SERIATE_INLINE static void set_block(run_type& run, Event* block, unsigned size_class) noexcept {
    run.block = block;
    run.size_class = static_cast<std::uint8_t>(size_class);
  }

  /// Moves the events to the start of a block with room for `extra` more, and for half as many again as there are.
  SERIATE_NOINLINE void move_to_fit(run_type& run, std::size_t extra) {
    const std::uint32_t count = run.end - run.begin;
    const unsigned size_class = size_class_for(count + greater(extra, std::size_t{count / 2}));
    Event* block = blocks_.acquire(size_class);
    detail::relocate(run.block + run.begin, count, block);
    blocks_.release(run.block, run.size_class);
    set_block(run, block, size_class);
    run.sorted -= run.begin;
    run.end = count;
    run.begin = 0;
  }

  /// Sorts the run's `events` into another block, which the last key to leave has likely just warmed.
  SERIATE_INLINE void sort_all(run_type& run, std::span<Event> events, unsigned size_class) {
    Event* const sorted = sort_out(events, size_class);
    blocks_.release(run.block, run.size_class);
    set_block(run, sorted, size_class);
    run.begin = 0;
    run.sorted = run.end = static_cast<std::uint32_t>(events.size());
  }

  /// Returns a new block, to which it has relocated the events in order.
  SERIATE_INLINE Event* sort_out(std::span<Event> events, unsigned size_class) {
    Event* const block = blocks_.acquire(size_class);
    scope_exit undo([this, block, size_class] { blocks_.release(block, size_class); });
    sorter_.sort(events, block);
    undo.dismiss();
    return block;
  }

  void sort_from(run_type& run, std::uint32_t from) {
    const std::span<Event> tail(run.block + from, run.block + run.end);
    if (tail.size() > 1) {
      const unsigned size_class = size_class_for(tail.size());
      Event* const sorted = sort_out(tail, size_class);
      detail::relocate(sorted, tail.size(), tail.data());
      blocks_.release(sorted, size_class);
    }
    run.sorted = run.end;
  }

  SERIATE_NOINLINE void merge_arrivals(run_type& run, ticks needed_until) {
    if (run.sorted - run.begin <= worth_merging && !run.has_backlog) {
      // A key that has shrunk gets a smaller block.
      return sort_all(run, run.events(), lesser<unsigned>(run.size_class, size_class_for(run.end - run.begin) + 2));
    }
    if (run.has_backlog) defer(run, run.sorted, backlog_of(run).begin()->first);
    ticks oldest = last_tick;
    for (std::uint32_t i = run.sorted; i < run.end; ++i) oldest = lesser(oldest, order_(run.block[i]));
    const std::uint32_t overtaken = first_sorted_from(run, oldest, Order::breaks_ties);

    const std::uint32_t future = greater(overtaken, first_sorted_from(run, needed_until, false));
    if (run.sorted - future > 8 * std::size_t{run.end - run.sorted} + 64) {
      const ticks from_time = order_(run.block[future]);
      defer(run, first_sorted_from(run, from_time, true), from_time);
    }
    sort_from(run, lesser(overtaken, run.sorted));
  }

  /// The position of the first sorted event after `time`, or at it if `inclusive`.
  std::uint32_t first_sorted_from(const run_type& run, ticks time, bool inclusive) const {
    const Event* found = std::partition_point(run.block + run.begin, run.block + run.sorted, [&](const Event& event) {
      return inclusive ? order_(event) < time : order_(event) <= time;
    });
    return static_cast<std::uint32_t>(found - run.block);
  }

  /// Moves the events from position `from` on whose time is `from_time` or later to the backlog.
  void defer(run_type& run, std::uint32_t from, ticks from_time) {
    backlog& later = backlogs_.try_emplace(&run, backlog(allocator_)).first->second;
    run.has_backlog = true;
    run.sorted = from;
    std::uint32_t kept = from;
    const scope_exit close_the_gap([&] {
      if (kept != from) detail::relocate(run.block + from, run.end - from, run.block + kept);
      run.end -= from - kept;
      if (later.empty()) drop_backlog(run);
    });
    for (; from != run.end; ++from) {
      Event* event = run.block + from;
      if (const ticks time = order_(*event); time >= from_time) {
        later.emplace(time, std::move(*event));
        std::destroy_at(event);
      } else if (kept++ != from) {
        detail::relocate(event, run.block + kept - 1);
      }
    }
  }

  backlog& backlog_of(const run_type& run) const noexcept { return backlogs_.find(&run)->second; }

  SERIATE_NOINLINE void drop_backlog(run_type& run) noexcept {
    backlogs_.erase(&run);
    run.has_backlog = false;
  }

  [[no_unique_address]] Order order_;
  [[no_unique_address]] Allocator allocator_;
  block_pool<Event, Allocator> blocks_;
  event_sorter<Event, Order, Allocator> sorter_;
  mutable std::map<const run_type*, backlog, std::less<>, rebound<Allocator, std::pair<const run_type* const, backlog>>>
      backlogs_;
};

}  // namespace seriate::detail
