#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <ranges>
#include <tuple>
#include <utility>

#include <seriate/detail/facade/lazy_core.hpp>
#include <seriate/detail/facade/usage.hpp>
#include <seriate/detail/sessions/session_core.hpp>
#include <seriate/evict/inactivity.hpp>
#include <seriate/member.hpp>

namespace seriate {

namespace detail {

template <class KeyOf, class Event>
concept key_extractor = std::invocable<const KeyOf&, const Event&> && std::copy_constructible<extracted<KeyOf, Event>>;

/// Whether a copy of a `Key` would point into the event that it came from.
template <class Key>
inline constexpr bool refers =
    std::is_reference_v<Key> || std::ranges::borrowed_range<Key> || std::same_as<Key, const char*> ||
    std::same_as<Key, char*> || !std::same_as<std::unwrap_reference_t<Key>, Key>;
template <class... Parts>
inline constexpr bool refers<std::tuple<Parts...>> = (refers<Parts> || ...);
template <class First, class Second>
inline constexpr bool refers<std::pair<First, Second>> = refers<First> || refers<Second>;

template <class Event, class KeyOf, class TimeOf, class Compare, class Eviction, class Hash, class KeyEqual>
consteval bool check_session_buffer() {
  static_assert(key_extractor<KeyOf, Event>, "seriate: KeyOf must take a const Event& and return a copyable key");
  if constexpr (check_order<Event, TimeOf, Compare>() && key_extractor<KeyOf, Event>) {
    using key = extracted<KeyOf, Event>;
    using time = extracted<TimeOf, Event>;
    constexpr bool owns = !refers<typename stored_key<key, std::allocator<Event>>::type>;
    constexpr bool comparable = std::predicate<const KeyEqual&, const key&, const key&>;
    constexpr bool hashable = std::is_invocable_r_v<std::size_t, const Hash&, const key&>;
    constexpr bool units_agree = hooks<Eviction, Event, time>::units_agree;
    static_assert(owns,
                  "seriate: a key outlives its event, so it must own its data: return std::make_tuple rather than "
                  "std::tie, and a std::string_view (which is copied) only on its own");
    static_assert(comparable, "seriate: keys need an operator==, or a KeyEqual that takes two of them");
    static_assert(!comparable || hashable,
                  "seriate: keys need a std::hash or a hash_value function, or a Hash that takes one");
    static_assert(units_agree,
                  "seriate: a policy's span must be a whole number of the time's units: an integer for an integer "
                  "time, and for a time_point a duration no finer than its own");
    static_assert(!units_agree || evict::policy<Eviction, Event, time>,
                  "seriate: an eviction policy must be copyable and have at least one of the hooks deadline, is_last, "
                  "event_limit, idle_limit, wait_limit and capacity_limits, each const and of the right signature");
    return owns && comparable && hashable && evict::policy<Eviction, Event, time>;
  }
  return false;
}

}  // namespace detail

/// Holds each key's events until the eviction policy says that a session is complete, then delivers it in order.
///
/// Pushing an event and delivering it cost O(1) amortised in near order, and O(log n) in any order. The functors are
/// copied; moving an event, and extracting its time, must not throw. No callback may change the buffer.
///
/// A delivering call stops after `limit` sessions. If its callback throws, the session is still held unless `take` was
/// called, and so are all that were not delivered.
template <class Event, class KeyOf, class TimeOf, class Compare = arrival_order,
          class Eviction = evict::inactivity<span_t<typename detail::time_or_stand_in<TimeOf, Event>::type>>,
          class Hash = key_hash, class KeyEqual = std::equal_to<>, class Allocator = std::allocator<Event>>
class session_buffer {
  static constexpr bool valid = detail::check_session_buffer<Event, KeyOf, TimeOf, Compare, Eviction, Hash, KeyEqual>();
  using settings =
      std::conditional_t<valid,
                         detail::session_settings<Event, KeyOf, TimeOf, Compare, Eviction, Hash, KeyEqual, Allocator>,
                         detail::stand_in>;
  using core = std::conditional_t<valid, detail::session_core<settings, Allocator>, settings>;
  using holder = detail::lazy_core<core, settings, Allocator>;

 public:
  using event_type = Event;
  /// What `KeyOf` returns, but an owning string for a string view.
  using key_type = typename settings::key_type;
  /// What `KeyOf` returns.
  using lookup_type = typename settings::lookup_type;
  using time_type = typename detail::time_or_stand_in<TimeOf, Event>::type;
  using session_type = session<key_type, Event>;
  using allocator_type = Allocator;

  /// Allocates nothing.
  explicit session_buffer(Eviction eviction, KeyOf key_of = KeyOf(), TimeOf time_of = TimeOf(),
                          Compare compare = Compare(), Hash hash = Hash(), KeyEqual equal = KeyEqual(),
                          const Allocator& allocator = Allocator())
      : core_(settings{std::move(eviction), std::move(key_of),
                       typename settings::order_type{std::move(time_of), std::move(compare)}, std::move(hash),
                       std::move(equal)},
              allocator) {}

  session_buffer(Eviction eviction, const Allocator& allocator)
      : session_buffer(std::move(eviction), KeyOf(), TimeOf(), Compare(), Hash(), KeyEqual(), allocator) {}

  /// Holds the event unless it is late, in which case it is not moved from. If this throws, nothing has changed.
  [[nodiscard]] push_result push(const Event& event) { return push_one(event); }
  [[nodiscard]] push_result push(Event&& event) { return push_one(std::move(event)); }

