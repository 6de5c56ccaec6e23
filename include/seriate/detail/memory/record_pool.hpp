// Records that are named by small numbers, kept dense so that memory follows their count.
//
// Numbers are handed out in a circle. Keys tend to leave in the order in which they came, so the records that are read
// together lie together. When a quarter of the records are free, `shrink` moves those with the highest numbers down,
// and frees the pages behind them.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <stdexcept>

#include <seriate/detail/memory/memory.hpp>
#include <seriate/detail/support/effort.hpp>
#include <seriate/detail/support/record_id.hpp>

namespace seriate::detail {

inline constexpr record_id records_per_page = 128;

/// A record is constructed with its page, and keeps its fields while it is free. Its destructor is never run.
template <class Record, class Allocator>
class record_pool : pinned {
 public:
  explicit record_pool(const Allocator& allocator) : pages_(allocator), in_use_(allocator), regions_(allocator) {}
  ~record_pool() {
    while (!regions_.empty()) free_last_region();
  }

  std::size_t size() const noexcept { return size_; }
  /// The records below this exist, in use or not.
  record_id limit() const noexcept { return limit_; }

  SERIATE_INLINE Record& operator[](record_id id) const noexcept {
    return pages_[id / records_per_page][id % records_per_page];
  }

  /// For a number from an old note, whose record may be gone: that one if it exists, and else another. There is one.
  SERIATE_INLINE Record& nearest(record_id id) const noexcept {
    if (id >= limit_) [[unlikely]] {
      id = 0;
    }
    return (*this)[id];
  }

  bool in_use(record_id id) const noexcept { return id < limit_ && (in_use_[id / 64] & bit(id)) != 0; }

  /// The first record in use from `id` on, or `no_record`.
  record_id next(record_id id) const noexcept {
    std::uint64_t skip = bit(id) - 1;
    for (std::size_t word = id / 64; word < in_use_.size(); ++word, skip = 0) {
      if (const std::uint64_t rest = in_use_[word] & ~skip; rest != 0) return first_of(word, rest);
    }
    return no_record;
  }

  void for_each(auto&& visit) const {
    for (record_id id = next(0); id != no_record; id = next(id + 1)) visit(id);
  }

  /// The record that the next `acquire` takes.
  SERIATE_INLINE record_id vacant() {
    if (vacancies_ == 0) [[unlikely]] {
      find_vacancies();
    }
    return first_of(word_, vacancies_);
  }

  SERIATE_INLINE void acquire() noexcept {
    in_use_[word_] |= vacancies_ & (0 - vacancies_);
    vacancies_ &= vacancies_ - 1;
    ++size_;
  }

  SERIATE_INLINE void release(record_id id) noexcept {
    in_use_[id / 64] &= ~bit(id);
    --size_;
  }

  bool wants_to_shrink() const noexcept { return size_ < shrink_below_; }

  /// Calls `move(from, to)`, which fills the vacant record `to` and leaves `from` as a free one, or throws and does
  /// neither. Returns whether a page has gone.
  bool shrink(std::size_t& effort, auto&& move) {
    const record_id before = limit_;
    if (usable_ == limit_) {
      usable_ = static_cast<record_id>(greater<std::size_t>(fewest, size_ + size_ / 8 + records_per_page));
      usable_ -= usable_ % records_per_page;
      shrink_below_ = no_limit;
      vacancies_ = 0;
    }
    for (; usable_ != limit_ && effort != 0; detail::spend(effort, 4)) {
      const record_id from = next(limit_ - records_per_page);
      if (from == no_record) {
        drop_last_page();
      } else if (const record_id to = vacant(); usable_ != limit_) {
        move(from, to);
        acquire();
        release(from);
      }
    }
    if (usable_ == limit_) {
      settle();
      detail::trim(pages_), detail::trim(in_use_);
    }
    return limit_ < before;
  }

 private:
  using line = line_for<Record>;

  /// One allocation, which holds the pages from `first_page` on.
  struct region {
    line* memory;
    std::size_t lines;
    std::size_t first_page;
  };

  static constexpr std::size_t page_bytes = records_per_page * sizeof(Record);
  /// So many records are never given back.
  static constexpr record_id fewest = 4 * records_per_page;

  static constexpr std::uint64_t bit(record_id id) noexcept { return std::uint64_t{1} << (id % 64); }
  static record_id first_of(std::size_t word, std::uint64_t bits) noexcept {
    return static_cast<record_id>(word * 64) + static_cast<record_id>(std::countr_zero(bits));
  }

  /// With one record in 32 free, the search takes a step or two for each.
  SERIATE_NOINLINE void find_vacancies() {
    if (size_ + usable_ / 32 >= usable_) {
      if (usable_ == limit_) add_page();
      usable_ = limit_;
      settle();
    }
    while (vacancies_ == 0) {
      word_ = word_ + 1 < usable_ / 64 ? word_ + 1 : 0;
      vacancies_ = ~in_use_[word_];
    }
    detail::prefetch_bytes<lesser<std::size_t>(8 * sizeof(Record), 512)>(&(*this)[first_of(word_, vacancies_)]);
  }

  void settle() noexcept { shrink_below_ = limit_ > 2 * fewest ? limit_ / 4 * 3 : 0; }

  void add_page() {
    if (limit_ > no_record - records_per_page)
      fail<std::length_error>("seriate: too many keys (the limit is 2^32 - 128)");
    detail::reserve_one(pages_);
    if (in_use_.size() + records_per_page / 64 > in_use_.capacity()) in_use_.reserve(2 * in_use_.size() + 8);
    const std::size_t page = pages_.size();
    if (regions_.empty() || (page + 1 - regions_.back().first_page) * page_bytes > regions_.back().lines * sizeof(line))
      add_region();
    void* const memory =
        reinterpret_cast<std::byte*>(regions_.back().memory) + (page - regions_.back().first_page) * page_bytes;
    pages_.push_back(static_cast<Record*>(memory));
    std::uninitialized_default_construct_n(pages_.back(), records_per_page);
    in_use_.resize(in_use_.size() + records_per_page / 64);
    limit_ += records_per_page;
  }

  /// An eighth of what there is, in whole huge pages once that comes near one.
  void add_region() {
    std::size_t bytes = greater<std::size_t>(pages_.size() / 8, 1) * page_bytes;
    if (bytes >= huge_page / 2)
      bytes = greater((page_bytes + huge_page - 1) / huge_page, bytes / huge_page) * huge_page;
    detail::reserve_one(regions_);
    regions_.push_back(
        {detail::allocate<line>(pages_.get_allocator(), bytes / sizeof(line)), bytes / sizeof(line), pages_.size()});
  }

  void drop_last_page() noexcept {
    pages_.pop_back();
    limit_ -= records_per_page;
    in_use_.resize(limit_ / 64);
    if (regions_.back().first_page == pages_.size()) free_last_region();
  }

  void free_last_region() noexcept {
    detail::give_back(pages_.get_allocator(), regions_.back().memory, regions_.back().lines);
    regions_.pop_back();
  }

  vector<Record*, Allocator> pages_;
  vector<std::uint64_t, Allocator> in_use_;
  std::size_t size_ = 0;
  std::size_t word_ = 0;         // Of `in_use_`, from which numbers are being handed out.
  std::uint64_t vacancies_ = 0;  // Its bits that are yet to be.
  record_id limit_ = 0;
  record_id usable_ = 0;  // While it shrinks, the records from here on are being moved out.
  std::size_t shrink_below_ = 0;
  vector<region, Allocator> regions_;
};

}  // namespace seriate::detail
