// Keeps the memory of the events' blocks close to what the events need, in two ways.
//
// New keys wait in a queue, the nursery. One that gets no event from one turn to the next has gone quiet, and will
// likely only wait for its deadline. It is packed while it is still in the cache.
//
// Whatever else wastes memory is met by rounds of compaction. A round closes the emptiest segments, and then passes
// over all records to pack the blocks that lie in them. Its owner drives both a bounded step at a time.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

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
  SERIATE_INLINE bool review(std::size_t keys, std::size_t events) const noexcept {
    return next_ != no_record || is_wasteful(keys, events);
  }

  /// Comes before the run `id` is opened.
  SERIATE_INLINE void note_new(record_id id, std::size_t events) {
    if (!packs(events)) return;
    if (nursery_.empty()) blocks_->heap().stop_recycling();
    *nursery_.make_room(1) = {id, 0};
    nursery_.extend(1);
    is_restless_ = (turns_ += turns_for_each_key) >= turns_worth_taking || is_restless_;
  }

  /// A run has moved to the record `id`.
  void note_move(record_id id) noexcept { next_ = next_ == no_record ? no_record : lesser(next_, id); }

  void tidy(const auto& runs, std::size_t keys, std::size_t events, std::size_t& effort, bool may_sort) {
    is_restless_ = false;
    blocks_->heap().take_growth();
    if (!nursery_.empty()) turn_nursery(runs, events, effort, may_sort);
    while (effort != 0 && review(keys, events)) {
      if (next_ == no_record) begin_round();
      sweep(runs, effort);
    }
    is_restless_ = review(keys, events);
    blocks_->set_thrifty(is_restless_ || (blocks_->is_thrifty() && is_wasteful(keys, events - events / 6)));
  }

 private:
  struct newcomer {
    record_id id;
    std::uint32_t size;  // At its last turn.
  };

  /// Waste of up to this many bytes is cheaper to keep than to give back.
  static constexpr std::size_t tolerated = std::size_t{128} << 10;
  static constexpr std::size_t large = std::size_t{100} << 20;
  /// A quiet key takes two turns, so with three the nursery shrinks to its share.
  static constexpr std::size_t turns_for_each_key = 3;
  static constexpr std::size_t turns_worth_taking = 96;
  /// The nursery's length follows how long keys pause. It aims for one packed key in so many to get another event.
  static constexpr std::size_t packs_for_each_regrowth = 64;
  static constexpr std::size_t first_length = 16384;
  static constexpr std::size_t lead = 8;

  /// Packing costs a copy of each event, which pays where the memory that it saves is large or short.
  SERIATE_INLINE bool packs(std::size_t events) const noexcept {
    return events >= large / sizeof(Event) || blocks_->is_thrifty();
  }

  /// Half as much again as the events need. That leaves room for a round's own copies within twice what they need.
  SERIATE_INLINE bool is_wasteful(std::size_t keys, std::size_t events) const noexcept {
    return blocks_->heap().allocated() > events * (sizeof(Event) + sizeof(Event) / 2) + 24 * keys + tolerated;
  }

  /// An entry may be for a key that has gone, which only gives the record's next key an extra turn.
  void turn_nursery(const auto& runs, std::size_t events, std::size_t& effort, bool may_sort) {
    const std::size_t longest =
        blocks_->is_thrifty() ? runs.size() / 8 : greater(runs.size() / 8, lesser(runs.size(), first_length));
    length_ = std::clamp(length_ + packs_for_each_regrowth * blocks_->take_regrowths(), runs.size() / 128, longest);
    const std::size_t share = packs(2 * events) ? length_ + 2 * lead : 0;
    const std::size_t excess = nursery_.size() - lesser(share, nursery_.size());
    const bool is_overgrown = nursery_.size() > 2 * runs.size();
    for (std::size_t left = lesser(excess, is_overgrown ? effort : std::exchange(turns_, 0)); left != 0; --left) {
      newcomer* const again = nursery_.make_room(1);
      const newcomer* const next = nursery_.begin();
      if (nursery_.size() > 2 * lead) {
        detail::prefetch_bytes<sizeof(runs[0])>(&runs.nearest(next[2 * lead].id));
        if (const auto& soon = runs.nearest(next[lead].id); soon.end == next[lead].size) soon.prefetch_events();
      }
      if (runs.in_use(next->id) && share != 0 && !is_overgrown) {
        event_run<Event>& run = runs[next->id];
        if (run.size_class == 0 || run.has_regrown || run.has_backlog) {
          // It is packed already, or not worth it.
        } else if (run.end == next->size) {
          blocks_->pack(run, may_sort && run.sorted == 0);
          length_ -= length_ != 0;
        } else {
          *again = {next->id, run.end};
          nursery_.extend(1);
        }
      }
      nursery_.pop_front(1);
    }
    turns_ = 0;
    nursery_.trim();
  }

  void begin_round() noexcept {
    blocks_->set_thrifty(true);
    allowance_ = blocks_->heap().allocated() / 10;
    blocks_->heap().close_sparse_segments(allowance_);
    next_ = 0;
  }

  void sweep(const auto& runs, std::size_t& effort) {
    for (; effort != 0; ++next_, detail::spend(effort, 1)) {
      if (next_ = runs.next(next_); next_ == no_record) return detail::spend(effort, 64);
      event_run<Event>& run = runs[next_];
      const std::size_t count = run.end - run.begin;
      if (!blocks_->heap().is_in_closed_segment(run.segment)) {
        if (count + 2 >= run.capacity() || count >= run.capacity() / 10 * 7 + 1) continue;
        // A large block is freed at once. Another leaves a hole for a later round, so only so many are packed.
        if (run.segment != no_segment && allowance_ == 0) continue;
        if (run.segment != no_segment) detail::spend(allowance_, count * sizeof(Event));
      }
      blocks_->pack(run, false);
      detail::spend(effort, count / 4);
    }
  }

  event_blocks<Event, Order, Allocator>* blocks_;
  bool is_restless_ = false;
  std::size_t turns_ = 0;
  std::size_t length_ = first_length;
  fifo<newcomer, Allocator> nursery_;
  record_id next_ = no_record;  // Where the round has come to, if there is one.
  std::size_t allowance_ = 0;   // The bytes that it may still copy out of open segments.
};

}  // namespace seriate::detail
