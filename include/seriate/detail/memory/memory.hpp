// Raw memory from the user's allocator.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <new>
#include <vector>

#include <seriate/detail/memory/huge_pages.hpp>
#include <seriate/detail/support/hints.hpp>
#include <seriate/detail/support/lifetime.hpp>

namespace seriate::detail {

/// The unit in which room for many `T`s is allocated, so that it starts on a cache line.
template <std::size_t Size>
struct alignas(Size) aligned_line {};
template <class T>
using line_for = aligned_line<greater(cache_line, alignof(T))>;

/// Not every allocator aligns further than `malloc` does. So such a `T` is placed in a larger allocation, with its
/// distance from the start before it. This is the size of that allocation.
template <class T>
constexpr std::size_t padded_count(std::size_t count) noexcept {
  return (count * sizeof(T) + alignof(T) + sizeof(std::max_align_t) - 1) / sizeof(std::max_align_t);
}

/// Only the standard allocator's memory goes on huge pages. How any other is paged is its owner's business.
template <class T, class Allocator>
T* allocate([[maybe_unused]] const Allocator& allocator, std::size_t count) {
  if (count > SIZE_MAX / 2 / sizeof(T)) fail<std::bad_alloc>();
  if constexpr (standard_allocator<Allocator>) {
    return static_cast<T*>(detail::allocate_bytes(count * sizeof(T), alignof(T)));
  } else if constexpr (alignof(T) > alignof(std::max_align_t)) {
    auto* start = reinterpret_cast<std::byte*>(detail::allocate<std::max_align_t>(allocator, padded_count<T>(count)));
    const std::size_t distance = alignof(T) - reinterpret_cast<std::uintptr_t>(start) % alignof(T);
    std::memcpy(start + distance - sizeof distance, &distance, sizeof distance);
    return reinterpret_cast<T*>(start + distance);
  } else {
    return rebound<Allocator, T>(allocator).allocate(count);
  }
}

/// `for_good` is for a large piece that is not likely to be wanted again, which should leave the process.
template <class T, class Allocator>
void deallocate([[maybe_unused]] const Allocator& allocator, T* memory, std::size_t count,
                [[maybe_unused]] bool for_good = false) noexcept {
  if (memory == nullptr) return;
  if constexpr (standard_allocator<Allocator>) {
    detail::free_bytes(static_cast<void*>(memory), count * sizeof(T), alignof(T), for_good);
  } else if constexpr (alignof(T) > alignof(std::max_align_t)) {
    auto* const place = reinterpret_cast<std::byte*>(memory);
    std::size_t distance = 0;
    std::memcpy(&distance, place - sizeof distance, sizeof distance);
    detail::deallocate(allocator, reinterpret_cast<std::max_align_t*>(place - distance), padded_count<T>(count));
  } else {
    rebound<Allocator, T>(allocator).deallocate(memory, count);
  }
}

/// For a standard container of a user's objects: it aligns them even if `Allocator` aligns no further than `malloc`.
template <class T, class Allocator>
struct aligning_allocator {
  using value_type = T;

  explicit aligning_allocator(const Allocator& source) noexcept : inner(source) {}
  template <class Other>
  // NOLINTNEXTLINE(*-explicit-*): containers convert allocators implicitly
  aligning_allocator(const aligning_allocator<Other, Allocator>& other) noexcept : inner(other.inner) {}

  T* allocate(std::size_t count) { return detail::allocate<T>(inner, count); }
  void deallocate(T* memory, std::size_t count) noexcept { detail::deallocate(inner, memory, count); }
  template <class Object, class... Args>
  void construct(Object* place, Args&&... args) {
    detail::construct(inner, place, std::forward<Args>(args)...);
  }
  bool operator==(const aligning_allocator& other) const noexcept { return inner == other.inner; }

  [[no_unique_address]] Allocator inner;
};

template <class T, class Allocator>
using vector = std::vector<T, rebound<Allocator, T>>;

/// As `new`, with an allocator.
template <class T, class Allocator>
T* create(const Allocator& allocator, const auto&... arguments) {
  T* const memory = detail::allocate<T>(allocator, 1);
  scope_exit undo([&] { detail::deallocate(allocator, memory, 1); });
  T* const made = ::new (static_cast<void*>(memory)) T(arguments...);
  undo.dismiss();
  return made;
}

/// As `delete`.
template <class T, class Allocator>
void discard(const Allocator& allocator, T* made) noexcept {
  if (made != nullptr) made->~T();
  detail::deallocate(allocator, made, 1);
}

}  // namespace seriate::detail
