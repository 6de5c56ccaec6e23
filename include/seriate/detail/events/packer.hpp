// Keeps the memory of the events' blocks close to what the events need, in two ways.
//
// New keys wait in a queue, the nursery, for long enough that nearly all have gone quiet, and only wait for their
// deadlines. Then they are packed. Their blocks and their records both lie in the order of that queue.
//
// Whatever else wastes memory is met by rounds of compaction. A round closes the emptiest segments, and then passes
// over all records to move the blocks that lie in them. Its owner drives both a bounded step at a time.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include <seriate/detail/events/event_blocks.hpp>
#include <seriate/detail/memory/fifo.hpp>
#include <seriate/detail/support/effort.hpp>
#include <seriate/detail/support/record_id.hpp>

namespace seriate::detail {

/// Its calls take the `record_pool` of the runs, the number of `events` in all of them, and that of the buffer's
/// `keys`.
template <class Event, class Order, class Allocator>
class packer : pinned {
 public:
  packer(const Allocator& allocator, event_blocks<Event, Order, Allocator>& blocks)
      : blocks_(&blocks), nursery_(allocator) {}

  /// Whether pushes should call `tidy`.
  bool wants_to_tidy() const noexcept { return is_restless_ || blocks_->heap().has_grown(); }

  /// Whether there is waste to give back.
  SERIATE_INLINE bool review(std::size_t leeway, std::size_t events) const noexcept {
    return next_ != no_record || is_wasteful(leeway, events);
  }

  /// Comes before the run `id` is opened. Returns whether it will be packed.
  SERIATE_INLINE bool note_new(record_id id, std::size_t events) {
    if (!packs(events)) return false;
    if (!std::exchange(is_packing_, true)) blocks_->heap().stop_recycling();
    *nursery_.make_room(1) = id;
    nursery_.extend(1);
    if (nursery_.size() >= length_ + worth_packing) is_restless_ = true;
    return true;
  }

  /// A run has moved to the record `id`.
  void note_move(record_id id) noexcept { next_ = next_ == no_record ? no_record : lesser(next_, id); }

  void tidy(const auto& runs, std::size_t leeway, std::size_t events, std::size_t& effort) {
    is_restless_ = false;
    blocks_->heap().take_growth();
    is_packing_ = is_packing_ && packs(2 * events);
    if (!nursery_.empty()) turn_nursery(runs, effort);
    while (effort != 0 && review(leeway, events)) {
      if (next_ == no_record) begin_round();
      is_sifted_ = is_sifted_ || blocks_->heap().sift_free_lists(effort);
      if (is_sifted_) sweep(runs, effort);
    }
    is_restless_ = review(leeway, events);
    blocks_->set_thrifty(is_restless_ || (blocks_->is_thrifty() && is_wasteful(leeway, events - events / 10)));
  }

 private:
  /// Waste of up to this many bytes is cheaper to keep than to give back.
  static constexpr std::size_t tolerated = std::size_t{128} << 10;
  static constexpr std::size_t large = std::size_t{100} << 20;
  /// So many keys are packed at a time.
  static constexpr std::size_t worth_packing = 64;
  /// The nursery's length follows how long keys pause. It aims for one packed key in so many to get another event.
  static constexpr std::size_t packs_for_each_regrowth = 256;
  static constexpr std::size_t lead = 8;

  /// Packing costs a copy of each event, which pays where the memory that it saves is large.
  SERIATE_INLINE static bool packs(std::size_t events) noexcept { return events >= large / sizeof(Event); }

  /// Five eighths more than the events need. That leaves room for a round's own copies within twice what they need.
  SERIATE_INLINE bool is_wasteful(std::size_t leeway, std::size_t events) const noexcept {
    return blocks_->heap().allocated() > events * sizeof(Event) / 8 * 13 + leeway + tolerated;
  }

  /// An entry may be for a key that has gone, which only gets the record's next key packed early.
  void turn_nursery(const auto& runs, std::size_t& effort) {
    const std::size_t longest = runs.size() / 4;
    length_ = lesser(length_ + packs_for_each_regrowth * blocks_->take_regrowths(), longest);
    const std::size_t excess = nursery_.size() - (is_packing_ ? lesser(length_, nursery_.size()) : 0);
    if (excess < worth_packing && is_packing_) return;
    for (std::size_t left = excess; left != 0 && effort != 0; --left, nursery_.pop_front(1)) {
      const record_id* const next = nursery_.begin();
      if (nursery_.size() > 2 * lead) {
        detail::prefetch(&runs.nearest(next[2 * lead]));
        runs.nearest(next[lead]).prefetch_events();
      }
      detail::spend(effort, 2);
      if (!runs.in_use(*next)) continue;
      event_run<Event>& run = runs[*next];
      if (run.size_class == 0 || run.has_backlog) continue;
      blocks_->pack(run);
      detail::spend(effort, run.end / 16);
      length_ -= length_ != 0;
    }
    nursery_.trim();
  }

  void begin_round() noexcept {
    blocks_->set_thrifty(true);
    allowance_ = blocks_->heap().allocated() / 10;
    blocks_->heap().close_sparse_segments(allowance_);
    next_ = 0;
    is_sifted_ = false;
  }

  void sweep(const auto& runs, std::size_t& effort) {
    for (; effort != 0; ++next_, detail::spend(effort, 1)) {
      next_ = runs.next(next_);
      if (next_ == no_record) break;
      event_run<Event>& run = runs[next_];
      const std::size_t count = run.end - run.begin;
      if (!blocks_->heap().is_in_closed_segment(run.segment)) {
        if (count + 2 >= run.capacity() || count >= run.capacity() / 10 * 7 + 1) continue;
        // A large block is freed at once. Another leaves a hole for a later round, so only so many move.
        if (run.segment != no_segment && allowance_ == 0) continue;
        if (run.segment != no_segment) detail::spend(allowance_, count * sizeof(Event));
      }
      blocks_->refit(run);
      detail::spend(effort, count / 4);
    }
    detail::spend(effort, 64);  // Beginning a round has a cost too.
  }

  event_blocks<Event, Order, Allocator>* blocks_;
  bool is_restless_ = false;
  bool is_packing_ = false;
  std::size_t length_ = no_limit / 2;
  fifo<record_id, Allocator> nursery_;
  record_id next_ = no_record;  // Where the round has come to, if there is one.
  bool is_sifted_ = false;
  std::size_t allowance_ = 0;  // The bytes that it may still copy out of open segments.
};

}  // namespace seriate::detail
