// A shortcut for a `timer_wheel` with up to a few thousand timers: a ring of equally wide slots.
//
//     counts   | 3 | 0 | 2 | 4 | 1 | 0 | 0 | 1 |     how many timers each slot has
//                        ^ cursor_, the slot that time has reached
//
// A timer goes straight to the slot that it fires from, which makes this about twice as quick as the wheel. But that
// holds only while a slot has a few timers. So the calendar measures how often timers come up, and takes the width of
// its slots from that. It refuses a timer that is too far ahead, or whose slot is full.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <utility>

#include <seriate/detail/memory/fifo.hpp>
#include <seriate/detail/timers/timer.hpp>

namespace seriate::detail {

template <class Allocator>
class calendar : pinned {
 public:
  /// It has no slots, and refuses everything, until it has been tuned.
  explicit calendar(const Allocator& allocator) : timers_(allocator), counts_(allocator) {}

  /// No timer in it is before this.
  ticks earliest() const noexcept { return earliest_; }

  SERIATE_INLINE bool try_add(timer fresh) noexcept {
    const ticks slot = fresh.deadline >> shift_;
    if (slot - cursor_ >= open_slots_ || fresh.deadline == last_tick) return false;
    const auto at = static_cast<std::size_t>(slot & (open_slots_ - 1));
    const unsigned count = counts_[at];
    if (count == depth) return false;
    timers_[at * depth + count] = fresh;
    counts_[at] = static_cast<std::uint16_t>(count + 1);
    earliest_ = lesser(earliest_, fresh.deadline);
    return true;
  }

  /// Moves some timers before `until` to `out`, which is empty, and perhaps later ones: while timers come up only to be
  /// renewed, as time-outs do, the next ones are renewed early, many in one call.
  SERIATE_INLINE void take(ticks until, fifo<timer, Allocator>& out) {
    constexpr std::size_t enough = 128;
    const auto further = lesser<std::size_t>(renewed_in_a_row_ / 8, enough / 4);
    timer* const first = out.make_room(enough + 2 * depth);
    const std::size_t mask = counts_.size() - 1;
    const ticks ring_end = add_ticks(cursor_, mask);
    const ticks last_slot = open_slots_ == 0 ? ring_end : lesser(add_ticks((until - 1) >> shift_, further), ring_end);
    const ticks due_before = open_slots_ == 0 ? last_tick : until;
    std::size_t taken = 0;
    ticks slot = greater(cursor_, earliest_ >> shift_);
    for (; slot < last_slot && taken < enough; ++slot) {
      const auto at = static_cast<std::size_t>(slot & mask);
      std::memcpy(first + taken, &timers_[at * depth], depth * sizeof(timer));  // All of it, to spare a branch.
      taken += std::exchange(counts_[at], 0);
    }
    // The slot that it stops at is sifted.
    const auto at = static_cast<std::size_t>(slot & mask);
    std::size_t kept = 0;
    ticks earliest = last_tick;
    for (const timer each : std::span(&timers_[at * depth], counts_[at])) {
      const bool is_due = each.deadline < due_before;
      first[taken] = timers_[at * depth + kept] = each;
      taken += is_due;
      kept += !is_due;
      earliest = lesser(earliest, each.deadline | (ticks{0} - is_due));
    }
    counts_[at] = static_cast<std::uint16_t>(kept);
    out.extend(taken);
    while (slot != ring_end && counts_[static_cast<std::size_t>(slot + 1) & mask] == 0) ++slot;
    if (slot != ring_end) earliest = lesser(earliest, (slot + 1) << shift_);
    earliest_ = open_slots_ == 0 && earliest != last_tick ? 0 : earliest;
  }

  /// Counts timers that have come up, from here or from anywhere else.
  SERIATE_INLINE void count(std::size_t timers, bool were_all_renewed) noexcept {
    counted_ += timers;
    renewed_in_a_row_ = were_all_renewed ? renewed_in_a_row_ + timers : 0;
  }

  /// Keeps up with the time, and with the number of timers that there are in all.
  SERIATE_INLINE void follow(ticks now, std::size_t timers) {
    cursor_ = greater(cursor_, lesser(now, earliest_) >> shift_);
    if (counted_ > most_slots && (open_slots_ != 0 || earliest_ == last_tick)) tune(now, timers);
  }

 private:
  static constexpr std::size_t depth = 8;
  static constexpr std::size_t most_slots = 1024;

  /// A slot should be about 2 to 4 times as wide as the mean gap between timers. Then few overflow, and the ring
  /// reaches twice as far as a timer waits on average, since that is for as many gaps as there are timers.
  ///
  /// Before its shape can change it closes: it refuses all timers, and `take` hands out those that it has.
  SERIATE_NOINLINE void tune(ticks now, std::size_t timers) {
    const ticks gap = lesser((now - lesser(now, measured_from_)) / counted_, last_tick >> 16) + 1;
    const ticks width = ticks{1} << shift_;
    const std::size_t wanted = timers > 64 && timers <= 4 * most_slots ? lesser(std::bit_ceil(timers), most_slots) : 0;
    const bool suits = wanted <= open_slots_ && open_slots_ <= 2 * wanted && gap + gap / 2 <= width && width <= 5 * gap;
    if (!suits && earliest_ != last_tick) {
      open_slots_ = 0;
      earliest_ = 0;
      return;
    }
    measured_from_ = now;
    counted_ = 0;
    if (suits) return;
    open_slots_ = 0;
    counts_.forget_all();
    if (wanted == 0) return timers_.trim(0);
    timers_.make_room(wanted * depth);
    while (counts_.size() != wanted) counts_.push_back(0);
    shift_ = static_cast<unsigned>(std::bit_width(2 * gap - 1));
    cursor_ = now >> shift_;
    open_slots_ = wanted;
  }

  ticks cursor_ = 0;  // In wanted since tick 0.
  ticks earliest_ = last_tick;
  unsigned shift_ = 0;          // A slot is 2 to this power ticks wide.
  std::size_t open_slots_ = 0;  // All of them, or none while it is closed.
  fifo<timer, Allocator> timers_;
  fifo<std::uint16_t, Allocator> counts_;
  std::size_t renewed_in_a_row_ = 0;
  std::size_t counted_ = 0;
  ticks measured_from_ = 0;
};

}  // namespace seriate::detail
