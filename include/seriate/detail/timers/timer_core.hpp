// The timer wheel's logic: payloads in a slab, each with one lazily kept timer.
//
// New timers wait in an inbox, and enter the wheel many at a time. None enters it during a delivering call, so what a
// callback makes due waits for the next call, and every call ends.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include <seriate/detail/support/callback_flag.hpp>
#include <seriate/detail/timers/deadlines.hpp>
#include <seriate/timer_handle.hpp>

namespace seriate::detail {

struct no_settings {};

template <class Payload, class Time, class Allocator>
class timer_core : pinned {
 public:
  timer_core(no_settings /*none*/, const Allocator& allocator)
      : arena_(allocator), records_(arena_), timers_(allocator, {&records_}), inbox_(allocator), batch_(allocator) {}

  ~timer_core() {
    if constexpr (!std::is_trivially_destructible_v<Payload>) {
      records_.for_each([&](record_id id) { std::destroy_at(records_[id].payload()); });
    }
  }

  bool in_callback() const noexcept { return static_cast<bool>(in_callback_); }
  std::size_t size() const noexcept { return records_.size(); }
  timer_progress<Time> progress() const noexcept { return {from_ticks<Time>(now_), next_serial_}; }

  bool contains(const timer_handle& handle) const noexcept {
    return records_.in_use(handle.index) && records_[handle.index].serial == handle.serial;
  }

  std::optional<Time> next_advance() const noexcept {
    if (size() == 0 || earliest() >= detail::to_ticks(time_traits<Time>::highest())) return std::nullopt;
    return from_ticks<Time>(greater(earliest() + 1, now_));
  }

  void for_each(auto&& visit) const {
    records_.for_each([&](record_id id) {
      record& held = records_[id];
      visit(timer_handle{held.serial, id}, from_ticks<Time>(held.deadline), *held.payload());
    });
  }

  void restore(const timer_progress<Time>& saved) noexcept {
    now_ = greater(now_, detail::to_ticks(saved.now));
    next_serial_ = greater(next_serial_, saved.next_serial);
  }

  void restore(timer_handle handle, Time deadline, Payload&& payload) {
    require(handle.serial != 0 && handle.serial < next_serial_ && handle.index < handle.serial &&
                !records_.in_use(handle.index),
            "seriate: a restored handle must be one that this wheel gave out, and not be in use");
    fill(handle, records_.vacant_at(handle.index), detail::to_ticks(deadline), std::move(payload));
    records_.acquire_at(handle.index);
  }

  /// Fills this new core. All room is made first, so between equal allocators nothing throws once a payload has moved.
  void adopt(timer_core& other) {
    restore(other.progress());
    other.for_each([&](timer_handle handle, Time deadline, const Payload& /*later*/) {
      record& held = records_.vacant_at(handle.index);
      held.serial = handle.serial;
      timers_.insert({held.deadline = detail::to_ticks(deadline), handle.index, held.generation});
    });
    other.for_each([&](timer_handle handle, Time /*deadline*/, Payload& payload) {
      detail::construct(arena_.allocator(), records_[handle.index].payload(), std::move(payload));
      records_.acquire_at(handle.index);
    });
  }

  template <class Source>
  SERIATE_INLINE timer_handle schedule(Time deadline, Source&& payload) {
    const timer_handle handle{next_serial_, records_.vacant()};
    fill(handle, records_[handle.index], detail::to_ticks(deadline), std::forward<Source>(payload));
    records_.acquire();
    ++next_serial_;
    return handle;
  }

  bool cancel(timer_handle handle) noexcept {
    if (!contains(handle)) return false;
    std::destroy_at(records_[handle.index].payload());
    release(handle.index, records_[handle.index]);
    return true;
  }

  bool reschedule(timer_handle handle, Time time) {
    if (!contains(handle)) return false;
    record& held = records_[handle.index];
    const ticks deadline = detail::to_ticks(time);
    if (deadline < held.deadline || must_wait(deadline)) {
      make_room_to_arm();
      arm({deadline, handle.index, ++held.generation});
    }
    held.deadline = deadline;
    return true;
  }

  SERIATE_INLINE delivery advance(Time now, auto& on_batch, std::size_t limit) {
    now_ = greater(now_, detail::to_ticks(now));
    return earliest() < now_ ? deliver_due(on_batch, limit) : delivery{};
  }

