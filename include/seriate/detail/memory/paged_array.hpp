// An array that grows and shrinks at its end without moving anything. So its elements keep their addresses, and no
// call copies them all, as a vector's would.
//
//     table    | page | page | page | page | page |
//                 v      v      v      v      v
//     regions  [      ][      ][                           ]
//
// An index leads to its element through a table of small pages. The pages are cut from larger allocations, the
// *regions*, so that a large array lies on huge pages and a small one takes little memory.
#pragma once

#include <cstddef>
#include <memory>

#include <seriate/detail/memory/fifo.hpp>

namespace seriate::detail {

struct region {
  void* memory;
  std::size_t lines;
  std::size_t first_page;
};

/// It destroys no element. Its owner either uses `reserve`, and constructs and destroys the elements itself, or uses
/// `grow_to` or `at`, whose new elements are `T{}`.
template <class T, class Allocator = std::allocator<T>, std::size_t PageSize = 128>
class paged_array : pinned {
 public:
  explicit paged_array(const Allocator& allocator = Allocator())
      : allocator_(allocator), pages_(allocator), regions_(allocator) {}
  ~paged_array() { shrink_to(0); }

  /// The number of elements that it has room for, which is a whole number of pages.
  std::size_t capacity() const noexcept { return pages_.size() * PageSize; }

  SERIATE_INLINE T& operator[](std::size_t index) const noexcept {
    return static_cast<T*>(pages_[index / PageSize])[index % PageSize];
  }

  /// Null if the array does not reach so far.
  T* find(std::size_t index) const noexcept { return index < capacity() ? std::addressof((*this)[index]) : nullptr; }

  /// Grows the array as far as is needed.
  T& at(std::size_t index) {
    if (index >= capacity()) grow_to(index + 1);
    return (*this)[index];
  }

  void reserve(std::size_t count) {
    while (capacity() < count) add_page();
  }

  SERIATE_NOINLINE void grow_to(std::size_t count) {
    while (capacity() < count) {
      T* const page = add_page();
      for (std::size_t i = 0; i < PageSize; ++i) ::new (static_cast<void*>(page + i)) T();
    }
  }

  /// Drops the pages that the first `count` elements don't need, and frees each region that is left without one.
  void shrink_to(std::size_t count) noexcept {
    if (count < capacity()) pages_.forget_back((capacity() - count) / PageSize);
    for (; !regions_.empty() && regions_.back().first_page >= pages_.size(); regions_.forget_back(1))
      detail::deallocate(allocator_, static_cast<line*>(regions_.back().memory), regions_.back().lines, true);
  }

  /// Gives back the part of the table that dropped pages have left unused.
  void trim_table() { pages_.trim(4096); }

 private:
  using line = line_for<T>;
  static constexpr std::size_t page_bytes = PageSize * sizeof(T);

  SERIATE_COLD T* add_page() {
    pages_.make_room(1);
    const auto used = [&] { return (pages_.size() - regions_.back().first_page) * page_bytes; };
    if (regions_.empty() || used() + page_bytes > regions_.back().lines * sizeof(line)) add_region();
    pages_.push_back(static_cast<std::byte*>(regions_.back().memory) + used());
    return static_cast<T*>(pages_.back());
  }

  /// A region is an eighth of what there is, which bounds the waste. Once that comes near a huge page, it is whole
  /// ones.
  void add_region() {
    std::size_t bytes = (pages_.size() / 8 + 1) * page_bytes;
    if (bytes >= huge_page / 2) bytes = greater(bytes, page_bytes + huge_page - 1) / huge_page * huge_page;
    const std::size_t lines = (bytes + sizeof(line) - 1) / sizeof(line);
    regions_.make_room(1);
    regions_.push_back({detail::allocate<line>(allocator_, lines), lines, pages_.size()});
  }

  [[no_unique_address]] Allocator allocator_;
  fifo<void*, Allocator> pages_;  // Without their type, all arrays share the code of these two.
  fifo<region, Allocator> regions_;
};

}  // namespace seriate::detail
