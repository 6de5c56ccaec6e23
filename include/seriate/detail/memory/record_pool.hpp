// Records that are named by small numbers, kept dense so that memory follows their count.
//
// Numbers are handed out in a circle. Keys tend to leave in the order in which they came, so the records that are read
// together lie together. When a quarter of the records are free, `shrink` moves those with the highest numbers down,
// and frees the pages behind them.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <stdexcept>

#include <seriate/detail/memory/paged_array.hpp>
#include <seriate/detail/support/record_id.hpp>
#include <seriate/types/delivery.hpp>

namespace seriate::detail {

/// A record is constructed with its page, and keeps its fields while it is free. Its destructor is never run.
template <class Record, class Allocator>
class record_pool : pinned {
 public:
  explicit record_pool(const Allocator& allocator) : records_(allocator), in_use_(allocator) {}

  std::size_t size() const noexcept { return size_; }
  /// The records below this exist, in use or not.
  record_id limit() const noexcept { return limit_; }

  SERIATE_INLINE Record& operator[](record_id id) const noexcept { return records_[id]; }

  /// For a number from an old note, whose record may be gone: that one if it exists, and else another. There is one.
  SERIATE_INLINE Record& nearest(record_id id) const noexcept { return (*this)[id < limit_ ? id : 0]; }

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
    if (vacancies_ == 0) find_vacancies();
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
  /// neither.
  void shrink(std::size_t& effort, auto&& move) {
    if (usable_ == limit_) {
      usable_ = static_cast<record_id>(greater<std::size_t>(fewest, size_ + size_ / 8 + step));
      usable_ -= usable_ % step;
      shrink_below_ = no_limit;
      vacancies_ = 0;
    }
    for (; usable_ != limit_ && effort != 0; detail::spend(effort, 4)) {
      const record_id from = next(limit_ - step);
      if (from == no_record) {
        limit_ -= step;
        in_use_.forget_back(1);
        records_.shrink_to(limit_);
      } else if (const record_id to = vacant(); usable_ != limit_) {
        move(from, to);
        acquire();
        release(from);
      }
    }
    if (usable_ == limit_) {
      settle();
      records_.trim_table();
      in_use_.trim(4096);
    }
  }

 private:
  /// It grows and shrinks by the records of one word of `in_use_`. A new pool starts with less: a page at a time.
  static constexpr record_id step = 64;
  static constexpr record_id page_size = 8;
  /// So many records are never given back.
  static constexpr record_id fewest = 8 * step;

  static constexpr std::uint64_t bit(record_id id) noexcept { return std::uint64_t{1} << (id % 64); }
  static record_id first_of(std::size_t word, std::uint64_t bits) noexcept {
    return static_cast<record_id>(word * 64) + static_cast<record_id>(std::countr_zero(bits));
  }

  /// With one record in 32 free, the search takes a step or two for each.
  SERIATE_NOINLINE void find_vacancies() {
    if (size_ + usable_ / 32 >= usable_) {
      if (usable_ == limit_) grow();
      usable_ = limit_;
      settle();
    }
    while (vacancies_ == 0) {
      word_ = word_ + 1 < usable_ / 64 ? word_ + 1 : 0;
      vacancies_ = ~in_use_[word_] & (limit_ < step ? bit(limit_) - 1 : ~std::uint64_t{0});
    }
    detail::prefetch_bytes<lesser<std::size_t>(8 * sizeof(Record), 512)>(&(*this)[first_of(word_, vacancies_)]);
  }

  void settle() noexcept { shrink_below_ = limit_ > 2 * fewest ? limit_ / 4 * 3 : 0; }

  void grow() {
    if (limit_ >= no_record - 128) fail<std::length_error>("seriate: too many keys (the limit is 2^32 - 128)");
    const record_id limit = limit_ + (limit_ < step ? page_size : step);
    records_.grow_to(limit);
    if (limit_ % step == 0) in_use_.push_back(0);
    limit_ = limit;
  }

  paged_array<Record, Allocator, page_size> records_;
  fifo<std::uint64_t, Allocator> in_use_;
  std::size_t size_ = 0;
  std::size_t word_ = 0;         // Of `in_use_`, from which numbers are being handed out.
  std::uint64_t vacancies_ = 0;  // Its bits that are yet to be.
  record_id limit_ = 0;
  record_id usable_ = 0;  // While it shrinks, the records from here on are being moved out.
  std::size_t shrink_below_ = 0;
};

}  // namespace seriate::detail
