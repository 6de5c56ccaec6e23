// Memory for many small blocks of events, which can be given back whatever the order in which they come and go.
//
// Small blocks are cut from larger allocations, the *segments*. A block that is released goes on the free list of its
// size class, and serves the next key while it is still in the cache. Any other block is an allocation of its own.
//
// Blocks on the free lists are waste. When there is too much of it, the owner calls `close_sparse_segments`, and then
// moves out each block that `is_in_closed_segment`. A closed segment gives out no more blocks, and is freed with its
// last one.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>

#include <seriate/detail/memory/fifo.hpp>
#include <seriate/types/delivery.hpp>

namespace seriate::detail {

inline constexpr std::size_t most_events_in_a_block = std::size_t{1} << 30;

/// The smallest *size class* with room for `count` events, which is not 0. Their capacities are 1 to 8, and then four
/// to each doubling (10, 12, 14, 16, 20, ...). So under a quarter of a new block is spare, and a freed one soon finds a
/// user.
constexpr unsigned size_class_for(std::size_t count) {
  if (count <= 8) return static_cast<unsigned>(count);
  if (count > most_events_in_a_block)
    fail<std::length_error>("seriate: too many events for one key (the limit is 2^30)");
  const auto shift = static_cast<unsigned>(std::bit_width(count - 1)) - 3;
  return 4 * shift + static_cast<unsigned>((count - 1) >> shift) + 1;
}

inline constexpr auto capacity_of_class = [] {
  std::array<std::uint32_t, size_class_for(most_events_in_a_block) + 1> capacities{};
  for (unsigned each = 0; each < capacities.size(); ++each)
    capacities[each] = each <= 8 ? each : (4 + each % 4) << (each / 4 - 1);
  return capacities;
}();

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
  explicit block_heap(const Allocator& allocator)
      : allocator_(allocator), segments_(allocator), free_lists_(allocator) {}

  /// The owner has released the blocks that are in no segment.
  ~block_heap() {
    for (const segment& each : segments_) detail::deallocate(allocator_, each.memory, each.lines);
  }

  /// The bytes that it has from the allocator.
  std::size_t allocated() const noexcept { return allocated_; }

  SERIATE_INLINE block<Event> acquire(unsigned size_class) {
    if (!has_free(size_class)) return create(size_class);
    void*& head = free_lists_[size_class];
    block<Event> found{static_cast<Event*>(head), 0, size_class};
    std::memcpy(&found.segment, static_cast<const std::byte*>(head) + sizeof head, sizeof found.segment);
    std::memcpy(static_cast<void*>(&head), head, sizeof head);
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
    if (unused.segment == no_segment || segments_[unused.segment].is_closed)
      return release_for_good(unused.events, unused.segment, unused.size_class);
    segments_[unused.segment].used -= capacity_of_class[unused.size_class];
    void*& head = free_lists_[unused.size_class];
    auto* const link = reinterpret_cast<std::byte*>(unused.events);
    std::memcpy(link, static_cast<const void*>(&head), sizeof head);
    std::memcpy(link + sizeof head, &unused.segment, sizeof unused.segment);
    head = link;
  }

  bool is_in_closed_segment(segment_id id) const noexcept { return id != no_segment && segments_[id].is_closed; }

  /// Closes the emptiest segments, until the closed ones have `most_bytes` in use. The free lists lead through those,
  /// so they are dropped whole. That leaves holes in the open segments, which a later call closes the sooner.
  SERIATE_COLD void close_sparse_segments(std::size_t most_bytes) noexcept {
    for (void*& head : free_lists_) head = nullptr;
    // Each pass takes the segments that are up to so full.
    for (std::uint64_t sixteenths = 1; sixteenths <= 16; ++sixteenths) {
      for (segment& each : segments_) {
        const std::size_t used = each.used * sizeof(Event);
        if (each.is_closed || most_bytes == 0 || used / sizeof(line) > each.lines * sixteenths / 16) continue;
        detail::spend(most_bytes, used);
        each.is_closed = true;
        free_if_empty(each);
      }
    }
    if (is_in_closed_segment(newest_)) room_ = 0;
  }

 private:
  using line = line_for<Event>;

  struct segment {
    line* memory = nullptr;  // Null if the number is free.
    std::size_t lines = 0;
    std::size_t used = 0;  // The capacity of its blocks that are on no free list.
    bool is_closed = true;
  };

  /// A free block starts with the address of the next, and the number of its own segment.
  static constexpr std::size_t link_bytes = 2 * sizeof(void*);
  static constexpr std::size_t header = (sizeof(void*) + sizeof(Event) - 1) / sizeof(Event);
  /// A block of over 8 KiB takes so many events that a call of the allocator hardly counts.
  static constexpr unsigned pooled_classes =
      size_class_for(std::bit_floor(greater<std::size_t>(8192 / sizeof(Event), 8))) + 1;
  static constexpr std::size_t smallest_segment = 512;

  bool has_free(unsigned which) const noexcept { return which < free_lists_.size() && free_lists_[which] != nullptr; }

  /// A heap that is smaller than a segment has none, so that a buffer with a few events stays small.
  SERIATE_NOINLINE block<Event> create(unsigned size_class) {
    if (size_class >= pooled_classes || allocated_ < smallest_segment) return acquire_alone(size_class);
    // A small block that is free and a little too large is better than a new one.
    for (unsigned larger = size_class + 1; larger <= lesser(size_class + 2, 8U); ++larger) {
      if (has_free(larger)) return acquire(larger);
    }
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
  SERIATE_COLD void add_segment(std::size_t block_bytes) {
    while (free_lists_.size() < pooled_classes) free_lists_.push_back(nullptr);
    std::size_t used = 0;
    std::size_t id = segments_.size();
    for (std::size_t each = id; each-- != 0;) {
      used += segments_[each].used * sizeof(Event);
      if (segments_[each].memory == nullptr) id = each;
    }
    if (id == no_segment) fail<std::length_error>("seriate: too many events for one buffer");
    if (id == segments_.size()) segments_.push_back({});
    const std::size_t at_first = greater(lesser(used / 2, 32 * smallest_segment), smallest_segment);
    const std::size_t up_to_huge = lesser(used / (used < 4 * huge_page ? 16 : 8), huge_page);
    const std::size_t beyond = used / (id < no_segment / 2 ? 256 : 16);
    const std::size_t bytes = std::bit_floor(greater(greater(at_first, up_to_huge), greater(beyond, 4 * block_bytes)));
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
    free_if_empty(segments_[id]);
  }

  void free_if_empty(segment& each) noexcept {
    if (each.used != 0) return;
    allocated_ -= each.lines * sizeof(line);
    detail::deallocate(allocator_, each.memory, each.lines, true);
    each = {};
  }

  [[no_unique_address]] Allocator allocator_;
  fifo<segment, Allocator> segments_;
  fifo<void*, Allocator> free_lists_;  // One for each pooled class, once there is a segment.
  std::size_t allocated_ = 0;
  void* next_ = nullptr;  // Where the next block is cut from the newest segment,
  std::size_t room_ = 0;  // and how many bytes follow.
  segment_id newest_ = no_segment;
};

}  // namespace seriate::detail
