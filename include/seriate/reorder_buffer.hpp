#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <utility>

#include <seriate/detail/facade/lazy_core.hpp>
#include <seriate/detail/facade/usage.hpp>
#include <seriate/detail/reorder/reorder_core.hpp>
#include <seriate/member.hpp>

namespace seriate {

/// How many events a `reorder_buffer` may hold after `advance`.
class size_limit {
 public:
  /// Throws `std::invalid_argument` unless `events` is positive.
  constexpr explicit size_limit(detail::integer auto events) : events_(static_cast<std::size_t>(events)) {
    detail::require(events > 0, "seriate: a size limit must be at least 1");
  }

  constexpr std::size_t events() const noexcept { return events_; }

 private:
  std::size_t events_;
};

/// Puts a whole stream in order: each event leaves as soon as the watermark has passed it.
///
/// An event costs O(1) amortised, and O(log n) where `Compare` has to order it among n of equal time. The functors are
/// copied; moving an event, and extracting its time, must not throw. No callback may change the buffer.
///
/// A delivering call hands its callback one or more `std::span<Event>` to move from, and stops after `limit` events.
/// If the callback throws, its span counts as delivered and the rest is still held.
template <class Event, class TimeOf, class Compare = arrival_order, class Allocator = std::allocator<Event>>
class reorder_buffer {
  static constexpr bool valid = detail::check_order<Event, TimeOf, Compare>();
  using order = std::conditional_t<valid, detail::event_order<Event, TimeOf, Compare>, detail::stand_in>;
  using core = std::conditional_t<valid, detail::reorder_core<Event, order, Allocator>, detail::stand_in>;
  using holder = detail::lazy_core<core, detail::reorder_settings<order>, Allocator>;

 public:
  using event_type = Event;
  using time_type = typename detail::time_or_stand_in<TimeOf, Event>::type;
  using allocator_type = Allocator;

  /// Allocates nothing.
  reorder_buffer() : reorder_buffer(size_limit{no_limit}) {}

  explicit reorder_buffer(const Allocator& allocator) : reorder_buffer(size_limit{no_limit}, allocator) {}

  reorder_buffer(size_limit limit, const Allocator& allocator)
      : reorder_buffer(limit, TimeOf(), Compare(), allocator) {}

  explicit reorder_buffer(size_limit limit, TimeOf time_of = TimeOf(), Compare compare = Compare(),
                          const Allocator& allocator = Allocator())
      : core_({limit.events(), order{std::move(time_of), std::move(compare)}}, allocator) {}

  /// Holds the event unless it is before the watermark, in which case it is late and not moved from.
  /// If this throws, nothing has changed.
  [[nodiscard]] push_result push(const Event& event) { return push_one(event); }
  [[nodiscard]] push_result push(Event&& event) { return push_one(std::move(event)); }

  /// Equals single pushes in order, with `on_late(event)` for each late one. It moves from rvalue elements, and from a
  /// container passed as an rvalue. If it throws, `stats().pushed` tells how far it came.
  template <std::ranges::input_range Range, class OnLate>
  void push_range(Range&& events, OnLate&& on_late) {
    if constexpr (valid && detail::check_range<Range, Event>() &&
                  detail::check_callback<OnLate, detail::element_of<Range>>()) {
      core_.outside_callback().push_range(std::forward<Range>(events), on_late);
    }
  }

  /// Moves the watermark forward, and delivers every event before it. Then it releases the oldest events that are over
  /// the size limit, and moves the watermark to the last one's time (with a `Compare`, just past it).
  template <class OnEvents>
  delivery advance(time_type watermark, OnEvents&& on_events, std::size_t limit = no_limit) {
    if constexpr (accepts<OnEvents>) return core_.outside_callback().advance(watermark, on_events, limit);
    return {};
  }

  /// Delivers everything. The watermark stays.
  template <class OnEvents>
  delivery flush(OnEvents&& on_events, std::size_t limit = no_limit) {
    if constexpr (accepts<OnEvents>) return core_.outside_callback().flush(on_events, limit);
    return {};
  }

  /// Gives back the memory that what is held does not need. O(size); if it throws, nothing has changed.
  void shrink_to_fit() { core_.shrink_to_fit(); }

  bool empty() const noexcept { return size() == 0; }
  std::size_t size() const noexcept { return core_.ask(&core::size); }
  /// The size of the events held, with what their `heap_bytes` hook reports. Spare room does not count.
  std::size_t bytes() const noexcept { return core_.ask(&core::bytes); }
  time_type watermark() const noexcept { return progress().watermark; }
  seriate::stats stats() const noexcept { return progress().stats; }
  Allocator get_allocator() const noexcept { return core_.allocator(); }

  /// No `advance` to an earlier watermark would deliver anything; empty if none would at all. It may be early.
  std::optional<time_type> next_advance() const noexcept { return core_.ask(&core::next_advance); }

  // The hooks for snapshots.

  seriate::progress<time_type> progress() const noexcept { return core_.ask(&core::progress); }

  /// Calls `visitor(std::span<const Event>)` until it has seen every event, those of equal time in their order.
  template <class Visitor>
  void visit(Visitor&& visitor) const {
    if (core_.peek() == nullptr) return;
    core_.peek()->for_each_span([&](std::span<const Event> events) { std::invoke(visitor, events); });
  }

  void restore(const seriate::progress<time_type>& saved) { core_.outside_callback().restore(saved); }

  /// Adds events whatever the watermark, moving as `push_range` does.
  template <std::ranges::input_range Range>
  void restore(Range&& events) {
    if constexpr (detail::check_range<Range, Event>())
      core_.outside_callback().restore_events(std::forward<Range>(events));
  }

  /// A new buffer with the same limit, functors and allocator.
  reorder_buffer empty_clone() const { return reorder_buffer(core_.empty_clone()); }

  /// Exchanges all contents with a buffer that came from `empty_clone`.
  void swap_state(reorder_buffer& other) noexcept { core_.swap_state(other.core_); }

 private:
  template <class OnEvents>
  static constexpr bool accepts = valid && detail::check_callback<OnEvents, std::span<Event>>();

  explicit reorder_buffer(holder&& state) : core_(std::move(state)) {}

  template <class Source>
  SERIATE_INLINE push_result push_one([[maybe_unused]] Source&& event) {
    if constexpr (valid) return core_.outside_callback().push(std::forward<Source>(event));
    return push_result::late;
  }

  holder core_;
};

/// A `reorder_buffer` for any invocables: pointers to members, lambdas, functions.
template <class Event, class TimeOf, class Compare = arrival_order>
auto make_reorder_buffer(TimeOf time_of, Compare compare = Compare(), size_limit limit = size_limit{no_limit}) {
  return reorder_buffer<Event, TimeOf, Compare>(limit, std::move(time_of), std::move(compare));
}

template <class Event, class TimeOf>
auto make_reorder_buffer(TimeOf time_of, size_limit limit) {
  return make_reorder_buffer<Event>(std::move(time_of), arrival_order{}, limit);
}

}  // namespace seriate
