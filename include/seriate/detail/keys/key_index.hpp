// Finds a key's record, and changes its size without a pause.
//
// Lookups only ever see one table. When it is too full or too empty, another is built beside it, a slice at a time:
// first cleared, then filled from the records in the order of their numbers. Changes to the records that it has passed
// go to both tables. When it has passed them all it takes over.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstring>

#include <seriate/detail/keys/id_table.hpp>
#include <seriate/detail/memory/memory.hpp>
#include <seriate/types/delivery.hpp>

namespace seriate::detail {

template <class Allocator>
class key_index : pinned {
 public:
  explicit key_index(const Allocator& allocator)
      : allocator_(allocator), table_(detail::allocate<id_bucket>(allocator, 1), 1) {
    *table_.buckets() = {};
  }
  ~key_index() {
    release(table_);
    release(next_);
  }

  const id_table& table() const noexcept { return table_; }

  std::size_t bytes() const noexcept { return (table_.bucket_count() + next_.bucket_count()) * sizeof(id_bucket); }

  /// Comes before each `insert`. `records` are all in the index.
  SERIATE_INLINE void make_room(const auto& records, auto digest_of) {
    if (records.size() >= grow_at_) build_a_slice(records, digest_of);
  }

  bool wants_to_shrink(std::size_t keys) const noexcept { return keys < shrink_below_; }

  void shrink(const auto& records, auto digest_of, std::size_t& effort) {
    for (; effort != 0 && wants_to_shrink(records.size()); detail::spend(effort, slice))
      build_a_slice(records, digest_of);
  }

  SERIATE_INLINE void insert(key_digest digest, record_id id) noexcept {
    table_.insert(digest, id);
    if (id < copied_) next_.insert(digest, id);
  }

  SERIATE_INLINE void erase(key_digest digest, record_id id) noexcept {
    table_.erase(digest, id);
    if (id < copied_) next_.erase(digest, id);
  }

 private:
  /// With 7 keys for each bucket of 12, about one bucket in 40 overflows.
  static constexpr std::size_t keys_per_bucket = 7;
  /// Buckets cleared, or records copied, for each new key. The old table gains 1% while the new one is built.
  static constexpr std::size_t slice = 256;

  /// A table of so many buckets is not worth shrinking.
  static constexpr std::size_t fewest_buckets = 64;

  SERIATE_NOINLINE void build_a_slice(const auto& records, auto digest_of) {
    if (next_.buckets() == nullptr) {
      const std::size_t fitting = std::bit_ceil(greater(fewest_buckets, records.size() / (keys_per_bucket - 2) + 1));
      const std::size_t count = records.size() >= grow_at_ ? 2 * table_.bucket_count() : fitting;
      next_ = {detail::allocate<id_bucket>(allocator_, count), count};
      grow_at_ = 0;
      shrink_below_ = no_limit;
    }
    const std::size_t to_clear = lesser(slice, next_.bucket_count() - cleared_);
    std::memset(next_.buckets() + cleared_, 0, to_clear * sizeof(id_bucket));
    cleared_ += to_clear;
    if (cleared_ < next_.bucket_count()) return;

    copy_a_slice(records, digest_of);
    if (copied_ != no_record) return;
    release(std::exchange(table_, std::exchange(next_, {})));
    cleared_ = copied_ = 0;
    grow_at_ = keys_per_bucket * table_.bucket_count();
    shrink_below_ = table_.bucket_count() > fewest_buckets ? 2 * table_.bucket_count() : 0;
  }

  void copy_a_slice(const auto& records, auto digest_of) noexcept {
    std::array<record_id, slice> ids{};
    std::size_t count = 0;
    for (copied_ = records.next(copied_); count < slice && copied_ != no_record; copied_ = records.next(copied_ + 1)) {
      next_.prefetch(digest_of(ids[count++] = copied_));
    }
    for (std::size_t i = 0; i < count; ++i) next_.insert(digest_of(ids[i]), ids[i]);
  }

  void release(const id_table& table) noexcept {
    detail::deallocate(allocator_, table.buckets(), table.bucket_count());
  }

  [[no_unique_address]] Allocator allocator_;
  id_table table_;
  std::size_t grow_at_ = keys_per_bucket;
  std::size_t shrink_below_ = 0;
  record_id copied_ = 0;  // The records below this are in `next_` too.
  std::size_t cleared_ = 0;
  id_table next_;
};

}  // namespace seriate::detail
