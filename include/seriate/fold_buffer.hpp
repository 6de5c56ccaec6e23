#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <ranges>
#include <utility>

#include <seriate/detail/facade/keyed_buffer.hpp>
#include <seriate/detail/fold/fold_contents.hpp>
#include <seriate/types/functors.hpp>

namespace seriate {

namespace detail {

/// Says whether the callbacks suit the `fold_buffer` `Buffer`, and turns each that does not into one readable error.
template <class Buffer, class OnEvent, class OnSession>
consteval bool check_fold_callbacks() {
  using key = const typename Buffer::key_type&;
  using state = typename Buffer::state_type&;
  using event = typename Buffer::event_type&;
  // A generic callback is not instantiated for a form that it does not have.
  constexpr bool folds = requires {
    requires std::invocable<OnEvent&, key, state, event, typename Buffer::control_type&> ||
                 std::invocable<OnEvent&, key, state, event> ||
                 (std::same_as<state, no_state&> && std::invocable<OnEvent&, key, event>);
  };
  static_assert(folds,
                "seriate: on_event must take (const Key&, State&, Event&), and may take a fold_control& after those");
  return folds && check_callback<OnSession, typename Buffer::session_type&>();
}

}  // namespace detail

/// Runs a state machine for each key over its events, in time order. An event is held only until the watermark has
/// passed it, and then `on_event(key, state, event)` folds it into its session's `State`. `on_session(session)` gets
/// the state when the session ends, and the next session starts with `State()`.
///
/// Costs and requirements are those of `session_buffer`. A delivering call stops after `limit` callbacks of either
/// kind. If one throws, its event or session is still held, and the state is as the callback left it.
template <class Event, class State, class KeyOf, class TimeOf, class Compare = arrival_order,
          class Eviction = detail::default_eviction<TimeOf, Event>, class Hash = key_hash,
          class KeyEqual = std::equal_to<>, class Allocator = std::allocator<Event>>
class fold_buffer
    : public detail::facade::keyed_buffer<
          fold_buffer<Event, State, KeyOf, TimeOf, Compare, Eviction, Hash, KeyEqual, Allocator>,
          detail::holding_states<State>, Event, KeyOf, TimeOf, Compare, Eviction, Hash, KeyEqual, Allocator> {
  static_assert(std::default_initializable<State> && std::is_nothrow_move_constructible_v<State>,
                "seriate: a State needs a default constructor, and a move constructor that is noexcept");
  using base = typename fold_buffer::keyed_buffer;

 public:
  using typename base::lookup_type;
  using typename base::time_type;
  using state_type = State;
  using control_type = fold_control<time_type>;
  using session_type = fold_session<typename base::key_type, State, time_type>;

  using base::base;
  using base::restore;

  /// Moves the watermark forward, folds the events before it, ends the sessions that are due, and then enforces
  /// capacity.
  template <class OnEvent, class OnSession>
  delivery advance(time_type watermark, OnEvent&& on_event, OnSession&& on_session, std::size_t limit = no_limit) {
    return deliver(on_event, on_session, [&](auto& held, auto& to) { return held.advance(watermark, to, limit); });
  }

  /// Stamps the arrivals since the last tick, closes the keys that have expired by `now`, and then enforces capacity.
  template <class OnEvent, class OnSession>
  delivery tick(processing_time now, OnEvent&& on_event, OnSession&& on_session, std::size_t limit = no_limit) {
    return deliver(on_event, on_session, [&](auto& held, auto& to) { return held.tick(now, to, limit); });
  }

  /// Folds every event and ends every session. The watermark stays.
  template <class OnEvent, class OnSession>
  delivery flush(OnEvent&& on_event, OnSession&& on_session, std::size_t limit = no_limit) {
    return deliver(on_event, on_session, [&](auto& held, auto& to) { return held.flush(to, limit); });
  }

  /// The same for one key.
  template <class OnEvent, class OnSession>
  delivery close(const lookup_type& key, OnEvent&& on_event, OnSession&& on_session, std::size_t limit = no_limit) {
    return deliver(on_event, on_session, [&](auto& held, auto& to) { return held.close(key, to, limit); });
  }

  /// The state of a key's open session, or null. It is valid until the next change.
  const State* state(const lookup_type& key) const { return this->core_.ask(&base::core::state_of, key); }

  /// Adds waiting events to a key whatever the watermark, moving as `push_range` does, and sets all else that `visit`
  /// shows of it. If this throws, the events before the failing one are held.
  template <std::ranges::input_range Range>
  void restore(const lookup_type& key, Range&& events, const key_state& marks, const fold_progress<time_type>& folded,
               std::optional<State> open_session) {
    if constexpr (detail::check_range<Range, Event>()) {
      this->core_.outside_callback().restore_key(key, std::forward<Range>(events), marks, folded,
                                                 std::move(open_session));
    }
  }

 private:
  template <class OnEvent, class OnSession>
  SERIATE_INLINE delivery deliver([[maybe_unused]] OnEvent& on_event, [[maybe_unused]] OnSession& on_session,
                                  [[maybe_unused]] auto call) {
    if constexpr (base::valid) {
      if constexpr (detail::check_fold_callbacks<fold_buffer, OnEvent, OnSession>()) {
        detail::fold_callbacks<OnEvent, OnSession> both{on_event, on_session};
        return call(this->core_.outside_callback(), both);
      }
    }
    return {};
  }
};

/// A `fold_buffer`, from the same arguments as `make_session_buffer`.
template <class Event, class State = no_state, class KeyOf, class TimeOf, class... Rest>
auto make_fold_buffer(KeyOf key_of, TimeOf time_of, const Rest&... rest) {
  return detail::make_keyed_buffer<fold_buffer, Event, State>(key_of, time_of, rest...);
}

}  // namespace seriate
