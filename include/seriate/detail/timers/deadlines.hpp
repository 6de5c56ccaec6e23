// One timer for each record of a table, kept lazily. The keyed buffers and `timer_wheel` both stand on it.
//
// A deadline that moves later leaves its timer alone: the timer fires early, and is renewed then. A deadline that moves
// earlier, or goes away, gives its record a new generation, which makes the old timer stale. Stale timers are dropped
// when they fire, or swept out once they outnumber the others.
#pragma once

#include <concepts>
#include <cstddef>

#include <seriate/detail/timers/calendar.hpp>
#include <seriate/detail/timers/timer_queue.hpp>

namespace seriate::detail {

/// What became of a record that was due.
enum class fate { freed, later, still_due };

/// What `deadlines` asks about the records. `deadline` and `prefetch` may be asked of a free one.
///
/// Records whose delivery is dear also have `prefetch_contents(id)`, which prefetches what delivering one touches.
template <class Records>
concept timed_records = requires(const Records& records, const timer& armed, record_id id) {
  { records.size() } -> std::same_as<std::size_t>;
  { records.is_current(armed) } -> std::same_as<bool>;
  { records.deadline(id) } -> std::same_as<ticks>;
  records.prefetch(id);
};

/// It allocates nothing until a timer is armed. Whatever throws loses no timer. A calendar is worth having only where
/// delivering a record is so cheap that the wheel's own cost shows.
template <timed_records Records, class Allocator, bool HasCalendar = false>
class deadlines {
  using timer_allocator = rebound<Allocator, timer>;
  using queue = timer_queue<timer_allocator>;

 public:
  deadlines(const Allocator& allocator, Records records)
      : records_(records), queue_(timer_allocator(allocator)), calendar_(timer_allocator(allocator)) {}

  /// About how many timers it holds, stale ones too.
  std::size_t size() const noexcept { return queue_.size(); }

  /// No deadline is before this.
  ticks earliest() const noexcept {
    if constexpr (HasCalendar) return lesser(queue_.earliest(), calendar_.earliest());
    return queue_.earliest();
  }

  /// Adds a timer, at any time. If it throws, nothing has changed.
  SERIATE_INLINE void arm(timer fresh) {
    if (!queue_.has_room(1)) make_room(1);
    if constexpr (HasCalendar) {
      if (calendar_.try_add(fresh)) return;
    }
    queue_.add(fresh);
  }

  /// Whether stale timers outnumber the others.
  bool is_untidy() const noexcept { return size() > most_timers(); }

  /// Sweeps out stale timers while they outnumber the others, looking at about `most` timers, and at least a few dozen.
  /// `arm` and `fire` do so themselves. Call it after freeing records in any other way: 1 is enough for each record.
  SERIATE_INLINE void tidy(std::size_t most) noexcept {
    if (is_untidy()) sweep(most);
  }

  /// Calls `on_due(id)`, which returns a `fate`, for the records whose deadline is before `until`. Each timer that is
  /// renewed, dropped or filed again costs one of `effort`. Returns true if it stopped early: at a record that is still
  /// due, or for lack of effort.
  SERIATE_INLINE bool fire(ticks until, std::size_t& effort, auto&& on_due) {
    while (earliest() < until) {
      if (effort == 0 || !fire_some(until, effort, on_due)) return true;
    }
    tidy(effort);
    return false;
  }

  /// One step of that, while `earliest()` is before `until`. Returns false if it stopped at a record that is still due.
  /// Once it has called `on_due`, only that can throw, unless that arms timers.
  SERIATE_INLINE bool fire_some(ticks until, std::size_t& effort, auto&& on_due) {
    if constexpr (HasCalendar) calendar_.follow(until - 1, records_.size());
    auto* const upcoming = queue_.fired().empty() ? queue_.upcoming_before(until) : nullptr;
    if (upcoming == nullptr && queue_.fired().empty()) fetch(until, effort);
    auto& from = upcoming != nullptr ? *upcoming : queue_.fired();
    const timer* next = from.begin();
    const std::size_t count = lesser(from.size(), queue::batch);
    if (!queue_.has_room(count)) make_room(count);  // For renewing them all.

    [[maybe_unused]] const std::size_t effort_before = effort;
    // Whatever throws below, the timer in hand and those after it stay.
    const scope_exit pop([&]() SERIATE_INLINE_LAMBDA {
      const auto handled = static_cast<std::size_t>(next - from.begin());
      from.pop_front(handled);
      if constexpr (HasCalendar) calendar_.count(handled, effort + handled == effort_before);
      if (upcoming != nullptr) queue_.find_first_filed();
    });
    for (; next != from.begin() + count && effort != 0 && (upcoming == nullptr || next->deadline < until); ++next) {
      const fate result = handle(next, from.end(), until, on_due);
      if (result == fate::still_due) return false;
      if (result == fate::later) detail::spend(effort, 1);
    }
    return true;
  }

