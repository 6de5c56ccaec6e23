// What one slot of the wheel holds: entries in the order of their arrival, in a chain of pooled chunks.
#pragma once

#include <concepts>
#include <cstddef>
#include <span>

#include <seriate/detail/memory/memory.hpp>
#include <seriate/detail/support/hints.hpp>
#include <seriate/detail/support/lifetime.hpp>
#include <seriate/detail/timers/timer.hpp>

namespace seriate::detail {

template <class Entry>
struct chunk {
  /// With the link and the allocator's header it fills 2 KiB, so that following the links is a small part of reading a
  /// large wheel. Timers are often few, and take a quarter of that.
  static constexpr std::size_t capacity =
      greater<std::size_t>((std::same_as<Entry, timer> ? 496 : 2032) / sizeof(Entry), 4);

  Entry* begin() noexcept { return reinterpret_cast<Entry*>(storage); }
  Entry* end() noexcept { return begin() + capacity; }
  static chunk* ending_at(Entry* end) noexcept { return reinterpret_cast<chunk*>(end - capacity); }

  alignas(Entry) std::byte storage[capacity * sizeof(Entry)];  // NOLINT(modernize-avoid-c-arrays)
  chunk* next;
};

/// Gets each chunk from the allocator by itself, so that any one can be given back, and keeps some for reuse.
template <class Entry, class Allocator>
class chunk_pool : pinned {
 public:
  explicit chunk_pool(const Allocator& allocator) noexcept : allocator_(allocator) {}
  ~chunk_pool() { keep_at_most(0); }

  const Allocator& allocator() const noexcept { return allocator_; }

  /// Makes the next `count` calls of `acquire` unable to throw, unless `trim` comes between.
  void reserve(std::size_t count) {
    for (; spare_count_ < count; ++allocated_)
      release(::new (detail::allocate<chunk<Entry>>(allocator_, 1)) chunk<Entry>);
  }

  chunk<Entry>* acquire() {
    reserve(1);
    --spare_count_;
    return std::exchange(spare_, spare_->next);
  }

  void release(chunk<Entry>* unused) noexcept {
    unused->next = std::exchange(spare_, unused);
    ++spare_count_;
  }

  /// Gives back the spare chunks beyond a quarter of those in use, and beyond what the split of one leaf needs.
  void trim() noexcept {
    constexpr std::size_t always_kept = 72;
    const std::size_t most = always_kept + (allocated_ - spare_count_) / 4;
    if (spare_count_ > most) keep_at_most(most);
  }

  SERIATE_NOINLINE void keep_at_most(std::size_t most) noexcept {
    for (; spare_count_ > most; --spare_count_, --allocated_) {
      detail::deallocate(allocator_, std::exchange(spare_, spare_->next), 1);
    }
  }

 private:
  [[no_unique_address]] Allocator allocator_;
  chunk<Entry>* spare_ = nullptr;
  std::size_t spare_count_ = 0;
  std::size_t allocated_ = 0;
};

/// Every chunk but the last is full. The last may be empty.
template <class Entry>
class chunk_list {
  using chunk_type = chunk<Entry>;

 public:
  bool has_chunks() const noexcept { return head_ != nullptr; }
  bool has_room() const noexcept { return cursor_ != limit_; }
  std::size_t size() const noexcept {
    return chunks_ * chunk_type::capacity - static_cast<std::size_t>(limit_ - cursor_);
  }

  void add_chunk(chunk_type* fresh) noexcept {
    fresh->next = nullptr;
    (chunks_ == 0 ? head_ : chunk_type::ending_at(limit_)->next) = fresh;
    ++chunks_;
    cursor_ = fresh->begin();
    limit_ = fresh->end();
  }

  /// Needs room. `make` constructs the entry at the address that it is given.
  SERIATE_INLINE void append(auto&& make) {
    Entry* place = cursor_;
    make(place);
    cursor_ = place + 1;
    detail::prefetch(place, 2 * cache_line);
  }

  void for_each_span(auto&& visit) const {
    for (chunk_type* at = head_; at != nullptr; at = at->next) {
      if (at->next != nullptr) detail::prefetch_bytes<sizeof(chunk_type)>(at->next);
      visit(entries_of(at));
    }
  }

  /// Gives `take` the entries of the first chunk to relocate, and then releases that. There is one.
  SERIATE_INLINE void pop_chunk(auto& pool, auto&& take) noexcept {
    if (head_->next != nullptr) detail::prefetch_bytes<sizeof(chunk_type)>(head_->next);
    take(entries_of(head_));
    pool.release(std::exchange(head_, head_->next));
    if (--chunks_ == 0) cursor_ = limit_ = nullptr;
  }

 private:
  std::span<Entry> entries_of(chunk_type* at) const noexcept {
    return {at->begin(), at->next == nullptr ? cursor_ : at->end()};
  }

  Entry* cursor_ = nullptr;
  Entry* limit_ = nullptr;
  chunk_type* head_ = nullptr;
  std::size_t chunks_ = 0;
};

}  // namespace seriate::detail
