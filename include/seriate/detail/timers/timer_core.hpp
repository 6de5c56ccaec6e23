// The timer wheel's logic: what a handle names, and how due timers are delivered, in batches or one by one in order.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include <seriate/detail/sort/event_heap.hpp>
#include <seriate/detail/support/callback_flag.hpp>
#include <seriate/detail/support/observer.hpp>
#include <seriate/detail/timers/deadlines.hpp>
#include <seriate/detail/timers/timer_records.hpp>
#include <seriate/types/delivery.hpp>
#include <seriate/types/timer_handle.hpp>

namespace seriate::detail {

struct no_settings {};

template <class Payload, class Time, class Allocator>
class timer_core : pinned {
  using record = timer_record<Payload>;
  using vacancy = typename timer_records<Payload, Allocator>::vacancy;

 public:
  timer_core(no_settings /*none*/, const Allocator& allocator)
      : allocator_(allocator),
        records_(allocator),
        queue_(allocator, {&records_}),
        held_back_(allocator),
        batch_(allocator),
        lined_up_({}, allocator) {}

  bool in_callback() const noexcept { return static_cast<bool>(in_callback_); }
  /// No record is set aside while there is an observer, which spares `schedule` a test.
  observed_by<record_observer>& observer() noexcept {
    records_.put_back_set_aside();
    return observer_;
  }

  std::size_t size() const noexcept { return records_.size(); }
  timer_progress<Time> progress() const noexcept { return {from_ticks<Time>(now_), next_serial_}; }

  bool contains(const timer_handle& handle) const noexcept { return names(handle, records_[handle.index]); }

  std::optional<Time> next_advance() const noexcept {
    const ticks earliest = has_leftovers() ? 0 : queue_.earliest();
    if (size() == 0 || earliest >= detail::to_ticks(time_traits<Time>::highest())) return std::nullopt;
    return from_ticks<Time>(greater(earliest + 1, now_));
  }

  /// Every timer's index is below this.
  record_id id_limit() const noexcept { return records_.id_limit(); }

  /// Calls `visit(handle, deadline, payload)` if a timer has this index.
  void visit_timer(record_id id, auto&& visit) const {
    record& held = records_[id];
    if (!held.is_free()) visit(timer_handle{held.serial, id}, from_ticks<Time>(held.deadline), *held.payload());
  }

  void for_each(auto&& visit) const {
    records_.for_each([&](record_id id, record& /*held*/) { visit_timer(id, visit); });
  }

  void restore(const timer_progress<Time>& saved) noexcept {
    now_ = greater(now_, detail::to_ticks(saved.now));
    next_serial_ = greater(next_serial_, saved.next_serial);
  }

  void restore(timer_handle handle, Time deadline, Payload&& payload) {
    require(handle.serial != 0 && handle.serial < next_serial_ && handle.index < handle.serial &&
                records_[handle.index].is_free(),
            "seriate: a restored handle must be one that this wheel gave out, and not be in use");
    records_.acquire_at(handle.index, [&](record& held) {
      set_deadline(handle.index, held, detail::to_ticks(deadline));
      fill(held, handle.serial, std::move(payload));
    });
  }

  /// Fills this new core. All room is made first, so between equal allocators nothing throws once a payload has moved.
  void adopt(timer_core& other) {
    other.observer_.abandon();
    restore(other.progress());
    other.records_.for_each([&](record_id id, const record& from) {
      set_deadline(id, records_.make_room_at(id, other.size()), from.deadline);
    });
    other.records_.for_each([&](record_id id, record& from) {
      records_.acquire_at(id, [&](record& held) { fill(held, from.serial, std::move(*from.payload())); });
    });
  }

  // The next three have inline only what a time-out needs, which is no new entry. So their callers stay small enough to
  // be inlined, and the processor sees enough changes at once to overlap their cache misses.

