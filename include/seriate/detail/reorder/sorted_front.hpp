// The oldest events of a reorder buffer, which are not in its wheel.
//
//     | ready: sorted | unsorted: after all that are ready, and equal times in the order of their arrival |
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

#include <seriate/detail/memory/fifo.hpp>
#include <seriate/detail/sort/event_sorter.hpp>

namespace seriate::detail {

/// Whatever throws here leaves every event held.
template <class Event, class Order, class Allocator>
class sorted_front {
 public:
  sorted_front(const Order& order, const Allocator& allocator)
      : order_(order), sorter_(order, allocator), ready_(allocator), unsorted_(allocator) {}

  std::size_t size() const noexcept { return ready_.size() + unsorted_.size(); }
  std::span<Event> ready() const noexcept { return ready_.items(); }
  fifo<Event, Allocator>& unsorted() noexcept { return unsorted_; }
  const fifo<Event, Allocator>& unsorted() const noexcept { return unsorted_; }

  void pop_ready(std::size_t count) noexcept { ready_.pop_front(count); }
  /// Gives up the last ready events, which have been relocated.
  void forget_ready(std::size_t count) noexcept { ready_.forget_back(count); }

  /// Makes all events ready.
  SERIATE_INLINE void sort() {
    if (!unsorted_.empty()) sort_unsorted();
  }

  /// The same, if none is ready and the unsorted ones are in order as they are.
  void accept_order() noexcept { ready_.swap(unsorted_); }

  /// Has `make` construct `event` in its place among the ready ones, unless it would overtake more than a few.
  SERIATE_INLINE bool try_insert(const Event& event, auto&& make) {
    sort();
    Event* const end = ready_.make_room(2);
    if (ready_.size() > few && order_.before(event, end[-1 - static_cast<std::ptrdiff_t>(few)])) return false;
    Event* place = end;
    while (place != ready_.begin() && order_.before(event, place[-1])) --place;
    if (place == end) {
      make(end);
    } else {
      make(end + 1);
      for (Event* hole = end; hole != place; --hole) detail::relocate(hole - 1, hole);
      detail::relocate(end + 1, place);
    }
    ready_.extend(1);
    return true;
  }

  /// Makes room for `count` unsorted events, none of them before `oldest`, unless they would overtake more than that.
  bool try_reopen(ticks oldest, std::size_t count) {
    sort();
    const Event* const staying = std::partition_point(ready_.begin(), ready_.end(), [&](const Event& event) {
      return Order::breaks_ties ? order_(event) < oldest : order_(event) <= oldest;
    });
    const auto overtaken = static_cast<std::size_t>(ready_.end() - staying);
    if (overtaken > count) return false;
    detail::relocate(ready_.end() - overtaken, overtaken, unsorted_.make_room(overtaken + count));
    ready_.forget_back(overtaken);
    unsorted_.extend(overtaken);
    return true;
  }

  /// Gives back the spare room, if there is much.
  SERIATE_NOINLINE void trim() {
    ready_.trim();
    unsorted_.trim();
  }

  void reserve_like(const sorted_front& other) {
    ready_.make_room(other.ready_.size());
    unsorted_.make_room(other.unsorted_.size());
  }

  /// Has `make(place, event)` construct a counterpart of each event of `other`, after `reserve_like`.
  void adopt(sorted_front& other, auto& make) {
    for (const auto part : {&sorted_front::ready_, &sorted_front::unsorted_}) {
      for (Event& event : other.*part) {
        make((this->*part).end(), event);
        (this->*part).extend(1);
      }
    }
  }

 private:
  static constexpr std::size_t few = std::clamp<std::size_t>(2048 / sizeof(Event), 8, 64);

  SERIATE_NOINLINE void sort_unsorted() {
    sorter_.sort(unsorted_.items(), ready_.make_room(unsorted_.size()));
    ready_.extend(unsorted_.size());
    unsorted_.forget_all();
  }

  [[no_unique_address]] Order order_;
  event_sorter<Event, Order, Allocator> sorter_;
  fifo<Event, Allocator> ready_;
  fifo<Event, Allocator> unsorted_;
};

}  // namespace seriate::detail
