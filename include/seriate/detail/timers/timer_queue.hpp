// Finds the records of a timer wheel that are due.
//
// Each record has at most one current entry, at or before its deadline. Cancelling or postponing a timer leaves the
// entry where it is, to be dropped or renewed when it comes up. The entry is one of:
// - a link in the calendar, if the record's generation is even;
// - a `timer` with the record's generation, in the wheel or on its way in or out. Any other `timer` is stale.
//
// Timers on their way in collect in an inbox, so that their cache misses overlap. On the way out, a whole leaf of the
// wheel is taken ahead of time, for the same reason, and sorted.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include <seriate/detail/sort/event_sorter.hpp>
#include <seriate/detail/support/effort.hpp>
#include <seriate/detail/timers/calendar.hpp>
#include <seriate/detail/timers/timer.hpp>
#include <seriate/detail/timers/timer_records.hpp>
#include <seriate/detail/timers/wheel.hpp>

namespace seriate::detail {

template <class Payload, class Allocator>
class timer_queue : pinned {
  using record = timer_record<Payload>;

 public:
  /// `take_due` looks at no more records than this once it has found one that is due.
  static constexpr std::size_t batch = 128;

  explicit timer_queue(const Allocator& allocator)
      : records_(allocator),
        calendar_(allocator),
        inbox_(allocator),
        held_back_(allocator),
        fired_(allocator),
        upcoming_(allocator),
        sorter_({}, allocator),
        wheel_(allocator, {}) {}

  timer_records<Payload, Allocator>& records() noexcept { return records_; }
  const timer_records<Payload, Allocator>& records() const noexcept { return records_; }

  /// No deadline is before this.
  SERIATE_INLINE ticks earliest() const noexcept { return lesser(calendar_.earliest(), earliest_elsewhere()); }

  /// The latest `until` of `take_due`.
  ticks taken_until() const noexcept { return taken_until_; }

  /// Gives a record a new entry, which is not before `taken_until`. If this throws, nothing has changed.
  SERIATE_INLINE void enter(record_id id, record& held, ticks deadline) {
    if (!try_enter(id, held, deadline)) enter_at_any_time(id, held, deadline);
  }

  /// The usual cases of `enter`.
  SERIATE_INLINE bool try_enter(record_id id, record& held, ticks deadline) noexcept {
    if (held.link != unlinked) return false;
    if (calendar_.try_insert(deadline, id, held)) return true;
    if (inbox_.is_full()) return false;
    queue(inbox_, id, held, deadline);
    return true;
  }

  SERIATE_NOINLINE void enter_at_any_time(record_id id, record& held, ticks deadline) {
    if (inbox_.is_full()) empty_inbox();
    // A record that can't leave its chain stays in it, without an entry there, until its slot comes up.
    const bool is_unlinked = held.link == unlinked || calendar_.try_remove(records_, id, held);
    if (is_unlinked && deadline >= taken_until_ && calendar_.try_insert(deadline, id, held)) return;
    queue(inbox_, id, held, deadline);
  }

  /// The same, but `take_due` does not find the entry before `let_in` has been called.
  SERIATE_NOINLINE void hold_back(record_id id, record& held, ticks deadline) {
    held_back_.make_room(1);
    queue(held_back_, id, held, deadline);
  }

  /// Returns false if there was not enough effort for all that were held back.
  SERIATE_INLINE bool let_in(std::size_t& effort) { return held_back_.empty() || let_in_some(effort); }

  /// Makes a record's entry one that the caller keeps, and returns its generation.
  SERIATE_INLINE std::uint32_t new_generation(record& held) noexcept { return held.generation = last_generation_ += 2; }

  /// Takes back such an entry, which may have become stale or early.
  void give_back(const timer& entry) {
    record& held = records_[entry.id];
    if (held.generation == entry.generation) enter_at_any_time(entry.id, held, held.deadline);
  }