  template <class Source>
  SERIATE_INLINE timer_handle schedule(Time time, Source&& payload) {
    const ticks deadline = detail::to_ticks(time);
    const record* const last_cancelled = records_.set_aside();
    const bool is_ready = last_cancelled != nullptr && needs_no_entry(*last_cancelled, deadline);
    const vacancy taken = is_ready ? records_.take_set_aside() : take_record(deadline);
    taken.held->deadline = deadline;
    const std::uint64_t serial = next_serial_;
    scope_exit undo([&]() SERIATE_INLINE_LAMBDA { records_.put_back(taken); });
    fill(*taken.held, serial, std::forward<Source>(payload));
    undo.dismiss();
    next_serial_ = serial + 1;
    return {serial, taken.id};
  }

  SERIATE_INLINE bool cancel(timer_handle handle) noexcept {
    record& held = records_[handle.index];
    if (!names(handle, held)) return false;
    std::destroy_at(held.payload());
    if (records_.can_set_aside(handle.index) && !observer_) [[likely]] {
      records_.release_for_next(handle.index, held);
    } else {
      release(handle.index, held);
    }
    return true;
  }

  SERIATE_INLINE bool reschedule(timer_handle handle, Time time) {
    record& held = records_[handle.index];
    if (!names(handle, held)) return false;
    set_deadline(handle.index, held, detail::to_ticks(time));
    return true;
  }

  SERIATE_INLINE delivery advance(Time now, auto& on_batch, std::size_t limit) {
    now_ = greater(now_, detail::to_ticks(now));
    return is_idle() ? delivery{} : deliver_due(on_batch, limit);
  }

  SERIATE_INLINE delivery advance_in_order(Time now, auto& on_timer, std::size_t limit) {
    now_ = greater(now_, detail::to_ticks(now));
    return is_idle() ? delivery{} : deliver_in_order(on_timer, limit);
  }

  /// It goes round the records once, from where the last call stopped.
  delivery flush(auto& on_batch, std::size_t limit) {
    const std::uint64_t first_new_serial = next_serial_;
    record_id& id = flushed_;
    bool from_start = id == 0;
    std::size_t effort = effort_for(limit);
    return deliver_batches(on_batch, limit, [&](std::size_t most) {
      for (; size() != 0 && ((id = records_.next(id)) != no_record || !std::exchange(from_start, true)); ++id) {
        if (id == no_record) continue;
        record& held = records_[id];
        const bool is_owed = !held.is_free() && held.serial < first_new_serial;
        if (is_owed ? batch_.size() == most : effort == 0) return true;
        if (is_owed) {
          collect(id, held);
        } else {
          --effort;
        }
      }
      id = 0;
      return false;
    });
  }

 private:
  static constexpr std::size_t batch_size = 128;

  /// The records, as `deadlines` sees them. The free ones count too, since they keep their entries.
  struct timed {
    const timer_records<Payload, Allocator>* records;

    std::size_t size() const noexcept { return records->extent(); }
    bool is_current(const timer& entry) const noexcept {
      const bool matches = (*records)[entry.id].generation == entry.generation;
      SERIATE_ASSERT(!matches || entry.deadline <= deadline(entry.id), "seriate: an entry is after its deadline");
      return matches;
    }
    ticks deadline(record_id id) const noexcept { return (*records)[id].deadline; }
    void prefetch(record_id id) const noexcept { records->prefetch(id); }
  };

  static bool names(const timer_handle& handle, const record& held) noexcept {
    return held.serial == handle.serial && !held.is_free();
  }

  /// Whether an earlier call has left due timers outside the queue.
  bool has_leftovers() const noexcept { return !lined_up_.empty() || !held_back_.empty(); }

  SERIATE_INLINE bool is_idle() const noexcept {
    return queue_.earliest() >= now_ && !has_leftovers() && !has_memory_to_give_back();
  }

  SERIATE_INLINE bool has_memory_to_give_back() const noexcept { return records_.is_sparse() || is_sweeping_; }

  SERIATE_INLINE void note_change(record_id id) const noexcept { observer_.tell<&record_observer::changed>(id); }

  /// Whether the record's entry serves this deadline too.
  SERIATE_INLINE bool needs_no_entry(const record& held, ticks deadline) const noexcept {
    return deadline >= held.deadline && deadline >= now_;
  }

