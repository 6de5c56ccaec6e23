// How a `session_buffer` and a `fold_buffer` are stored. A key is stored alike in a snapshot and in a checkpoint: the
// key, its marks, the number of its events, those events, and in a `fold_buffer` its session.
#pragma once

#include <seriate/detail/snapshot/fields.hpp>
#include <seriate/detail/snapshot/part.hpp>
#include <seriate/fold_buffer.hpp>
#include <seriate/session_buffer.hpp>

namespace seriate::detail::snapshot {

enum key_flag : unsigned { had_stragglers = 1, evicting = 2, has_waited = 4, has_idle = 8, has_clock = 16 };

/// Writes `state`, or reads into an empty one. Returns what is stored.
SERIATE_INLINE key_state transfer_key_state(auto& archive, key_state state) {
  unsigned flags = (state.had_stragglers ? had_stragglers : 0U) | (state.evicting ? evicting : 0U) |
                   (state.waited ? has_waited : 0U) | (state.idle ? has_idle : 0U) | (state.clock ? has_clock : 0U);
  transfer_as<std::uint8_t>(archive, "flags", flags);
  if (flags >= 2 * has_clock) refuse_damaged("a key has unknown flags");
  state.had_stragglers = (flags & had_stragglers) != 0;
  state.evicting = (flags & evicting) != 0;
  if ((flags & has_waited) != 0) transfer_elapsed(archive, "waited", filled(state.waited));
  if ((flags & has_idle) != 0) transfer_elapsed(archive, "idle", filled(state.idle));
  if ((flags & has_clock) == 0) return state;
  for (std::uint64_t& number : filled(state.clock)) snapshot::transfer(archive, "clock", number);
  return state;
}

/// Returns whether a session is open. If so, its state follows.
template <class Time>
bool transfer_folded(auto& archive, fold_progress<Time>& folded, std::uint8_t is_open) {
  snapshot::transfer(archive, "last", folded.last);
  snapshot::transfer(archive, "open", is_open);
  if (is_open == 0) return false;
  snapshot::transfer(archive, "first", folded.first);
  transfer_as<std::uint64_t>(archive, "folded_events", folded.events);
  transfer_as<std::uint64_t>(archive, "folded_bytes", folded.bytes);
  transfer_as<std::uint8_t>(archive, "ended_by", folded.ended_by);
  snapshot::transfer_optional(archive, "deadline", folded.deadline);
  return true;
}

/// `State` is that of a fold's session, or `void`.
template <class Buffer, class State>
struct keyed_format {
  using part = Buffer;
  using time = typename part::time_type;
  using key_type = typename part::key_type;
  static constexpr bool folds = !std::is_void_v<State>;
  static constexpr const char* kind = folds ? "a fold_buffer" : "a session_buffer";
  /// A `session_buffer` of version 1 has no key counters.
  static constexpr std::uint32_t version = folds ? 1 : 2;

  /// Writes the headings as it is made.
  template <class Archive>
  struct key_writer {
    Archive& archive;
    item_writer<key_type, Archive> keys{archive, "keys"};
    item_writer<typename part::event_type, Archive> events{archive, "events"};
    only_if<folds, item_writer<State, Archive>> states{archive, "states"};

    /// It takes what `visit` shows after a key's marks, which for a `session_buffer` is nothing.
    void write_session() {}
    void write_session(fold_progress<time> folded, const State* open) {
      if (snapshot::transfer_folded(archive, folded, open != nullptr)) states.write_one(*open);
    }
  };

  /// Reads the headings as it is made.
  template <class Archive>
  struct key_reader {
    /// A string that is only passed on needs no allocator of the buffer's.
    using loaded_key =
        std::conditional_t<is_string<key_type> && std::is_convertible_v<const std::string&, typename part::lookup_type>,
                           std::string, key_type>;

    Archive& archive;
    item_reader<loaded_key, Archive> keys{archive, "keys"};
    item_reader<typename part::event_type, Archive> events{archive, "events"};
    only_if<folds, item_reader<State, Archive>> states{archive, "states"};

    /// Reads a key's `count` events and its session. It calls `restore(events, session...)` for each piece of the
    /// events that `keep` accepts, and at least once. The last call has the real session.
    void read_contents(std::uint64_t count, auto keep, auto restore) {
      do {
        const auto piece = events.read_some(count, keep);
        if constexpr (folds) {
          fold_progress<time> folded;
          std::optional<State> open;
          if (count == 0 && snapshot::transfer_folded(archive, folded, false))
            open.emplace(std::move(states.read_one()));
          restore(piece, folded, std::move(open));
        } else {
          restore(piece);
        }
      } while (count != 0);
    }
  };

  static void transfer_progress(auto& archive, auto& buffer, std::uint32_t stored_version = version) {
    snapshot::transfer_buffer_progress(archive, buffer, folds || stored_version > 1);
  }

  template <class Archive>
  static void write(Archive& archive, const auto& buffer) {
    key_writer<Archive> out{archive};
    transfer_progress(archive, buffer);
    write_count(archive, "keys", buffer.key_count());
    buffer.visit([&](const auto& key, const auto& events, const key_state& marks, const auto&... session) {
      out.keys.write_one(key);
      transfer_key_state(archive, marks);
      write_count(archive, "events", std::ranges::size(events));
      out.events.write_all(events);
      out.write_session(session...);
    });
  }

  template <class Archive>
  static void read(Archive& archive, auto& buffer, std::uint32_t stored_version) {
    key_reader<Archive> in{archive};
    transfer_progress(archive, buffer, stored_version);
    for (auto left = read_count(archive, "keys"); left > 0; --left) {
      const auto& key = in.keys.read_one();
      const key_state marks = transfer_key_state(archive, {});
      const std::uint64_t count = read_count(archive, "events");
      in.read_contents(count, keep_all, [&](auto events, auto... session) {
        buffer.restore(key, events, marks, std::move(session)...);
      });
      if (count == 0 && !buffer.contains(key)) refuse_damaged("a key holds nothing");
    }
  }
};

template <class... Types>
struct part_format<session_buffer<Types...>> : keyed_format<session_buffer<Types...>, void> {};

template <class... Types>
struct part_format<fold_buffer<Types...>>
    : keyed_format<fold_buffer<Types...>, typename fold_buffer<Types...>::state_type> {};

}  // namespace seriate::detail::snapshot
