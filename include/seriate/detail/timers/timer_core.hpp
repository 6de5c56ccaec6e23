// The timer wheel's logic: what a handle names, and how due timers are delivered, in batches or one by one in order.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include <seriate/detail/sort/paged_heap.hpp>
#include <seriate/detail/support/callback_flag.hpp>
#include <seriate/detail/support/effort.hpp>
#include <seriate/detail/support/observer.hpp>
#include <seriate/detail/timers/timer_queue.hpp>
#include <seriate/types/timer_handle.hpp>

namespace seriate::detail {

struct no_settings {};

template <class Payload, class Time, class Allocator>
class timer_core : pinned {
  using record = timer_record<Payload>;
  using vacancy = typename timer_records<Payload, Allocator>::vacancy;

 public:
  timer_core(no_settings /*none*/, const Allocator& allocator)
      : allocator_(allocator), queue_(allocator), batch_(allocator), lined_up_(allocator) {}

  bool in_callback() const noexcept { return static_cast<bool>(in_callback_); }
  /// No record is set aside while there is an observer, which spares `schedule` a test.
  observed_by<record_observer>& observer() noexcept {
    records().put_back_set_aside();
    return observer_;
  }

  std::size_t size() const noexcept { return records().size(); }
  timer_progress<Time> progress() const noexcept { return {from_ticks<Time>(now_), next_serial_}; }

  bool contains(const timer_handle& handle) const noexcept { return names(handle, records()[handle.index]); }

  std::optional<Time> next_advance() const noexcept {
    const ticks earliest = lined_up_.empty() ? queue_.earliest() : 0;
    if (size() == 0 || earliest >= detail::to_ticks(time_traits<Time>::highest())) return std::nullopt;
    return from_ticks<Time>(greater(earliest + 1, now_));
  }

  /// Every timer's index is below this.
  record_id id_limit() const noexcept { return records().id_limit(); }

  /// Calls `visit(handle, deadline, payload)` if a timer has this index.
  void visit_timer(record_id id, auto&& visit) const { visit_record(id, records()[id], visit); }

  void prefetch_timer(record_id id) const noexcept { records().prefetch(id); }

  void for_each(auto&& visit) const {
    records().for_each([&](record_id id, record& held) { visit_record(id, held, visit); });
  }

  void restore(const timer_progress<Time>& saved) noexcept {
    now_ = greater(now_, detail::to_ticks(saved.now));
    next_serial_ = greater(next_serial_, saved.next_serial);
  }

  void restore(timer_handle handle, Time deadline, Payload&& payload) {
    require(handle.serial != 0 && handle.serial < next_serial_ && handle.index < handle.serial &&
                records()[handle.index].is_free(),
            "seriate: a restored handle must be one that this wheel gave out, and not be in use");
    records().acquire_at(handle.index, [&](record& held) {
      set_deadline(handle.index, held, detail::to_ticks(deadline));
      fill(held, handle.serial, std::move(payload));
    });
  }

  /// Fills this new core. All room is made first, so between equal allocators nothing throws once a payload has moved.
  void adopt(timer_core& other) {
    other.observer_.abandon();
    restore(other.progress());
    other.records().for_each([&](record_id id, const record& from) {
      set_deadline(id, records().make_room_at(id, other.size()), from.deadline);
    });
    other.records().for_each([&](record_id id, record& from) {
      records().acquire_at(id, [&](record& held) { fill(held, from.serial, std::move(*from.payload())); });
    });
  }

  // The next three have inline only what a time-out needs, which is no new entry. So their callers stay small enough to
  // be inlined, and the processor sees enough changes at once to overlap their cache misses.

  template <class Source>
  SERIATE_INLINE timer_handle schedule(Time time, Source&& payload) {
    const ticks deadline = detail::to_ticks(time);
    const record* const last_cancelled = records().set_aside();
    vacancy taken;
    if (last_cancelled != nullptr && needs_no_entry(*last_cancelled, deadline)) [[likely]] {
      taken = records().take_set_aside();
      taken.held->deadline = deadline;
    } else {
      taken = take_record(deadline);
    }
    const std::uint64_t serial = next_serial_;
    scope_exit undo([&]() SERIATE_INLINE_LAMBDA { records().put_back(taken); });
    fill(*taken.held, serial, std::forward<Source>(payload));
    undo.dismiss();
    next_serial_ = serial + 1;
    return {serial, taken.id};
  }

  SERIATE_INLINE bool cancel(timer_handle handle) noexcept {
    if (!records().can_set_aside(handle.index) || observer_) [[unlikely]] {
      return cancel_any(handle);
    }
    record& held = records().in_array(handle.index);
    if (!names(handle, held)) [[unlikely]] {
      return false;
    }
    std::destroy_at(held.payload());
    records().release_for_next(handle.index, held);
    return true;
  }