  delivery flush(auto& on_batch, std::size_t limit) {
    const std::uint64_t first_new_serial = next_serial_;
    record_id& id = flushed_;
    bool from_start = id == 0;
    return deliver(on_batch, limit, [&](std::size_t most) {
      for (; (id = records_.next(id)) != no_record || !std::exchange(from_start, true); ++id) {
        if (id == no_record || records_[id].serial >= first_new_serial) continue;
        if (batch_.size() == most) return true;
        collect(id);
      }
      id = 0;
      return false;
    });
  }

 private:
  static constexpr std::size_t batch_size = 128;
  static constexpr std::size_t inbox_size = 64;

  struct record {
    Payload* payload() noexcept { return std::addressof(storage.value); }

    ticks deadline = 0;
    std::uint64_t serial = 0;
    std::uint32_t generation = 0;
    uninitialized<Payload> storage;
  };

  struct timed {
    const slab<record, Allocator>* records;

    std::size_t size() const noexcept { return records->size(); }
    bool is_current(const timer& armed) const noexcept { return (*records)[armed.id].generation == armed.generation; }
    ticks deadline(record_id id) const noexcept { return (*records)[id].deadline; }
    void prefetch(record_id id) const noexcept { detail::prefetch(&(*records)[id]); }
  };

  /// No deadline is before this.
  ticks earliest() const noexcept { return lesser(timers_.earliest(), earliest_in_inbox_); }

  /// Its old timer could fire in this same call.
  bool must_wait(ticks deadline) const noexcept { return deadline < now_ && in_callback(); }

  SERIATE_INLINE void make_room_to_arm() {
    if (inbox_.is_full()) [[unlikely]] {
      if (inbox_.size() >= inbox_size && !in_callback()) empty_inbox();
      inbox_.make_room(inbox_size);
    }
  }

  SERIATE_INLINE void arm(timer fresh) noexcept {
    *inbox_.end() = fresh;
    inbox_.extend(1);
    earliest_in_inbox_ = lesser(earliest_in_inbox_, fresh.deadline);
  }

  SERIATE_NOINLINE void empty_inbox() {
    timers_.arm_all(inbox_);
    earliest_in_inbox_ = last_tick;
  }

  template <class Source>
  SERIATE_INLINE void fill(timer_handle handle, record& held, ticks deadline, Source&& payload) {
    make_room_to_arm();
    detail::construct(arena_.allocator(), held.payload(), std::forward<Source>(payload));
    arm({deadline, handle.index, held.generation});
    held.deadline = deadline;
    held.serial = handle.serial;
  }

  SERIATE_INLINE void release(record_id id, record& held) noexcept {
    ++held.generation;
    records_.release(id);
  }

  SERIATE_NOINLINE delivery deliver_due(auto& on_batch, std::size_t limit) {
    if (earliest_in_inbox_ < now_) empty_inbox();
    return deliver(on_batch, limit, [&](std::size_t most) SERIATE_INLINE_LAMBDA {
      return timers_.gather(now_, most, [&](record_id id) SERIATE_INLINE_LAMBDA { collect(id); });
    });
  }

  SERIATE_INLINE void collect(record_id id) noexcept {
    record& held = records_[id];
    detail::relocate(held.payload(), batch_.end());
    batch_.extend(1);
    release(id, held);
  }

  /// `gather(most)` collects up to `most` payloads, and returns whether there may be more. For 0 it is exact.
  SERIATE_INLINE delivery deliver(auto& on_batch, std::size_t limit, auto gather) {
    if (inbox_.size() >= inbox_size) empty_inbox();
    batch_.make_room(batch_size);
    for (std::size_t room = limit;;) {
      const std::size_t most = lesser(room, batch_size);
      const bool more = gather(most);
      if (!batch_.empty()) {
        room -= batch_.size();
        const auto calling = in_callback_.raise();
        const scope_exit clear([&] { batch_.pop_front(batch_.size()); });
        std::invoke(on_batch, batch_.items());
      }
      if (!more || most == 0) return {limit - room, more};
    }
  }

  ticks now_ = 0;
  std::uint64_t next_serial_ = 1;
  record_id flushed_ = 0;  // Where the last `flush` stopped.
  callback_flag in_callback_;
  arena<Allocator> arena_;
  slab<record, Allocator> records_;
  deadlines<timed, Allocator> timers_;
  fifo<timer, Allocator> inbox_;
  ticks earliest_in_inbox_ = last_tick;
  fifo<Payload, Allocator> batch_;
};

}  // namespace seriate::detail
