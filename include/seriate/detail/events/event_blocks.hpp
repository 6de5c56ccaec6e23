// The block in which one key's events lie: how large it is, and how it moves.
//
//     block   | delivered | sorted        | as they arrived | room |
//                         ^ begin         ^ sorted          ^ end
//
// Spare room in blocks, and free blocks, are waste. Too much of it starts a *round* of compaction, which closes the
// heap's emptiest segments, and then passes over all keys to move the blocks that lie in those, or are far too large.
// The owner drives a round a bounded step at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include <seriate/detail/memory/block_heap.hpp>
#include <seriate/detail/support/heap_bytes.hpp>
#include <seriate/detail/support/record_id.hpp>

namespace seriate::detail {

/// One key's events. It is a base of the key's record, so that the record can use the padding at its end.
template <class Event>
struct event_run {
  std::span<Event> events() const noexcept { return {block + begin, end - begin}; }
  std::size_t capacity() const noexcept { return capacity_of_class[size_class]; }

  /// The place of the next event or, if the block is full, the events that will have to move.
  SERIATE_INLINE void prefetch_end() const noexcept {
    if (end == capacity()) return prefetch_events();
    detail::prefetch_bytes<lesser<std::size_t>(sizeof(Event), 256)>(block, end * sizeof(Event));
  }

  /// The first events. The processor follows by itself from there.
  SERIATE_INLINE void prefetch_events() const noexcept {
    constexpr std::size_t most = 1536;
    constexpr auto first = lesser<std::size_t>(8 * sizeof(Event), most);
    detail::prefetch_bytes<first>(block, begin * sizeof(Event));
    const auto bytes = lesser<std::size_t>((end - begin) * sizeof(Event), most);
    for (std::size_t at = first; at < bytes; at += cache_line) detail::prefetch(block, begin * sizeof(Event) + at);
  }

  Event* block = nullptr;
  std::uint32_t begin = 0;
  std::uint32_t sorted = 0;
  std::uint32_t end = 0;
  segment_id segment : segment_id_bits = 0;
  /// More events lie in a `backlog`, whose address is stored just before the block. The sorted events came out of it.
  bool has_backlog : 1 = false;
  bool had_stragglers : 1 = false;  // For the record, which has no room of its own for it.
  std::uint8_t size_class = 0;

 protected:
  event_run() = default;
};

/// The half of an `event_store` that knows nothing of order. Whatever throws here leaves every event held.
template <class Event, class Allocator>
class event_blocks : pinned {
  using run_type = event_run<Event>;

 public:
  explicit event_blocks(const Allocator& allocator) : allocator_(allocator), heap_(allocator) {}

  /// The events of all runs, and the bytes that those take and own.
  std::size_t size() const noexcept { return size_; }
  std::size_t bytes() const noexcept { return size_ * sizeof(Event) + heap_bytes_; }

  /// Gives a new run its first event, and room for those `expected`. If that is 0, it gets the usual room.
  template <class Source>
  SERIATE_INLINE void open(run_type& run, Source&& event, std::size_t expected) {
    if (--opens_until_review_ == 0) choose_usual_room();
    const block<Event> fresh = heap_.acquire(expected != 0 ? size_class_for(expected) : first_class_);
    scope_exit undo([this, fresh] { heap_.release(fresh); });
    detail::construct(allocator_, fresh.events, std::forward<Source>(event));
    undo.dismiss();
    start(run, fresh, 1);
    count(*fresh.events);
  }

  /// The two halves of moving events here: the first makes room for a new run, and the second moves them.
  void open_for(run_type& run, std::size_t events) {
    start(run, heap_.acquire(size_class_for(greater<std::size_t>(events, 1))), 0);
  }
  void fill(run_type& run, auto&& events) {
    for (Event& event : events) append(run, std::move(event));
  }

  template <class Source>
  SERIATE_INLINE void append(run_type& run, Source&& event) {
    if (run.end == run.capacity()) make_room(run);
    const std::uint32_t end = run.end;
    Event* const place = run.block + end;
    detail::construct(allocator_, place, std::forward<Source>(event));
    run.end = end + 1;
    detail::prefetch(place, sizeof(Event) + cache_line);
    count(*place);
  }

  /// Destroys the block's first `count` events, which owned `heap_bytes` before a callback got them.
  void pop_front(run_type& run, std::size_t count, std::size_t heap_bytes) noexcept {
    detail::destroy(run.block + run.begin, count);
    run.begin += static_cast<std::uint32_t>(count);
    size_ -= count;
    heap_bytes_ -= heap_bytes;
  }

  /// A callback has changed what a held event owns.
  void recount(std::size_t heap_bytes_before, std::size_t heap_bytes) noexcept {
    heap_bytes_ += heap_bytes - heap_bytes_before;
  }

  /// A run has been copied to the record `id`, which a round may have passed already.
  void note_move(record_id id) noexcept { next_ = next_ == no_record ? no_record : lesser(next_, id); }

  /// Whether pushes should call `tidy`: there was waste at the last call, or the heap has grown since.
  bool wants_to_tidy() const noexcept { return heap_.allocated() > tidy_above_; }

  /// Whether there is waste to give back, if `leeway` more bytes of it are allowed.
  bool review(std::size_t leeway) const noexcept { return next_ != no_record || is_wasteful(leeway, size_); }

  /// Takes some steps of compaction. `runs` is the `record_pool` in which the runs lie.
  void tidy(const auto& runs, std::size_t leeway, std::size_t& effort) {
    while (effort != 0 && review(leeway)) {
      if (next_ == no_record) begin_round();
      sweep(runs, effort);
    }
    tidy_above_ = review(leeway) ? 0 : greater(heap_.allocated(), tolerated);
    is_thrifty_ = is_thrifty_ && is_wasteful(leeway, size_ - size_ / 10);
  }

