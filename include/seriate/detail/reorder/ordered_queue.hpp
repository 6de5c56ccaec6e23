// Holds a reorder buffer's events, and finds the oldest.
//
//     | the front:  sorted | unsorted |  <-  | the wheel: unsorted |
//     | the heap |
//
// Most events wait in the wheel. A slot or a few are taken from it to the front, sorted, and delivered from there. An
// event that arrives older than some that have left the wheel goes to the front too. While few events are held, all do,
// and the wheel stays empty: they are *gathered*.
//
// An arrival is only appended. It is sorted once it may be the oldest, together with all that is still at the front. If
// a few arrivals would have many sorted again, they go to the heap instead, or gathered events all go to the wheel.
//
// Events of equal time arrived in this order: those that are sorted, those in the heap, the unsorted, those in the
// wheel.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include <seriate/detail/sort/event_heap.hpp>
#include <seriate/detail/sort/event_sorter.hpp>
#include <seriate/detail/timers/wheel.hpp>

namespace seriate::detail {

/// Whatever throws here leaves every event held. Each `make` constructs an event at the address that it is given.
template <class Event, class Order, class Allocator>
class ordered_queue : pinned {
 public:
  ordered_queue(const Order& order, const Allocator& allocator)
      : order_(order),
        front_(allocator),
        spare_(allocator),
        sorter_(order, allocator, no_limit),
        heap_(order, allocator),
        wheel_(allocator, order) {}

  const Allocator& allocator() const noexcept { return wheel_.allocator(); }
  std::size_t size() const noexcept { return front_.size() + heap_.size() + wheel_.size(); }
  std::uint64_t removed() const noexcept { return removed_; }

  /// No event is before this. It is exact unless it `needs_sorting`.
  SERIATE_INLINE ticks earliest() const noexcept { return lesser(first_in_order(), first_unsorted_); }

  SERIATE_INLINE void insert(ticks time, auto make) {
    if (is_gathered_ ? has_room_at_front() || makes_room_at_front(time)
                     : time < boundary_ && makes_room_at_front(time)) {
      make(front_.end());
      front_.extend(1);
    } else {
      wheel_.insert(time, make);
    }
    first_unsorted_ = lesser(first_unsorted_, time);
  }

  /// Whether the oldest event has yet to be found, by `sort`. There is one.
  bool needs_sorting() const noexcept { return (sorted_ == 0 && heap_.empty()) || may_be_overtaken(first_in_order()); }

  /// Works towards finding the `count` oldest events up to the time `last`.
  SERIATE_NOINLINE void sort(ticks last, std::size_t count, std::size_t& effort) {
    if (front_.size() == sorted_) take_from_wheel(last, count, effort);
    detail::spend(effort, front_.size() - sorted_);
    if (front_.size() != sorted_) sort_front();
    first_unsorted_ = wheel_.earliest();
    SERIATE_ASSERT(sorted_ == 0 || first_unsorted_ == 0 || order_(front_[sorted_ - 1]) <= first_unsorted_,
                   "seriate: an event has left the wheel before an older one");
  }

  /// At most `most` of the oldest events up to the time `last`, in order. If there are none to show and it does not
  /// need sorting, the oldest is in the heap.
  std::span<Event> oldest(ticks last, std::size_t most) const {
    const auto is_next = [&](const Event& event) {
      const ticks time = order_(event);
      return time <= last && !may_be_overtaken(time) && (heap_.empty() || !order_.before(heap_[0].event, event));
    };
    // Most calls find few, and some find thousands.
    constexpr std::size_t worth_searching = 8;
    Event* const first = front_.begin();
    most = lesser(most, sorted_);
    if (most > worth_searching && is_next(first[worth_searching]))
      return {first, std::partition_point(first, first + most, is_next)};
    std::size_t count = 0;
    while (count != most && is_next(first[count])) ++count;
    return {first, count};
  }

  /// Destroys the first sorted events.
  SERIATE_INLINE void pop(std::size_t count) noexcept {
    front_.pop_front(count);
    sorted_ -= count;
    removed_ += count;
  }

  /// Moves the heap's first event to raw storage.
  void pop_heap_to(Event* place) {
    heap_.pop_to(place);
    ++removed_;
  }

  /// Gives back spare room, if there is much more of it than is held.
  SERIATE_NOINLINE void trim() {
    const auto kept_bytes = greater<std::size_t>(32 << 10, 4 * size() * sizeof(Event));
    front_.trim(kept_bytes);
    spare_.trim(kept_bytes);
    sorter_.trim(kept_bytes);
    if (size() < batch) wheel_.trim();
  }

  /// Visits every event, those of equal time in their order. It allocates only before the first.
  void for_each_span(auto&& visit) const {
    const auto unless_empty = [&](std::span<Event> events) {
      if (!events.empty()) visit(events);
    };
    fifo<std::size_t, Allocator> by_arrival(allocator());
    for (std::size_t i = 0; i < heap_.size(); ++i) by_arrival.push_back(i);
    std::ranges::sort(by_arrival.items(), {}, [&](std::size_t i) { return heap_[i].number; });
    unless_empty(front_.items().first(sorted_));
    for (const std::size_t i : by_arrival) unless_empty({std::addressof(heap_[i].event), 1});
    unless_empty(front_.items().subspan(sorted_));
    wheel_.for_each_span(unless_empty);
  }

  /// Fills this new queue from `other`. It allocates, and only then has `make(place, event)` construct each event.
  void adopt(ordered_queue& other, auto&& make) {
    wheel_.restart(other.size());
    is_gathered_ = other.size() == 0;
    other.for_each_span([&](std::span<Event> events) {
      for (Event& event : events) insert(order_(event), [&](Event* place) { make(place, event); });
    });
  }

