#pragma once

#include <cstddef>
#include <utility>

#include <seriate/detail/memory/memory.hpp>

namespace seriate::detail {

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

}  // namespace seriate::detail
