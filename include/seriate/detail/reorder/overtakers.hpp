// The events of a reorder buffer that have a place in neither its wheel nor its sorted front, in a heap:
// - those that arrive older than many that have already left the wheel, as between the slices of a flush;
// - those of one time, if there are too many for `Compare` to sort in one step.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include <seriate/detail/sort/paged_heap.hpp>
#include <seriate/types/time.hpp>

namespace seriate::detail {

/// Whatever throws here changes nothing.
template <class Event, class Order, class Allocator>
class overtakers {
 public:
  overtakers(const Order& order, const Allocator& allocator) : order_(order), heap_(allocator) {}

  bool empty() const noexcept { return heap_.empty(); }
  std::size_t size() const noexcept { return heap_.size(); }
  const Event& first() const noexcept { return heap_[0].event.value; }
  /// The newest time that has been pushed since it was empty.
  ticks newest() const noexcept { return empty() ? 0 : newest_; }

  /// Has `make` construct `event`, which comes after those that are equal to it.
  void push(const Event& event, auto&& make) {
    const ticks newest_after = greater(newest(), order_(event));
    heap_.reserve(1);
    heap_.push([&](const numbered& other) { return order_.before(event, other.event.value); },
               [&](numbered* place) { ::new (place) numbered(++arrivals_, make); });
    newest_ = newest_after;
  }

  /// Moves the first event to raw storage.
  void pop_to(Event* place) {
    const auto before = [&](const numbered& a, const numbered& b) {
      return a.arrival < b.arrival ? !order_.before(b.event.value, a.event.value)
                                   : order_.before(a.event.value, b.event.value);
    };
    heap_.pop(before, [&](numbered& least) { ::new (static_cast<void*>(place)) Event(std::move(least.event.value)); });
  }

  /// Visits the events in the order of their arrival.
  void for_each_span(const Allocator& allocator, auto&& visit) const {
    vector<numbered*, Allocator> all(size(), nullptr, allocator);
    for (std::size_t i = 0; i < size(); ++i) all[i] = &heap_[i];
    std::ranges::sort(all, {}, &numbered::arrival);
    for (numbered* each : all) visit(std::span<Event>(std::addressof(each->event.value), 1));
  }

  void reserve(std::size_t count) { heap_.reserve(count); }

  /// Has `make(place, event)` construct a counterpart of each event of `other`. This one is new, and has room.
  void adopt(const overtakers& other, auto&& make) {
    for (std::size_t i = 0; i < other.size(); ++i) {
      numbered& from = other.heap_[i];
      const auto make_this = [&](Event* place) { make(place, from.event.value); };
      heap_.push([](const numbered& /*parent*/) { return false; },
                 [&](numbered* place) { ::new (place) numbered(from.arrival, make_this); });
    }
    arrivals_ = other.arrivals_;
    newest_ = other.newest_;
  }

 private:
  struct numbered {
    numbered(std::uint64_t number, auto& make) : arrival(number) { make(std::addressof(event.value)); }
    numbered(numbered&& other) noexcept : arrival(other.arrival) {
      ::new (static_cast<void*>(std::addressof(event.value))) Event(std::move(other.event.value));
    }
    ~numbered() { std::destroy_at(std::addressof(event.value)); }

    std::uint64_t arrival;
    uninitialized<Event> event;
  };

  [[no_unique_address]] Order order_;
  paged_heap<numbered, Allocator> heap_;
  std::uint64_t arrivals_ = 0;
  ticks newest_ = 0;
};

}  // namespace seriate::detail
