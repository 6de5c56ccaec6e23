#pragma once

#include <cstddef>
#include <memory>
#include <type_traits>

#include <seriate/detail/memory/record_pool.hpp>

namespace seriate::detail {

/// A field of each record of a `record_pool` that most programs never use. It takes no memory until it is written, and
/// until then reads as `T{}`.
template <class T, class Allocator>
  requires std::is_trivially_copyable_v<T>
class column : pinned {
 public:
  explicit column(const Allocator& allocator) : pages_(allocator) {}
  ~column() { cut_to(0); }

  /// Null where nothing nearby was ever reserved.
  SERIATE_INLINE T* find(record_id id) const noexcept {
    const std::size_t page = id / records_per_page;
    return page < pages_.size() && pages_[page] != nullptr ? pages_[page] + id % records_per_page : nullptr;
  }

  /// For a record that has been reserved.
  SERIATE_INLINE T& operator[](record_id id) const noexcept {
    return pages_[id / records_per_page][id % records_per_page];
  }

  SERIATE_INLINE T& reserve(record_id id) {
    T* const found = find(id);
    return found != nullptr ? *found : add_page_for(id);
  }

  /// Frees the pages from the record `limit` on.
  void cut_to(record_id limit) noexcept {
    for (; pages_.size() > limit / records_per_page; pages_.pop_back())
      detail::deallocate(pages_.get_allocator(), pages_.back(), records_per_page);
  }

 private:
  SERIATE_NOINLINE T& add_page_for(record_id id) {
    const std::size_t page = id / records_per_page;
    if (page >= pages_.size()) pages_.resize(page + 1);
    pages_[page] = detail::allocate<T>(pages_.get_allocator(), records_per_page);
    std::uninitialized_value_construct_n(pages_[page], records_per_page);
    return (*this)[id];
  }

  vector<T*, Allocator> pages_;
};

}  // namespace seriate::detail