  /// A free record, with this deadline.
  SERIATE_NOINLINE vacancy take_record(ticks deadline) {
    const vacancy taken = records_.take_any();
    scope_exit undo([&] { records_.put_back(taken); });
    set_deadline(taken.id, *taken.held, deadline);
    undo.dismiss();
    return taken;
  }

  SERIATE_NOINLINE void release(record_id id, record& held) noexcept {
    records_.release(id, held);
    note_change(id);
  }

  /// If this throws, nothing has changed.
  SERIATE_INLINE void set_deadline(record_id id, record& held, ticks deadline) {
    if (!needs_no_entry(held, deadline)) add_entry(id, held, deadline);
    held.deadline = deadline;
    note_change(id);
  }

  SERIATE_NOINLINE void add_entry(record_id id, record& held, ticks deadline) {
    // Generations count through all records, so that a record that is made anew has no old entries.
    const timer entry{deadline, id, last_generation_ + 1};
    // What the callback of `advance` makes due waits for the next call, so that every call ends.
    const bool is_held_back = deadline < now_ && in_callback() && !in_order_;
    is_held_back ? held_back_.push_back(entry) : queue_.arm(entry);
    held.generation = ++last_generation_;
  }

  /// Returns the entries that were held back and, unless they still wait for their turn, those that are lined up.
  /// The queue finds out which have become stale or early. Returns false if `effort` did not suffice.
  SERIATE_NOINLINE bool return_leftovers(std::size_t& effort) {
    for (; !held_back_.empty() && effort != 0; --effort, held_back_.pop_front(1)) queue_.arm(held_back_[0]);
    if (held_back_.empty()) held_back_.trim();
    for (timer first{}; !in_order_ && !lined_up_.empty() && effort != 0; --effort, lined_up_.pop_to(&first))
      queue_.arm(lined_up_[0].event);
    return effort != 0;
  }

  /// Calls `take(id, record)`, which returns a `fate`, for some of the timers before `until`, as `fire_some` does.
  SERIATE_INLINE bool take_due(ticks until, std::size_t& effort, auto take) {
    return queue_.fire_some(until, effort, [&](record_id id) SERIATE_INLINE_LAMBDA {
      record& held = records_[id];
      if (!held.is_free()) return take(id, held);
      held.deadline = last_tick;  // That drops its entry.
      return fate::later;
    });
  }

  template <class Source>
  SERIATE_INLINE void fill(record& held, std::uint64_t serial, Source&& payload) {
    detail::construct(allocator_, held.payload(), std::forward<Source>(payload));
    held.serial = serial;
  }

  /// Moves a payload to the batch, which has room.
  SERIATE_INLINE void collect(record_id id, record& held) noexcept {
    detail::relocate(held.payload(), batch_.end());
    batch_.extend(1);
    records_.release(id, held);
    note_change(id);
  }

  SERIATE_INLINE void hand_over(auto&& call) {
    const auto calling = in_callback_.raise();
    const scope_exit clear([&] { batch_.pop_front(batch_.size()); });
    call(batch_.items());
  }

  SERIATE_INLINE delivery finish(std::size_t count, bool more, std::size_t limit) {
    if (has_memory_to_give_back()) give_memory_back(effort_for(limit));
    return {count, more};
  }

  SERIATE_NOINLINE void give_memory_back(std::size_t effort) {
    if (records_.is_sparse() && records_.has_waited_to_shrink()) records_.shrink(effort);
    queue_.tidy(effort);
    is_sweeping_ = queue_.is_untidy();
  }

  SERIATE_NOINLINE delivery deliver_due(auto& on_batch, std::size_t limit) {
    std::size_t effort = effort_for(limit);
    in_order_ = false;
    if (has_leftovers() && !return_leftovers(effort)) return {0, true};
    lined_until_ = now_;
    return deliver_batches(on_batch, limit, [&](std::size_t most) SERIATE_INLINE_LAMBDA {
      // A step may throw before it takes a timer. So a batch has only one step's timers.
      while (batch_.empty() && queue_.earliest() < now_) {
        const auto take = [&](record_id id, record& held) SERIATE_INLINE_LAMBDA {
          if (batch_.size() == most) return fate::still_due;
          held.deadline = last_tick;
          collect(id, held);
          return fate::freed;
        };
        if (effort == 0 || !take_due(now_, effort, take)) return true;
      }
      return queue_.earliest() < now_;
    });
  }

