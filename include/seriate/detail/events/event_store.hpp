// Where each key's events live, and how they get sorted.
//
// A push only appends to the key's block. When the key is due, its new arrivals are sorted together with the old events
// that they overtake. If a few arrivals would overtake very many, all of the key's events move to a `backlog` instead,
// and come back as they are delivered. That keeps every order of arrival O(log n).
#pragma once

#include <cstddef>
#include <cstring>
#include <span>

#include <seriate/detail/events/backlog.hpp>
#include <seriate/detail/events/event_blocks.hpp>
#include <seriate/detail/sort/event_sorter.hpp>

namespace seriate::detail {

/// Whatever throws here leaves every event held, and equal times in their order.
template <class Event, class Order, class Allocator>
class event_store : public event_blocks<Event, Allocator> {
  using sorter_type = event_sorter<Event, Order, Allocator>;
  using run_type = event_run<Event>;

 public:
  using backlog_type = backlog<Event, Order, Allocator>;
  template <class Element>
  using range = held_events<Element, typename backlog_type::run>;

  event_store(const Allocator& allocator, const Order& order)
      : event_blocks<Event, Allocator>(allocator), order_(order), sorter_(order, allocator) {}

  const Order& order() const noexcept { return order_; }

  static std::size_t size_of(const run_type& run) noexcept {
    return run.end - run.begin + (run.has_backlog ? backlog_of(run).size() : 0);
  }

  template <class Element>
  static range<Element> all_events(const run_type& run) noexcept {
    if (!run.has_backlog) return {{}, {}, run.events(), run.events().size()};
    const std::size_t sorted = run.sorted - run.begin;
    return {run.events().first(sorted), backlog_of(run).runs(), run.events().subspan(sorted), size_of(run)};
  }

  /// Destroys what the run still holds.
  SERIATE_INLINE void close(run_type& run) noexcept {
    if (run.begin != run.end || run.has_backlog) discard_events(run);
    this->heap_.release({run.block, run.segment, run.size_class});
    --this->runs_;
  }

  /// Afterwards either the block is sorted and there is no backlog, or all events are in the backlog.
  SERIATE_INLINE void sort(run_type& run) {
    if (run.has_backlog || run.sorted == run.end || run.sorted - run.begin > few) return sort_arrivals(run);
    if (run.end == 1) {
      run.sorted = 1;
      return;
    }
    // The events go to another block, which the last key to leave has likely just brought into the cache.
    const block<Event> fresh = this->heap_.acquire(run.size_class);
    scope_exit undo([this, fresh] { this->heap_.release(fresh); });
    sorter_.sort(run.events(), fresh.events);
    undo.dismiss();
    this->replace_block(run, fresh);
    run.sorted = run.end;
  }

  /// For a run that stays after it has been sorted. So many `steps` over it have delivered nothing, and might be taken
  /// again and again.
  void put_back(run_type& run, std::size_t steps, std::size_t arrivals) {
    if (is_too_dear(steps, arrivals)) return defer(run);
    // After some of its events have left, a run that uses no more than half of its block gets a smaller one.
    const std::size_t count = run.end - run.begin;
    if (run.begin != 0 && count != 0 && 2 * count <= run.capacity() &&
        (run.capacity() - count) * sizeof(Event) >= cache_line)
      this->move_to(run, count);
  }

  static backlog_type& backlog_of(const run_type& run) noexcept {
    backlog_type* later = nullptr;
    std::memcpy(static_cast<void*>(&later), event_store::place_before(run.block), sizeof(void*));
    return *later;
  }

  /// Moves the backlog's events to the end of the sorted block, in order, for as long as `admit(event, amount&)` holds.
  /// That also says what the event counts for, if the backlog has been asked for amounts.
  void recall(run_type& run, auto&& admit) {
    backlog_type& later = backlog_of(run);
    while (later.size() != 0) {
      auto& front = later.front_run();
      if (run.end == run.capacity()) this->make_room(run);
      amount one;
      if (!admit(*front.begin, one)) return;
      later.pop_front(front, one, run.block + run.end);
      run.sorted = ++run.end;
    }
    drop_backlog(run);
  }

