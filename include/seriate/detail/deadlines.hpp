// One timer for each record of a slab, kept lazily.
//
// A deadline that moves later leaves its timer alone: the timer fires early, and is renewed then. A deadline that moves
// earlier, or goes away, gives its record a new generation, which makes the old timer stale. Stale timers are dropped
// when they fire, or swept out once they outnumber the others.
//
// Where time moves in small steps, each firing only a few timers, a whole leaf of the wheel is taken ahead of time and
// sorted. A step then costs next to nothing, and the records' cache misses overlap as they do in a large step.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>

#include <seriate/detail/event_sorter.hpp>
#include <seriate/detail/slab.hpp>
#include <seriate/detail/wheel.hpp>
#include <seriate/member.hpp>

namespace seriate::detail {

struct timer {
  ticks deadline;
  record_id id;
  std::uint32_t generation;
};

/// What `deadlines` asks about the records. `deadline` and `prefetch` may be asked of a free one.
template <class Records>
concept timed_records = requires(const Records& records, const timer& armed, record_id id) {
  { records.size() } -> std::same_as<std::size_t>;
  { records.is_current(armed) } -> std::same_as<bool>;
  { records.deadline(id) } -> std::same_as<ticks>;
  records.prefetch(id);
};

template <timed_records Records, class Allocator>
class deadlines {
 public:
  deadlines(arena<Allocator>& memory, Records records)
      : records_(records),
        wheel_(memory, {}),
        fired_(memory.allocator()),
        upcoming_(memory.allocator()),
        scratch_(memory.allocator()),
        sorter_({}, memory.allocator()) {}

  /// No deadline is before this.
  ticks earliest() const noexcept { return fired_.empty() ? lesser(wheel_.earliest(), first_upcoming_) : 0; }

  SERIATE_INLINE void insert(timer fresh) {
    wheel_.insert(fresh.deadline, [&](timer* place) { *place = fresh; });
  }

  /// The same, where it may have made another timer stale.
  SERIATE_INLINE void arm(timer fresh) {
    if (wheel_.size() > 2 * records_.size() + batch) [[unlikely]] {
      sweep();
    }
    insert(fresh);
  }

  /// Calls `on_due(id)` for the records whose deadline is before `until`. It must free the record or move its deadline
  /// to `until` or later, or else return false, which ends the call. Returns whether it was so ended.
  SERIATE_INLINE bool fire(ticks until, auto&& on_due) {
    while (earliest() < until || !fired_.empty()) {
      if (fired_.empty()) fetch(until);
      // Whatever throws below, the timer in hand and those after it stay fired.
      const timer* next = fired_.begin();
      const scope_exit pop([&] { fired_.pop_front(static_cast<std::size_t>(next - fired_.begin())); });
      for (const timer* const end = fired_.end(); next != end; ++next) {
        if constexpr (delivery_is_dear) records_.prefetch_contents(next[(std::min)(lead, end - next - 1)].id);
        if (!records_.is_current(*next)) continue;
        if (records_.deadline(next->id) < until) {
          if (!on_due(next->id)) return true;
          if (!records_.is_current(*next)) continue;
        }
        insert({records_.deadline(next->id), next->id, next->generation});
      }
    }
    return false;
  }

  /// Calls `collect(id)`, which frees the record, for up to `most` of those whose deadline is before `until`. Whatever
  /// throws does so before the first is collected. Returns whether more may be due; for `most` of 0, whether any is.
  SERIATE_INLINE bool gather(ticks until, std::size_t most, auto&& collect) {
    if (!fire(until, [](record_id /*due*/) { return false; })) return false;
    const timer* next = fired_.begin();
    timer* renewals = fired_.begin();
    for (const timer* const end = next + (std::min)(most, fired_.size()); next != end; ++next) {
      if (!records_.is_current(*next)) continue;
      if (records_.deadline(next->id) < until) [[likely]] {
        collect(next->id);
      } else {
        *renewals++ = *next;
      }
    }
    const timer* rest = std::copy_backward(fired_.begin(), renewals, fired_.begin() + (next - fired_.begin()));
    fired_.pop_front(static_cast<std::size_t>(rest - fired_.begin()));
    return earliest() < until;
  }