  /// Calls `take(id, record)` for up to `most` timers before `until`, whose entries are then used up. Each entry that
  /// is renewed or dropped costs one of `effort`. It throws only before the first `take`. Returns whether more may be
  /// due; if it took none, whether one is, or `effort` is used up. `until` never goes back.
  SERIATE_INLINE bool take_due(ticks until, std::size_t most, std::size_t& effort, auto&& take) {
    SERIATE_ASSERT(until >= taken_until_, "seriate: the timers' time went back");
    if (until == 0) return false;
    taken_until_ = until;
    std::size_t room = most;
    bool is_full = false;
    const auto visit = [&](record_id id, record& held) SERIATE_INLINE_LAMBDA {
      if (!keep_if_due(id, held, until)) return true;
      if (room == 0) [[unlikely]] {
        is_full = true;
        return false;
      }
      --room;
      take(id, held);
      return true;
    };
    const scope_exit note_the_rest([&] {
      if (calendar_.is_open()) earliest_elsewhere_ = 0;
    });
    while (find_entries(until, effort) && effort != 0) {
      const std::size_t passed = calendar_.is_open() ? walk_calendar(visit) : walk_taken(until, visit);
      renewed_in_a_row_ = room == most ? lesser(renewed_in_a_row_ + passed, batch) : 0;
      detail::spend(effort, passed - (most - room));
      if (is_full || room != most) return is_full || calendar_.is_open() || earliest() < until;
    }
    return effort == 0;
  }

  SERIATE_INLINE bool has_memory_to_give_back() const noexcept { return records_.is_sparse() || is_sweeping_; }
  SERIATE_INLINE bool needs_upkeep() const noexcept { return has_memory_to_give_back() || calendar_.has_measured(); }

  /// Gives memory back, and fits the calendar to the traffic, in about `effort` steps and those of emptying it.
  SERIATE_NOINLINE void keep_up(std::size_t effort) {
    if (records_.is_sparse() && records_.has_waited_to_shrink()) {
      empty_calendar();
      records_.shrink(effort);
    }
    sweep(effort);
    is_sweeping_ = wheel_.size() > most_in_wheel();
    if (!calendar_.has_measured()) return;
    if (const auto shape = calendar_.better_shape(taken_until_, records_.size())) {
      empty_calendar();
      calendar_.reshape(*shape, taken_until_);
    }
  }

 private:
  static constexpr std::size_t look_ahead = 1024;
  /// So many records are likely in the cache.
  static constexpr std::size_t few_records = 2048;

  /// Returns whether there are entries to look at. Then the inbox has room to renew a batch.
  SERIATE_INLINE bool find_entries(ticks until, std::size_t& effort) {
    if (!calendar_.is_open()) calendar_.open(until - 1, renewed_in_a_row_ / 2);
    if (!calendar_.is_open() && (earliest_elsewhere() >= until || !fetch(until, effort))) return false;
    if (inbox_.room() < batch) empty_inbox();
    return true;
  }

  /// For a record whose entry has come up: returns true if it is due, and else renews or drops the entry.
  SERIATE_INLINE bool keep_if_due(record_id id, record& held, ticks until) noexcept {
    if (held.is_free()) [[unlikely]] {
      held.deadline = last_tick;
      return false;
    }
    if (held.deadline < until) return true;
    if (!try_calendar(id, held, held.deadline)) queue(inbox_, id, held, held.deadline);
    return false;
  }

  SERIATE_INLINE bool try_calendar(record_id id, record& held, ticks deadline) noexcept {
    return held.link == unlinked && calendar_.try_insert(deadline, id, held);
  }

  /// Needs room. Generations are odd, and count through all records, so a record that is made anew has no old entries.
  SERIATE_INLINE void queue(fifo<timer, Allocator>& to, record_id id, record& held, ticks deadline) noexcept {
    *to.end() = {deadline, id, new_generation(held)};
    to.extend(1);
    earliest_elsewhere_ = lesser(earliest_elsewhere_, deadline);
  }

  /// Moves timers from the front of a queue to the wheel. Whatever throws leaves the rest in it.
  void file(fifo<timer, Allocator>& from, std::size_t count) {
    sweep(4 * count);
    const timer* next = from.begin();
    const scope_exit pop([&] { from.pop_front(static_cast<std::size_t>(next - from.begin())); });
    for (const timer* const end = next + count; next != end; ++next) {
      wheel_.insert(next->deadline, [&](timer* place) { *place = *next; });
    }
  }

  SERIATE_NOINLINE void empty_inbox() {
    file(inbox_, inbox_.size());
    inbox_.make_room(batch);
  }

  SERIATE_NOINLINE bool let_in_some(std::size_t& effort) {
    const std::size_t count = lesser(effort, held_back_.size());
    file(held_back_, count);
    effort -= count;
    if (held_back_.empty()) held_back_.trim();
    return held_back_.empty();
  }

  /// Returns whether any timers before `until` have left the wheel, or some are still to come.
  SERIATE_INLINE bool fetch(ticks until, std::size_t& effort) {
    return !fired_.empty() || first_upcoming_ < until || fetch_from_wheel(until, effort);
  }

