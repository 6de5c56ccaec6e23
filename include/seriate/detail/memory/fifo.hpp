#pragma once

#include <cstddef>
#include <span>
#include <utility>

#include <seriate/detail/memory/memory.hpp>

namespace seriate::detail {

/// A contiguous queue or list. It can be filled in bulk: make room, construct at `end()`, then `extend`.
/// Unlike a vector it needs of `T` neither assignment nor a default constructor. It also stands in for the vectors that
/// every program would compile, since each type of vector brings over a hundred functions.
template <class T, class Allocator>
class fifo : pinned {
 public:
  explicit fifo(const Allocator& allocator) noexcept : allocator_(allocator) {}
  ~fifo() {
    detail::destroy(begin_, size());
    detail::deallocate(allocator_, storage_, capacity());
  }

  T* begin() const noexcept { return begin_; }
  T* end() const noexcept { return end_; }
  bool empty() const noexcept { return begin_ == end_; }
  bool is_full() const noexcept { return end_ == limit_; }
  std::size_t size() const noexcept { return static_cast<std::size_t>(end_ - begin_); }
  std::size_t room() const noexcept { return static_cast<std::size_t>(limit_ - end_); }
  std::span<T> items() const noexcept { return {begin_, size()}; }
  T& operator[](std::size_t index) const noexcept { return begin_[index]; }
  T& back() const noexcept { return end_[-1]; }

  /// Returns `end()`, with room for `count` more behind it.
  T* make_room(std::size_t count) {
    if (count > room()) grow(size() + count);
    return end_;
  }

  void extend(std::size_t count) noexcept { end_ += count; }

  void push_back(const T& item) {
    ::new (static_cast<void*>(make_room(1))) T(item);
    ++end_;
  }

  void pop_front(std::size_t count) noexcept {
    detail::destroy(begin_, count);
    begin_ += count;
    if (empty()) forget_all();
  }

  /// Gives up objects that have been relocated.
  void forget_all() noexcept { begin_ = end_ = storage_; }
  void forget_back(std::size_t count) noexcept { end_ -= count; }

  /// The allocators are equal.
  void swap(fifo& other) noexcept {
    std::swap(storage_, other.storage_);
    std::swap(begin_, other.begin_);
    std::swap(end_, other.end_);
    std::swap(limit_, other.limit_);
  }

  /// Gives back the storage if it is mostly unused, and over `kept_bytes`. Up to 64 KiB, a busy queue's room is cheaper
  /// to keep than to get again. Items may move. It throws only if there are some.
  void trim(std::size_t kept_bytes = std::size_t{64} << 10) {
    if (capacity() > kept_bytes / sizeof(T) && capacity() / 3 > size()) move_to_new_storage(size() + size() / 2);
  }

 private:
  std::size_t capacity() const noexcept { return static_cast<std::size_t>(limit_ - storage_); }

  /// With as much room left as there are items, a queue that slides along moves each about once.
  SERIATE_NOINLINE void grow(std::size_t needed) {
    const std::size_t count = size();
    if (needed + count > capacity()) return move_to_new_storage(needed + greater(needed / 2, count + count / 2));
    detail::relocate(begin_, count, storage_);
    begin_ = storage_;
    end_ = storage_ + count;
  }

  SERIATE_COLD void move_to_new_storage(std::size_t wanted) {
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
