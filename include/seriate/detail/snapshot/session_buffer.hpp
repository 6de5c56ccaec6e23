// How a `session_buffer` is stored.
#pragma once

#include <cstddef>
#include <cstdint>
#include <ranges>
#include <span>
#include <vector>

#include <seriate/detail/snapshot/keys.hpp>
#include <seriate/detail/snapshot/part.hpp>
#include <seriate/session_buffer.hpp>

namespace seriate::detail::snapshot {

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
  using key_type = loaded_key<Buffer>;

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
  static constexpr std::uint32_t version = 2;

  template <class Archive>
  static void write(Archive& archive, const auto& buffer) {
    item_writer<typename part::key_type, Archive> keys(archive, "keys");
    item_writer<typename part::event_type, Archive> events(archive, "events");
    snapshot::write_keyed_progress(archive, buffer.progress());
    write_count(archive, "keys", buffer.key_count());
    buffer.visit([&](const auto& key, const auto& held, const key_state& state) {
      keys.write_one(key);
      write_key_state(archive, state);
      write_count(archive, "events", std::ranges::size(held));
      events.write_all(held);
    });
  }

  template <class Archive, class Buffer>
  static void read(Archive& archive, Buffer& buffer, std::uint32_t stored_version) {
    key_loader<Archive, Buffer> loader(archive, buffer);
    buffer.restore(stored_version == 1 ? read_progress<time>(archive) : read_keyed_progress<time>(archive));
    loader.read_keys(snapshot::read<std::uint64_t>(archive, "keys"));
  }
};

}  // namespace seriate::detail::snapshot
