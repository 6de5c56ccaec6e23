#pragma once

#include <cstddef>
#include <memory>
#include <numeric>
#include <type_traits>

#include <seriate/detail/memory/memory.hpp>
#include <seriate/detail/support/hints.hpp>
#include <seriate/detail/support/lifetime.hpp>

namespace seriate::detail {

/// An array that grows and shrinks at its end without moving anything, so no call is long. Its owner constructs and
/// destroys the elements.
///
/// An index leads to its element through a table of small pages. Pages are allocated in runs, each half as large as
/// all before it, so that a large array lies on huge pages.
template <class T, class Allocator, std::size_t PageSize>
class paged_array : pinned {
 public:
  explicit paged_array(const Allocator& allocator) : pages_(allocator), run_starts_(allocator) {}
  ~paged_array() {
    while (capacity() != 0) drop_last_run();
  }

  SERIATE_INLINE T& operator[](std::size_t index) const noexcept { return pages_[index / PageSize][index % PageSize]; }

  std::size_t capacity() const noexcept { return pages_.size() * PageSize; }

  /// What the capacity would be after `drop_last_run`.
  std::size_t last_run_start() const noexcept { return run_starts_.empty() ? 0 : run_starts_.back() * PageSize; }

  SERIATE_NOINLINE void add_run() {
    const std::size_t first = pages_.size();
    std::size_t count = first / 2 + 1;
    if (count >= fills_huge_pages) count -= count % fills_huge_pages;
    detail::reserve_one(run_starts_);
    pages_.reserve(first + count);
    T* const run = detail::allocate<T>(pages_.get_allocator(), count * PageSize);
    run_starts_.push_back(first);
    for (std::size_t page = 0; page < count; ++page) pages_.push_back(run + page * PageSize);
  }

  /// No element may live there.
  void drop_last_run() noexcept {
    const std::size_t first = run_starts_.back();
    detail::give_back(pages_.get_allocator(), pages_[first], (pages_.size() - first) * PageSize);
    pages_.resize(first);
    run_starts_.pop_back();
  }

  /// Gives back the part of the table that dropped runs have left unused.
  void trim_table() { detail::trim(pages_); }

 private:
  /// So many pages make a whole number of huge pages, which `allocate` then aligns.
  static constexpr std::size_t fills_huge_pages = huge_page / std::gcd(huge_page, PageSize * sizeof(T));

  vector<T*, Allocator> pages_;
  vector<std::size_t, Allocator> run_starts_;  // In pages.
};

}  // namespace seriate::detail
