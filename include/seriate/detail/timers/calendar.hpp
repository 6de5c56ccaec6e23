// The timers that are due soon, in a ring of equally wide slots.
//
//     slots   | 7 |   | 2 |   |   | 9 |   |   |     each the head of a chain through the records
//                       ^ cursor_, the slot that time has reached
//
// A timer goes straight to the slot that it fires from, which makes this about twice as quick as the wheel. But that
// holds only while a slot has a timer or two. So the calendar measures how often timers come up, takes the width of its
// slots from that, and refuses what is too far ahead or too many.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>

#include <seriate/detail/memory/fifo.hpp>
#include <seriate/detail/timers/timer_records.hpp>

namespace seriate::detail {

template <class Allocator>
class calendar : pinned {
 public:
  /// It has no slots, and refuses everything, until it has been tuned.
  explicit calendar(const Allocator& allocator) : heads_(allocator), occupied_(allocator), opened_(allocator) {}

  std::size_t size() const noexcept { return slots_ - room_; }
  std::size_t room() const noexcept { return room_; }

  /// No timer in a slot is before this.
  ticks earliest() const noexcept { return earliest_; }

  /// The ticks from the cursor's up to this have a slot.
  ticks reach() const noexcept { return add_ticks(cursor_ << shift_, (ticks{slots_} << shift_) - (slots_ != 0)); }

  /// Links a record that is `unlinked`. The tick is not before the cursor's slot.
  SERIATE_INLINE bool try_insert(ticks tick, record_id id, auto& held) noexcept {
    const ticks slot = tick >> shift_;
    if (slot - cursor_ >= slots_ || room_ == 0) return false;
    SERIATE_ASSERT(slot >= cursor_ && held.link == unlinked,
                   "seriate: a timer entered the calendar twice, or too late");
    const auto at = static_cast<std::size_t>(slot & (slots_ - 1));
    --room_;
    earliest_ = lesser(earliest_, tick);
    occupied_[at / 64] |= std::uint64_t{1} << (at % 64);
    held.link = std::exchange(heads_[at], id);
    held.generation = static_cast<std::uint32_t>(2 * at);
    return true;
  }

  /// An even generation says in which slot a record's entry is.
  static bool has_entry_of(const auto& held) noexcept { return held.generation % 2 == 0; }

  /// Unlinks a linked record, if its entry is here and near the head of a chain that has not been opened.
  SERIATE_INLINE bool try_remove(auto& records, record_id id, auto& held) noexcept {
    constexpr int most_steps = 4;
    if (!has_entry_of(held)) return false;
    const std::size_t at = held.generation / 2;
    record_id* link = &heads_[at];
    for (int step = 0; *link != id; ++step) {
      if (*link == no_record || step == most_steps) return false;
      link = &records.in_array(*link).link;
    }
    *link = std::exchange(held.link, unlinked);
    occupied_[at / 64] &= ~(std::uint64_t{heads_[at] == no_record} << (at % 64));
    ++room_;
    return true;
  }

  /// Whether `open` has left chains to walk.
  bool is_open() const noexcept { return !opened_.empty(); }

  /// Moves the cursor to the slot of `last`, and takes the chains out of all slots up to that one, and of
  /// `further` more.
  SERIATE_INLINE void open(ticks last, std::size_t further = 0) {
    const ticks last_slot = greater(last >> shift_, cursor_);
    if (earliest_ <= last) {
      record_id* out = opened_.make_room(size() + 1);
      earliest_ = take_heads(add_ticks(last_slot, further), out);
      opened_.extend(static_cast<std::size_t>(out - opened_.end()));
    }
    cursor_ = last_slot;
  }

  /// Calls `visit(id, record)` for up to `most` records of the opened chains, and stops at one for which that returns
  /// false. Each is unlinked first. Returns how many it has passed. It follows all chains side by side, so that it
  /// never branches on where one ends.
  SERIATE_INLINE std::size_t walk(auto& records, std::size_t most, auto&& visit) noexcept {
    record_id* const first = opened_.begin();
    record_id* next = first;
    record_id* end = opened_.end();
    const auto step = [&]() SERIATE_INLINE_LAMBDA {
      const record_id id = *next;
      auto& held = records.in_array(id);
      const record_id following = *end = std::exchange(held.link, unlinked);
      if (!visit(id, held)) [[unlikely]] {
        held.link = following;
        return false;
      }
      end += following != no_record;
      ++next;
      return true;
    };
    // The second loop reads what the steps before it have just written, and the processor learns to make it wait for
    // them. The first need not wait.
    const record_id* const listed_end = first + lesser(most, opened_.size());
    while (next != listed_end && step()) {
    }
    if (next == listed_end) {
      const record_id* const last = first + lesser(most, size());
      while (next != end && next != last && step()) {
      }
    }
    const auto passed = static_cast<std::size_t>(next - first);
    opened_.extend(static_cast<std::size_t>(end - opened_.end()));
    opened_.pop_front(passed);
    room_ += passed;
    counted_ += passed;
    return passed;
  }

