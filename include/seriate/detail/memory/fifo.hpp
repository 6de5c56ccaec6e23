#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <utility>

#include <seriate/detail/memory/memory.hpp>

namespace seriate::detail {

/// A contiguous queue that is filled in bulk: make room, construct at `end()`, then `extend`.
/// Unlike a vector it needs of `T` neither assignment nor a default constructor.
template <class T, class Allocator>
class fifo : pinned {
 public:
  explicit fifo(const Allocator& allocator) noexcept : allocator_(allocator) {}
  ~fifo() {
    std::destroy(begin_, end_);
    detail::deallocate(allocator_, storage_, capacity());
  }

  T* begin() const noexcept { return begin_; }
  T* end() const noexcept { return end_; }
  bool empty() const noexcept { return begin_ == end_; }
  bool is_full() const noexcept { return end_ == limit_; }
  std::size_t size() const noexcept { return static_cast<std::size_t>(end_ - begin_); }
  std::size_t room() const noexcept { return static_cast<std::size_t>(limit_ - end_); }
  std::span<T> items() const noexcept { return {begin_, end_}; }

  /// Returns `end()`, with room for `count` more behind it.
  SERIATE_INLINE T* make_room(std::size_t count) {
    if (count > room()) grow(size() + count);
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

  /// The allocators are equal.
  void swap(fifo& other) noexcept {
    for (const auto part : {&fifo::storage_, &fifo::begin_, &fifo::end_, &fifo::limit_})
      std::swap(this->*part, other.*part);
  }

  /// Gives back the storage if it is large and mostly unused. Items may move. It throws only if there are some.
  SERIATE_INLINE void trim() {
    if (capacity() > always_kept && capacity() / 3 > size()) [[unlikely]] {
      move_to_new_storage(size() + size() / 2);
    }
  }

 private:
  /// Up to 64 KiB, room is cheaper to keep than to get again.
  static constexpr std::size_t always_kept = (std::size_t{64} << 10) / sizeof(T);

  std::size_t capacity() const noexcept { return static_cast<std::size_t>(limit_ - storage_); }

  /// With as much room left as there are items, a queue that slides along moves each about once.
  SERIATE_NOINLINE void grow(std::size_t needed) {
    const std::size_t count = size();
    if (needed + count > capacity()) return move_to_new_storage(needed + greater(needed / 2, count + count / 2));
    detail::relocate(begin_, count, storage_);
    begin_ = storage_;
    end_ = storage_ + count;
  }

  SERIATE_NOINLINE void move_to_new_storage(std::size_t wanted) {
    const std::size_t count = size();
    T* const storage = wanted == 0 ? nullptr : detail::allocate<T>(allocator_, wanted);
    detail::relocate(begin_, count, storage);
    detail::deallocate(allocator_, storage_, capacity());
    begin_ = storage_ = storage;
    end_ = storage + count;
    limit_ = storage + wanted;
  }

  [[no_unique_address]] Allocator allocator_;
  T* storage_ = nullptr;
  T* begin_ = nullptr;
  T* end_ = nullptr;
  T* limit_ = nullptr;
};

}  // namespace seriate::detail
