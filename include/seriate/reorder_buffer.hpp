#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <ranges>
#include <span>
#include <utility>

#include <seriate/detail/facade/container.hpp>
#include <seriate/detail/reorder/reorder_core.hpp>
#include <seriate/types/functors.hpp>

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

namespace detail {

template <class Event, class TimeOf, class Compare, class Allocator>
struct reorder_types {
  static constexpr bool valid = check_order<Event, TimeOf, Compare>();
  using order = or_stand_in<valid, event_order<Event, TimeOf, Compare>>;
  using core = or_stand_in<valid, reorder_core<Event, order, Allocator>>;
  template <class Self>
  using base =
      facade::buffer<Self, lazy_core<core, reorder_settings<order>, Allocator>, Event, time_or_stand_in<TimeOf, Event>>;
};

}  // namespace detail

/// Puts a whole stream in order: each event leaves as soon as the watermark has passed it.
///
/// An event costs O(1) amortised, and O(log n) where `Compare` has to order it among n of equal time, or it arrives
/// older than many that are already sorted. The functors are copied; moving an event, and extracting its time, must not
/// throw. No callback may change the buffer.
///
/// A delivering call hands its callback one or more `std::span<Event>` to move from, and stops after `limit` events.
/// If the callback throws, its span counts as delivered and the rest is still held.
template <class Event, class TimeOf, class Compare = arrival_order, class Allocator = std::allocator<Event>>
class reorder_buffer
    : public detail::reorder_types<Event, TimeOf, Compare,
                                   Allocator>::template base<reorder_buffer<Event, TimeOf, Compare, Allocator>> {
  using types = detail::reorder_types<Event, TimeOf, Compare, Allocator>;
  using base = typename types::template base<reorder_buffer>;
  using base::core_;

 public:
  using base::base;
  using base::restore;
  using typename base::time_type;

  /// Allocates nothing.
  reorder_buffer() : reorder_buffer(size_limit{no_limit}) {}

  explicit reorder_buffer(const Allocator& allocator) : reorder_buffer(size_limit{no_limit}, allocator) {}

  reorder_buffer(size_limit limit, const Allocator& allocator)
      : reorder_buffer(limit, detail::implied<TimeOf>(), detail::implied<Compare>(), allocator) {}

  explicit reorder_buffer(size_limit limit, TimeOf time_of = detail::implied<TimeOf>(),
                          Compare compare = detail::implied<Compare>(), const Allocator& allocator = Allocator())
      : base(typename base::holder({limit.events(), typename types::order{std::move(time_of), std::move(compare)}},
                                   allocator)) {}

  /// Moves the watermark forward, and delivers every event before it. Then it releases the oldest events that are over
  /// the size limit, and moves the watermark to the last one's time (with a `Compare`, just past it).
  template <class OnEvents>
  SERIATE_INLINE delivery advance(time_type watermark, OnEvents&& on_events, std::size_t limit = no_limit) {
    if constexpr (accepts<OnEvents>) return core_.outside_callback().advance(watermark, on_events, limit);
    return {};
  }

  /// Delivers everything. The watermark stays.
  template <class OnEvents>
  delivery flush(OnEvents&& on_events, std::size_t limit = no_limit) {
    if constexpr (accepts<OnEvents>) return core_.outside_callback().flush(on_events, limit);
    return {};
  }

  size_limit limit() const noexcept { return size_limit{core_.settings().most_events}; }

  /// Changes the size limit. The next `advance` enforces it.
  void set_limit(size_limit limit) {
    if constexpr (types::valid) {
      if (core_.peek() != nullptr) core_.outside_callback().set_most_events(limit.events());
      core_.settings().most_events = limit.events();
    }
  }

  // The hooks for snapshots.

  /// Exchanges all contents with a buffer that came from `empty_clone`. Each keeps its size limit.
  void swap_state(reorder_buffer& other) noexcept {
    base::swap_state(other);
    set_limit(limit());
    other.set_limit(other.limit());
  }

  /// Calls `visitor(std::span<const Event>)` until it has seen every event, those of equal time in their order.
  template <class Visitor>
  void visit(Visitor&& visitor) const {
    if (core_.peek() == nullptr) return;
    core_.peek()->for_each_span([&](std::span<const Event> events) { std::invoke(visitor, events); });
  }

  /// Adds events whatever the watermark, moving as `push_range` does.
  template <std::ranges::input_range Range>
  void restore(Range&& events) {
    if constexpr (detail::check_range<Range, Event>())
      core_.outside_callback().restore_events(std::forward<Range>(events));
  }

 private:
  template <class OnEvents>
  static constexpr bool accepts = types::valid && detail::check_callback<OnEvents, std::span<Event>>();
};

/// A `reorder_buffer` for any invocables: pointers to members, lambdas, functions. The arguments are
/// `time_of, [compare,] [size_limit,] [allocator]`, and the allocator may be of any type.
template <class Event, class TimeOf, class... Rest>
auto make_reorder_buffer(TimeOf time_of, const Rest&... rest) {
  auto compare = detail::argument_or<0>(arrival_order{}, rest...);
  if constexpr (std::same_as<decltype(compare), size_limit>) {
    return seriate::make_reorder_buffer<Event>(time_of, arrival_order{}, rest...);
  } else {
    auto allocator = detail::allocator_after<2, Event>(rest...);
    return reorder_buffer<Event, TimeOf, decltype(compare), decltype(allocator)>(
        detail::argument_or<1>(size_limit{no_limit}, rest...), time_of, compare, allocator);
  }
}

}  // namespace seriate
