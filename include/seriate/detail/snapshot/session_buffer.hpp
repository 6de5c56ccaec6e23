// How a `session_buffer` is stored.
#pragma once

#include <cstddef>
#include <cstdint>
#include <ranges>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include <seriate/detail/snapshot/fields.hpp>
#include <seriate/detail/snapshot/items.hpp>
#include <seriate/detail/snapshot/part.hpp>
#include <seriate/session_buffer.hpp>

namespace seriate::detail::snapshot {

enum key_flag : unsigned { had_stragglers = 1, evicting = 2, has_waited = 4, has_idle = 8, all_key_flags = 15 };

template <class Archive>
void write_key_state(Archive& archive, const key_state& state) {
  const unsigned flags = (state.had_stragglers ? had_stragglers : 0U) | (state.evicting ? evicting : 0U) |
                         (state.waited ? has_waited : 0U) | (state.idle ? has_idle : 0U);
  snapshot::write(archive, "flags", static_cast<std::uint8_t>(flags));
  if (state.waited) write_elapsed(archive, "waited", *state.waited);
  if (state.idle) write_elapsed(archive, "idle", *state.idle);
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
  return state;
}

/// Restores keys in groups. Most of a key's cost is a cache miss in the buffer's index, and when a group's keys are
/// first looked up together, the processor overlaps those misses.
template <class Archive, class Buffer>
class key_loader {
 public:
  key_loader(Archive& archive, Buffer& buffer)
      : archive_(archive), buffer_(buffer), keys_(archive, "keys"), events_(archive, "events") {}

  void read_keys(std::uint64_t count) {
    for (; count > 0; --count) read_key();
    restore_group();
  }

 private:
  using event_type = typename Buffer::event_type;
  // A string that is only passed on needs no allocator of the buffer's.
  using key_type = std::conditional_t<is_string<typename Buffer::key_type> &&
                                          std::is_convertible_v<const std::string&, typename Buffer::lookup_type>,
                                      std::string, typename Buffer::key_type>;

  struct waiting_key {
    const key_type* key;
    key_state state;
    std::span<event_type> events;
  };

  static constexpr std::size_t group_size = 32;

  void read_key() {
    const key_type& key = keys_.append(1).front();
    const key_state state = read_key_state(archive_);
    const auto count = snapshot::read<std::uint64_t>(archive_, "events");
    if (count == 0) refuse_damaged("a key has no events");
    const bool fits = count <= events_.room();
    if (fits) group_.push_back({&key, state, events_.append(static_cast<std::size_t>(count))});
    if (fits && group_.size() < group_size && keys_.room() != 0) return;

    restore_group();
    if (!fits) events_.read_all(count, [&](auto piece) { buffer_.restore(key, piece, state); });
    keys_.clear();
    events_.clear();
  }

  void restore_group() {
    for (const waiting_key& each : group_) {
      [[maybe_unused]] const volatile bool really_looked_up = buffer_.contains(*each.key);
    }
    for (const waiting_key& each : group_) buffer_.restore(*each.key, snapshot::hand_over(each.events), each.state);
    group_.clear();
  }

  Archive& archive_;
  Buffer& buffer_;
  item_reader<key_type, Archive> keys_;
  item_reader<event_type, Archive> events_;
  std::vector<waiting_key> group_;
};

template <class... Types>
struct part_format<session_buffer<Types...>> {
  using part = session_buffer<Types...>;
  using time = typename part::time_type;
  static constexpr const char* kind = "a session_buffer";
  static constexpr std::uint32_t version = 1;

  template <class Archive>
  static void write(Archive& archive, const part& buffer) {
    item_writer<typename part::key_type, Archive> keys(archive, "keys");
    item_writer<typename part::event_type, Archive> events(archive, "events");
    snapshot::write_progress(archive, buffer.progress());
    write_count(archive, "keys", buffer.key_count());
    buffer.visit([&](const auto& key, const auto& held, const key_state& state) {
      keys.write_one(key);
      write_key_state(archive, state);
      write_count(archive, "events", std::ranges::size(held));
      events.write_all(held);
    });
  }

  template <class Archive>
  static void read(Archive& archive, part& buffer, std::uint32_t /*stored_version*/) {
    key_loader<Archive, part> loader(archive, buffer);
    buffer.restore(read_progress<time>(archive));
    loader.read_keys(snapshot::read<std::uint64_t>(archive, "keys"));
  }
};

}  // namespace seriate::detail::snapshot
