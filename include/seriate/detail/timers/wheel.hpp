// The hierarchical wheel under all timers, and under the reorder buffer.
//
// A tick is read as 6-bit digits, and each level has a slot for each value of one digit. A slot is an unsorted list of
// the entries in its range, with their lowest and highest tick.
//
//     level 3   |    |    |    |list|    |list|
//                           :
//     level 2   |    |list|list|list|    |    |      the floor: the lowest level in use
//               ^ origin_
//
// Each level divides one slot of the level above: the one that contains the origin. So an insertion finds its level
// from the highest digit in which its tick differs from the origin. Unlike in a classic wheel, it goes no lower than
// the floor.
//
// Taking visits the slots in order. One that is wholly due goes as it is, unsorted. Only the slot that straddles the
// limit is looked into: it is split, which makes a new floor of it. So taking is exact at every scale of time, and a
// jump costs what is due. A long split can be spread over many calls.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

#include <seriate/detail/memory/fifo.hpp>
#include <seriate/detail/timers/chunk_list.hpp>
#include <seriate/types/delivery.hpp>
#include <seriate/types/time.hpp>

namespace seriate::detail {

/// What to take from a wheel.
struct wanted_entries {
  ticks last;               ///< The entries up to this tick are due.
  std::size_t enough;       ///< Taking stops once the caller's queue has so many.
  std::size_t whole_due;    ///< A slot of up to so many goes whole, if all of it is due.
  std::size_t whole_ahead;  ///< A slot of up to so many goes whole, if any of it is due.
};

/// If it `KeepsOrder`, no entry that stays has an earlier tick than one that is taken, or the same tick and an earlier
/// arrival. Otherwise a call may take any of those that are due.
///
/// `TickOf` does not throw. Whatever else throws leaves every entry either in the wheel or in the caller's queue.
template <class Entry, class TickOf, bool KeepsOrder, class Allocator>
class wheel : pinned {
 public:
  wheel(const Allocator& allocator, TickOf tick_of) : tick_of_(std::move(tick_of)), chunks_(allocator) {
    levels_.fill(&no_level);
  }

  ~wheel() {
    clear(splitting_);
    for (level* each : levels_) {
      if (each == &no_level) continue;
      for (slot& held : each->by_digit) clear(held);
      detail::discard(allocator(), each);
    }
  }

  const Allocator& allocator() const noexcept { return chunks_.allocator(); }
  std::size_t size() const noexcept { return size_; }
  ticks origin() const noexcept { return origin_; }

  /// No entry is before this. While a split is unfinished, it is 0.
  ticks earliest() const noexcept {
    if (size_ == 0) return last_tick;
    return splitting_.has_chunks() ? 0 : levels_[lowest_level()]->first().lowest;
  }

  /// `make` constructs the entry at the address that it is given. A tick before the origin goes to the first slot,
  /// which is not allowed if it `KeepsOrder`.
  SERIATE_INLINE void insert(ticks tick, auto&& make) {
    SERIATE_ASSERT(!KeepsOrder || tick >= origin_, "seriate: an entry is before the wheel's origin");
    const ticks place = KeepsOrder ? tick : greater(tick, origin_);
    const unsigned height = greater(level_between(place, origin_), floor_);
    if (KeepsOrder && splitting_.has_chunks() && height == floor_) [[unlikely]] {
      // It must not overtake those of its tick that the split has yet to move.
      if (!splitting_.has_room()) splitting_.add_chunk(chunks_.acquire());
      splitting_.append(make);
    } else {
      append(height, digit_of(place, height), tick, make);
    }
    ++size_;
  }

  /// Moves the origin of an empty wheel back to 0, and makes the next `count` insertions unable to throw.
  void restart(std::size_t count) {
    SERIATE_ASSERT(size_ == 0, "seriate: a wheel with entries was restarted");
    // An insertion that threw may have left a chunk in an empty slot.
    clear(splitting_);
    while (raise_floor()) close(floor_, levels_[floor_]->first_digit());
    if (count == 0) return;
    allocate_level(top_level);
    chunks_.reserve(count / chunk<Entry>::capacity + lesser(count, top_slots));
  }

  /// Moves wanted entries to `out`, earliest slot first, and raises `reached` to their newest tick or further. Each
  /// entry that a split moves costs one of `effort`, and it stops when that is 0. That bounds its work unless `last` is
  /// before the origin. The lowest level has no slot for that, so its first goes whole, due or not.
  SERIATE_NOINLINE void take(wanted_entries wanted, fifo<Entry, Allocator>& out, ticks& reached, std::size_t& effort) {
    const scope_exit trim([&] { chunks_.trim(); });
    while (effort != 0) {
      if (splitting_.has_chunks()) {
        go_on_splitting(effort);
      } else if (!raise_floor() || out.size() >= wanted.enough || !take_first(wanted, out, reached)) {
        return;
      }
    }
  }