 private:
  /// So many timers' records fit the first-level cache.
  static constexpr std::size_t batch = 192;
  /// How many timers ahead the contents of records are prefetched.
  static constexpr std::ptrdiff_t lead = 8;
  static constexpr bool delivery_is_dear = requires(const Records& records) { records.prefetch_contents(0); };

  /// A step that fires fewer timers than this is small. Then a leaf of up to `look_ahead` is taken ahead of time.
  static constexpr std::size_t small_step = 24;
  static constexpr std::size_t look_ahead = 1024;

  using timer_order = event_order<timer, member<&timer::deadline>, arrival_order>;

  /// Fires some of the timers before `until`.
  SERIATE_INLINE void fetch(ticks until) {
    if (first_upcoming_ < until) {
      fetch_upcoming(until);
    } else {
      fetch_from_wheel(until);
    }
  }

  SERIATE_INLINE void fetch_upcoming(ticks until) {
    timer* out = fired_.make_room(upcoming_.size());
    const timer* next = upcoming_.begin();
    for (; next != upcoming_.end() && next->deadline < until; ++next) {
      if constexpr (delivery_is_dear) records_.prefetch_contents(next[(std::min)(lead, upcoming_.end() - next - 1)].id);
      *out++ = *next;
    }
    first_upcoming_ = next == upcoming_.end() ? last_tick : next->deadline;
    fired_.extend(static_cast<std::size_t>(out - fired_.end()));
    upcoming_.pop_front(fired_.size());
    small_steps_ = fired_.size() < 2 * small_step;
  }

  SERIATE_NOINLINE void fetch_from_wheel(ticks until) {
    const bool looks_ahead = small_steps_ && upcoming_.empty();
    wheel_.take_before(until, fired_, batch, looks_ahead ? look_ahead : 0);
    for (const timer& each : fired_) records_.prefetch(each.id);
    if (looks_ahead) set_aside_upcoming(until);
    small_steps_ = fired_.size() < small_step;
    if constexpr (delivery_is_dear) put_renewals_first(until);
  }

  /// Moves the fired timers that will be due soon to `upcoming_`, renewed. The others are due, stale, or far off.
  void set_aside_upcoming(ticks until) {
    ticks horizon = 0;
    for (const timer& each : fired_) horizon = greater(horizon, each.deadline);
    timer* const soon = scratch_.make_room(fired_.size());
    std::size_t count = 0;
    for (timer& each : fired_) {
      if (!records_.is_current(each)) continue;
      each.deadline = records_.deadline(each.id);
      soon[count] = each;
      count += each.deadline >= until && each.deadline <= horizon;
    }
    if (count == 0) return;
    sorter_.sort({soon, count}, upcoming_.make_room(count), count);
    upcoming_.extend(count);
    first_upcoming_ = upcoming_.begin()->deadline;
    const auto is_soon = [&](const timer& each) { return each.deadline >= until && each.deadline <= horizon; };
    fired_.forget_back(static_cast<std::size_t>(fired_.end() - std::remove_if(fired_.begin(), fired_.end(), is_soon)));
  }

  /// Sorts those to renew from those that are due without a branch, so that the branch in `fire` is predictable.
  void put_renewals_first(ticks until) {
    timer* boundary = fired_.begin();
    for (timer& each : fired_) {
      const bool renew = records_.deadline(each.id) >= until;
      std::swap(each, *boundary);
      boundary += renew;
    }
  }

  SERIATE_NOINLINE void sweep() {
    wheel_.sweep(scratch_, [&](const timer& armed) { return !records_.is_current(armed); });
    scratch_.forget_all();
  }

  Records records_;
  wheel<timer, timer_order, ties::may_part, Allocator> wheel_;
  fifo<timer, Allocator> fired_;
  fifo<timer, Allocator> upcoming_;  // Taken ahead of time, and sorted.
  ticks first_upcoming_ = last_tick;
  bool small_steps_ = false;
  fifo<timer, Allocator> scratch_;
  event_sorter<timer, timer_order, Allocator> sorter_;
};

}  // namespace seriate::detail