  /// The fast path: equals single pushes in order, with `on_late(event)` for each late one. It moves from rvalue
  /// elements, and from a container passed as an rvalue. If it throws, `stats().pushed` tells how far it came.
  template <std::ranges::input_range Range, class OnLate>
  void push_range(Range&& events, OnLate&& on_late) {
    if constexpr (valid && detail::check_range<Range, Event>() &&
                  detail::check_callback<OnLate, detail::element_of<Range>>()) {
      core_.outside_callback().push_range(std::forward<Range>(events), on_late);
    }
  }

  /// Moves the watermark forward, delivers exactly the sessions that are due, and then enforces capacity.
  template <class OnSession>
  delivery advance(time_type watermark, OnSession&& on_session, std::size_t limit = no_limit) {
    return deliver<OnSession>([&](auto& state) { return state.advance(watermark, on_session, limit); });
  }

  /// Stamps the arrivals since the last tick, closes the keys that have expired by `now`, and then enforces capacity.
  template <class OnSession>
  delivery tick(processing_time now, OnSession&& on_session, std::size_t limit = no_limit) {
    return deliver<OnSession>([&](auto& state) { return state.tick(now, on_session, limit); });
  }

  /// Delivers everything. The watermark stays.
  template <class OnSession>
  delivery flush(OnSession&& on_session, std::size_t limit = no_limit) {
    return deliver<OnSession>([&](auto& state) { return state.flush(on_session, limit); });
  }

  /// Delivers everything of one key. The watermark stays.
  template <class OnSession>
  delivery close(const lookup_type& key, OnSession&& on_session, std::size_t limit = no_limit) {
    return deliver<OnSession>([&](auto& state) { return state.close(key, on_session, limit); });
  }

  /// Gives back the memory that what is held does not need. O(size); if it throws, nothing has changed.
  void shrink_to_fit() { core_.shrink_to_fit(); }

  bool empty() const noexcept { return size() == 0; }
  /// The number of events held.
  std::size_t size() const noexcept { return core_.ask(&core::size); }
  std::size_t key_count() const noexcept { return core_.ask(&core::key_count); }
  /// The size of what is held, with what the events' `heap_bytes` hook reports. Spare room does not count.
  std::size_t bytes() const noexcept { return core_.ask(&core::bytes); }
  bool contains(const lookup_type& key) const { return core_.ask(&core::contains, key); }
  time_type watermark() const noexcept { return progress().watermark; }
  seriate::stats stats() const noexcept { return progress().stats; }
  const Eviction& eviction() const noexcept { return core_.settings().eviction; }
  Allocator get_allocator() const noexcept { return core_.allocator(); }

  /// No `advance` to an earlier watermark would deliver anything; empty if none would at all. It may be early.
  std::optional<time_type> next_advance() const noexcept { return core_.ask(&core::next_advance); }
  /// The same for `tick`. While arrivals wait for their stamp, it is the time of the last tick.
  std::optional<processing_time> next_tick() const noexcept { return core_.ask(&core::next_tick); }

  // The hooks for snapshots, and for dealing keys out to other buffers.

  seriate::progress<time_type> progress() const noexcept { return core_.ask(&core::progress); }

  /// Calls `visitor(key, events, state)` once for each key; under `capacity`, the least recently pushed to first.
  /// `events` is a sized forward range of `const Event&`. It need not be sorted, but equal times are in their order.
  template <class Visitor>
  void visit(Visitor&& visitor) const {
    if (core_.peek() != nullptr) core_.peek()->for_each_key(visitor);
  }

  void restore(const seriate::progress<time_type>& saved) { core_.outside_callback().restore(saved); }

  /// Adds events to a key whatever the watermark, moving as `push_range` does, and sets its state. The first tick of a
  /// new buffer adds no time to the ages in `state`. If this throws, the events before the failing one are held.
  template <std::ranges::input_range Range>
  void restore(const lookup_type& key, Range&& events, const key_state& state) {
    if constexpr (detail::check_range<Range, Event>()) {
      core_.outside_callback().restore(key, std::forward<Range>(events), state);
    }
  }

  /// A new buffer with the same policy, functors and allocator.
  session_buffer empty_clone() const { return session_buffer(core_.empty_clone()); }

  /// Exchanges all contents with a buffer that came from `empty_clone`.
  void swap_state(session_buffer& other) noexcept { core_.swap_state(other.core_); }

 private:
  explicit session_buffer(holder&& state) : core_(std::move(state)) {}

  template <class Source>
  SERIATE_INLINE push_result push_one([[maybe_unused]] Source&& event) {
    if constexpr (valid) return core_.outside_callback().push(std::forward<Source>(event));
    return push_result::late;
  }

  template <class OnSession>
  SERIATE_INLINE delivery deliver([[maybe_unused]] auto call) {
    if constexpr (valid && detail::check_callback<OnSession, session_type&>()) return call(core_.outside_callback());
    return {};
  }

  holder core_;
};

/// A `session_buffer` for any invocables: pointers to members, lambdas, functions.
template <class Event, class KeyOf, class TimeOf, class Compare, class Eviction>
auto make_session_buffer(KeyOf key_of, TimeOf time_of, Compare compare, Eviction eviction) {
  return session_buffer<Event, KeyOf, TimeOf, Compare, Eviction>(std::move(eviction), std::move(key_of),
                                                                 std::move(time_of), std::move(compare));
}

template <class Event, class KeyOf, class TimeOf, class Eviction>
auto make_session_buffer(KeyOf key_of, TimeOf time_of, Eviction eviction) {
  return make_session_buffer<Event>(std::move(key_of), std::move(time_of), arrival_order{}, std::move(eviction));
}

}  // namespace seriate
