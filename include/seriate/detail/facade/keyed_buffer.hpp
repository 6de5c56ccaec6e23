// What `session_buffer` and `fold_buffer` share: their checks of usage, their factory and their public calls.
#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <ranges>
#include <tuple>
#include <utility>

#include <seriate/detail/facade/container.hpp>
#include <seriate/detail/keys/keyed_core.hpp>
#include <seriate/detail/keys/keyed_settings.hpp>
#include <seriate/evict/built_in.hpp>

namespace seriate::detail {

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
consteval bool check_keyed_buffer() {
  static_assert(key_extractor<KeyOf, Event>, "seriate: KeyOf must take a const Event& and return a copyable key");
  if constexpr (check_order<Event, TimeOf, Compare>() && key_extractor<KeyOf, Event>) {
    using key = extracted<KeyOf, Event>;
    using time = extracted<TimeOf, Event>;
    constexpr bool owns = !refers<typename stored_key<key, std::allocator<Event>>::type>;
    constexpr bool comparable = std::predicate<const KeyEqual&, const key&, const key&>;
    constexpr bool hashable = std::is_invocable_r_v<std::size_t, const Hash&, const key&>;
    constexpr bool units_agree = check_units<hooks<Eviction, Event, time>::units_agree>();
    static_assert(owns,
                  "seriate: a key outlives its event, so it must own its data: return std::make_tuple rather than "
                  "std::tie, and a std::string_view (which is copied) only on its own");
    static_assert(comparable, "seriate: keys need an operator==, or a KeyEqual that takes two of them");
    static_assert(!comparable || hashable,
                  "seriate: keys need a std::hash or a hash_value function, or a Hash that takes one");
    static_assert(!units_agree || evict::policy<Eviction, Event, time>,
                  "seriate: an eviction policy must be copyable and have at least one of the hooks deadline, is_last, "
                  "event_limit, byte_limit, idle_limit, wait_limit and capacity_limits, each const and of the right "
                  "signature");
    static_assert(hooks<Eviction, Event, time>::byte_limits <= 1,
                  "seriate: only one policy may limit a session's bytes");
    return owns && comparable && hashable && evict::policy<Eviction, Event, time>;
  }
  return false;
}

/// `Buffer<Event, State..., KeyOf, TimeOf, Compare, Eviction, Hash, KeyEqual, Allocator>`, from the arguments of a
/// factory: `key_of, time_of, [compare,] eviction, [hash, [equal,]] [allocator]`.
template <template <class...> class Buffer, class Event, class... State>
auto make_keyed_buffer(auto key_of, auto time_of, auto third, const auto&... rest) {
  using third_hooks = hooks<decltype(third), Event, time_or_stand_in<decltype(time_of), Event>>;
  if constexpr (sizeof...(rest) == 0 || third_hooks::well_formed || !third_hooks::units_agree) {
    return detail::make_keyed_buffer<Buffer, Event, State...>(key_of, time_of, arrival_order{}, third, rest...);
  } else {
    auto eviction = detail::argument_or<0>(stand_in{}, rest...);
    auto hash = detail::argument_or<1>(key_hash{}, rest...);
    auto equal = detail::argument_or<2>(std::equal_to<>{}, rest...);
    auto allocator = detail::allocator_after<3, Event>(rest...);
    return Buffer<Event, State..., decltype(key_of), decltype(time_of), decltype(third), decltype(eviction),
                  decltype(hash), decltype(equal), decltype(allocator)>(eviction, key_of, time_of, third, hash, equal,
                                                                        allocator);
  }
}

template <class TimeOf, class Event>
using default_eviction = evict::inactivity<span_t<time_or_stand_in<TimeOf, Event>>>;

template <class Holding, class Event, class KeyOf, class TimeOf, class Compare, class Eviction, class Hash,
          class KeyEqual, class Allocator>
struct keyed_types {
  static constexpr bool valid = check_keyed_buffer<Event, KeyOf, TimeOf, Compare, Eviction, Hash, KeyEqual>();
  using settings =
      or_stand_in<valid, keyed_settings<Event, KeyOf, TimeOf, Compare, Eviction, Hash, KeyEqual, Allocator>>;
  using holder = lazy_core<or_stand_in<valid, keyed_core<settings, Holding>>, settings, Allocator>;
};

namespace facade {

// NOLINTBEGIN(bugprone-crtp-constructor-accessibility): the containers inherit these constructors

/// The calls on keys, which the buffer inside a `stream` has too.
template <class Self, class Holder, class Event, class Time, class Eviction>
class keyed_container : public buffer<Self, Holder, Event, Time> {
  using base = buffer<Self, Holder, Event, Time>;
  using settings = typename Holder::settings_type;

