// Reading keys out of a keyed table, and putting them into one: for the state hooks, and for `shrink_to_fit`.
#pragma once

#include <cstddef>
#include <optional>
#include <ranges>
#include <type_traits>

#include <seriate/detail/keys/key_intake.hpp>
#include <seriate/detail/keys/key_table.hpp>
#include <seriate/types/stats.hpp>

namespace seriate::detail {

template <class Settings, class Contents, class Clocks>
SERIATE_INLINE key_state state_of(const key_table<Settings, Contents, Clocks>& table, record_id id) noexcept {
  using has = typename Settings::rule_type::has;
  const auto& held = table.records()[id];
  key_state state{.had_stragglers = held.had_stragglers};
  if constexpr (has::capacity) state.evicting = held.links.evicting;
  if constexpr (has::clock) {
    const arrival_ages ages = table.arrivals().ages_of(held.stamps);
    if (ages.first != arrival_ages::unstamped)
      state.waited = processing_span(static_cast<processing_span::rep>(ages.first));
    if (ages.last != arrival_ages::unstamped)
      state.idle = processing_span(static_cast<processing_span::rep>(ages.last));
  }
  if constexpr (Clocks::per_key) table.clocks().save(id, held.clock, Contents::delivered_until(held), state);
  return state;
}

/// Replaces a key's state. The key is next `due` then.
template <class Settings, class Contents, class Clocks>
void set_state(key_table<Settings, Contents, Clocks>& table, record_id id, const key_state& state, const due_at& due) {
  using has = typename Settings::rule_type::has;
  const auto age = [](const std::optional<processing_span>& span) {
    require(!span || !is_negative(*span), "seriate: a key's age must not be negative");
    return span ? span_ticks<processing_time>(*span) : arrival_ages::unstamped;
  };
  [[maybe_unused]] const arrival_ages ages{age(state.waited), state.waited ? age(state.idle) : arrival_ages::unstamped};
  auto& held = table.records()[id];
  table.reserve_for_push();
  table.note_change(id);
  held.had_stragglers = state.had_stragglers;
  if constexpr (has::clock) {
    table.arrivals().reconsider(id, held.stamps);
    table.arrivals().restore(held.stamps, ages);
  }
  if constexpr (has::capacity) {
    held.links.evicting = state.evicting;
    if (state.evicting || table.contents().size(held) > table.rule().limits().events_per_key)
      table.recency().suspect(id);
  }
  if constexpr (Clocks::per_key) {
    held.clock = table.clocks().restore(id, state, due);
    table.rearm(id, table.clocks().plan(id, held.clock, due));
    if (state.clock) Contents::refuse_before(held, state.clock->back());
    table.clocks().note_delivered(Contents::delivered_until(held));
  }
}

/// Adds events to a key whatever their times, and sets its state. `more` is what its contents show beside events.
/// Returns its record, if it has one then.
template <class Range, class Settings, class Contents, class Clocks, class... More>
record_id restore_key(key_table<Settings, Contents, Clocks>& table, const typename Settings::lookup_type& key,
                      Range&& events, const key_state& state, More&&... more) {
  using intake = key_intake<key_table<Settings, Contents, Clocks>, Settings>;
  const key_digest digest = table.digest_of_key(key);
  record_id id = table.find(key, digest, Clocks::is_leaving(state));
  std::size_t expected = 0;
  if constexpr (std::ranges::sized_range<Range>) expected = static_cast<std::size_t>(std::ranges::size(events));
  // A key's clock hears these events as if they were new, but they have been counted before.
  [[maybe_unused]] std::uint64_t doubted = 0;
  if constexpr (Clocks::per_key) doubted = table.clocks().judge().counts().doubted;
  for (auto&& each : events) id = intake::add(table, key, digest, id, static_cast<element_of<Range>>(each), expected);
  if constexpr (Clocks::per_key) table.clocks().judge().counts().doubted = doubted;
  if constexpr (sizeof...(more) != 0) {
    const auto start = [&](record_id fresh, auto& held) {
      table.contents().set_progress(fresh, held, std::forward<More>(more)...);
    };
    if (id != no_record) {
      table.rearm(id, Clocks::at_once);
      start(id, table.records()[id]);
    } else if (Contents::has_session(more...)) {
      id = table.open(key, digest, Clocks::at_once, start);
    }
  }
  if (id != no_record) detail::set_state(table, id, state, table.contents().due(id, table.records()[id]));
  return id;
}

/// Moves all that `from` holds to the new table `to`, with no spare room. All room is made first, so between equal
/// allocators nothing throws once an event has moved.
template <class From, class To>
SERIATE_COLD void copy_keys(From& from, To& to) {
  if constexpr (From::clocks_type::per_key) to.clocks().judge() = from.clocks().judge();
  if constexpr (requires { from.arrivals().now(); })
    to.arrivals().continue_from(from.arrivals().now(), from.arrivals().reading());

  fifo<record_id, std::remove_cvref_t<decltype(to.allocator())>> copies(to.allocator());
  copies.make_room(from.key_count());
  from.for_each_id([&](record_id id) {
    const auto& held = from.records()[id];
    const due_at due = from.contents().due(id, held);
    const auto make_room = [&](record_id copy, auto& opened) {
      to.contents().open_like(copy, opened, from.contents(), id, held);
    };
    typename To::positions when{};
    when.fill(To::clocks_type::per_key ? last_tick : due.deadline);
    copies.push_back(to.open(held.key.value, to.digest_of_key(held.key.value), when, make_room));
    detail::set_state(to, copies.back(), detail::state_of(from, id), due);
    if constexpr (requires { to.recency().oldest(); }) {
      to.recency().reserve();
      to.recency().touch(copies.back(), from.contents().size(held));
    }
  });
  const record_id* copy = copies.begin();
  from.for_each_id(
      [&](record_id id) { to.contents().take_from(to.records()[*copy++], from.contents(), from.records()[id]); });
}

}  // namespace seriate::detail