  SERIATE_INLINE bool reschedule(timer_handle handle, Time time) {
    const ticks deadline = detail::to_ticks(time);
    if (records().is_in_array(handle.index)) [[likely]] {
      record& held = records().in_array(handle.index);
      if (!names(handle, held)) return false;
      if (needs_no_entry(held, deadline) && !observer_) [[likely]] {
        held.deadline = deadline;
        return true;
      }
    }
    return reschedule_any(handle, deadline);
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
      for (; size() != 0 && ((id = records().next(id)) != no_record || !std::exchange(from_start, true)); ++id) {
        if (id == no_record) continue;
        record& held = records()[id];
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
  static constexpr std::size_t batch_size = timer_queue<Payload, Allocator>::batch;

  /// The entry of a due timer that waits for its turn in `advance_in_order`.
  struct turn {
    bool operator<(const turn& other) const noexcept {
      return (entry.deadline < other.entry.deadline) |
             ((entry.deadline == other.entry.deadline) & (serial < other.serial));
    }

    timer entry;
    std::uint64_t serial;
  };

  auto& records() noexcept { return queue_.records(); }
  const auto& records() const noexcept { return queue_.records(); }

  static bool names(const timer_handle& handle, const record& held) noexcept {
    return held.serial == handle.serial && !held.is_free();
  }

  static void visit_record(record_id id, record& held, auto& visit) {
    if (!held.is_free()) visit(timer_handle{held.serial, id}, from_ticks<Time>(held.deadline), *held.payload());
  }

  SERIATE_INLINE bool is_idle() const noexcept {
    return queue_.earliest() >= now_ && lined_up_.empty() && !queue_.has_memory_to_give_back();
  }

  SERIATE_INLINE void note_change(record_id id) const noexcept {
    if (observer_) [[unlikely]] {
      observer_->changed(id);
    }
  }

  /// Whether the record's entry serves this deadline too.
  SERIATE_INLINE bool needs_no_entry(const record& held, ticks deadline) const noexcept {
    return deadline >= held.deadline && deadline >= now_;
  }

  /// A free record, with this deadline. The usual cases call nothing.
  SERIATE_NOINLINE vacancy take_record(ticks deadline) {
    if (!records().has_listed() || records().set_aside() != nullptr || deadline < now_ || observer_) [[unlikely]] {
      return take_any_record(deadline);
    }
    const vacancy taken = records().take_listed();
    if (deadline < taken.held->deadline && !queue_.try_enter(taken.id, *taken.held, deadline)) [[unlikely]] {
      return give_deadline(taken, deadline);
    }
    taken.held->deadline = deadline;
    return taken;
  }

  SERIATE_NOINLINE vacancy take_any_record(ticks deadline) { return give_deadline(records().take_any(), deadline); }

  SERIATE_NOINLINE vacancy give_deadline(vacancy taken, ticks deadline) {
    scope_exit undo([&] { records().put_back(taken); });
    set_deadline(taken.id, *taken.held, deadline);
    undo.dismiss();
    return taken;
  }

  SERIATE_NOINLINE bool cancel_any(timer_handle handle) noexcept {
    record& held = records()[handle.index];
    if (!names(handle, held)) return false;
    note_change(handle.index);
    std::destroy_at(held.payload());
    records().release(handle.index, held);
    return true;
  }

  SERIATE_NOINLINE bool reschedule_any(timer_handle handle, ticks deadline) {
    record& held = records()[handle.index];
    if (!names(handle, held)) return false;
    set_deadline(handle.index, held, deadline);
    return true;
  }

  /// If this throws, nothing has changed.
  SERIATE_INLINE void set_deadline(record_id id, record& held, ticks deadline) {
    if (deadline < now_) [[unlikely]] {
      enter_overdue(id, held, deadline);
    } else if (deadline < held.deadline) {
      queue_.enter(id, held, deadline);
    }
    held.deadline = deadline;
    note_change(id);
  }

  /// What the callback of `advance` makes due waits for the next call, so that every call ends.
  SERIATE_NOINLINE void enter_overdue(record_id id, record& held, ticks deadline) {
    if (in_callback() && !in_order_) {
      queue_.hold_back(id, held, deadline);
    } else {
      queue_.enter_at_any_time(id, held, deadline);
    }
  }

  template <class Source>
  SERIATE_INLINE void fill(record& held, std::uint64_t serial, Source&& payload) {
    detail::construct(allocator_, held.payload(), std::forward<Source>(payload));
    held.serial = serial;
  }

  SERIATE_INLINE void move_out(record_id id, record& held, Payload* to) noexcept {
    detail::relocate(held.payload(), to);
    records().release(id, held);
    note_change(id);
  }

  /// Moves a payload to the batch, which has room.
  void collect(record_id id, record& held) noexcept {
    move_out(id, held, batch_.end());
    batch_.extend(1);
  }

  SERIATE_INLINE void hand_over(auto&& call) {
    const auto calling = in_callback_.raise();
    const scope_exit clear([&] { batch_.pop_front(batch_.size()); });
    call(batch_.items());
  }

  SERIATE_INLINE delivery finish(std::size_t count, bool more, std::size_t limit) {
    if (queue_.needs_upkeep()) [[unlikely]] {
      queue_.keep_up(effort_for(limit));
    }
    return {count, more};
  }

  SERIATE_NOINLINE delivery deliver_due(auto& on_batch, std::size_t limit) {
    std::size_t effort = effort_for(limit);
    if (!queue_.let_in(effort) || (!lined_up_.empty() && !dissolve_line(effort))) return {0, true};
    return deliver_batches(on_batch, limit, [&](std::size_t most) SERIATE_INLINE_LAMBDA {
      Payload* out = batch_.end();
      const bool more = queue_.take_due(now_, most, effort, [&](record_id id, record& held) SERIATE_INLINE_LAMBDA {
        held.deadline = last_tick;
        move_out(id, held, out++);
      });
      batch_.extend(static_cast<std::size_t>(out - batch_.end()));
      return more;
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
    if (!queue_.let_in(effort)) return {0, true};
    for (std::size_t count = 0;;) {
      if (!line_up(effort)) return finish(count, true, limit);
      if (lined_up_.empty()) return finish(count, false, limit);
      const timer next = lined_up_[0].entry;
      record& held = records()[next.id];
      const bool is_due = held.generation == next.generation && !held.is_free() && held.deadline == next.deadline;
      if (is_due ? count == limit : effort == 0) return finish(count, true, limit);
      if (!is_due) {
        queue_.give_back(next);
        --effort;
      }
      lined_up_.pop(std::less<>{}, [](const turn& /*copied*/) {});
      if (!is_due) continue;
      held.deadline = last_tick;
      collect(next.id, held);
      ++count;
      hand_over([&](std::span<Payload> one) { std::invoke(on_timer, from_ticks<Time>(next.deadline), one.front()); });
    }
  }

  /// Makes the first in line the earliest of all that are due, if any is. Returns false if `effort` did not suffice.
  SERIATE_INLINE bool line_up(std::size_t& effort) {
    for (ticks until = queue_.taken_until();;) {
      if (queue_.earliest() >= until) {
        if (!lined_up_.empty() || queue_.earliest() >= now_) return true;
        until = lesser(now_, add_ticks(queue_.earliest(), stride_));
      }
      if (effort == 0) return false;
      lined_up_.reserve(batch_size);
      const std::size_t before = lined_up_.size();
      queue_.take_due(until, batch_size, effort, [&](record_id id, record& held) {
        const turn fresh{{held.deadline, id, queue_.new_generation(held)}, held.serial};
        lined_up_.push([&](const turn& other) { return fresh < other; }, [&](turn* place) { *place = fresh; });
      });
      const std::size_t taken = lined_up_.size() - before;
      detail::spend(effort, taken + 1);
      // A short line is quick to keep in order, but each stride has a cost of its own.
      if (taken > 32) stride_ -= stride_ / 2;
      if (lined_up_.size() < 8 && until < now_) stride_ = add_ticks(stride_, stride_);
    }
  }

  /// Returns false if `effort` did not suffice.
  SERIATE_NOINLINE bool dissolve_line(std::size_t& effort) {
    for (; !lined_up_.empty() && effort != 0; --effort, lined_up_.pop_back()) {
      queue_.give_back(lined_up_[lined_up_.size() - 1].entry);
    }
    return lined_up_.empty();
  }

  [[no_unique_address]] Allocator allocator_;
  ticks now_ = 0;
  std::uint64_t next_serial_ = 1;
  observed_by<record_observer> observer_;
  callback_flag in_callback_;
  bool in_order_ = false;  // Which kind of call is delivering.
  record_id flushed_ = 0;  // Where the last `flush` stopped.
  timer_queue<Payload, Allocator> queue_;
  fifo<Payload, Allocator> batch_;
  paged_heap<turn, Allocator> lined_up_;
  ticks stride_ = 1;  // How far past the earliest timer others are lined up with it.
};

}  // namespace seriate::detail
