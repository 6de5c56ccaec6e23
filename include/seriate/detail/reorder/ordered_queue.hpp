// Holds a reorder buffer's events, and finds the oldest.
//
//     | the front: sorted |
//     | overtakers: a heap |  <-  | the wheel: unsorted |
//
// Events wait in the wheel. A leaf or a few are taken from it and sorted at the front, to be delivered from there. The
// front and the heap together come before all that is still in the wheel, and of equal events the front's come first.
//
// There are two shortcuts. Where each call delivers only a few events, a whole small leaf is sorted ahead of the
// watermark. Where little is held, all of it moves to the front, and arrivals are inserted there while the wheel is
// empty. Both lose if events arrive that belong deep in the front, so such an event turns them off for a while.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include <seriate/detail/reorder/overtakers.hpp>
#include <seriate/detail/reorder/sorted_front.hpp>
#include <seriate/detail/timers/wheel.hpp>

namespace seriate::detail {

/// A copy where that fits in registers, so that a call off the usual path does not make its caller keep it in memory.
template <class T>
using parameter =
    std::conditional_t<std::is_trivially_copy_constructible_v<T> && sizeof(T) <= 2 * sizeof(ticks), T, const T&>;

/// Whatever throws here leaves every event held. Each `make` constructs an event at the address that it is given.
template <class Event, class Order, class Allocator>
class ordered_queue : pinned {
 public:
  ordered_queue(const Order& order, const Allocator& allocator)
      : order_(order), front_(order, allocator), overtakers_(order, allocator), wheel_(allocator, order) {}

  const Allocator& allocator() const noexcept { return wheel_.allocator(); }
  std::size_t size() const noexcept { return wheel_.size() + front_.size() + overtakers_.size(); }
  std::uint64_t removed() const noexcept { return removed_; }

  /// No event is before this. It is exact unless it `needs_sorting`.
  SERIATE_INLINE ticks earliest() const noexcept {
    ticks found = front_.ready().empty() ? earliest_unsorted() : order_(front_.ready().front());
    if (!overtakers_.empty()) [[unlikely]] {
      found = lesser(found, order_(overtakers_.first()));
    }
    return found;
  }

  /// No event before this time will be inserted. It is the `floor` of the calls below.
  void guard(ticks time) noexcept { guarded_ = greater(guarded_, time); }

  /// Takes an event, or returns false if it is before `floor`.
  SERIATE_INLINE bool insert(ticks time, const Event& event, const ticks& floor, auto make) {
    if (is_all_at_front() && time >= floor && try_insert_at_front(time, event, make)) return true;
    return insert_in_wheel(time, event, floor, make);
  }

  /// The same for a batch. `for_each(insert)` calls `insert(time, event, make)` for each event. If they can be looked
  /// at beforehand, there are at most `count`, and none is before `find_oldest()`. Otherwise `count` is 0.
  SERIATE_INLINE void insert_many(std::size_t count, auto find_oldest, const ticks& floor, auto for_each) {
    constexpr std::size_t worth_sorting = 32;
    if (!is_all_at_front()) {
      for_each([&](ticks time, const Event& event, auto make)
                   SERIATE_INLINE_LAMBDA { return insert_in_wheel(time, event, floor, make); });
    } else if (count >= worth_sorting && try_make_room_at_front(find_oldest(), floor, count)) {
      for_each([&](ticks /*time*/, const Event& /*event*/, auto make) SERIATE_INLINE_LAMBDA {
        make(front_.unsorted().end());
        front_.unsorted().extend(1);
        return true;
      });
    } else {
      for_each([&](ticks time, const Event& event, auto make) { return insert(time, event, floor, make); });
    }
  }

  /// Takes an event of any time. Afterwards it guards at least `floor`.
  SERIATE_NOINLINE void insert_at_any_time(ticks time, parameter<Event> event, ticks floor, auto make) {
    sort_taken();
    const scope_exit update([&] { guard_only(floor); });
    if (is_all_at_front() && overtakes(time) && removed_ >= return_after_) return_to_wheel();
    if (wheel_.size() == 0 && time < wheel_.origin()) wheel_.restart();
    if (time >= wheel_.origin() && !overtakes(time)) return wheel_.insert(time, make);
    if (overtakers_.empty() && try_insert_at_front(time, event, make)) return;
    overtakers_.push(event, make);
    suspend_shortcuts();
  }

