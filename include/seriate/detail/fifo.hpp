#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>

#include <seriate/detail/memory.hpp>

namespace seriate::detail {

/// A contiguous queue that is filled in bulk: make room, construct at `end()`, then `extend`.
/// Unlike a vector it needs of `T` neither assignment nor a default constructor.
template <class T, class Allocator>
class fifo : pinned {
 public:
  explicit fifo(const Allocator& allocator) noexcept : allocator_(allocator) {}
  ~fifo() {
    std::destroy(begin_, end_);
    deallocate(allocator_, storage_, capacity_);
  }

  T* begin() const noexcept { return begin_; }
  T* end() const noexcept { return end_; }
  bool empty() const noexcept { return begin_ == end_; }
  std::size_t size() const noexcept { return static_cast<std::size_t>(end_ - begin_); }
  std::span<T> items() const noexcept { return {begin_, end_}; }

  /// Returns `end()`, with room for `count` more behind it.
  SERIATE_INLINE T* make_room(std::size_t count) {
    if (count > capacity_ - static_cast<std::size_t>(end_ - storage_)) grow(size() + count);
    return end_;
  }

  void extend(std::size_t count) noexcept { end_ += count; }

  void pop_front(std::size_t count) noexcept {
    begin_ = std::destroy_n(begin_, count);
    if (empty()) forget_all();
  }

  /// Gives up objects that have been relocated.
  void forget_all() noexcept { begin_ = end_ = storage_; }
  void forget_back(std::size_t count) noexcept { end_ -= count; }

 private:
  SERIATE_NOINLINE void grow(std::size_t needed) {
    const std::size_t count = size();
    // With half of it free, a queue that slides along moves each item about once.
    const std::size_t capacity = 2 * needed <= capacity_ ? capacity_ : needed + greater(needed / 2, 2 * size());
    T* storage = capacity == capacity_ ? storage_ : allocate<T>(allocator_, capacity);
    relocate(begin_, count, storage);
    if (storage != storage_) deallocate(allocator_, storage_, capacity_);
    begin_ = storage_ = storage;
    end_ = storage + count;
    capacity_ = capacity;
  }

  [[no_unique_address]] Allocator allocator_;
  T* storage_ = nullptr;
  T* begin_ = nullptr;
  T* end_ = nullptr;
  std::size_t capacity_ = 0;
};

}  // namespace seriate::detail
