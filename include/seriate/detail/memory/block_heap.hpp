// Memory for many small blocks of events, which can be given back whatever the order in which they come and go.
//
// Small blocks are cut from segments, each of which counts the room that is in use:
//
//   - A *loose* block may grow. When it is released it goes on a free list, and serves the next key while it is warm.
//   - A *packed* block is cut from the end of a log. Keys leave in about the order in which they were packed, so the
//     log's oldest segment empties, and is freed.
//
// Free lists and holes in the log are waste. When there is too much, the owner calls `close_sparse_segments`, then
// `sift_free_lists`, and moves out each block that `is_in_closed_segment`. A closed segment is freed with its last
// block.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>

#include <seriate/detail/memory/memory.hpp>
#include <seriate/detail/memory/size_class.hpp>
#include <seriate/detail/support/effort.hpp>

namespace seriate::detail {

using segment_id = std::uint16_t;
inline constexpr unsigned segment_id_bits = 12;
/// The segment of a large block, which is an allocation of its own.
inline constexpr segment_id no_segment = (1U << segment_id_bits) - 1;

template <class Event>
struct block {
  Event* events;
  segment_id segment;
};

template <class Event, class Allocator>
class block_heap : pinned {
 public:
  explicit block_heap(const Allocator& allocator) : allocator_(allocator), segments_(allocator) {}

  /// The owner has released the large blocks.
  ~block_heap() {
    for (const segment& each : segments_) detail::deallocate(allocator_, each.memory, each.lines);
    drop_spare();
  }

  /// The bytes that it has from the allocator.
  std::size_t allocated() const noexcept { return allocated_; }

  /// The class `wanted` or, if it has no free block, a near one from `least` on that has. That one's would lie idle.
  SERIATE_INLINE unsigned class_like(unsigned wanted, unsigned least) const noexcept {
    if (wanted >= pooled_classes || free_[wanted].events != nullptr) [[likely]] {
      return wanted;
    }
    for (unsigned each = lesser(wanted + 2, pooled_classes - 1); each >= least && each + 2 >= wanted; --each) {
      if (free_[each].events != nullptr) return each;
    }
    return wanted;
  }

  SERIATE_INLINE block<Event> acquire_loose(unsigned size_class) {
    if (size_class >= pooled_classes || free_[size_class].events == nullptr) [[unlikely]] {
      return create_loose(size_class);
    }
    const block<Event> found = free_[size_class];
    segments_[found.segment].used += capacity_of_class[size_class];
    free_[size_class] = link_in(found.events);
    detail::prefetch(free_[size_class].events);
    return found;
  }

  /// For a loose block that will soon be packed. Such blocks lie in a log of their own, so they are read in one sweep.
  SERIATE_INLINE block<Event> acquire_young(unsigned size_class) {
    if (size_class >= pooled_classes) [[unlikely]] {
      return create_large(capacity_of_class[size_class]);
    }
    const std::size_t capacity = capacity_of_class[size_class];
    detail::prefetch_bytes<lesser<std::size_t>(8 * sizeof(Event), 256)>(young_.next, 2048);
    return cut(young_, state::log, capacity, capacity * sizeof(Event), alignof(Event));
  }

  /// Blocks will be young from now on, so the segments that recycle are freed as they empty.
  SERIATE_NOINLINE void stop_recycling() noexcept {
    free_.fill({});
    unsifted_.fill({});
    if (loose_.id != no_segment) --segments_[std::exchange(loose_, {}).id].used;
    for (std::size_t id = 0; id < segments_.size(); ++id) {
      if (segments_[id].status != state::recycling) continue;
      segments_[id].status = state::log;
      if (segments_[id].used == 0) retire(static_cast<segment_id>(id));
    }
  }

  SERIATE_INLINE block<Event> acquire_packed(std::size_t capacity) {
    const std::size_t bytes = capacity * sizeof(Event);
    if (bytes > greater(largest_pooled, log_.size / 16)) [[unlikely]] {
      return create_large(capacity);
    }
    detail::prefetch_bytes<lesser<std::size_t>(8 * sizeof(Event), 256)>(log_.next, 2048);
    return cut(log_, state::log, capacity, bytes, alignof(Event));
  }

