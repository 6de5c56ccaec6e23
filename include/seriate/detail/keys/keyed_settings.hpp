// The types and functors that configure a buffer with keys.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include <seriate/detail/rule/rule.hpp>
#include <seriate/detail/sort/event_order.hpp>
#include <seriate/detail/support/lifetime.hpp>
#include <seriate/types/key_hash.hpp>

namespace seriate::detail {

template <class Key, class Allocator>
struct stored_key {
  using type = Key;
};

template <class Char, class Traits, class Allocator>
struct stored_key<std::basic_string_view<Char, Traits>, Allocator> {
  using type = std::basic_string<Char, Traits, rebound<Allocator, Char>>;
};

template <class Event, class KeyOf, class TimeOf, class Compare, class Eviction, class Hash, class KeyEqual,
          class Allocator>
struct keyed_settings {
  using bare_type = keyed_settings;  // A stream adds to them.
  using event_type = Event;
  using eviction_type = Eviction;
  using allocator_type = Allocator;
  using order_type = event_order<Event, TimeOf, Compare>;
  using time_type = typename order_type::time_type;
  using rule_type = rule<Eviction, Event, time_type>;
  /// What `KeyOf` returns, which may be a view.
  using lookup_type = extracted<KeyOf, Event>;
  using key_type = typename stored_key<lookup_type, Allocator>::type;

  /// Hashing an integer again costs less than the memory for its digest.
  static constexpr bool stores_digest = !(std::integral<key_type> && std::same_as<Hash, key_hash>);

  SERIATE_INLINE std::uint64_t hash_of(const lookup_type& key, std::uint64_t seed) const {
    if constexpr (std::same_as<Hash, key_hash>) {
      return key_hash::of(key, seed);
    } else {
      return static_cast<std::uint64_t>(std::invoke(hash, key)) ^ seed;
    }
  }

  SERIATE_INLINE bool same_key(const key_type& held, const lookup_type& key) const {
    return std::invoke(equal, static_cast<const lookup_type&>(held), key);
  }

  Eviction eviction;
  [[no_unique_address]] KeyOf key_of;
  [[no_unique_address]] order_type order;
  [[no_unique_address]] Hash hash;
  [[no_unique_address]] KeyEqual equal;
};

}  // namespace seriate::detail