  /// `gather(most)` collects up to `most` payloads, and returns whether there may be more.
  SERIATE_INLINE delivery deliver_batches(auto& on_batch, std::size_t limit, auto gather) {
    in_order_ = false;
    batch_.make_room(lesser(batch_size, size()));
    for (std::size_t room = limit;;) {
      const bool more = gather(lesser(room, batch_.room()));
      const std::size_t count = batch_.size();
      room -= count;
      if (count != 0) hand_over([&](std::span<Payload> batch) { std::invoke(on_batch, batch); });
      if (!more || count == 0) return finish(limit - room, more, limit);
    }
  }

  SERIATE_NOINLINE delivery deliver_in_order(auto& on_timer, std::size_t limit) {
    in_order_ = true;
    batch_.make_room(1);
    std::size_t effort = effort_for(limit);
    if (!held_back_.empty() && !return_leftovers(effort)) return {0, true};
    for (std::size_t count = 0;;) {
      if (!line_up(effort)) return finish(count, true, limit);
      if (lined_up_.empty()) return finish(count, false, limit);
      timer next = lined_up_[0].event;
      record& held = records_[next.id];
      const bool is_due = held.generation == next.generation && !held.is_free() && held.deadline == next.deadline;
      if (is_due ? count == limit : effort == 0) return finish(count, true, limit);
      if (!is_due) {
        queue_.arm(next);
        --effort;
      }
      lined_up_.pop_to(&next);
      if (!is_due) continue;
      held.deadline = last_tick;
      collect(next.id, held);
      ++count;
      hand_over([&](std::span<Payload> one) { std::invoke(on_timer, from_ticks<Time>(next.deadline), one.front()); });
    }
  }

  /// Makes the first in line the earliest of all that are due, if any is. Returns false if `effort` did not suffice.
  SERIATE_INLINE bool line_up(std::size_t& effort) {
    for (;;) {
      if (queue_.earliest() >= lined_until_) {
        if (!lined_up_.empty() || queue_.earliest() >= now_) return true;
        lined_until_ = lesser(now_, add_ticks(queue_.earliest(), stride_));
      }
      if (effort == 0) return false;
      const std::size_t before = lined_up_.size();
      take_due(lined_until_, effort, [&](record_id id, record& held) {
        timer entry{held.deadline, id, held.generation};
        lined_up_.push(entry, held.serial);
        return fate::freed;
      });
      const std::size_t taken = lined_up_.size() - before;
      detail::spend(effort, taken + 1);
      // A short line is quick to keep in order, but each stride has a cost of its own.
      if (lined_up_.size() > 32) stride_ -= stride_ / 2;
      if (lined_up_.size() < 8 && lined_until_ < now_) stride_ = add_ticks(stride_, stride_);
    }
  }

  [[no_unique_address]] Allocator allocator_;
  ticks now_ = 0;
  std::uint64_t next_serial_ = 1;
  observed_by<record_observer> observer_;
  callback_flag in_callback_;
  bool in_order_ = false;     // Which kind of call is delivering.
  record_id flushed_ = 0;     // Where the last `flush` stopped.
  bool is_sweeping_ = false;  // `give_memory_back` has left too many stale entries.
  std::uint32_t last_generation_ = 0;
  timer_records<Payload, Allocator> records_;
  deadlines<timed, Allocator, true> queue_;
  fifo<timer, Allocator> held_back_;
  fifo<Payload, Allocator> batch_;
  event_heap<timer, timer_order, Allocator> lined_up_;  // Due timers that wait for their turn in `advance_in_order`.
  ticks lined_until_ = 0;                               // The queue's latest limit, which they are all before.
  ticks stride_ = 1;                                    // How far past the earliest timer others are lined up with it.
};

}  // namespace seriate::detail
