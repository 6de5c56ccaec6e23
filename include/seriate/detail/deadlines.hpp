// One timer for each record of a slab, kept lazily.
//
// A deadline that moves later leaves its timer alone: the timer fires early, and is renewed then. A deadline that moves
// earlier, or goes away, gives its record a new generation, which makes the old timer stale. Stale timers are dropped
// when they fire, or swept out once they outnumber the others.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>

#include <seriate/detail/slab.hpp>
#include <seriate/detail/wheel.hpp>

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
      : records_(records), wheel_(memory, {}), fired_(memory.allocator()), swept_(memory.allocator()) {}

  /// No deadline is before this.
  ticks earliest() const noexcept { return fired_.empty() ? wheel_.earliest() : 0; }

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

  struct deadline_of {
    ticks operator()(const timer& armed) const noexcept { return armed.deadline; }
  };

  SERIATE_NOINLINE void fetch(ticks until) {
    wheel_.take_before(until, fired_, batch);
    for (const timer& each : fired_) records_.prefetch(each.id);
    if constexpr (delivery_is_dear) put_renewals_first(until);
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
    wheel_.sweep(swept_, [&](const timer& armed) { return !records_.is_current(armed); });
    swept_.forget_all();
  }

  Records records_;
  wheel<timer, deadline_of, ties::may_part, Allocator> wheel_;
  fifo<timer, Allocator> fired_;
  fifo<timer, Allocator> swept_;
};

}  // namespace seriate::detail
