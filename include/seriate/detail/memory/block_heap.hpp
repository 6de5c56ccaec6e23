// Memory for many small blocks of events, which can be given back whatever the order in which they come and go.
//
// Small blocks are cut from larger allocations, the *segments*. A block that is released goes on the free list of its
// size class, and serves the next key while it is still in the cache. Any other block is an allocation of its own.
//
// Blocks on the free lists are waste. When there is too much of it, the owner calls `close_sparse_segments`, then
// `sift_free_lists`, and then moves out each block that `is_in_closed_segment`. A closed segment gives out no more
// blocks, and is freed with its last one.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>

#include <seriate/detail/memory/fifo.hpp>
#include <seriate/detail/memory/size_class.hpp>
#include <seriate/detail/support/effort.hpp>

namespace seriate::detail {

using segment_id = std::uint16_t;
inline constexpr unsigned segment_id_bits = 12;
/// The segment of a block that is an allocation of its own.
inline constexpr segment_id no_segment = (1U << segment_id_bits) - 1;

template <class Event>
struct block {
  Event* events;
  segment_id segment;
  unsigned size_class;
};

template <class Event, class Allocator>
class block_heap : pinned {
 public:
  explicit block_heap(const Allocator& allocator) : allocator_(allocator), segments_(allocator), lists_(allocator) {}

  /// The owner has released the blocks that are in no segment.
  ~block_heap() {
    for (const segment& each : segments_) detail::deallocate(allocator_, each.memory, each.lines);
  }

  /// The bytes that it has from the allocator.
  std::size_t allocated() const noexcept { return allocated_; }

  SERIATE_INLINE block<Event> acquire(unsigned size_class) {
    if (size_class >= lists_.size() || lists_[size_class].free == nullptr) [[unlikely]] {
      return create(size_class);
    }
    void*& head = lists_[size_class].free;
    const block<Event> found = pop(head, size_class);
    segments_[found.segment].used += capacity_of_class[size_class];
    detail::prefetch(head);
    return found;
  }

  /// A block that is an allocation of its own. The `sizeof(void*)` bytes before it are the owner's to use.
  SERIATE_NOINLINE block<Event> acquire_alone(unsigned size_class) {
    const std::size_t count = header + capacity_of_class[size_class];
    auto* const memory = detail::allocate<Event>(allocator_, count);
    allocated_ += count * sizeof(Event);
    return {memory + header, no_segment, size_class};
  }

  SERIATE_INLINE void release(block<Event> unused) noexcept {
    if (unused.segment == no_segment || segments_[unused.segment].is_closed) [[unlikely]] {
      return release_for_good(unused.events, unused.segment, unused.size_class);
    }
    segments_[unused.segment].used -= capacity_of_class[unused.size_class];
    push(unused);
  }

  bool is_in_closed_segment(segment_id id) const noexcept { return id != no_segment && segments_[id].is_closed; }

  /// Closes the emptiest segments, until the closed ones have `most_bytes` in use. No sifting may be under way.
  void close_sparse_segments(std::size_t most_bytes) noexcept {
    bool any_open = false;
    // Each pass takes the segments that are up to so full.
    for (std::uint64_t sixteenths = 1; sixteenths <= 16; ++sixteenths) {
      any_open = false;
      for (segment& each : segments_) {
        const std::size_t used = each.used * sizeof(Event);
        if (!each.is_closed && most_bytes != 0 && used / sizeof(line) <= each.lines * sixteenths / 16) {
          each.is_closed = true;
          detail::spend(most_bytes, used);
        }
        any_open = any_open || !each.is_closed;
      }
    }
    if (is_in_closed_segment(newest_)) room_ = 0;
    for (free_list& each : lists_) each = {nullptr, any_open ? each.free : nullptr};
    is_sifting_ = true;
  }

  /// Takes the blocks of closed segments off the free lists, one for each of `effort`. Returns whether it has finished.
  bool sift_free_lists(std::size_t& effort) noexcept {
    for (unsigned size_class = 0; size_class < lists_.size(); ++size_class) {
      for (void*& head = lists_[size_class].unsifted; head != nullptr; --effort) {
        if (effort == 0) return false;
        if (const block<Event> unused = pop(head, size_class); !segments_[unused.segment].is_closed) push(unused);
      }
    }
    if (std::exchange(is_sifting_, false)) {
      for (segment& each : segments_) free_if_done(each);
    }
    return true;
  }

 private:
  using line = line_for<Event>;

  struct segment {
    line* memory = nullptr;  // Null if the number is free.
    std::size_t lines = 0;
    std::size_t used = 0;  // The capacity of its blocks that are on no free list.
    bool is_closed = true;
  };

  struct free_list {
    void* free;
    void* unsifted;  // Free blocks too, but their segments may be closed.
  };

