// The public calls that `session_buffer` and `fold_buffer` share.
#pragma once

#include <cstddef>
#include <optional>
#include <utility>

#include <seriate/detail/facade/container.hpp>
#include <seriate/detail/facade/keyed_usage.hpp>
#include <seriate/detail/keys/keyed_core.hpp>
#include <seriate/evict/inactivity.hpp>

namespace seriate::detail {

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
