// Raw memory from the user's allocator.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#if defined(__linux__) && !defined(SERIATE_NO_HUGE_PAGES)
#include <sys/mman.h>
#endif

#include <seriate/detail/support/hints.hpp>
#include <seriate/detail/support/lifetime.hpp>

namespace seriate::detail {

template <class T, class Allocator>
using vector = std::vector<T, rebound<Allocator, T>>;

/// Makes the next `push_back` unable to throw.
template <class T, class Allocator>
SERIATE_INLINE void reserve_one(std::vector<T, Allocator>& items) {
  if (items.size() == items.capacity()) items.reserve(2 * items.size() + 4);
}

/// A large buffer's time goes to page faults and TLB misses, and huge pages spare it most of both.
inline void prefer_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] std::size_t bytes) noexcept {
#if defined(MADV_HUGEPAGE) && !defined(SERIATE_NO_HUGE_PAGES)
  constexpr std::size_t huge_page = std::size_t{2} << 20;
  if (bytes < 2 * huge_page) return;
  if (std::align(huge_page, huge_page, memory, bytes)) ::madvise(memory, bytes - bytes % huge_page, MADV_HUGEPAGE);
#endif
}

template <class T, class Allocator>
T* allocate(const Allocator& allocator, std::size_t count) {
  rebound<Allocator, T> typed(allocator);
  T* memory = std::allocator_traits<rebound<Allocator, T>>::allocate(typed, count);
  // How the memory of any other allocator is paged is its owner's business.
  if constexpr (std::same_as<rebound<Allocator, T>, std::allocator<T>>)
    detail::prefer_huge_pages(memory, count * sizeof(T));
  return memory;
}

template <class T, class Allocator>
void deallocate(const Allocator& allocator, T* memory, std::size_t count) noexcept {
  rebound<Allocator, T> typed(allocator);
  if (memory != nullptr) std::allocator_traits<rebound<Allocator, T>>::deallocate(typed, memory, count);
}

/// Hands out pieces of ever larger regions, and frees them all at its end. Its users recycle their own pieces.
template <class Allocator>
class arena : pinned {
 public:
  explicit arena(const Allocator& allocator) : allocator_(allocator), regions_(allocator) {}
  ~arena() {
    for (const region& each : regions_) detail::deallocate(allocator_, each.memory, each.bytes);
  }

  const Allocator& allocator() const noexcept { return allocator_; }

  void* carve(std::size_t bytes, std::size_t alignment) {
    if (std::align(alignment, bytes, free_, free_bytes_) == nullptr) {
      add_region(bytes + alignment);
      std::align(alignment, bytes, free_, free_bytes_);
    }
    free_bytes_ -= bytes;
    return std::exchange(free_, static_cast<std::byte*>(free_) + bytes);
  }

 private:
  static constexpr std::size_t smallest_region = std::size_t{4} << 10;
  static constexpr std::size_t largest_region = std::size_t{64} << 20;

  struct region {
    std::byte* memory;
    std::size_t bytes;
  };

  SERIATE_NOINLINE void add_region(std::size_t needed) {
    const std::size_t bytes = (std::max)(needed, std::clamp(total_bytes_ / 2, smallest_region, largest_region));
    detail::reserve_one(regions_);
    regions_.push_back({detail::allocate<std::byte>(allocator_, bytes), bytes});
    total_bytes_ += bytes;
    free_ = regions_.back().memory;
    free_bytes_ = bytes;
  }

  [[no_unique_address]] Allocator allocator_;
  vector<region, Allocator> regions_;
  void* free_ = nullptr;
  std::size_t free_bytes_ = 0;
  std::size_t total_bytes_ = 0;
};

}  // namespace seriate::detail
