#pragma once

#include <bit>
#include <cstddef>
#include <memory>

#include <seriate/detail/memory/paged_array.hpp>

namespace seriate::detail {

/// A binary heap whose every call is O(log n), growth included, and whose memory follows its size. Unlike
/// `std::priority_queue` it assigns nothing, and it compares before it moves, so a `before` that throws loses nothing.
template <class T, class Allocator>
class paged_heap : pinned {
 public:
  explicit paged_heap(const Allocator& allocator) : items_(allocator) {}
  ~paged_heap() {
    for (std::size_t i = 0; i < size_; ++i) std::destroy_at(&items_[i]);
  }

  bool empty() const noexcept { return size_ == 0; }
  std::size_t size() const noexcept { return size_; }
  /// The least is at 0.
  T& operator[](std::size_t index) const noexcept { return items_[index]; }

  /// Makes room for `count` more.
  SERIATE_INLINE void reserve(std::size_t count) { items_.reserve(size_ + count); }

  /// Needs room. `precedes(item)` says whether the new item comes before that one, and `make` constructs it at
  /// the address that it is given. If either throws, nothing has changed.
  SERIATE_INLINE void push(auto&& precedes, auto&& make) {
    std::size_t place = size_;
    while (place != 0 && precedes(items_[parent(place)])) place = parent(place);
    uninitialized<T> fresh;
    make(&fresh.value);
    for (std::size_t hole = size_++; hole != place; hole = parent(hole)) move(parent(hole), hole);
    detail::relocate(&fresh.value, &items_[place]);
  }

  /// Removes the least. `take`, which does not throw, may move from it.
  SERIATE_INLINE void pop(auto&& before, auto&& take) {
    const std::size_t last = size_ - 1;
    // The last item belongs on the path of lesser children, and most likely near its end.
    std::size_t place = 0;
    for (std::size_t left = 1; left < last; left = 2 * place + 1) {
      place = left + (left + 1 < last && before(items_[left + 1], items_[left]));
    }
    while (place != 0 && before(items_[last], items_[place])) place = parent(place);

    take(items_[0]);
    std::destroy_at(&items_[0]);
    for (auto depth = static_cast<unsigned>(std::bit_width(place + 1)) - 1; depth-- > 0;) {
      const std::size_t on_path = ((place + 1) >> depth) - 1;
      move(on_path, parent(on_path));
    }
    if (place != last) move(last, place);
    shrink();
  }

  /// Removes the item that is quickest to remove, which is at `size() - 1`.
  void pop_back() noexcept {
    std::destroy_at(&items_[size_ - 1]);
    shrink();
  }

 private:
  static constexpr std::size_t page_size = std::bit_floor(greater<std::size_t>(4, 4096 / sizeof(T)));

  static constexpr std::size_t parent(std::size_t child) noexcept { return (child - 1) / 2; }

  SERIATE_INLINE void move(std::size_t from, std::size_t to) noexcept { detail::relocate(&items_[from], &items_[to]); }

  SERIATE_INLINE void shrink() noexcept {
    --size_;
    if (items_.capacity() > 2 * size_ + 8 * page_size) [[unlikely]] {
      items_.shrink_to(size_ + size_ / 2 + 4 * page_size);
    }
  }

  paged_array<T, Allocator, page_size> items_;
  std::size_t size_ = 0;
};

}  // namespace seriate::detail
