// A timer wheel's records, by the index in their handles.
//
// The records below `dense_end_` lie in an array. A handle fixes its record's index for life, so a few survivors of a
// spike would keep all of that array. Instead, once more than half of it has stood free for a while, it is cut back
// from its end, and the survivors there move to a map. Those are the outliers. They return if the array grows again.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <stdexcept>
#include <utility>

#include <seriate/detail/memory/paged_array.hpp>
#include <seriate/detail/support/record_id.hpp>
#include <seriate/types/delivery.hpp>
#include <seriate/types/time.hpp>

namespace seriate::detail {

/// A free record keeps its deadline and its entry in the queue, which serve its next timer if that is due no earlier.
template <class Payload>
struct timer_record {
  bool is_free() const noexcept { return serial == 0; }
  Payload* payload() noexcept { return std::addressof(storage.value); }

  std::uint64_t serial = 0;
  ticks deadline = last_tick;  // No `advance` passes `last_tick`, so a record with that deadline needs no entry.
  std::uint32_t generation = 0;
  record_id next_free = no_record;
  uninitialized<Payload> storage;
};

template <class Payload, class Allocator>
class timer_records : pinned {
 public:
  using record = timer_record<Payload>;

  explicit timer_records(const Allocator& allocator) : dense_(allocator), outliers_(map_allocator(allocator)) {}
  ~timer_records() {
    if constexpr (!std::is_trivially_destructible_v<Payload>) {
      for_each([](record_id /*id*/, record& held) { std::destroy_at(held.payload()); });
    }
  }

  /// How many records are in use, and how many exist.
  std::size_t size() const noexcept { return size_ - (set_aside_ != nullptr); }
  std::size_t extent() const noexcept { return dense_end_ + outliers_.size(); }

  /// The record, which may be free. If none exists, a free one that must not be changed.
  SERIATE_INLINE record& operator[](record_id id) const noexcept {
    if (id < dense_end_) return dense_[id];
    return outlier(id);
  }

  record_id id_limit() const noexcept { return outliers_.empty() ? dense_end_ : outliers_.rbegin()->first + 1; }

  SERIATE_INLINE void prefetch(record_id id) const noexcept {
    if (id < dense_end_) detail::prefetch(&dense_[id]);
  }

  /// The first record from `id` on that exists, or `no_record`.
  record_id next(record_id id) const noexcept {
    if (id < dense_end_) return id;
    const auto found = outliers_.lower_bound(id);
    return found == outliers_.end() ? no_record : found->first;
  }

  /// Calls `visit(id, record)` for the records in use, by rising index.
  void for_each(auto&& visit) const {
    for (record_id id = next(0); id != no_record; id = next(id + 1)) {
      if (record& held = (*this)[id]; !held.is_free()) visit(id, held);
    }
  }

  /// A free record that is in no list, and counts as used. Its taker must fill it, or pass it to `put_back`.
  struct vacancy {
    record* held = nullptr;
    record_id id = 0;
  };

  /// The record of the last cancelled timer, or null if that has been taken.
  SERIATE_INLINE const record* set_aside() const noexcept { return set_aside_; }
  SERIATE_INLINE vacancy take_set_aside() noexcept { return {std::exchange(set_aside_, nullptr), set_aside_id_}; }

  /// The last one freed, which is likely still in the cache.
  SERIATE_INLINE vacancy take_any() {
    if (set_aside_ != nullptr) return take_set_aside();
    if (first_free_ == no_record) find_free();
    record& held = dense_[first_free_];
    SERIATE_ASSERT(held.is_free(), "seriate: a timer's record was given out twice");
    ++size_;
    return {&held, std::exchange(first_free_, held.next_free)};
  }

  SERIATE_INLINE void put_back(vacancy unused) noexcept {
    unused.held->next_free = std::exchange(first_free_, unused.id);
    --size_;
  }

  void put_back_set_aside() noexcept {
    if (set_aside_ != nullptr) put_back(take_set_aside());
  }

  /// Makes the record `id` exist, in the array if about `expected` timers would fill half of it.
  record& make_room_at(record_id id, std::size_t expected) {
    if (id >= most_records) fail<std::length_error>(too_many);
    if (id / 2 < expected + page_size) extend_to(id + 1);
    return id < dense_end_ ? dense_[id] : add_outlier(id);
  }

  /// Has `fill(record)` put the free record `id` to use.
  void acquire_at(record_id id, auto&& fill) {
    scope_exit undo([&] { drop_outlier(id); });
    if (id < searched_) forget_free_list();
    fill(make_room_at(id, size_));
    undo.dismiss();
    ++size_;
  }

  /// The payload has gone.
  SERIATE_INLINE void release(record_id id, record& held) noexcept {
    held.serial = 0;
    --size_;
    if (id < searched_) [[likely]] {
      held.next_free = std::exchange(first_free_, id);
    } else if (id >= dense_end_) {
      drop_outlier(id);
    }
  }

