// Raw memory from the user's allocator.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <new>
#include <vector>

#include <seriate/detail/memory/huge_pages.hpp>
#include <seriate/detail/support/hints.hpp>
#include <seriate/detail/support/lifetime.hpp>

namespace seriate::detail {

template <class T, class Allocator>
using vector = std::vector<T, rebound<Allocator, T>>;

/// The unit in which room for many `T`s is allocated, so that it starts on a cache line.
template <class T>
struct alignas(greater(cache_line, alignof(T))) line_for {
  std::byte first;
};

/// Makes the next `push_back` unable to throw.
template <class T, class Allocator>
SERIATE_INLINE void reserve_one(std::vector<T, Allocator>& items) {
  if (items.size() == items.capacity()) items.reserve(2 * items.size() + 4);
}

/// Gives back the room of a list that has shrunk to a quarter.
template <class T, class Allocator>
void trim(std::vector<T, Allocator>& items) {
  if (items.capacity() > 4 * items.size() + 4096 / sizeof(T)) items.shrink_to_fit();
}

/// How the memory of any other allocator is aligned and paged is its owner's business.
template <class Allocator>
concept standard_allocator = std::same_as<rebound<Allocator, char>, std::allocator<char>>;

/// Not every allocator aligns further than `malloc` does. So such a `T` is placed in a larger allocation, with its
/// distance from the start before it.
template <class T, class Allocator>
concept needs_padding = alignof(T) > alignof(std::max_align_t) && !standard_allocator<Allocator>;

template <class T>
constexpr std::size_t padded_count(std::size_t count) noexcept {
  return (count * sizeof(T) + alignof(T) + sizeof(std::max_align_t) - 1) / sizeof(std::max_align_t);
}

template <class T, class Allocator>
constexpr bool is_mapped(std::size_t count) noexcept {
  return has_huge_pages && standard_allocator<Allocator> && count * sizeof(T) % huge_page == 0 && count != 0;
}

template <class T, class Allocator>
T* allocate(const Allocator& allocator, std::size_t count) {
  if constexpr (needs_padding<T, Allocator>) {
    auto* start = reinterpret_cast<std::byte*>(detail::allocate<std::max_align_t>(allocator, padded_count<T>(count)));
    const std::size_t distance = alignof(T) - reinterpret_cast<std::uintptr_t>(start) % alignof(T);
    std::memcpy(start + distance - sizeof distance, &distance, sizeof distance);
    return reinterpret_cast<T*>(start + distance);
  } else {
    if (is_mapped<T, Allocator>(count)) return static_cast<T*>(detail::map_huge_pages(count * sizeof(T)));
    rebound<Allocator, T> typed(allocator);
    T* memory = std::allocator_traits<rebound<Allocator, T>>::allocate(typed, count);
    if (standard_allocator<Allocator> && count * sizeof(T) >= 2 * huge_page)
      detail::prefer_huge_pages(memory, count * sizeof(T));
    return memory;
  }
}

template <class T, class Allocator>
void deallocate(const Allocator& allocator, T* memory, std::size_t count) noexcept {
  if (memory == nullptr) return;
  if constexpr (needs_padding<T, Allocator>) {
    auto* const place = reinterpret_cast<std::byte*>(memory);
    std::size_t distance = 0;
    std::memcpy(&distance, place - sizeof distance, sizeof distance);
    detail::deallocate(allocator, reinterpret_cast<std::max_align_t*>(place - distance), padded_count<T>(count));
  } else if (is_mapped<T, Allocator>(count)) {
    detail::unmap_huge_pages(memory, count * sizeof(T));
  } else {
    rebound<Allocator, T> typed(allocator);
    std::allocator_traits<rebound<Allocator, T>>::deallocate(typed, memory, count);
  }
}

/// `deallocate`, for a large piece that is not likely to be wanted again. `malloc` would keep it in the process.
template <class T, class Allocator>
void give_back(const Allocator& allocator, T* memory, std::size_t count) noexcept {
  if (standard_allocator<Allocator> && !is_mapped<T, Allocator>(count)) detail::drop_pages(memory, count * sizeof(T));
  detail::deallocate(allocator, memory, count);
}

}  // namespace seriate::detail
