#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <ranges>
#include <utility>

#include <seriate/detail/facade/keyed_buffer.hpp>
#include <seriate/detail/sessions/session_contents.hpp>
#include <seriate/types/functors.hpp>

namespace seriate {

/// Holds each key's events until the eviction policy says that a session is complete, then delivers it in order.
///
/// Pushing an event and delivering it cost O(1) amortised in near order, and O(log n) in any order. The functors are
/// copied; moving an event, and extracting its time, must not throw. No callback may change the buffer.
///
/// A delivering call stops after `limit` sessions. If its callback throws, the session is still held unless `take` was
/// called, and so are all that were not delivered.
template <class Event, class KeyOf, class TimeOf, class Compare = arrival_order,
          class Eviction = detail::default_eviction<TimeOf, Event>, class Hash = key_hash,
          class KeyEqual = std::equal_to<>, class Allocator = std::allocator<Event>>
class session_buffer
    : public detail::facade::keyed_buffer<
          session_buffer<Event, KeyOf, TimeOf, Compare, Eviction, Hash, KeyEqual, Allocator>, detail::holding_sessions,
          Event, KeyOf, TimeOf, Compare, Eviction, Hash, KeyEqual, Allocator> {
  using base = typename session_buffer::keyed_buffer;

 public:
  using typename base::lookup_type;
  using typename base::time_type;
  using session_type = session<typename base::key_type, Event>;

  using base::base;
  using base::restore;

  /// Moves the watermark forward, delivers exactly the sessions that are due, and then enforces capacity.
  template <class OnSession>
  delivery advance(time_type watermark, OnSession&& on_session, std::size_t limit = no_limit) {
    return deliver<OnSession>([&](auto& held) { return held.advance(watermark, on_session, limit); });
  }

  /// Stamps the arrivals since the last tick, closes the keys that have expired by `now`, and then enforces capacity.
  template <class OnSession>
  delivery tick(processing_time now, OnSession&& on_session, std::size_t limit = no_limit) {
    return deliver<OnSession>([&](auto& held) { return held.tick(now, on_session, limit); });
  }

  /// Delivers everything. The watermark stays.
  template <class OnSession>
  delivery flush(OnSession&& on_session, std::size_t limit = no_limit) {
    return deliver<OnSession>([&](auto& held) { return held.flush(on_session, limit); });
  }

  /// Delivers everything of one key. The watermark stays.
  template <class OnSession>
  delivery close(const lookup_type& key, OnSession&& on_session, std::size_t limit = no_limit) {
    return deliver<OnSession>([&](auto& held) { return held.close(key, on_session, limit); });
  }

  /// Adds events to a key whatever the watermark, moving as `push_range` does, and sets its state. The first tick of a
  /// new buffer adds no time to the ages in `state`. If this throws, the events before the failing one are held.
  template <std::ranges::input_range Range>
  void restore(const lookup_type& key, Range&& events, const key_state& state) {
    if constexpr (detail::check_range<Range, Event>()) {
      this->core_.outside_callback().restore_key(key, std::forward<Range>(events), state);
    }
  }

 private:
  template <class OnSession>
  SERIATE_INLINE delivery deliver([[maybe_unused]] auto call) {
    if constexpr (base::valid && detail::check_callback<OnSession, session_type&>())
      return call(this->core_.outside_callback());
    return {};
  }
};

/// A `session_buffer` for any invocables: pointers to members, lambdas, functions. The arguments are
/// `key_of, time_of, [compare,] eviction, [hash, [equal,]] [allocator]`.
template <class Event, class KeyOf, class TimeOf, class... Rest>
auto make_session_buffer(KeyOf key_of, TimeOf time_of, const Rest&... rest) {
  return detail::make_keyed_buffer<session_buffer, Event>(key_of, time_of, rest...);
}

}  // namespace seriate
