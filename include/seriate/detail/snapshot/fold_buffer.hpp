// How a `fold_buffer` is stored.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <ranges>
#include <span>
#include <utility>

#include <seriate/detail/snapshot/keys.hpp>
#include <seriate/detail/snapshot/part.hpp>
#include <seriate/fold_buffer.hpp>

namespace seriate::detail::snapshot {

/// With an open session, its state follows.
template <class Archive, class Time>
void write_folded(Archive& archive, const fold_progress<Time>& folded, bool is_open) {
  snapshot::write(archive, "last", folded.last);
  snapshot::write(archive, "open", static_cast<std::uint8_t>(is_open));
  if (!is_open) return;
  snapshot::write(archive, "first", folded.first);
  write_count(archive, "folded_events", folded.events);
  write_count(archive, "folded_bytes", folded.bytes);
  snapshot::write(archive, "ended_by", static_cast<std::uint8_t>(folded.ended_by));
  if (snapshot::write_presence(archive, folded.deadline)) snapshot::write(archive, "deadline", *folded.deadline);
}

/// Returns whether a session is open.
template <class Archive, class Time>
bool read_folded(Archive& archive, fold_progress<Time>& folded) {
  folded = {.last = snapshot::read<Time>(archive, "last")};
  if (snapshot::read<std::uint8_t>(archive, "open") == 0) return false;
  folded.first = snapshot::read<Time>(archive, "first");
  folded.events = static_cast<std::size_t>(snapshot::read<std::uint64_t>(archive, "folded_events"));
  folded.bytes = static_cast<std::size_t>(snapshot::read<std::uint64_t>(archive, "folded_bytes"));
  folded.ended_by = snapshot::read<std::uint8_t>(archive, "ended_by");
  if (read_presence(archive)) folded.deadline = snapshot::read<Time>(archive, "deadline");
  return true;
}

template <class... Types>
struct part_format<fold_buffer<Types...>> {
  using part = fold_buffer<Types...>;
  using time = typename part::time_type;
  using event_type = typename part::event_type;
  using state_type = typename part::state_type;
  static constexpr const char* kind = "a fold_buffer";
  static constexpr std::uint32_t version = 1;

  template <class Archive>
  static void write(Archive& archive, const auto& buffer) {
    item_writer<typename part::key_type, Archive> keys(archive, "keys");
    item_writer<event_type, Archive> events(archive, "events");
    item_writer<state_type, Archive> states(archive, "states");
    snapshot::write_keyed_progress(archive, buffer.progress());
    write_count(archive, "keys", buffer.key_count());
    buffer.visit([&](const auto& key, const auto& waiting, const key_state& marks, const fold_progress<time>& folded,
                     const state_type* state) {
      keys.write_one(key);
      write_key_state(archive, marks);
      write_count(archive, "events", std::ranges::size(waiting));
      events.write_all(waiting);
      snapshot::write_folded(archive, folded, state != nullptr);
      if (state != nullptr) states.write_one(*state);
    });
  }

  template <class Archive>
  static void read(Archive& archive, auto& buffer, std::uint32_t /*stored_version*/) {
    item_reader<loaded_key<part>, Archive> keys(archive, "keys");
    item_reader<event_type, Archive> events(archive, "events");
    item_reader<state_type, Archive> states(archive, "states");
    buffer.restore(read_keyed_progress<time>(archive));
    for (auto left = snapshot::read<std::uint64_t>(archive, "keys"); left > 0; --left, keys.clear(), states.clear()) {
      const auto& key = keys.append(1).front();
      const key_state marks = read_key_state(archive);
      const auto count = snapshot::read<std::uint64_t>(archive, "events");
      fold_progress<time> folded;
      events.read_all(count,
                      [&](auto piece) { buffer.restore(key, piece, marks, folded, std::optional<state_type>()); });
      std::optional<state_type> state;
      if (snapshot::read_folded(archive, folded)) state.emplace(std::move(states.append(1).front()));
      if (count == 0 && !state) refuse_damaged("a key holds nothing");
      buffer.restore(key, snapshot::hand_over(std::span<event_type>()), marks, folded, std::move(state));
    }
  }
};

}  // namespace seriate::detail::snapshot
