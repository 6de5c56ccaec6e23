#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <utility>

#include <seriate/detail/facade/container.hpp>
#include <seriate/detail/timers/timer_core.hpp>

namespace seriate {

/// Timers over the whole range of `Time`. Each operation costs O(1) amortised, or O(log n) for a timer that has
/// outlived most others, and a jump in time costs what is due, not its length. Moving a payload must not throw.
///
/// `advance` and `flush` hand their callback `std::span<Payload>` batches to move from, in no particular order, and
/// stop after `limit` payloads. The callback may schedule, cancel and reschedule; what it makes due waits for the next
/// call. If it throws, its batch counts as delivered and the rest is still held.
template <std::move_constructible Payload, time_type Time, class Allocator = std::allocator<Payload>>
class timer_wheel : public detail::facade::container<
                        timer_wheel<Payload, Time, Allocator>,
                        detail::lazy_core<detail::timer_core<Payload, Time, Allocator>, detail::no_settings, Allocator>,
                        Time, timer_progress<Time>> {
  static_assert(std::is_nothrow_move_constructible_v<Payload>,
                "seriate: moving a payload must not throw: give it a noexcept move constructor");
  using base = typename timer_wheel::container;
  using base::core_;
  using typename base::core;

 public:
  using payload_type = Payload;
  using base::base;
  using base::restore;

  /// Allocates nothing.
  timer_wheel() : timer_wheel(Allocator()) {}
  explicit timer_wheel(const Allocator& allocator) : base(typename base::holder({}, allocator)) {}

  /// A deadline may be in the past. If this throws, nothing has changed.
  SERIATE_INLINE timer_handle schedule(Time deadline, const Payload& payload) {
    return core_.get().schedule(deadline, payload);
  }
  SERIATE_INLINE timer_handle schedule(Time deadline, Payload&& payload) {
    return core_.get().schedule(deadline, std::move(payload));
  }

  /// Destroys the payload. Returns false, and does nothing, if the handle is stale.
  SERIATE_INLINE bool cancel(timer_handle handle) noexcept {
    return core_.peek() != nullptr && core_.get().cancel(handle);
  }

  /// The handle stays valid. Returns false, and does nothing, if it is stale. If this throws, nothing has changed.
  SERIATE_INLINE bool reschedule(timer_handle handle, Time deadline) {
    return core_.get().reschedule(handle, deadline);
  }

  /// Moves time forward, and delivers exactly the payloads whose deadline is before it.
  template <class OnBatch>
  delivery advance(Time now, OnBatch&& on_batch, std::size_t limit = no_limit) {
    if constexpr (accepts<OnBatch>) return core_.outside_callback().advance(now, on_batch, limit);
    return {};
  }

  /// The same, but it calls `on_timer(deadline, payload)` for one timer at a time: by deadline, and equal deadlines in
  /// the order of their `schedule` calls. What the callback makes due takes its turn in this call.
  template <class OnTimer>
  delivery advance_in_order(Time now, OnTimer&& on_timer, std::size_t limit = no_limit) {
    constexpr bool callable = std::invocable<OnTimer&, Time, Payload&>;
    static_assert(callable, "seriate: advance_in_order's callback must take a deadline and a payload by reference");
    if constexpr (callable) return core_.outside_callback().advance_in_order(now, on_timer, limit);
    return {};
  }

  /// Delivers every payload that was scheduled before the call. Time stays.
  template <class OnBatch>
  delivery flush(OnBatch&& on_batch, std::size_t limit = no_limit) {
    if constexpr (accepts<OnBatch>) return core_.outside_callback().flush(on_batch, limit);
    return {};
  }

  bool contains(timer_handle handle) const noexcept { return core_.ask(&core::contains, handle); }
  /// The latest time given to `advance`.
  Time now() const noexcept { return this->progress().now; }

  // The hooks for snapshots.

  /// Calls `visitor(handle, deadline, payload)` for each timer, in the order of the handles' indexes.
  template <class Visitor>
  void visit(Visitor&& visitor) const {
    if (core_.peek() == nullptr) return;
    core_.peek()->for_each([&](timer_handle handle, Time deadline, const Payload& payload) {
      std::invoke(visitor, handle, deadline, payload);
    });
  }

  /// Puts a timer back under its old handle, after the progress. Throws `std::invalid_argument` if that is in use, or
  /// can't have been given out.
  void restore(timer_handle handle, Time deadline, Payload payload) {
    core_.outside_callback().restore(handle, deadline, std::move(payload));
  }

 private:
  template <class OnBatch>
  static constexpr bool accepts = detail::check_callback<OnBatch, std::span<Payload>>();
};

}  // namespace seriate