  /// Whether the oldest event has yet to be found, by `sort_before` or `sort_oldest`.
  SERIATE_INLINE bool needs_sorting() const noexcept {
    if (!front_.unsorted().empty()) return true;
    if (!front_.ready().empty()) return false;
    return overtakers_.empty() || (is_parted() && order_(overtakers_.first()) == wheel_.origin());
  }

  /// Works towards finding the events before `until`. Afterwards it guards at least that.
  SERIATE_INLINE void sort_before(ticks until, std::size_t& effort) {
    sort(until, effort, [&] {
      suspended_ -= suspended_ != 0;
      if (removed_ >= gather_after_ && size() != 0 && size() <= most_at_front / 2) {
        wheel_.take_oldest(wheel_.size(), front_.unsorted(), effort);
      } else {
        // A leaf with a large share of all events has a range that new ones would often fall into.
        const look_ahead ahead{suspended_ == 0 ? lesser(most_at_front / 4, wheel_.size() / 8) : 0};
        wheel_.take_before(until, front_.unsorted(), batch, effort, ahead);
      }
    });
  }

  /// Works towards finding the `count` oldest events. Afterwards it guards at least `floor`.
  void sort_oldest(std::size_t count, ticks floor, std::size_t& effort) {
    sort(floor, effort, [&] { wheel_.take_oldest(lesser(count, most_at_front / 4), front_.unsorted(), effort); });
  }

  /// The oldest events, in order, as far as they are at the front. If it has none to show and it does not need
  /// sorting, the oldest is an overtaker.
  SERIATE_INLINE std::span<Event> oldest() const {
    const std::span<Event> ready = front_.ready();
    if (overtakers_.empty()) [[likely]] {
      return ready;
    }
    const auto goes_first = [&](const Event& event) { return !order_.before(overtakers_.first(), event); };
    if (ready.empty() || !goes_first(ready.front())) return {};
    return {ready.begin(), std::partition_point(ready.begin(), ready.end(), goes_first)};
  }

  SERIATE_INLINE std::size_t count_before(ticks until, std::span<const Event> sorted) const {
    constexpr std::size_t worth_searching = 8;
    const auto is_due = [&](const Event& event) { return order_(event) < until; };
    if (sorted.empty() || is_due(sorted.back())) return sorted.size();
    if (sorted.size() > worth_searching && is_due(sorted[worth_searching])) {
      return static_cast<std::size_t>(std::partition_point(sorted.begin(), sorted.end(), is_due) - sorted.begin());
    }
    std::size_t count = 0;
    while (is_due(sorted[count])) ++count;
    return count;
  }

  /// Destroys the first of `oldest`.
  SERIATE_INLINE void pop(std::size_t count) noexcept {
    front_.pop_ready(count);
    removed_ += count;
  }

  const Event& first_overtaker() const noexcept { return overtakers_.first(); }

  /// Moves the first overtaker to raw storage.
  void pop_overtaker_to(Event* place) {
    overtakers_.pop_to(place);
    ++removed_;
  }

  void trim() { front_.trim(); }

  /// Visits every event, those of equal time in their order.
  void for_each_span(auto&& visit) const {
    const auto unless_empty = [&](std::span<Event> events) {
      if (!events.empty()) visit(events);
    };
    unless_empty(front_.ready());
    overtakers_.for_each_span(allocator(), visit);
    unless_empty(front_.unsorted().items());
    wheel_.for_each_span(unless_empty);
  }

  /// Makes this new queue like `other`. It allocates, and only then has `make(place, event)` construct each event.
  void adopt(ordered_queue& other, auto&& make) {
    front_.reserve_like(other.front_);
    overtakers_.reserve(other.overtakers_.size());
    wheel_.adopt(other.wheel_, make);
    front_.adopt(other.front_, make);
    overtakers_.adopt(other.overtakers_, make);
    guarded_ = other.guarded_;
    taken_for_heap_ = other.taken_for_heap_;
  }

 private:
  using wheel_type = wheel<Event, Order, taking::oldest_first, Allocator>;

  /// So many events are sorted at once, if they are due: they stay in the cache, and amortise the sort's tables.
  static constexpr std::size_t batch = lesser<std::size_t>(512, wheel_type::most_at_once);
  /// It bounds the work of moving all to the front or back.
  static constexpr std::size_t most_at_front = wheel_type::most_at_once;

  SERIATE_INLINE bool is_all_at_front() const noexcept { return (wheel_.size() | overtakers_.size()) == 0; }