  SERIATE_INLINE bool can_set_aside(record_id id) const noexcept { return id < searched_ && set_aside_ == nullptr; }

  /// `release`, for a timer that is likely to be replaced at once. Taking the record again needs no look-up.
  SERIATE_INLINE void release_for_next(record_id id, record& held) noexcept {
    held.serial = 0;
    set_aside_ = &held;
    set_aside_id_ = id;
  }

  /// Whether less than half of the array is in use.
  bool is_sparse() const noexcept { return 2 * dense_size() + always_kept < dense_.capacity(); }

  /// Counts a call that found the array sparse. An outlier is dear to make and to find, so before any is made, those
  /// calls and the timers that have gone since the array was half full must outnumber the survivors several times.
  bool has_waited_to_shrink() noexcept {
    constexpr std::size_t patience = 8;
    if (turns_waited_ == 0) forget_free_list();  // Meanwhile, new timers take the lowest indexes.
    if (turns_waited_ == no_limit) return true;
    ++turns_waited_;
    return turns_waited_ + dense_.capacity() / 2 >= (patience + 1) * dense_size();
  }

  /// Cuts back a sparse array. Each record that it looks at costs one of `effort`.
  void shrink(std::size_t effort) {
    turns_waited_ = no_limit;
    for (; effort != 0 && is_sparse(); --effort) {
      if (dense_end_ > dense_.capacity() - page_size) {
        retract(effort);
      } else {
        dense_.shrink_to(dense_.capacity() - page_size);
      }
    }
    if (!is_sparse()) turns_waited_ = 0;
    dense_.trim_table();
  }

 private:
  using map_allocator = aligning_allocator<std::pair<const record_id, record>, Allocator>;

  static constexpr record_id page_size = 64;
  static constexpr record_id most_records = no_record - 127;
  static constexpr const char* too_many = "seriate: too many timers (the limit is 2^32 - 128)";
  /// So many spare records, 64 KiB of small ones, are not worth giving back.
  static constexpr std::size_t always_kept =
      greater<std::size_t>(std::size_t{2} * page_size, (64 << 10) / sizeof(record));

  std::size_t dense_size() const noexcept { return size_ - outliers_.size(); }

  SERIATE_NOINLINE record& outlier(record_id id) const noexcept {
    const auto found = outliers_.find(id);
    return found == outliers_.end() ? missing_ : found->second;
  }

  record& add_outlier(record_id id) { return outliers_.try_emplace(outliers_.begin(), id)->second; }
  SERIATE_NOINLINE void drop_outlier(record_id id) noexcept { outliers_.erase(id); }

  void forget_free_list() noexcept {
    put_back_set_aside();
    first_free_ = no_record;
    searched_ = 0;
  }

  /// Lists the free records of the next page that has some.
  SERIATE_NOINLINE void find_free() {
    while (first_free_ == no_record) {
      if (searched_ == most_records) fail<std::length_error>(too_many);
      const auto end = searched_ + page_size;
      extend_to(end);
      for (record_id id = end; id-- > searched_;) {
        if (dense_[id].is_free()) dense_[id].next_free = std::exchange(first_free_, id);
      }
      searched_ = end;
    }
    // Starting to wait again means searching again, which only a fall of some size pays for.
    if (dense_size() > dense_.capacity() / 8 * 5) turns_waited_ = 0;
  }

  void extend_to(record_id end) {
    if (end <= dense_end_) return;
    dense_.reserve(end);
    for (record_id id = std::exchange(dense_end_, end); id < end; ++id) ::new (&dense_[id]) record;
    for (; !outliers_.empty() && outliers_.begin()->first < end; outliers_.erase(outliers_.begin())) {
      move(outliers_.begin()->second, dense_[outliers_.begin()->first]);
    }
  }

  void retract(std::size_t& effort) {
    constexpr std::size_t for_an_outlier = 8;
    const record_id id = dense_end_ - 1;
    if (id < searched_) forget_free_list();
    if (!dense_[id].is_free()) {
      move(dense_[id], add_outlier(id));
      effort -= lesser(effort - 1, for_an_outlier);
    }
    dense_end_ = id;
  }

  static void move(record& from, record& to) noexcept {
    to.serial = from.serial;
    to.deadline = from.deadline;
    to.generation = from.generation;
    if (!from.is_free()) detail::relocate(from.payload(), to.payload());
  }

  record_id dense_end_ = 0;
  record_id searched_ = 0;  // The free list has every free record below this, and no other.
  record_id first_free_ = no_record;
  record_id set_aside_id_ = 0;
  record* set_aside_ = nullptr;  // A free record that is left out of that list.
  std::size_t size_ = 0;         // With that one.
  paged_array<record, Allocator, page_size> dense_;
  std::size_t turns_waited_ = 0;  // `no_limit` while the array is being cut back.
  mutable std::map<record_id, record, std::less<>, map_allocator> outliers_;
  mutable record missing_;
};

}  // namespace seriate::detail