 protected:
  /// Moves the events to the start of a block with room for more, which may be the one that they are in.
  SERIATE_NOINLINE void make_room(run_type& run) {
    const std::size_t count = run.end - run.begin;
    // A key whose oldest events leave uses up its room again and again, though it does not grow.
    if (run.begin > count / 8 && run.begin <= count + 2) {
      detail::relocate(run.block + run.begin, count, run.block);
      return begin_at_zero(run);
    }
    const std::size_t least = count + 1 + count / (run.begin != 0 ? 8 : 4);
    const std::size_t room = run.begin != 0 ? least : greater(least, lesser(usual_room_, 2 * count + first_room));
    move_to(run, greater(count + 1, lesser(room, most_events_in_a_block)));
  }

  /// Moves the events to the smallest block with this much room.
  SERIATE_NOINLINE void move_to(run_type& run, std::size_t room) {
    const unsigned size_class = size_class_for(greater<std::size_t>(room, 1));
    const block<Event> fresh = run.has_backlog ? heap_.acquire_alone(size_class) : heap_.acquire(size_class);
    if (run.has_backlog) std::memcpy(place_before(fresh.events), place_before(run.block), sizeof(void*));
    detail::relocate(run.block + run.begin, run.end - run.begin, fresh.events);
    replace_block(run, fresh);
  }

  /// The events have been relocated to the start of `fresh`.
  SERIATE_INLINE void replace_block(run_type& run, block<Event> fresh) noexcept {
    heap_.release({run.block, run.segment, run.size_class});
    set_block(run, fresh);
    begin_at_zero(run);
  }

  static std::byte* place_before(Event* events) noexcept {
    return reinterpret_cast<std::byte*>(events) - sizeof(void*);
  }

  [[no_unique_address]] Allocator allocator_;
  std::size_t size_ = 0;
  std::size_t heap_bytes_ = 0;
  std::size_t runs_ = 0;
  block_heap<Event, Allocator> heap_;

 private:
  /// Waste of up to this many bytes is cheaper to keep than to give back.
  static constexpr std::size_t tolerated = std::size_t{128} << 10;
  /// The most room that a new key gets, since a few long keys can raise the mean far above what the others need.
  static constexpr std::size_t first_room = 8;

  void count(const Event& event) noexcept {
    ++size_;
    heap_bytes_ += detail::heap_bytes_of_one(event);
  }

  void start(run_type& run, block<Event> fresh, std::uint32_t events) noexcept {
    run.has_backlog = run.had_stragglers = false;
    set_block(run, fresh);
    run.begin = run.sorted = 0;
    run.end = events;
    ++runs_;
  }

  static void set_block(run_type& run, block<Event> fresh) noexcept {
    run.block = fresh.events;
    run.segment = fresh.segment & no_segment;
    run.size_class = static_cast<std::uint8_t>(fresh.size_class);
  }

  static void begin_at_zero(run_type& run) noexcept {
    run.sorted -= run.begin;
    run.end -= run.begin;
    run.begin = 0;
  }

  /// A key will likely get as many events as the others have, so it grows to that size in few steps. Where keys are
  /// short, a move is a large share of their cost, and some more room spares most of them one.
  SERIATE_NOINLINE void choose_usual_room() noexcept {
    usual_room_ = is_thrifty_ || runs_ == 0 ? 1 : (size_ + runs_ / 2) / runs_;
    // From 100 MiB on, that room costs more than moving events does.
    const std::size_t first =
        size_ >= (std::size_t{100} << 20) / sizeof(Event) ? usual_room_ : usual_room_ + usual_room_ * 2 / 3;
    first_class_ = size_class_for(greater<std::size_t>(lesser(first, first_room), 1));
    opens_until_review_ = 16;
  }

  /// Five eighths more than the events need. That leaves room for a round's own copies within twice what they need.
  bool is_wasteful(std::size_t leeway, std::size_t events) const noexcept {
    return heap_.allocated() > events * sizeof(Event) / 8 * 13 + leeway + tolerated;
  }

  void begin_round() noexcept {
    is_thrifty_ = true;
    choose_usual_room();
    allowance_ = heap_.allocated() / 10;
    heap_.close_sparse_segments(allowance_);
    next_ = 0;
  }

  void sweep(const auto& runs, std::size_t& effort) {
    for (; effort != 0 && (next_ = runs.next(next_)) != no_record; ++next_, detail::spend(effort, 1)) {
      run_type& run = runs[next_];
      const std::size_t count = run.end - run.begin;
      if (!heap_.is_in_closed_segment(run.segment)) {
        if (count + 2 >= run.capacity() || count > run.capacity() / 10 * 7) continue;
        // A block that is alone is freed at once. Another leaves a hole for a later round, so only so many move.
        if (run.segment != no_segment && allowance_ == 0) continue;
        if (run.segment != no_segment) detail::spend(allowance_, count * sizeof(Event));
      }
      move_to(run, count);
      detail::spend(effort, count / 4);
    }
    detail::spend(effort, 64);  // Beginning a round has a cost too.
  }

  std::size_t tidy_above_ = tolerated;
  unsigned opens_until_review_ = 16;
  unsigned first_class_ = 1;
  std::size_t usual_room_ = first_room;
  bool is_thrifty_ = false;     // There has been too much waste lately, so keys get no room in advance.
  record_id next_ = no_record;  // Where the round has come to, if there is one.
  std::size_t allowance_ = 0;   // The bytes that it may still copy out of open segments.
};

}  // namespace seriate::detail