  /// A loose block's `capacity` is that of its `size_class`.
  SERIATE_INLINE void release(block<Event> unused, unsigned size_class, std::size_t capacity) noexcept {
    if (unused.segment == no_segment) [[unlikely]] {
      allocated_ -= capacity * sizeof(Event);
      return detail::deallocate(allocator_, unused.events, capacity);
    }
    segment& home = segments_[unused.segment];
    home.used -= capacity;
    if (home.status == state::recycling) {
      recycle(unused, size_class);
    } else if (home.used == 0) [[unlikely]] {
      retire(unused.segment);
    }
  }

  bool is_in_closed_segment(segment_id id) const noexcept {
    return id != no_segment && segments_[id].status == state::closed;
  }

  /// Closes the emptiest segments, until they hold `most_bytes` in use. No block is cut from them again. The
  /// free lists of the last such call have been sifted.
  void close_sparse_segments(std::size_t most_bytes) noexcept {
    drop_spare();
    unsifted_ = std::exchange(free_, {});
    std::size_t closed_bytes = 0;
    for (unsigned sixteenths = 0; sixteenths <= fullest_to_close; ++sixteenths) {
      for (std::size_t id = 0; id < segments_.size() && closed_bytes < most_bytes; ++id) {
        const segment& each = segments_[id];
        if (each.memory == nullptr || each.status == state::closed || fullness(each) != sixteenths) continue;
        closed_bytes += each.used * sizeof(Event);
        close(static_cast<segment_id>(id));
      }
    }
    if (std::ranges::find(segments_, state::recycling, &segment::status) == segments_.end()) unsifted_.fill({});
  }

  /// Takes the blocks of closed segments off the free lists, one for each of `effort`. Returns whether it has finished.
  bool sift_free_lists(std::size_t& effort) noexcept {
    for (unsigned size_class = 0; size_class < pooled_classes; ++size_class) {
      for (block<Event>& next = unsifted_[size_class]; next.events != nullptr; detail::spend(effort, 1)) {
        if (effort == 0) return false;
        const block<Event> unused = std::exchange(next, link_in(next.events));
        if (segments_[unused.segment].status == state::recycling) recycle(unused, size_class);
      }
    }
    for (std::size_t id = 0; id < segments_.size(); ++id) {
      if (std::exchange(segments_[id].is_being_sifted, false) && --segments_[id].used == 0)
        retire(static_cast<segment_id>(id));
    }
    return true;
  }

  /// Whether it has asked the allocator for more since the last such question.
  bool take_growth() noexcept { return std::exchange(has_grown_, false); }
  bool has_grown() const noexcept { return has_grown_; }

 private:
  using line = line_for<Event>;

  enum class state : std::uint8_t { recycling, log, closed };

  struct segment {
    line* memory = nullptr;  // Null if the number is free.
    std::size_t lines = 0;
    std::size_t used = 0;  // The capacity of its blocks, and one more while it is a head, or is being sifted.
    state status = state::closed;
    bool is_being_sifted = false;
  };

  /// The segment from which blocks are being cut.
  struct head {
    void* next = nullptr;
    std::size_t left = 0;
    std::size_t size = 0;
    segment_id id = no_segment;
  };

  /// A larger block takes so many events that a call of the allocator hardly counts, and that can join free pieces.
  static constexpr std::size_t largest_pooled = greater<std::size_t>(8192, 8 * sizeof(Event));
  static constexpr unsigned pooled_classes = size_class_for(std::bit_floor(largest_pooled / sizeof(Event))) + 1;
  static constexpr unsigned fullest_to_close = 13;

  // A free block holds the next. The fields are copied one by one, because a processor can't pass two recent stores on
  // to one wider load, and would wait.
  SERIATE_INLINE static block<Event> link_in(const void* unused) noexcept {
    block<Event> next{};
    std::memcpy(static_cast<void*>(&next.events), unused, sizeof(void*));
    std::memcpy(&next.segment, static_cast<const std::byte*>(unused) + sizeof(void*), sizeof next.segment);
    return next;
  }

  SERIATE_INLINE static void set_link(void* unused, block<Event> next) noexcept {
    std::memcpy(unused, static_cast<const void*>(&next.events), sizeof(void*));
    std::memcpy(static_cast<std::byte*>(unused) + sizeof(void*), &next.segment, sizeof next.segment);
  }

  SERIATE_INLINE void recycle(block<Event> unused, unsigned size_class) noexcept {
    set_link(unused.events, free_[size_class]);
    free_[size_class] = unused;
  }

  /// In sixteenths. Loose blocks count for three quarters, since moving them drops their spare room.
  static std::size_t fullness(const segment& of) noexcept {
    const std::uint64_t weight = of.status == state::recycling ? 12 : 16;
    return static_cast<std::size_t>(weight * of.used * sizeof(Event) / (of.lines * sizeof(line)));
  }