  /// Calls `keep(events)` with all of a run's events in order, and destroys those after the number that it returns.
  SERIATE_COLD void cut_back(run_type& run, auto keep) {
    sort(run);
    if (run.has_backlog) recall_all(run);
    const std::span<Event> events = run.events();
    const std::size_t owned = detail::heap_bytes_of<Event>(events);
    const std::size_t kept = keep(events);
    this->recount(owned, detail::heap_bytes_of<Event>(events.first(kept)));
    detail::destroy(events.data() + kept, events.size() - kept);
    this->size_ -= events.size() - kept;
    run.sorted = run.end = run.begin + static_cast<std::uint32_t>(kept);
  }

 private:
  /// So many sorted events are simply sorted again, and need no backlog.
  static constexpr std::size_t few = 32;

  /// Work on old events is paid for by new ones.
  static bool is_too_dear(std::size_t steps, std::size_t arrivals) noexcept { return steps > 8 * arrivals + 4 * few; }

  SERIATE_NOINLINE void discard_events(run_type& run) noexcept {
    this->size_ -= size_of(run);
    if constexpr (has_heap_bytes<Event>) {
      for (const Event& event : all_events<const Event>(run)) this->heap_bytes_ -= detail::heap_bytes_of_one(event);
    }
    detail::destroy(run.block + run.begin, run.end - run.begin);
    if (run.has_backlog) drop_backlog(run);
  }

  /// For a run with many old events. It sorts the new ones together with those that they overtake.
  SERIATE_NOINLINE void sort_arrivals(run_type& run) {
    if (run.has_backlog) return sort_into_backlog(run);
    if (run.sorted == run.end) return;
    ticks oldest = last_tick;
    for (std::uint32_t i = run.sorted; i < run.end; ++i) oldest = lesser(oldest, order_(run.block[i]));
    // Where a `Compare` orders equal times, those may be overtaken too.
    const Event* from = run.block + run.begin;
    if (!Order::breaks_ties || oldest != 0)
      from = detail::first_after<Event>(from, run.block + run.sorted, order_, oldest - Order::breaks_ties);
    const auto overtaken = static_cast<std::size_t>(run.block + run.sorted - from);
    if (is_too_dear(overtaken, run.end - run.sorted)) return defer(run);
    if (const std::size_t count = overtaken + run.end - run.sorted; count > 1) {
      Event* const tail = run.block + (run.end - count);
      const block<Event> scratch = this->heap_.acquire(size_class_for(count));
      const scope_exit afterwards([&] { this->heap_.release(scratch); });
      sorter_.sort({tail, count}, scratch.events);
      detail::relocate(scratch.events, count, tail);
    }
    run.sorted = run.end;
  }

  /// Moves all of the block's events to the run's backlog.
  SERIATE_COLD void defer(run_type& run) {
    if (!run.has_backlog) add_backlog(run);
    backlog_type& later = backlog_of(run);
    const scope_exit drop_if_empty([&] {
      if (later.size() == 0) drop_backlog(run);
    });
    if (const std::size_t count = run.sorted - run.begin; count != 0) {
      later.add(count, true, [&](Event* to) { detail::relocate(run.block + run.begin, count, to); });
      run.begin = run.sorted;
    }
    if (run.begin != run.end) later.add(run.end - run.begin, false, [&](Event* to) { sorter_.sort(run.events(), to); });
    run.begin = run.sorted = run.end = 0;
    if (run.capacity() > 8 * few) this->move_to(run, 1);
  }

  void sort_into_backlog(run_type& run) {
    defer(run);
    if (backlog_of(run).size() <= few) recall_all(run);
  }

  SERIATE_COLD void recall_all(run_type& run) {
    // What it has counted would go wrong if a comparison threw half way.
    backlog_of(run).reconsider();
    recall(run, [](const Event& /*any*/, amount& /*one*/) { return true; });
  }

  /// A record has no room for the backlog's address, but a block that is alone has some before it.
  void add_backlog(run_type& run) {
    if (run.segment != no_segment) {
      const block<Event> alone = this->heap_.acquire_alone(run.size_class);
      detail::relocate(run.block + run.begin, run.end - run.begin, alone.events);
      this->replace_block(run, alone);
    }
    auto* const later = detail::create<backlog_type>(this->allocator_, order_, this->allocator_);
    std::memcpy(this->place_before(run.block), static_cast<const void*>(&later), sizeof(void*));
    run.has_backlog = true;
  }

  SERIATE_COLD void drop_backlog(run_type& run) noexcept {
    detail::discard(this->allocator_, &backlog_of(run));
    run.has_backlog = false;
  }

  [[no_unique_address]] Order order_;
  sorter_type sorter_;
};

}  // namespace seriate::detail
