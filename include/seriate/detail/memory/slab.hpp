#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <stdexcept>

#include <seriate/detail/memory/fifo.hpp>
#include <seriate/detail/memory/memory.hpp>
#include <seriate/detail/support/record_id.hpp>

namespace seriate::detail {


/// Records that never move, named by small numbers. A record is constructed once, with its page, and keeps its fields
/// while it is free, so a generation in it outlives each use. Its destructor is never run.
template <class Record, class Allocator>
class slab : pinned {
 public:
  explicit slab(arena<Allocator>& memory)
      : arena_(&memory), pages_(memory.allocator()), in_use_(memory.allocator()), free_(memory.allocator()) {}

  std::size_t size() const noexcept { return size_; }

  SERIATE_INLINE Record& operator[](record_id id) const noexcept { return pages_[id / page_size][id % page_size]; }

  bool in_use(record_id id) const noexcept { return id / 64 < in_use_.size() && (in_use_[id / 64] & bit(id)) != 0; }

  /// The first record in use from `id` on, or `no_record`.
  record_id next(record_id id) const noexcept {
    std::uint64_t skip = bit(id) - 1;
    for (std::size_t word = id / 64; word < in_use_.size(); ++word, skip = 0) {
      const std::uint64_t rest = in_use_[word] & ~skip;
      if (rest != 0) return static_cast<record_id>(word * 64) + static_cast<record_id>(std::countr_zero(rest));
    }
    return no_record;
  }

  void for_each(auto&& visit) const {
    for (record_id id = next(0); id != no_record; id = next(id + 1)) visit(id);
  }

  /// The record that the next `acquire` takes. It is the last one freed, which is likely still in the cache.
  SERIATE_INLINE record_id vacant() {
    if (free_.empty()) [[unlikely]] {
      find_vacancies();
    }
    return free_.end()[-1];
  }

  SERIATE_INLINE void acquire() noexcept {
    mark_used(free_.end()[-1]);
    free_.forget_back(1);
  }

  /// Makes the record `id` exist. `acquire_at` then takes it.
  Record& vacant_at(record_id id) {
    add_page(id / page_size);
    return (*this)[id];
  }

  void acquire_at(record_id id) noexcept {
    mark_used(id);
    free_.forget_all();
    searched_pages_ = 0;
  }

  SERIATE_INLINE void release(record_id id) noexcept {
    in_use_[id / 64] &= ~bit(id);
    --size_;
    *free_.end() = id;
    free_.extend(1);
  }

 private:
  static constexpr record_id page_size = 128;
  static constexpr std::size_t most_pages = no_record / page_size;

  static constexpr std::uint64_t bit(record_id id) noexcept { return std::uint64_t{1} << (id % 64); }

  SERIATE_INLINE void mark_used(record_id id) noexcept {
    in_use_[id / 64] |= bit(id);
    ++size_;
  }

  /// Lists the free records of the next page that has some.
  SERIATE_NOINLINE void find_vacancies() {
    for (; free_.empty(); ++searched_pages_) {
      add_page(searched_pages_);
      for (record_id id = (searched_pages_ + 1) * page_size; id-- > searched_pages_ * page_size;) {
        *free_.end() = id;
        free_.extend(in_use(id) ? 0 : 1);
      }
    }
  }

  void add_page(std::size_t page) {
    if (page >= most_pages) fail<std::length_error>("seriate: too many keys or timers (the limit is 2^32 - 128)");
    if (page >= pages_.size()) {
      in_use_.resize((page + 1) * (page_size / 64));
      pages_.resize(page + 1);
    }
    if (pages_[page] != nullptr) return;
    free_.make_room(records_ + page_size + 1 - free_.size());  // So that `release` always has room.
    void* memory = arena_->carve(page_size * sizeof(Record), (std::max)(cache_line, alignof(Record)));
    pages_[page] = static_cast<Record*>(memory);
    std::uninitialized_default_construct_n(pages_[page], page_size);
    records_ += page_size;
  }

  arena<Allocator>* arena_;
  vector<Record*, Allocator> pages_;
  vector<std::uint64_t, Allocator> in_use_;
  fifo<record_id, Allocator> free_;
  std::size_t size_ = 0;
  std::size_t records_ = 0;
  record_id searched_pages_ = 0;
};

}  // namespace seriate::detail
