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

}  // namespace seriate::detail
