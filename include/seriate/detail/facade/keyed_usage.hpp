// The checks of usage that the buffers with keys share, and the sorting out of their factories' arguments.
#pragma once

#include <concepts>
#include <functional>
#include <memory>
#include <ranges>
#include <tuple>
#include <utility>

#include <seriate/detail/facade/usage.hpp>
#include <seriate/detail/keys/keyed_settings.hpp>
#include <seriate/types/arrival_order.hpp>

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
                  "event_limit, byte_limit, idle_limit, wait_limit and capacity_limits, each const and of the right "
                  "signature");
    static_assert(hooks<Eviction, Event, time>::byte_limits <= 1,
                  "seriate: only one policy may limit a session's bytes");
    return owns && comparable && hashable && evict::policy<Eviction, Event, time>;
  }
  return false;
}

/// Calls `make(hash, equal, allocator)`, with defaults for those that are not among `[hash, [equal,]] [allocator]`.
template <class Event, class Make>
auto with_hash(Make make) {
  return make(key_hash{}, std::equal_to<>{}, std::allocator<Event>());
}

template <class Event, class Make, class First, class... Rest>
auto with_hash(Make make, First first, const Rest&... rest) {
  const auto make_with = [&](auto hash, auto equal, const auto& allocator) {
    return make(std::move(hash), std::move(equal), rebound<std::remove_cvref_t<decltype(allocator)>, Event>(allocator));
  };
  constexpr bool has_allocator = allocator_like<std::tuple_element_t<sizeof...(Rest), std::tuple<First, Rest...>>>;
  constexpr std::size_t functors = 1 + sizeof...(Rest) - has_allocator;
  static_assert(functors <= 2, "seriate: after the policy come at most a hash, an equality and an allocator");
  if constexpr (!has_allocator) {
    return detail::with_hash<Event>(make, std::move(first), rest..., std::allocator<Event>());
  } else if constexpr (functors == 0) {
    return make_with(key_hash{}, std::equal_to<>{}, first);
  } else if constexpr (functors == 1) {
    return make_with(std::move(first), std::equal_to<>{}, rest...);
  } else {
    return make_with(std::move(first), rest...);
  }
}

/// `Buffer<KeyOf, TimeOf, Compare, Eviction, Hash, KeyEqual, Allocator>`, from the arguments of a factory:
/// `key_of, time_of, [compare,] eviction, [hash, [equal,]] [allocator]`.
template <class Event, template <class...> class Buffer, class KeyOf, class TimeOf, class Third, class... Rest>
auto make_keyed_buffer(KeyOf key_of, TimeOf time_of, Third third, const Rest&... rest) {
  const auto with_policy = [&]<class Compare, class Eviction>(Compare compare, Eviction eviction, const auto&... more) {
    const auto make = [&]<class Hash, class Equal, class Allocator>(Hash hash, Equal equal,
                                                                    const Allocator& allocator) {
      return Buffer<KeyOf, TimeOf, Compare, Eviction, Hash, Equal, Allocator>(
          std::move(eviction), std::move(key_of), std::move(time_of), std::move(compare), std::move(hash),
          std::move(equal), allocator);
    };
    return detail::with_hash<Event>(make, more...);
  };
  using third_hooks = hooks<Third, Event, typename time_or_stand_in<TimeOf, Event>::type>;
  if constexpr (sizeof...(Rest) == 0 || third_hooks::well_formed || !third_hooks::units_agree) {
    return with_policy(arrival_order{}, std::move(third), rest...);
  } else {
    return with_policy(std::move(third), rest...);
  }
}

}  // namespace seriate::detail
