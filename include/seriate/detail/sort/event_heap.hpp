#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>

#include <seriate/detail/memory/paged_array.hpp>
#include <seriate/types/time.hpp>

namespace seriate::detail {

/// A binary heap of events, each with a number that decides between equal ones. Every call is O(log n), growth
/// included, and its memory follows its size. Unlike `std::priority_queue` it assigns no event, and it compares before
/// it moves, so whatever throws changes nothing.
template <class Event, class Order, class Allocator>
class event_heap : pinned {
 public:
  struct entry {
    std::uint64_t number;
    Event event;
  };

  event_heap(const Order& order, const Allocator& allocator) : order_(order), entries_(allocator) {}
  ~event_heap() {
    for (std::size_t i = 0; i < size_; ++i) std::destroy_at(&entries_[i]);
  }

  bool empty() const noexcept { return size_ == 0; }
  std::size_t size() const noexcept { return size_; }
  /// The first event is at 0.
  entry& operator[](std::size_t index) const noexcept { return entries_[index]; }

  /// Relocates `event` into the heap.
  void push(Event& event, std::uint64_t number) {
    entries_.reserve(size_ + 1);
    std::size_t place = size_;
    while (place != 0 && before(event, number, entries_[parent(place)])) place = parent(place);
    for (std::size_t hole = size_++; hole != place; hole = parent(hole)) move(parent(hole), hole);
    ::new (&entries_[place]) entry{number, Event(std::move(event))};
    std::destroy_at(std::addressof(event));
  }

  /// Relocates the first event to `out`.
  void pop_to(Event* out) {
    const auto precedes = [&](std::size_t a, std::size_t b) {
      return before(entries_[a].event, entries_[a].number, entries_[b]);
    };
    const std::size_t last = size_ - 1;
    // The last entry belongs on the path of lesser children, and most likely near its end.
    std::size_t place = 0;
    for (std::size_t left = 1; left < last; left = 2 * place + 1)
      place = left + (left + 1 < last && precedes(left + 1, left));
    while (place != 0 && precedes(last, place)) place = parent(place);

    detail::relocate(std::addressof(entries_[0].event), out);
    for (auto depth = static_cast<unsigned>(std::bit_width(place + 1)) - 1; depth-- > 0;) {
      const std::size_t on_path = ((place + 1) >> depth) - 1;
      move(on_path, parent(on_path));
    }
    if (place != last) move(last, place);
    size_ = last;
    if (entries_.capacity() > size_ + size_ / 2 + 8 * page_size) entries_.shrink_to(size_ + size_ / 4 + 4 * page_size);
  }

 private:
  static constexpr std::size_t page_size = std::bit_floor(greater<std::size_t>(4, 4096 / sizeof(entry)));

  static constexpr std::size_t parent(std::size_t child) noexcept { return (child - 1) / 2; }

  SERIATE_INLINE bool before(const Event& event, std::uint64_t number, const entry& other) const {
    const ticks time = order_(event);
    const ticks other_time = order_(other.event);
    const bool is_earlier = number < other.number;
    if constexpr (Order::breaks_ties) {
      if (time == other_time)
        return is_earlier ? !order_.before(other.event, event) : order_.before(event, other.event);
    }
    return (time < other_time) | ((time == other_time) & is_earlier);
  }

  void move(std::size_t from, std::size_t to) noexcept { detail::relocate(&entries_[from], &entries_[to]); }

  [[no_unique_address]] Order order_;
  paged_array<entry, Allocator, page_size> entries_;
  std::size_t size_ = 0;
};

}  // namespace seriate::detail