  /// A free block starts with the address of the next, and the number of its own segment.
  static constexpr std::size_t link_bytes = 2 * sizeof(void*);
  static constexpr std::size_t header = (sizeof(void*) + sizeof(Event) - 1) / sizeof(Event);
  /// A block of over 8 KiB takes so many events that a call of the allocator hardly counts.
  static constexpr unsigned pooled_classes =
      size_class_for(std::bit_floor(greater<std::size_t>(8192 / sizeof(Event), 8))) + 1;
  static constexpr std::size_t smallest_segment = 4096;

  SERIATE_INLINE void push(block<Event> unused) noexcept {
    void*& head = lists_[unused.size_class].free;
    auto* const link = reinterpret_cast<std::byte*>(unused.events);
    std::memcpy(link, static_cast<const void*>(&head), sizeof head);
    std::memcpy(link + sizeof head, &unused.segment, sizeof unused.segment);
    head = link;
  }

  SERIATE_INLINE static block<Event> pop(void*& head, unsigned size_class) noexcept {
    block<Event> found{static_cast<Event*>(head), 0, size_class};
    std::memcpy(&found.segment, static_cast<const std::byte*>(head) + sizeof head, sizeof found.segment);
    std::memcpy(static_cast<void*>(&head), head, sizeof head);
    return found;
  }

  /// A heap that is smaller than a segment has none, so that a buffer with a few events stays small.
  SERIATE_NOINLINE block<Event> create(unsigned size_class) {
    if (size_class >= pooled_classes || allocated_ < smallest_segment) return acquire_alone(size_class);
    const std::size_t bytes = greater(capacity_of_class[size_class] * sizeof(Event), link_bytes);
    // Aligned to the largest power of two that divides its size, a block touches as few cache lines as it can.
    const std::size_t alignment = greater(alignof(Event), lesser(bytes & (0 - bytes), cache_line));
    if (std::align(alignment, bytes, next_, room_) == nullptr) add_segment(bytes);
    segments_[newest_].used += capacity_of_class[size_class];
    room_ -= bytes;
    detail::prefetch_bytes<4 * cache_line>(next_, 2048);
    return {static_cast<Event*>(std::exchange(next_, static_cast<std::byte*>(next_) + bytes)), newest_, size_class};
  }

  /// Segments are a small share of what is in use, so that the half-used ones waste little. They are huge pages as soon
  /// as that allows, and grow further so that their numbers don't run out.
  SERIATE_NOINLINE void add_segment(std::size_t block_bytes) {
    while (lists_.size() < pooled_classes) lists_.push_back({});
    std::size_t used = 0;
    std::size_t id = segments_.size();
    for (std::size_t each = id; each-- != 0;) {
      used += segments_[each].used * sizeof(Event);
      if (segments_[each].memory == nullptr) id = each;
    }
    if (id == no_segment) fail<std::length_error>("seriate: too many events for one buffer");
    if (id == segments_.size()) segments_.push_back({});
    const std::size_t small = greater(lesser(used / 2, 4 * smallest_segment), smallest_segment);
    const std::size_t medium = lesser(used / (used < 4 * huge_page ? 16 : 8), huge_page);
    const std::size_t large = used / (id < no_segment / 2 ? 256 : 16);
    const std::size_t bytes = std::bit_floor(greater(greater(small, medium), greater(large, 4 * block_bytes)));
    segments_[id] = {detail::allocate<line>(allocator_, bytes / sizeof(line)), bytes / sizeof(line), 0, false};
    allocated_ += bytes;
    newest_ = static_cast<segment_id>(id);
    next_ = segments_[id].memory;
    room_ = bytes;
  }

  SERIATE_NOINLINE void release_for_good(Event* events, segment_id id, unsigned size_class) noexcept {
    const std::size_t capacity = capacity_of_class[size_class];
    if (id == no_segment) {
      allocated_ -= (header + capacity) * sizeof(Event);
      return detail::deallocate(allocator_, events - header, header + capacity);
    }
    segments_[id].used -= capacity;
    free_if_done(segments_[id]);
  }

  /// Until the sifting is over, a free list may still lead through a closed segment.
  void free_if_done(segment& each) noexcept {
    if (!each.is_closed || each.used != 0 || is_sifting_) return;
    allocated_ -= each.lines * sizeof(line);
    detail::deallocate(allocator_, each.memory, each.lines, true);
    each = {};
  }

  [[no_unique_address]] Allocator allocator_;
  fifo<segment, Allocator> segments_;
  fifo<free_list, Allocator> lists_;  // One for each pooled class, once there is a segment.
  std::size_t allocated_ = 0;
  void* next_ = nullptr;  // Where the next block is cut from the newest segment,
  std::size_t room_ = 0;  // and how many bytes follow.
  segment_id newest_ = no_segment;
  bool is_sifting_ = false;
};

}  // namespace seriate::detail
