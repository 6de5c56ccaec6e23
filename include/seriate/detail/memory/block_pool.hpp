#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstring>

#include <seriate/detail/memory/memory.hpp>

namespace seriate::detail {

/// Raw blocks with room for `2^size_class` events. Small ones are recycled, and large ones go back to the allocator.
template <class Event, class Allocator>
class block_pool {
 public:
  explicit block_pool(arena<Allocator>& memory) noexcept : arena_(&memory) {}

  SERIATE_INLINE Event* acquire(unsigned size_class) {
    if (size_class >= pooled_classes || spare_[size_class] == nullptr) [[unlikely]] {
      return create(size_class);
    }
    void* block = spare_[size_class];
    std::memcpy(static_cast<void*>(&spare_[size_class]), block, sizeof(void*));
    return static_cast<Event*>(block);
  }

  SERIATE_INLINE void release(Event* block, unsigned size_class) noexcept {
    if (size_class >= pooled_classes)
      return detail::deallocate(arena_->allocator(), block, std::size_t{1} << size_class);
    std::memcpy(static_cast<void*>(block), static_cast<const void*>(&spare_[size_class]), sizeof(void*));
    spare_[size_class] = block;
  }

 private:
  /// Up to 16 events or 4 KiB, whichever is more.
  static constexpr unsigned pooled_classes =
      (std::max)(5U, static_cast<unsigned>(std::bit_width(4096 / sizeof(Event))));

  SERIATE_NOINLINE Event* create(unsigned size_class) {
    if (size_class >= pooled_classes) return detail::allocate<Event>(arena_->allocator(), std::size_t{1} << size_class);
    const std::size_t bytes = (std::max)(sizeof(Event) << size_class, sizeof(void*));
    // A block that can touch few cache lines is placed so that it does.
    const std::size_t alignment = (std::max)(alignof(Event), (std::min)(bytes & (0 - bytes), cache_line));
    return static_cast<Event*>(arena_->carve(bytes, alignment));
  }

  arena<Allocator>* arena_;
  std::array<void*, pooled_classes> spare_{};
};

}  // namespace seriate::detail