  struct shape {
    std::size_t slot_count;
    unsigned shift;
  };

  /// Counts timers that have come up without passing through the calendar.
  SERIATE_INLINE void count(std::size_t timers) noexcept { counted_ += timers; }
  SERIATE_INLINE bool has_measured() const noexcept { return counted_ > slots_ + shortest_measurement; }

  /// Starts a new measurement, and returns the shape that suits the last one if that is far from the present shape.
  std::optional<shape> better_shape(ticks now, std::size_t timers) noexcept {
    const ticks gap = (now - std::exchange(measured_from_, now)) / std::exchange(counted_, 0);
    // On average a timer waits for as many gaps as there are timers, so the ring reaches four times as far.
    const shape best{std::bit_ceil(4 * std::clamp<std::size_t>(timers, 64 / 4, most_slots / 4)),
                     lesser(static_cast<unsigned>(std::bit_width(gap)), widest_shift)};
    const bool suits = best.slot_count <= slots_ && best.slot_count > slots_ / 4 && best.shift + 1 >= shift_ &&
                       best.shift <= shift_ + 1;
    return suits ? std::nullopt : std::optional(best);
  }

  /// It must be empty.
  void reshape(shape to, ticks now) {
    room_ = slots_ = 0;
    decltype(heads_)(to.slot_count, no_record, heads_.get_allocator()).swap(heads_);
    decltype(occupied_)(to.slot_count / 64, 0, occupied_.get_allocator()).swap(occupied_);
    room_ = slots_ = to.slot_count;
    shift_ = to.shift;
    cursor_ = now >> shift_;
  }

  /// Opens every slot, and leaves the cursor.
  void open_all() {
    const ticks cursor = cursor_;
    if (size() != 0) open(last_tick);
    cursor_ = cursor;
  }

 private:
  /// It bounds the work of emptying the calendar, and its memory.
  static constexpr std::size_t most_slots = 8192;
  static constexpr unsigned widest_shift = 64 - std::bit_width(most_slots);
  static constexpr std::size_t shortest_measurement = 128;

  /// Empties the slots from the cursor to `last_slot` into `out`. Returns the start of the next that has a timer.
  SERIATE_INLINE ticks take_heads(ticks last_slot, record_id*& out) noexcept {
    std::uint64_t ahead = ~std::uint64_t{0} << (cursor_ % 64);
    // The cursor's word comes twice: its lower bits are the far end of the ring.
    for (ticks base = cursor_ / 64 * 64, words = slots_ / 64 + 1; words != 0;
         --words, base += 64, ahead = ~std::uint64_t{0}) {
      const auto at = static_cast<std::size_t>(base & (slots_ - 1));
      const std::uint64_t occupied = occupied_[at / 64] & ahead;
      const ticks count = last_slot < base ? 0 : lesser<ticks>(last_slot - base, 63) + 1;
      const std::uint64_t later = count == 64 ? 0 : occupied >> count << count;
      occupied_[at / 64] ^= occupied ^ later;
      for (std::uint64_t due = occupied ^ later; due != 0; due &= due - 1) {
        *out++ = std::exchange(heads_[at + static_cast<unsigned>(std::countr_zero(due))], no_record);
      }
      if (later != 0) return (base + static_cast<unsigned>(std::countr_zero(later))) << shift_;
    }
    return last_tick;
  }

  ticks cursor_ = 0;  // In slots since tick 0.
  ticks earliest_ = last_tick;
  unsigned shift_ = 0;  // A slot is 2 to this power ticks wide.
  std::size_t slots_ = 0;
  std::size_t room_ = 0;
  vector<record_id, Allocator> heads_;
  vector<std::uint64_t, Allocator> occupied_;  // A bit for each slot.
  fifo<record_id, Allocator> opened_;          // The next record of each chain that is being walked.
  std::size_t counted_ = 0;
  ticks measured_from_ = 0;
};

}  // namespace seriate::detail
