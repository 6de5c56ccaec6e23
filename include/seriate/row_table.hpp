#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <utility>

#include <seriate/detail/facade/lazy_core.hpp>
#include <seriate/detail/memory/paged_array.hpp>
#include <seriate/detail/support/core_access.hpp>
#include <seriate/detail/support/observer.hpp>

namespace seriate {
namespace detail {

template <class Row, class Allocator>
class row_core : pinned {
 public:
  struct settings {};

  row_core(settings /*none*/, const Allocator& allocator) : rows_(allocator), allocator_(allocator) {}

  ~row_core() {
    for (std::size_t index = 0; index < size_; ++index) std::destroy_at(std::addressof(at(index)));
  }

  static bool in_callback() noexcept { return false; }
  observed_by<record_observer>& observer() noexcept { return observer_; }
  std::size_t id_limit() const noexcept { return size_; }

  SERIATE_INLINE Row& at(std::size_t index) const noexcept { return rows_[index]; }

  SERIATE_INLINE Row& edit(std::size_t index) noexcept {
    observer_.tell<&record_observer::changed>(static_cast<std::uint32_t>(index));
    return at(index);
  }

  template <class... Args>
  Row& emplace_back(Args&&... args) {
    if (size_ == most_rows) fail<std::length_error>("seriate: too many rows (the limit is 2^32 - 16)");
    rows_.reserve(size_ + 1);
    detail::construct(allocator_, std::addressof(at(size_)), std::forward<Args>(args)...);
    return edit(size_++);
  }

  void pop_back() noexcept { std::destroy_at(std::addressof(edit(--size_))); }

  void adopt(row_core& other) {
    for (std::size_t index = 0; index < other.size_; ++index) emplace_back(std::move(other.edit(index)));
  }

 private:
  static constexpr std::size_t most_rows = 0xffff'fff0;

  paged_array<Row, Allocator, 16> rows_;
  std::size_t size_ = 0;
  observed_by<record_observer> observer_;
  [[no_unique_address]] Allocator allocator_;
};

}  // namespace detail

/// Numbered rows of your own, of which a checkpoint writes only those that have changed. It is like a vector that knows
/// what was edited. Rows keep their addresses as it grows, and it keeps its memory until `clear`.
template <class Row, class Allocator = std::allocator<Row>>
class row_table {
  using core = detail::row_core<Row, Allocator>;

 public:
  using value_type = Row;
  using allocator_type = Allocator;

  /// Allocates nothing.
  row_table() : row_table(Allocator()) {}
  explicit row_table(const Allocator& allocator) : core_({}, allocator) {}

  bool empty() const noexcept { return size() == 0; }
  std::size_t size() const noexcept { return core_.ask(&core::id_limit); }
  Allocator get_allocator() const noexcept { return core_.allocator(); }

  const Row& operator[](std::size_t index) const noexcept {
    SERIATE_ASSERT(index < size(), "seriate: the table has no such row");
    return core_.peek()->at(index);
  }

  /// Notes that the row has changed. Change it before the checkpointer's next call, and call `edit` again after that.
  Row& edit(std::size_t index) noexcept {
    SERIATE_ASSERT(index < size(), "seriate: the table has no such row");
    return core_.get().edit(index);
  }

  /// Adds a row, and returns it as `edit` does. If this throws, nothing has changed.
  template <class... Args>
  Row& emplace_back(Args&&... args) {
    // Not at the top of the class, where a row that is nested in the table's owner would not be complete yet.
    static_assert(std::default_initializable<Row> && std::movable<Row>,
                  "seriate: a row needs a default constructor, and must be movable");
    return core_.get().emplace_back(std::forward<Args>(args)...);
  }

  void pop_back() noexcept {
    SERIATE_ASSERT(!empty(), "seriate: the table has no row");
    core_.get().pop_back();
  }

  void clear() noexcept { empty_clone().swap_state(*this); }

  /// A new table with the same allocator.
  row_table empty_clone() const { return row_table(get_allocator()); }
  /// Exchanges all rows with a table that came from `empty_clone`.
  void swap_state(row_table& other) noexcept { core_.swap_state(other.core_); }

 private:
  friend struct detail::core_access;
  using container = row_table;  // Where `core_access` looks for the core.

  detail::lazy_core<core, typename core::settings, Allocator> core_;
};

}  // namespace seriate
