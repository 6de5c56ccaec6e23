// The fields that the buffers with keys share.
#pragma once

#include <cstdint>
#include <string>
#include <type_traits>

#include <seriate/detail/snapshot/fields.hpp>
#include <seriate/detail/snapshot/items.hpp>
#include <seriate/types/key_state.hpp>

namespace seriate::detail::snapshot {

enum key_flag : unsigned {
  had_stragglers = 1,
  evicting = 2,
  has_waited = 4,
  has_idle = 8,
  has_clock = 16,
  all_key_flags = 31
};

template <class Archive>
SERIATE_INLINE void write_key_state(Archive& archive, const key_state& state) {
  const unsigned flags = (state.had_stragglers ? had_stragglers : 0U) | (state.evicting ? evicting : 0U) |
                         (state.waited ? has_waited : 0U) | (state.idle ? has_idle : 0U) |
                         (state.clock ? has_clock : 0U);
  snapshot::write(archive, "flags", static_cast<std::uint8_t>(flags));
  if (state.waited) write_elapsed(archive, "waited", *state.waited);
  if (state.idle) write_elapsed(archive, "idle", *state.idle);
  if (!state.clock) return;
  for (const std::uint64_t number : *state.clock) snapshot::write(archive, "clock", number);
}

template <class Archive>
key_state read_key_state(Archive& archive) {
  const unsigned flags = snapshot::read<std::uint8_t>(archive, "flags");
  if (flags > all_key_flags) refuse_damaged("a key has unknown flags");
  key_state state{};
  state.had_stragglers = (flags & had_stragglers) != 0;
  state.evicting = (flags & evicting) != 0;
  if ((flags & has_waited) != 0) state.waited = read_elapsed(archive, "waited");
  if ((flags & has_idle) != 0) state.idle = read_elapsed(archive, "idle");
  if ((flags & has_clock) != 0) {
    for (std::uint64_t& number : state.clock.emplace()) number = snapshot::read<std::uint64_t>(archive, "clock");
  }
  return state;
}

/// `progress`, and the counters that only a buffer with keys has.
template <class Archive, class Time>
void write_keyed_progress(Archive& archive, const progress<Time>& state) {
  snapshot::write_progress(archive, state);
  snapshot::write(archive, "erased", state.stats.erased);
  write_count(archive, "reasons", state.stats.by_reason.size());
  for (const std::uint64_t sessions : state.stats.by_reason) snapshot::write(archive, "sessions_by", sessions);
}

template <class Time, class Archive>
progress<Time> read_keyed_progress(Archive& archive) {
  progress<Time> state = read_progress<Time>(archive);
  state.stats.erased = snapshot::read<std::uint64_t>(archive, "erased");
  const auto reasons = snapshot::read<std::uint64_t>(archive, "reasons");
  if (reasons > state.stats.by_reason.size()) refuse_damaged("it counts sessions by unknown reasons");
  for (std::size_t i = 0; i < reasons; ++i)
    state.stats.by_reason[i] = snapshot::read<std::uint64_t>(archive, "sessions_by");
  return state;
}

/// The type in which a key is read. A string that is only passed on needs no allocator of the buffer's.
template <class Buffer>
using loaded_key = std::conditional_t<is_string<typename Buffer::key_type> &&
                                          std::is_convertible_v<const std::string&, typename Buffer::lookup_type>,
                                      std::string, typename Buffer::key_type>;

}  // namespace seriate::detail::snapshot