  /// Drops entries for which `is_stale` holds, until `size` are left or it has looked at about `most`. It goes round
  /// the slots, from where the last call stopped.
  SERIATE_NOINLINE void sweep(std::size_t size, std::size_t most, auto is_stale) noexcept {
    static_assert(!KeepsOrder);
    for (; most != 0 && size_ > size; detail::spend(most, 1)) {
      const unsigned height = swept_slots_ / fan_out % (top_level + 1);
      const std::uint64_t ahead = levels_[height]->occupied >> (swept_slots_ % fan_out);
      if (ahead == 0) {
        swept_slots_ = (height + 1) * fan_out;
        continue;
      }
      swept_slots_ += static_cast<unsigned>(std::countr_zero(ahead));
      detail::spend(most, sweep_chunk(height, swept_slots_ % fan_out, is_stale));
    }
    chunks_.trim();
  }

  /// Gives back the chunks that it keeps for its next split.
  void trim() noexcept { chunks_.keep_at_most(0); }

  /// Visits every entry, those of equal tick in the order of their arrival.
  void for_each_span(auto&& visit) const {
    for (const level* each : levels_) {
      for (std::uint64_t rest = each->occupied; rest != 0; rest &= rest - 1)
        each->by_digit[static_cast<unsigned>(std::countr_zero(rest))].for_each_span(visit);
    }
    splitting_.for_each_span(visit);
  }

  /// No call takes more of one slot than this and a chunk. So many entries fit the second-level cache.
  static constexpr std::size_t most_at_once =
      lesser<std::size_t>(greater<std::size_t>((384 << 10) / sizeof(Entry), 256), 16384);

 private:
  static constexpr unsigned digit_bits = 6;
  static constexpr unsigned fan_out = 1U << digit_bits;
  static constexpr unsigned top_level = 63 / digit_bits;
  static constexpr std::size_t top_slots = std::size_t{1} << (64 - top_level * digit_bits);
  /// No entry is outside its two ticks. After some have gone, they may be further apart than they need to be.
  struct slot : chunk_list<Entry> {
    ticks lowest = last_tick;
    ticks highest = 0;
  };

  struct level {
    unsigned first_digit() const noexcept { return static_cast<unsigned>(std::countr_zero(occupied)); }
    const slot& first() const noexcept { return by_digit[first_digit()]; }

    std::uint64_t occupied = 0;  // A bit for each slot that has a chunk.
    std::array<slot, fan_out> by_digit{};
  };

  /// Stands for each level that has not been needed yet, and is never changed. Its slots have no room, so an insertion
  /// needs no other check.
  static level no_level;

  /// The level of the highest digit in which two ticks differ, or 0.
  static constexpr unsigned level_between(ticks a, ticks b) noexcept {
    const auto highest_bit = static_cast<unsigned>(63 ^ std::countl_zero((a ^ b) | 1));
    return highest_bit * 43 >> 8;  // That divides by `digit_bits`.
  }

  static constexpr unsigned digit_of(ticks tick, unsigned height) noexcept {
    return static_cast<unsigned>(tick >> (height * digit_bits)) % fan_out;
  }

  /// The lowest level that has a chunk, or else the top.
  unsigned lowest_level() const noexcept {
    unsigned height = floor_;
    while (height != top_level && levels_[height]->occupied == 0) ++height;
    return height;
  }

  /// Makes the floor the level at `height` whose range has `tick`.
  void set_floor(unsigned height, ticks tick) noexcept {
    floor_ = height;
    origin_ = tick & (last_tick << (height * digit_bits) << digit_bits);
  }

  /// Leaves the levels that have run empty. Returns false if all have.
  SERIATE_INLINE bool raise_floor() noexcept {
    if (levels_[floor_]->occupied == 0) set_floor(lowest_level(), origin_);
    return levels_[floor_]->occupied != 0;
  }

  void allocate_level(unsigned height) {
    if (levels_[height] == &no_level) levels_[height] = detail::create<level>(allocator());
  }

  SERIATE_INLINE void append(unsigned height, unsigned digit, ticks tick, auto&& make) {
    slot* to = &levels_[height]->by_digit[digit];
    if (!to->has_room()) to = &add_chunk(height, digit);
    to->lowest = lesser(to->lowest, tick);
    to->highest = greater(to->highest, tick);
    to->append(make);
  }

  SERIATE_NOINLINE slot& add_chunk(unsigned height, unsigned digit) {
    allocate_level(height);
    slot& full = levels_[height]->by_digit[digit];
    full.add_chunk(chunks_.acquire());
    levels_[height]->occupied |= std::uint64_t{1} << digit;
    return full;
  }

  SERIATE_NOINLINE void clear(chunk_list<Entry>& list) noexcept {
    while (list.has_chunks())
      list.pop_chunk(chunks_, [](std::span<Entry> entries) { detail::destroy(entries.data(), entries.size()); });
  }

  /// For a slot that has no entries left.
  SERIATE_INLINE void close(unsigned height, unsigned digit) noexcept {
    slot& empty = levels_[height]->by_digit[digit];
    if (empty.has_chunks()) clear(empty);
    empty.lowest = last_tick;
    empty.highest = 0;
    levels_[height]->occupied &= ~(std::uint64_t{1} << digit);
  }

