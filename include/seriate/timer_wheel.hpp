#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <utility>

#include <seriate/detail/facade/lazy_core.hpp>
#include <seriate/detail/facade/usage.hpp>
#include <seriate/detail/timers/timer_core.hpp>

namespace seriate {

/// Timers over the whole range of `Time`, delivered in batches. Each operation costs O(1) amortised, and a jump in time
/// costs what is due, not its length. Moving a payload must not throw.
///
/// A delivering call hands its callback `std::span<Payload>` batches to move from, in no particular order, and stops
/// after `limit` payloads. The callback may schedule, cancel and reschedule; what it makes due waits for the next call.
/// If it throws, its batch counts as delivered and the rest is still held.
template <std::move_constructible Payload, time_type Time, class Allocator = std::allocator<Payload>>
class timer_wheel {
  using core = detail::timer_core<Payload, Time, Allocator>;

 public:
  using payload_type = Payload;
  using time_type = Time;
  using allocator_type = Allocator;

  /// Allocates nothing.
  timer_wheel() : timer_wheel(Allocator()) {}
  explicit timer_wheel(const Allocator& allocator) : core_({}, allocator) {}

  /// A deadline may be in the past. If this throws, nothing has changed.
  SERIATE_INLINE timer_handle schedule(Time deadline, const Payload& payload) {
    return core_.get().schedule(deadline, payload);
  }
  SERIATE_INLINE timer_handle schedule(Time deadline, Payload&& payload) {
    return core_.get().schedule(deadline, std::move(payload));
  }

  /// Destroys the payload. Returns false, and does nothing, if the handle is stale.
  bool cancel(timer_handle handle) noexcept { return core_.peek() != nullptr && core_.get().cancel(handle); }

  /// The handle stays valid. Returns false, and does nothing, if it is stale. If this throws, nothing has changed.
  bool reschedule(timer_handle handle, Time deadline) { return core_.get().reschedule(handle, deadline); }

  /// Moves time forward, and delivers exactly the payloads whose deadline is before it.
  template <class OnBatch>
  delivery advance(Time now, OnBatch&& on_batch, std::size_t limit = no_limit) {
    if constexpr (accepts<OnBatch>) return core_.outside_callback().advance(now, on_batch, limit);
    return {};
  }

  /// Delivers every payload that was scheduled before the call. Time stays.
  template <class OnBatch>
  delivery flush(OnBatch&& on_batch, std::size_t limit = no_limit) {
    if constexpr (accepts<OnBatch>) return core_.outside_callback().flush(on_batch, limit);
    return {};
  }

  /// Gives back the memory that the timers do not need. O(size); if it throws, nothing has changed.
  void shrink_to_fit() { core_.shrink_to_fit(); }

  bool empty() const noexcept { return size() == 0; }
  std::size_t size() const noexcept { return core_.ask(&core::size); }
  bool contains(timer_handle handle) const noexcept { return core_.ask(&core::contains, handle); }
  /// The latest time given to `advance`.
  Time now() const noexcept { return progress().now; }
  Allocator get_allocator() const noexcept { return core_.allocator(); }

  /// No `advance` to an earlier time would deliver anything; empty if none would at all. It may be early.
  std::optional<Time> next_advance() const noexcept { return core_.ask(&core::next_advance); }

  // The hooks for snapshots.

  timer_progress<Time> progress() const noexcept { return core_.ask(&core::progress); }

  /// Calls `visitor(handle, deadline, payload)` for each timer, in the order of the handles' indexes.
  template <class Visitor>
  void visit(Visitor&& visitor) const {
    if (core_.peek() == nullptr) return;
    core_.peek()->for_each([&](timer_handle handle, Time deadline, const Payload& payload) {
      std::invoke(visitor, handle, deadline, payload);
    });
  }

  void restore(const timer_progress<Time>& saved) { core_.outside_callback().restore(saved); }

  /// Puts a timer back under its old handle, after the progress. Throws `std::invalid_argument` if that is in use, or
  /// can't have been given out. The wheel takes 3 bytes for every 16 indexes below the highest.
  void restore(timer_handle handle, Time deadline, Payload payload) {
    core_.outside_callback().restore(handle, deadline, std::move(payload));
  }

  /// A new wheel with the same allocator.
  timer_wheel empty_clone() const { return timer_wheel(get_allocator()); }

  /// Exchanges all contents with a wheel that came from `empty_clone`.
  void swap_state(timer_wheel& other) noexcept { core_.swap_state(other.core_); }

 private:
  template <class OnBatch>
  static constexpr bool accepts = detail::check_callback<OnBatch, std::span<Payload>>();

  detail::lazy_core<core, detail::no_settings, Allocator> core_;
};

}  // namespace seriate