 public:
  /// What `KeyOf` returns, but an owning string for a string view.
  using key_type = typename settings::key_type;
  /// What `KeyOf` returns.
  using lookup_type = typename settings::lookup_type;
  using eviction_type = Eviction;

  using base::base;

  /// Destroys all that is held for a key, without delivering it. Returns the number of events, which `stats()` counts
  /// as erased. O(its events); if it throws, nothing has changed.
  std::size_t erase(const lookup_type& key) { return this->core_.outside_callback().erase(key); }

  /// Changes the policy's values. What is held is cut by the new ones, from the next delivering call on. O(keys); if it
  /// throws, nothing has changed.
  void set_eviction(Eviction eviction) {
    if (this->core_.peek() != nullptr) this->core_.outside_callback().table().set_eviction(eviction);
    detail::replace(this->core_.settings().eviction, eviction);
  }

  bool empty() const noexcept(Holder::is_always_settled) { return key_count() == 0; }
  std::size_t key_count() const noexcept(Holder::is_always_settled) { return this->core_.ask(&base::core::key_count); }
  bool contains(const lookup_type& key) const { return this->core_.ask(&base::core::contains, key); }
  const Eviction& eviction() const noexcept { return this->core_.settings().eviction; }

  /// A key's held events, as a sized forward range of `const Event&` that is valid until the next change. They need not
  /// be sorted, but equal times are in their order. It is empty for a key that is not held.
  auto events(const lookup_type& key) const { return this->core_.ask(&base::core::events_of, key); }

  /// No earlier `tick` would deliver anything; empty if none would at all. It may be early, and while arrivals wait for
  /// their stamp it is the time of the last tick.
  std::optional<processing_time> next_tick() const noexcept { return this->core_.ask(&base::core::next_tick); }

  /// Calls `visitor(key, events, key_state)` for each key; under `capacity`, the least recently pushed to first. A
  /// `fold_buffer` adds the key's `fold_progress` and a `const State*`, which is null without an open session.
  template <class Visitor>
  void visit(Visitor&& visitor) const {
    if (this->core_.peek() != nullptr) this->core_.peek()->visit(visitor);
  }
};

template <class Self, class Holding, class Event, class KeyOf, class TimeOf, class Compare, class Eviction, class Hash,
          class KeyEqual, class Allocator,
          class Types = keyed_types<Holding, Event, KeyOf, TimeOf, Compare, Eviction, Hash, KeyEqual, Allocator>>
class keyed_buffer
    : public keyed_container<Self, typename Types::holder, Event, time_or_stand_in<TimeOf, Event>, Eviction> {
  using base = typename keyed_buffer::keyed_container;
  using settings = typename Types::settings;

 public:
  using base::base;

  /// Allocates nothing.
  explicit keyed_buffer(Eviction eviction, KeyOf key_of = implied<KeyOf>(), TimeOf time_of = implied<TimeOf>(),
                        Compare compare = implied<Compare>(), Hash hash = implied<Hash>(),
                        KeyEqual equal = implied<KeyEqual>(), const Allocator& allocator = Allocator())
      : base(typename Types::holder(settings{std::move(eviction), std::move(key_of),
                                             typename settings::order_type{std::move(time_of), std::move(compare)},
                                             std::move(hash), std::move(equal)},
                                    allocator)) {}

  keyed_buffer(Eviction eviction, const Allocator& allocator)
      : keyed_buffer(std::move(eviction), implied<KeyOf>(), implied<TimeOf>(), implied<Compare>(), implied<Hash>(),
                     implied<KeyEqual>(), allocator) {}
};

// NOLINTEND(bugprone-crtp-constructor-accessibility)

}  // namespace facade
}  // namespace seriate::detail