  /// Takes what is wanted of the floor's first slot, or begins to split it. Returns false if nothing more is due.
  SERIATE_INLINE bool take_first(const wanted_entries& wanted, fifo<Entry, Allocator>& out, ticks& reached) {
    const unsigned digit = levels_[floor_]->first_digit();
    slot& first = levels_[floor_]->by_digit[digit];
    const std::size_t count = first.size();
    if (first.lowest > wanted.last) return false;
    const bool is_due = first.highest <= wanted.last;
    const bool may_be_parted = is_due && (!KeepsOrder || first.lowest == first.highest);
    if (!may_be_parted && floor_ != 0 && count > (is_due ? wanted.whole_due : wanted.whole_ahead)) {
      split(digit);
      return true;
    }
    const std::size_t part = KeepsOrder ? most_at_once : wanted.enough;
    take_front(first, out, is_due ? part : count);
    reached = greater(reached, first.highest);
    if (!first.has_chunks()) close(floor_, digit);
    return true;
  }

  /// Takes whole chunks from a slot, until it is empty or at least `wanted` entries have gone.
  SERIATE_INLINE void take_front(slot& from, fifo<Entry, Allocator>& out, std::size_t wanted) {
    const Entry* const start = out.make_room(lesser(from.size(), wanted + chunk<Entry>::capacity));
    while (from.has_chunks() && static_cast<std::size_t>(out.end() - start) < wanted) {
      from.pop_chunk(chunks_, [&](std::span<Entry> entries) {
        detail::relocate(entries.data(), entries.size(), out.end());
        out.extend(entries.size());
        size_ -= entries.size();
      });
    }
  }

  /// Begins to split the floor's first slot. The new floor reaches from its lowest tick to its highest. It may be
  /// many levels down, since times often share their high digits.
  SERIATE_NOINLINE void split(unsigned digit) {
    slot& first = levels_[floor_]->by_digit[digit];
    const ticks start = greater(first.lowest, origin_);
    const unsigned height = level_between(start, greater(first.highest, start));
    allocate_level(height);
    std::swap<chunk_list<Entry>>(splitting_, first);
    close(floor_, digit);
    set_floor(height, start);
  }

  SERIATE_NOINLINE void go_on_splitting(std::size_t& effort) {
    // Each slot may begin a chunk. For the rest, the old chunks come free in time.
    chunks_.reserve(lesser<std::size_t>(splitting_.size(), fan_out) + 1);
    while (splitting_.has_chunks() && effort != 0) {
      splitting_.pop_chunk(chunks_, [&, height = floor_, start = origin_](std::span<Entry> entries) {
        for (Entry& entry : entries) {
          const ticks tick = tick_of_(entry);
          append(height, digit_of(KeepsOrder ? tick : greater(tick, start), height), tick,
                 [&](Entry* place) { detail::relocate(std::addressof(entry), place); });
        }
        detail::spend(effort, entries.size());
      });
    }
  }

  /// A slot can be too long for one step, so its survivors go from its front to its back until all have been seen.
  /// Returns how many entries it looked at. It allocates nothing, since it frees a chunk first.
  std::size_t sweep_chunk(unsigned height, unsigned digit, auto& is_stale) noexcept {
    slot& swept = levels_[height]->by_digit[digit];
    std::array<Entry, chunk<Entry>::capacity> kept;  // NOLINT(*-member-init)
    std::size_t seen = 0;
    std::size_t count = 0;
    swept.pop_chunk(chunks_, [&](std::span<Entry> entries) {
      for (const Entry& entry : entries) {
        kept[count] = entry;
        count += !is_stale(entry);
      }
      seen = entries.size();
    });
    for (std::size_t i = 0; i < count; ++i)
      append(height, digit, tick_of_(kept[i]), [&](Entry* place) { *place = kept[i]; });
    size_ -= seen - count;
    survivors_ += count;
    if (survivors_ < swept.size()) return seen;
    if (swept.size() == 0) close(height, digit);
    survivors_ = 0;
    ++swept_slots_;
    return seen;
  }

  [[no_unique_address]] TickOf tick_of_;
  ticks origin_ = 0;  // Where the floor's range begins.
  unsigned floor_ = top_level;
  unsigned swept_slots_ = 0;   // Counted through the levels, from the lowest.
  std::size_t survivors_ = 0;  // Of the slot that is being swept.
  std::size_t size_ = 0;
  chunk_list<Entry> splitting_;  // The entries that have yet to move to the floor.
  std::array<level*, top_level + 1> levels_{};
  chunk_pool<Entry, Allocator> chunks_;
};

template <class Entry, class TickOf, bool KeepsOrder, class Allocator>
constinit
    typename wheel<Entry, TickOf, KeepsOrder, Allocator>::level wheel<Entry, TickOf, KeepsOrder, Allocator>::no_level;

}  // namespace seriate::detail
