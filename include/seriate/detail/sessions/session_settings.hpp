// The types and functors that configure a session buffer, and the record that it keeps for each key.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include <seriate/detail/keys/arrival_clock.hpp>
#include <seriate/detail/keys/eviction_queue.hpp>
#include <seriate/detail/keys/id_table.hpp>
#include <seriate/detail/sessions/due_bound.hpp>
#include <seriate/detail/sessions/event_store.hpp>
#include <seriate/key_hash.hpp>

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
struct session_settings {
  using event_type = Event;
  using order_type = event_order<Event, TimeOf, Compare>;
  using time_type = typename order_type::time_type;
  using rule_type = rule<Eviction, Event, time_type>;
  /// What `KeyOf` returns, which may be a view.
  using lookup_type = extracted<KeyOf, Event>;
  using key_type = typename stored_key<lookup_type, Allocator>::type;

  /// Hashing an integer again costs less than the memory for its digest.
  static constexpr bool stores_digest = !(std::integral<key_type> && std::same_as<Hash, key_hash>);

  SERIATE_INLINE bool same_key(const key_type& held, const lookup_type& key) const {
    return std::invoke(equal, static_cast<const lookup_type&>(held), key);
  }

  Eviction eviction;
  [[no_unique_address]] KeyOf key_of;
  [[no_unique_address]] order_type order;
  [[no_unique_address]] Hash hash;
  [[no_unique_address]] KeyEqual equal;
};

/// With an integer key and the `inactivity` policy it takes 48 bytes.
template <class Settings>
struct key_record : event_run<typename Settings::event_type> {
  using has = typename Settings::rule_type::has;

  bool is_held() const noexcept { return generation % 2 != 0; }

  SERIATE_INLINE void prefetch_self() const noexcept {
    detail::prefetch(this);
    detail::prefetch(this, sizeof(*this) - 1);
  }

  SERIATE_INLINE void prefetch_end() const noexcept {
    detail::prefetch_bytes<lesser<std::size_t>(sizeof(*this->block), 256)>(this->block,
                                                                           this->end * sizeof(*this->block));
  }

  /// The first events, from which the processor's own prefetching goes on.
  SERIATE_INLINE void prefetch_events() const noexcept {
    constexpr auto first = lesser<std::size_t>(8 * sizeof(*this->block), 1536);
    detail::prefetch_bytes<first>(this->block, this->begin * sizeof(*this->block));
    if (this->size_class > 3) detail::prefetch_bytes<1024>(this->block, this->begin * sizeof(*this->block) + first);
  }

  /// Odd while the key is held. Timers that carry another are stale; one that matches by wrapping is only a duplicate.
  std::uint8_t generation = 0;
  bool had_stragglers : 1 = false;
  bool timer_trails_bound : 1 = false;  // A forced close was interrupted, and the timer may be after the bound.
  uninitialized<typename Settings::key_type> key;
  due_bound<typename Settings::rule_type> bound;
  [[no_unique_address]] only_if<Settings::stores_digest, key_digest> digest{};
  [[no_unique_address]] only_if<has::capacity, recency_links> links{};
  [[no_unique_address]] only_if<has::clock, arrival_stamps> stamps{};
};

}  // namespace seriate::detail
