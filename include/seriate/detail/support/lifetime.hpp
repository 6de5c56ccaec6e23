// Moving objects between raw storage, and undoing work when a scope is left.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstring>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>

#include <seriate/detail/support/config.hpp>

namespace seriate::detail {

template <class Allocator, class T>
using rebound = typename std::allocator_traits<Allocator>::template rebind_alloc<T>;

template <class Allocator>
concept standard_allocator = std::same_as<Allocator, std::allocator<typename Allocator::value_type>>;

/// Constructs a `T` as a container would, so that a `T` that takes an allocator gets this one.
template <class T, class Allocator, class... Args>
SERIATE_INLINE void construct([[maybe_unused]] const Allocator& allocator, T* place, Args&&... args) {
  if constexpr (standard_allocator<Allocator>) {
    ::new (static_cast<void*>(place)) T(std::forward<Args>(args)...);
  } else {
    rebound<Allocator, T> typed(allocator);
    std::allocator_traits<rebound<Allocator, T>>::construct(typed, place, std::forward<Args>(args)...);
  }
}

/// As `std::destroy_n`, which takes several functions to compile for each type.
template <class T>
void destroy(T* first, std::size_t count) noexcept {
  for (std::size_t i = 0; i < count; ++i) first[i].~T();
}

/// Moves an object to raw storage, and ends the original's life.
template <class T>
SERIATE_INLINE void relocate(T* from, T* to) noexcept {
  ::new (static_cast<void*>(to)) T(std::move(*from));
  from->~T();
}

/// The ranges may overlap only if `to` is below `from`.
template <class T>
SERIATE_INLINE void relocate(T* from, std::size_t count, T* to) noexcept {
  if constexpr (std::is_trivially_copyable_v<T>) {
    if (count != 0) std::memmove(static_cast<void*>(to), from, count * sizeof(T));
  } else {
    for (std::size_t i = 0; i < count; ++i) detail::relocate(from + i, to + i);
  }
}

/// Assigns to what can only be constructed, such as a lambda or some allocators.
template <class T>
void replace(T& target, T& source) noexcept {
  if constexpr (!std::is_empty_v<T>) {
    std::destroy_at(std::addressof(target));
    std::construct_at(std::addressof(target), std::move(source));
  }
}

/// Room for a `T`, whose life its holder begins and ends.
template <class T>
union uninitialized {
  uninitialized() noexcept {}  // NOLINT(modernize-use-equals-default): that would be deleted for most T
  uninitialized(const uninitialized&) = delete;
  uninitialized& operator=(const uninitialized&) = delete;
  ~uninitialized() {}  // NOLINT(modernize-use-equals-default)
  T value;
};

/// Takes the place of a member that a configuration does not need. Different tags can share an address.
template <class Tag>
struct unused {
  constexpr explicit unused(const auto&... /*ignored*/) noexcept {}
  constexpr unused() noexcept = default;
};

template <bool Needed, class T>
using only_if = std::conditional_t<Needed, T, unused<T>>;

template <std::invocable Action>
class scope_exit {
 public:
  explicit scope_exit(Action action) noexcept : action_(std::move(action)) {}
  scope_exit(const scope_exit&) = delete;
  scope_exit& operator=(const scope_exit&) = delete;
  SERIATE_INLINE ~scope_exit() {
    if (active_) action_();
  }
  void dismiss() noexcept { active_ = false; }

 private:
  Action action_;
  bool active_ = true;
};

template <class Action>
scope_exit(Action) -> scope_exit<Action>;

/// A base for the parts that point into one another, and so stay where they were made.
struct pinned {
  pinned() = default;
  pinned(const pinned&) = delete;
  pinned& operator=(const pinned&) = delete;
  ~pinned() = default;
};

}  // namespace seriate::detail
