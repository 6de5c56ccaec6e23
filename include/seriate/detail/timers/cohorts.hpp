// One timer for many new records.
//
// Records are numbered in the order in which they come, so neighbours are first due at about the same time. And a
// first deadline has nearly always moved by then. So up to 64 neighbours form a *cohort*, which has the earliest of
// their deadlines. Only when that comes does each get a timer of its own, which is then near and seldom moves.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>

#include <seriate/detail/memory/memory.hpp>
#include <seriate/detail/support/effort.hpp>
#include <seriate/detail/support/hints.hpp>
#include <seriate/detail/timers/timer.hpp>

namespace seriate::detail {

/// A record is a member for as long as it has the cohort's generation. `release(timer)` hears of each that ever was,
/// and may throw; that member and the rest then stay.
template <class Allocator>
class cohorts {
 public:
  explicit cohorts(const Allocator& allocator) : formed_(allocator) {}

  /// No member's deadline is before this.
  ticks earliest() const noexcept { return earliest_; }

  /// Adds a record, and returns the generation that makes it a member. `records` is their number in all.
  SERIATE_INLINE std::uint8_t join(record_id id, ticks deadline, std::size_t records, auto&& release) {
    if (id - forming_.first >= width) [[unlikely]] {
      begin_another(id, records, release);
    }
    forming_.members |= std::uint64_t{1} << (id % width);
    forming_.deadline = lesser(forming_.deadline, deadline);
    earliest_ = lesser(earliest_, deadline);
    return forming_.generation;
  }

  /// Breaks up the cohort with the earliest deadline.
  void release_first(auto&& release) {
    if (formed_.empty() || forming_.deadline < formed_.front().deadline) {
      break_up(forming_, release);
      begin_at(forming_.first);
    } else {
      release_first_formed(release);
    }
    earliest_ = lesser(forming_.deadline, formed_.empty() ? last_tick : formed_.front().deadline);
  }

  /// Calls `visit(id)` for the records that the next `release_first` will likely name.
  SERIATE_INLINE void for_each_in_first(auto visit) const noexcept {
    if (formed_.empty()) return;
    for (std::uint64_t rest = formed_.front().members; rest != 0; rest &= rest - 1)
      visit(formed_.front().first_of(rest));
  }

  /// Breaks up cohorts while there are too many for so many `records`. Then most of their members have gone.
  void shrink(std::size_t records, std::size_t& effort, auto&& release) {
    for (; effort != 0 && formed_.size() > most_for(records); detail::spend(effort, 16)) release_first(release);
    detail::trim(formed_);
  }

 private:
  static constexpr record_id width = 64;
  /// Fewer are cheaper with timers of their own.
  static constexpr int fewest_members = 8;

  struct cohort {
    record_id first_of(std::uint64_t some) const noexcept {
      return first + static_cast<record_id>(std::countr_zero(some));
    }

    ticks deadline = last_tick;
    std::uint64_t members = 0;  // A bit for each record from `first` on.
    record_id first = 0;
    std::uint8_t generation = 1;
  };

  static std::size_t most_for(std::size_t records) noexcept { return records / fewest_members + 4; }

  static void break_up(cohort& group, auto& release) {
    for (; group.members != 0; group.members &= group.members - 1)
      release(timer{group.deadline, group.first_of(group.members), group.generation});
  }

  void release_first_formed(auto& release) {
    break_up(formed_.front(), release);
    std::ranges::pop_heap(formed_, std::greater{}, &cohort::deadline);
    formed_.pop_back();
  }

  SERIATE_NOINLINE void begin_another(record_id id, std::size_t records, auto& release) {
    if (std::popcount(forming_.members) < fewest_members) {
      break_up(forming_, release);
    } else {
      if (formed_.size() >= most_for(records)) release_first_formed(release);
      formed_.push_back(forming_);
      std::ranges::push_heap(formed_, std::greater{}, &cohort::deadline);
    }
    begin_at(id - id % width);
  }

  /// Its generation is odd, and far from those that the last cohorts' members count up to.
  void begin_at(record_id first) noexcept {
    forming_ = {.first = first, .generation = static_cast<std::uint8_t>(forming_.generation + 2 * 37)};
  }

  ticks earliest_ = last_tick;
  cohort forming_;
  vector<cohort, Allocator> formed_;  // A heap, earliest first.
};

}  // namespace seriate::detail