 private:
  using wheel_type = wheel<Event, Order, true, Allocator>;

  /// It bounds the work of one sort, and of moving all to the front or back.
  static constexpr std::size_t most_at_front = wheel_type::most_at_once;
  /// So many events are sorted at once, if they are due: they stay in the cache, and amortise the sort's tables.
  static constexpr std::size_t batch = lesser<std::size_t>(512, most_at_front);
  static constexpr std::size_t few = 16;

  SERIATE_INLINE bool has_room_at_front() const noexcept { return !front_.is_full() && front_.size() < most_at_front; }

  /// The oldest time that is sorted or in the heap.
  SERIATE_INLINE ticks first_in_order() const noexcept {
    const ticks first = sorted_ != 0 ? order_(front_[0]) : last_tick;
    return heap_.empty() ? first : lesser(first, order_(heap_[0].event));
  }

  /// Whether an event that is unsorted, or in the wheel, might have to come before one of this time that is not.
  bool may_be_overtaken(ticks time) const noexcept {
    if (Order::breaks_ties && time == first_unsorted_) return front_.size() != sorted_ || wheel_.size() != 0;
    return time > first_unsorted_;
  }

  /// Returns false if an event of this time belongs in the wheel after all.
  SERIATE_NOINLINE bool makes_room_at_front(ticks time) {
    if (size() == 0) is_gathered_ = true;
    if (size() == wheel_.size()) boundary_ = wheel_.origin();
    if (front_.size() >= most_at_front) give_up_sorting();
    if (!is_gathered_ && time >= boundary_) return false;
    front_.make_room(1);
    return true;
  }

  void take_from_wheel(ticks last, std::size_t count, std::size_t& effort) {
    const bool gathers = removed_ >= gather_after_ && size() <= most_at_front / 2 && heap_.empty();
    // A slot with a large share of all events has a range that new ones would often fall into.
    const std::size_t ahead = lesser(lesser(most_at_front / 4, wheel_.size() / 8), credit_);
    const wanted_entries some{last, front_.size() + lesser(count, batch),
                              lesser(most_at_front, greater(count, ahead + few)), ahead};
    const scope_exit note([&] { boundary_ = greater(boundary_, wheel_.origin()); });
    wheel_.take(gathers ? wanted_entries{last_tick, no_limit, no_limit, 0} : some, front_, boundary_, effort);
    is_gathered_ = gathers && wheel_.size() == 0;
  }

  void sort_front() {
    const auto before = [&](const Event& a, const Event& b) { return order_.before(a, b); };
    // With a `Compare`, so many are likely a part of one time. None can leave before the rest have been compared too.
    const bool is_too_long = front_.size() >= most_at_front && (sorted_ != 0 || Order::breaks_ties);
    if (is_too_long || !heap_.empty()) return give_up_sorting();
    credit_ = lesser(credit_ + 2 * (front_.size() - sorted_) + few, most_at_front);
    if (!std::is_sorted(front_.begin() + greater<std::size_t>(sorted_, 1) - 1, front_.end(), before)) {
      if (sorted_ > credit_) return give_up_sorting();
      credit_ -= sorted_;
      sorter_.sort_many(front_.items(), spare_.make_room(front_.size()));
      spare_.extend(front_.size());
      front_.forget_all();
      front_.swap(spare_);
    }
    sorted_ = front_.size();
  }

  /// Finds the unsorted events another place.
  SERIATE_NOINLINE void give_up_sorting() {
    if (is_gathered_) return return_to_wheel();
    credit_ = 0;
    Event* const first = front_.begin() + sorted_;
    Event* next = first;
    const scope_exit close_the_gap([&] {
      if (next != first) detail::relocate(next, static_cast<std::size_t>(front_.end() - next), first);
      front_.forget_back(static_cast<std::size_t>(next - first));
    });
    for (; next != front_.end(); ++next) heap_.push(*next, ++heaped_);
    first_unsorted_ = wheel_.earliest();
  }

  /// Events are not gathered again before many times as many have left, which pays for it.
  void return_to_wheel() {
    constexpr std::uint64_t turnovers = 64;
    wheel_.restart(front_.size());
    for (Event& event : front_)
      wheel_.insert(order_(event), [&](Event* place) { detail::relocate(std::addressof(event), place); });
    front_.forget_all();
    sorted_ = 0;
    boundary_ = 0;
    first_unsorted_ = wheel_.earliest();
    is_gathered_ = false;
    gather_after_ = removed_ + turnovers * (size() + batch);
  }

  [[no_unique_address]] Order order_;
  bool is_gathered_ = true;
  ticks boundary_ = 0;  // Unless gathered, no event in the wheel is before this, and no other is after it.
  ticks first_unsorted_ = last_tick;  // No event that is unsorted, or in the wheel, is before this.
  std::size_t sorted_ = 0;
  std::uint64_t removed_ = 0;
  fifo<Event, Allocator> front_;
  fifo<Event, Allocator> spare_;  // Where the front is sorted to.
  std::size_t credit_ = 0;  // So many events may be sorted again. Each that is sorted for the first time earns two.
  std::uint64_t heaped_ = 0;
  std::uint64_t gather_after_ = 0;  // Until so many have been removed, events are not gathered from the wheel.
  event_sorter<Event, Order, Allocator> sorter_;
  event_heap<Event, Order, Allocator> heap_;
  wheel_type wheel_;
};

}  // namespace seriate::detail