  SERIATE_INLINE bool insert_in_wheel(ticks time, const Event& event, const ticks& floor, auto make) {
    if (time > guarded_) [[likely]] {
      wheel_.insert(time, make);
    } else if (time >= floor) {
      insert_at_any_time(time, event, floor, make);
    } else {
      return false;
    }
    return true;
  }

  /// It refuses an event that would overtake many.
  SERIATE_INLINE bool try_insert_at_front(ticks time, const Event& event, auto& make) {
    if (front_.size() >= most_at_front || !front_.try_insert(event, make)) return false;
    guard(time);
    return true;
  }

  /// The same for `count` unsorted events, none before `oldest`.
  bool try_make_room_at_front(ticks oldest, ticks floor, std::size_t count) {
    if (oldest < floor || front_.size() + count > most_at_front || !front_.try_reopen(oldest, count)) return false;
    guarded_ = last_tick;
    return true;
  }

  /// Whether the wheel has more events of a time, its origin, that `Compare` may put before those in the heap.
  SERIATE_INLINE bool is_parted() const noexcept { return Order::breaks_ties && wheel_.has_parted_a_tick(); }

  ticks earliest_unsorted() const noexcept { return front_.unsorted().empty() ? wheel_.earliest() : 0; }

  /// The newest time outside the wheel, once all that was taken is sorted.
  ticks newest_taken() const noexcept {
    return greater(front_.ready().empty() ? 0 : order_(front_.ready().back()), overtakers_.newest());
  }

  /// Whether a new event might have to come before one that is outside the wheel.
  bool overtakes(ticks time) const noexcept {
    if (size() == wheel_.size()) return false;
    return Order::breaks_ties && !is_parted() ? time <= newest_taken() : time < newest_taken();
  }

  SERIATE_INLINE void guard_only(ticks floor) noexcept {
    guarded_ = greater(greater(floor, wheel_.origin()), newest_taken());
  }

  SERIATE_INLINE void sort(ticks floor, std::size_t& effort, auto take) {
    if (front_.unsorted().empty()) {
      guarded_ = last_tick;  // Until they are sorted, it is not known how far they reach.
      const bool was_parted = is_parted();
      const scope_exit note([&] { taken_for_heap_ = was_parted || is_parted(); });
      was_parted ? wheel_.take_oldest(1, front_.unsorted(), effort) : take();
      if (!Order::breaks_ties && wheel_.took_one_tick(front_.unsorted().size())) front_.accept_order();
    }
    if (taken_for_heap_) detail::spend(effort, front_.unsorted().size());
    sort_taken();
    guard_only(floor);
    SERIATE_ASSERT(
        wheel_.size() == 0 || size() == wheel_.size() || newest_taken() <= greater(wheel_.earliest(), wheel_.origin()),
        "seriate: an event has left the wheel before an older one");
  }

  SERIATE_INLINE void sort_taken() {
    if constexpr (Order::breaks_ties) {
      if (taken_for_heap_) move_taken_to_heap();
    }
    front_.sort();
  }

  SERIATE_NOINLINE void move_taken_to_heap() {
    for (auto& taken = front_.unsorted(); !taken.empty(); taken.pop_front(1)) {
      Event& event = *taken.begin();
      overtakers_.push(event, [&](Event* place) { ::new (static_cast<void*>(place)) Event(std::move(event)); });
    }
    taken_for_heap_ = false;
  }

  /// It is not done again before as many events have left, which pays for it.
  void return_to_wheel() {
    wheel_.refill(front_.ready());
    front_.forget_ready(front_.ready().size());
    return_after_ = removed_ + size();
    suspend_shortcuts();
  }

  void suspend_shortcuts() noexcept {
    constexpr unsigned takes = 256;
    constexpr std::uint64_t turnovers = 64;
    suspended_ = takes;
    gather_after_ = removed_ + turnovers * (size() + batch);
  }

  [[no_unique_address]] Order order_;
  ticks guarded_ = 0;  // A later event can go to the wheel without further checks.
  std::uint64_t removed_ = 0;
  sorted_front<Event, Order, Allocator> front_;
  overtakers<Event, Order, Allocator> overtakers_;
  wheel_type wheel_;
  bool taken_for_heap_ = false;     // The front's unsorted events are some of a parted time.
  unsigned suspended_ = 0;          // For so many more takes, it does not look ahead.
  std::uint64_t gather_after_ = 0;  // Until so many have been removed, it does not move all to the front.
  std::uint64_t return_after_ = 0;  // Until so many have been removed, it does not move all back to the wheel.
};

}  // namespace seriate::detail