  SERIATE_NOINLINE block<Event> create_loose(unsigned size_class) {
    const std::size_t capacity = capacity_of_class[size_class];
    if (size_class >= pooled_classes) return create_large(capacity);
    const std::size_t bytes = greater(capacity * sizeof(Event), sizeof(block<Event>));
    // Aligned to the largest power of two that divides its size, a block touches as few cache lines as it can.
    const std::size_t alignment = greater(alignof(Event), lesser(bytes & (0 - bytes), cache_line));
    return cut(loose_, state::recycling, capacity, bytes, alignment);
  }

  SERIATE_NOINLINE block<Event> create_large(std::size_t capacity) {
    auto* const events = detail::allocate<Event>(allocator_, capacity);
    allocated_ += capacity * sizeof(Event);
    has_grown_ = true;
    return {events, no_segment};
  }

  SERIATE_INLINE block<Event> cut(head& from, state status, std::size_t capacity, std::size_t bytes,
                                  std::size_t alignment) {
    if (std::align(alignment, bytes, from.next, from.left) == nullptr) [[unlikely]] {
      renew(from, status, bytes);
    }
    segments_[from.id].used += capacity;
    from.left -= bytes;
    return {static_cast<Event*>(std::exchange(from.next, static_cast<std::byte*>(from.next) + bytes)), from.id};
  }

  /// Segments are a small share of what is in use, so that the half-used ones waste little. They are huge pages as soon
  /// as that allows, and grow further so that their numbers don't run out.
  std::size_t next_segment_size(std::size_t block_bytes) const noexcept {
    std::size_t bytes = 0;
    std::size_t count = 0;
    for (const segment& each : segments_) bytes += each.used * sizeof(Event), count += each.memory != nullptr;
    const std::size_t least = std::clamp<std::size_t>(bytes / 2, 4096, 16384);
    const std::size_t large = bytes / (count < no_segment / 2 ? 256 : 16);
    return std::bit_floor((std::max)(
        {least, lesser(bytes / (bytes < 4 * huge_page ? 16 : 8), huge_page), large, 4 * block_bytes, sizeof(line)}));
  }

  SERIATE_NOINLINE void renew(head& full, state status, std::size_t block_bytes) {
    const auto id =
        static_cast<std::size_t>(std::ranges::find(segments_, nullptr, &segment::memory) - segments_.begin());
    if (id == no_segment) fail<std::length_error>("seriate: too many events for one buffer");
    if (id == segments_.size()) segments_.emplace_back();
    const std::size_t lines = next_segment_size(block_bytes) / sizeof(line);
    if (spare_.lines != lines) {
      drop_spare();
      spare_.memory = detail::allocate<line>(allocator_, lines);
      allocated_ += lines * sizeof(line);
      has_grown_ = true;
    }
    segments_[id] = {std::exchange(spare_, {}).memory, lines, 1, status};
    const head old = full;
    full = {segments_[id].memory, lines * sizeof(line), lines * sizeof(line), static_cast<segment_id>(id)};
    if (old.id != no_segment && --segments_[old.id].used == 0 && status == state::log) retire(old.id);
  }

  void close(segment_id id) noexcept {
    segments_[id].is_being_sifted = true;
    ++segments_[id].used;
    segments_[id].status = state::closed;
    for (head* each : {&loose_, &young_, &log_}) {
      if (each->id != id) continue;
      *each = {};
      --segments_[id].used;
    }
  }

  /// The log keeps the last segment that it has left behind for its next head, which spares the system a page's
  /// clearing.
  SERIATE_NOINLINE void retire(segment_id id) noexcept {
    drop_spare();
    spare_ = std::exchange(segments_[id], {});
    if (spare_.status == state::closed) drop_spare();
    while (!segments_.empty() && segments_.back().memory == nullptr) segments_.pop_back();
  }

  void drop_spare() noexcept {
    allocated_ -= spare_.lines * sizeof(line);
    detail::give_back(allocator_, spare_.memory, spare_.lines);
    spare_ = {};
  }

  [[no_unique_address]] Allocator allocator_;
  vector<segment, Allocator> segments_;
  head loose_;
  head young_;
  head log_;
  segment spare_;
  std::size_t allocated_ = 0;
  bool has_grown_ = false;
  std::array<block<Event>, pooled_classes> free_{};
  std::array<block<Event>, pooled_classes> unsifted_{};
};

}  // namespace seriate::detail
