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
    if (count != 0) std::memmove(static_cast<void*>(to), static_cast<const void*>(from), count * sizeof(T));
  } else {
    for (std::size_t i = 0; i < count; ++i) detail::relocate(from + i, to + i);
  }
}

/// Assigns to what can only be constructed, such as a lambda or some allocators.
template <class T>
void replace(T& target, T& source) noexcept {
  if constexpr (!std::is_empty_v<T>) {
    target.~T();
    ::new (static_cast<void*>(std::addressof(target))) T(std::move(source));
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

/// A base for what is pointed to, and so stays where it was made.
struct pinned {
  pinned() = default;
  pinned(const pinned&) = delete;
  pinned& operator=(const pinned&) = delete;
  ~pinned() = default;
};

template <std::invocable Action>
class scope_exit : pinned {
 public:
  // `std::move` would be one more function to compile for each action.
  explicit scope_exit(Action action) noexcept : action_(static_cast<Action&&>(action)) {}
  SERIATE_INLINE ~scope_exit() {
    if (active_) action_();
  }
  void dismiss() noexcept { active_ = false; }

 private:
  Action action_;
  bool active_ = true;
};

}  // namespace seriate::detail
