#pragma once

#include <memory>
#include <new>
#include <utility>

#include <seriate/detail/memory/memory.hpp>

namespace seriate::detail::sequence {

/// For giving memory back, which takes a smaller allocation first. If that fails, the larger one still serves.
void unless_out_of_memory(auto tidy) {
#if defined(__cpp_exceptions) || defined(_CPPUNWIND)
  try {
    tidy();
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch)
  }
#else
  tidy();
#endif
}

/// A part that most buffers never need, and that costs them only a pointer.
template <class T, class Allocator>
class on_demand {
 public:
  explicit on_demand(const Allocator& allocator) noexcept : allocator_(allocator) {}
  on_demand(on_demand&& other) noexcept : allocator_(other.allocator()), part_(std::exchange(other.part_, nullptr)) {}
  on_demand& operator=(on_demand&&) = delete;
  ~on_demand() { reset(); }

  explicit operator bool() const noexcept { return part_ != nullptr; }
  T& operator*() const noexcept { return *part_; }
  T* operator->() const noexcept { return part_; }
  const Allocator& allocator() const noexcept { return allocator_; }

  /// The part, which is first made from these arguments if there is none.
  template <class... Args>
  SERIATE_INLINE T& get(const Args&... args) {
    if (part_ == nullptr) [[unlikely]] {
      create(args...);
    }
    return *part_;
  }

  void reset() noexcept {
    if (part_ != nullptr) std::destroy_at(part_);
    detail::deallocate(allocator_, std::exchange(part_, nullptr), 1);
  }

  /// The allocators must be equal.
  void swap(on_demand& other) noexcept { std::swap(part_, other.part_); }

 private:
  template <class... Args>
  SERIATE_NOINLINE void create(const Args&... args) {
    T* const memory = detail::allocate<T>(allocator_, 1);
    scope_exit undo([&] { detail::deallocate(allocator_, memory, 1); });
    part_ = std::construct_at(memory, args...);
    undo.dismiss();
  }

  [[no_unique_address]] Allocator allocator_;
  T* part_ = nullptr;
};

}  // namespace seriate::detail::sequence