  SERIATE_NOINLINE bool fetch_from_wheel(ticks until, std::size_t& effort) {
    empty_inbox();
    const bool looks_ahead = upcoming_.empty();
    wheel_.take_before(until, fired_, batch, effort, {looks_ahead ? look_ahead : 0, calendar_.reach()});
    if (records_.size() > few_records) {
      for (const timer& each : fired_) records_.prefetch(each.id);
    }
    // The last leaf is the one that may have been taken early.
    const auto is_early = [&](const timer& each) { return each.deadline >= until; };
    if (looks_ahead && std::ranges::any_of(fired_.items().last(lesser(fired_.size(), look_ahead)), is_early)) {
      sorter_.sort(fired_.items(), upcoming_.make_room(fired_.size()));
      upcoming_.extend(fired_.size());
      fired_.forget_all();
      note_first_upcoming();
    }
    earliest_elsewhere_ = fired_.empty() && held_back_.empty() ? wheel_.earliest() : 0;
    return !fired_.empty() || lesser(first_upcoming_, wheel_.earliest()) < until;
  }

  SERIATE_INLINE ticks earliest_elsewhere() const noexcept { return lesser(earliest_elsewhere_, first_upcoming_); }
  SERIATE_INLINE void note_first_upcoming() noexcept {
    first_upcoming_ = upcoming_.empty() ? last_tick : upcoming_.begin()->deadline;
  }

  SERIATE_INLINE std::size_t walk_calendar(auto& visit) noexcept {
    return calendar_.walk(records_, batch, [&](record_id id, record& held) SERIATE_INLINE_LAMBDA {
      return !calendar_.has_entry_of(held) || visit(id, held);
    });
  }

  /// Visits the fired timers or, if there are none, the upcoming ones before `until`.
  SERIATE_INLINE std::size_t walk_taken(ticks until, auto& visit) noexcept {
    fifo<timer, Allocator>& from = fired_.empty() ? upcoming_ : fired_;
    const std::size_t room_before = calendar_.room();
    const timer* next = from.begin();
    const timer* const early_end = next + lesser(renewed_in_a_row_ / 2, from.size());
    const bool is_sorted = fired_.empty();
    for (const timer* const last = next + lesser(batch, from.size()); next != last; ++next) {
      if (next->deadline >= until && is_sorted && next >= early_end) break;
      record& held = records_[next->id];
      if (held.generation != next->generation) continue;
      SERIATE_ASSERT(next->deadline <= held.deadline, "seriate: a timer's entry is after its deadline");
      if (!visit(next->id, held)) break;
    }
    const auto passed = static_cast<std::size_t>(next - from.begin());
    from.pop_front(passed);
    note_first_upcoming();
    calendar_.count(passed - (room_before - calendar_.room()));
    return passed;
  }

  void empty_calendar() {
    calendar_.open_all();
    while (calendar_.is_open()) {
      earliest_elsewhere_ = 0;  // In case the next line throws.
      empty_inbox();
      const auto move_out = [&](record_id id, record& held) {
        queue(inbox_, id, held, held.deadline);
        return true;
      };
      walk_calendar(move_out);
    }
  }

  std::size_t most_in_wheel() const noexcept { return 2 * records_.extent() + batch; }

  SERIATE_INLINE void sweep(std::size_t most) noexcept {
    wheel_.sweep_down_to(most_in_wheel(), most,
                         [&](const timer& each) { return records_[each.id].generation != each.generation; });
  }

  timer_records<Payload, Allocator> records_;
  ticks earliest_elsewhere_ = last_tick;  // No entry outside the calendar's slots and `upcoming_` is before this.
  ticks first_upcoming_ = last_tick;
  ticks taken_until_ = 0;
  std::uint32_t last_generation_ = 1;
  // While timers come up only to be renewed, as time-outs do, the next ones are renewed early, many in one call.
  std::size_t renewed_in_a_row_ = 0;
  bool is_sweeping_ = false;  // `keep_up` has left too many stale timers.
  calendar<Allocator> calendar_;
  fifo<timer, Allocator> inbox_;
  fifo<timer, Allocator> held_back_;
  fifo<timer, Allocator> fired_;     // Taken from the wheel.
  fifo<timer, Allocator> upcoming_;  // Taken from it ahead of time, and sorted.
  event_sorter<timer, timer_order, Allocator> sorter_;
  wheel<timer, timer_order, taking::in_any_order, Allocator> wheel_;
};

}  // namespace seriate::detail