 private:
  static constexpr bool delivery_is_dear = requires(const Records& records) { records.prefetch_contents(0); };
  /// So many records are likely in the cache.
  static constexpr std::size_t few_records = 2048;
  /// How many timers ahead the contents of records are prefetched.
  static constexpr std::ptrdiff_t lead = 16;

  std::size_t most_timers() const noexcept { return 2 * records_.size() + queue::batch; }

  SERIATE_NOINLINE void sweep(std::size_t most) noexcept {
    const auto is_stale = [](const void* of, const timer& armed) {
      return !static_cast<const Records*>(of)->is_current(armed);
    };
    queue_.sweep(most_timers(), greater(lesser(most, 2 * size()), queue::batch / 4), &records_, is_stale);
  }

  SERIATE_NOINLINE void make_room(std::size_t count) {
    const std::size_t before = size();
    queue_.make_room(count);
    tidy(4 * (size() - before));
  }

  /// Delivers the record of the timer at `next`, if that is due. If it returns `later`, it has renewed or dropped the
  /// timer.
  SERIATE_INLINE fate handle(const timer* next, [[maybe_unused]] const timer* end, ticks until, auto& on_due) {
    if constexpr (delivery_is_dear) {
      if (end - next > lead) records_.prefetch_contents(next[lead].id);
    }
    if (!records_.is_current(*next)) return fate::later;
    if (records_.deadline(next->id) < until) {
      if (const fate result = on_due(next->id); result != fate::later) return result;
    }
    arm({records_.deadline(next->id), next->id, next->generation});
    return fate::later;
  }

  SERIATE_INLINE void fetch(ticks until, std::size_t& effort) {
    if constexpr (HasCalendar) {
      if (calendar_.earliest() < until) return calendar_.take(until, queue_.fired());
    }
    fetch_from_queue(until, effort);
  }

  SERIATE_NOINLINE void fetch_from_queue(ticks until, std::size_t& effort) {
    const bool is_large = records_.size() > few_records;
    const ticks horizon = queue_.fetch(until, !HasCalendar || is_large, effort);
    const auto& fired = queue_.fired();
    if (is_large) {
      for (const timer& each : fired) records_.prefetch(each.id);
    }
    if (delivery_is_dear || horizon >= until) renew_beyond(horizon, effort);
    if constexpr (delivery_is_dear) {
      // The first have no timer `lead` places before them.
      for (std::size_t i = 0; i < lesser<std::size_t>(lead, fired.size()); ++i) records_.prefetch_contents(fired[i].id);
    }
    if (horizon >= until && !fired.empty()) queue_.put_off_fired();
  }

  /// Gives the fired timers their records' deadlines, renews those that are then past `horizon`, and drops the stale
  /// ones. It has no branch that depends on a record, and spares delivery prefetching contents that it would not use.
  void renew_beyond(ticks horizon, std::size_t& effort) {
    auto& fired = queue_.fired();
    if (!queue_.has_room(fired.size())) make_room(fired.size());
    const Records records = records_;
    timer* kept = fired.begin();
    for (timer each : fired) {
      each.deadline = choose(records.is_current(each), records.deadline(each.id), last_tick);
      const bool stays = (each.deadline <= horizon) & (each.deadline != last_tick);
      *kept = each;
      kept += stays;
      queue_.add({choose(stays, last_tick, each.deadline), each.id, each.generation});
    }
    detail::spend(effort, static_cast<std::size_t>(fired.end() - kept));
    fired.forget_back(static_cast<std::size_t>(fired.end() - kept));
  }

  Records records_;
  queue queue_;
  [[no_unique_address]] only_if<HasCalendar, calendar<timer_allocator>> calendar_;
};

}  // namespace seriate::detail
