// How `bytes()` learns what an event owns on the heap.
#pragma once

#include <cstddef>
#include <span>

namespace seriate::detail {

template <class Event>
concept has_heap_bytes_member = requires(const Event& event) { static_cast<std::size_t>(event.heap_bytes()); };

template <class Event>
concept has_heap_bytes =
    has_heap_bytes_member<Event> || requires(const Event& event) { static_cast<std::size_t>(heap_bytes(event)); };

/// The event's `heap_bytes`, a member or a function found by ADL. It is 0, at no cost, without either.
template <class Event>
std::size_t heap_bytes_of_one([[maybe_unused]] const Event& event) noexcept {
  if constexpr (has_heap_bytes_member<Event>)
    return event.heap_bytes();
  else if constexpr (has_heap_bytes<Event>)
    return heap_bytes(event);
  return 0;
}

template <class Event>
std::size_t heap_bytes_of([[maybe_unused]] std::span<const Event> events) noexcept {
  std::size_t sum = 0;
  if constexpr (has_heap_bytes<Event>) {
    for (const Event& event : events) sum += detail::heap_bytes_of_one(event);
  }
  return sum;
}

}  // namespace seriate::detail
