// `archive & part` for the library's four parts, in any Boost archive. It uses only their public hooks.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <ranges>
#include <span>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <seriate/detail/snapshot/chrono.hpp>
#include <seriate/detail/snapshot/items.hpp>
#include <seriate/reorder_buffer.hpp>
#include <seriate/session_buffer.hpp>
#include <seriate/snapshot/error.hpp>
#include <seriate/timer_wheel.hpp>
#include <seriate/watermark.hpp>

namespace seriate {
namespace detail::snapshot {

/// Stock archives have no preamble of ours, so each part carries its version.
inline constexpr std::uint32_t part_version = 1;

template <class Time>
std::string describe_part(const char* kind) {
  std::string text = kind + (" with times in " + describe_scalar<Time>());
  if constexpr (is_chrono<Time>) {
    using clock = typename Time::clock;
    if (std::is_same_v<clock, std::chrono::system_clock>) text += " of the system clock";
    if (std::is_same_v<clock, std::chrono::steady_clock>) text += " of the steady clock";
  }
  return text;
}

template <class Time, class Archive>
void write_heading(Archive& archive, const char* kind) {
  snapshot::write(archive, "kind", describe_part<Time>(kind));
  snapshot::write(archive, "version", part_version);
}

template <class Time, class Archive>
void check_heading(Archive& archive, const char* kind) {
  check_description(archive, "kind", describe_part<Time>(kind));
  check_version(kind, snapshot::read<std::uint32_t>(archive, "version"), part_version);
}

template <class Archive>
void write_count(Archive& archive, const char* name, std::uint64_t count) {
  snapshot::write(archive, name, count);
}

/// Processing time goes in nanoseconds, whatever the steady clock counts in.
template <class Archive>
void write_elapsed(Archive& archive, const char* name, processing_span span) {
  snapshot::write(archive, name, std::int64_t{std::chrono::duration_cast<std::chrono::nanoseconds>(span).count()});
}

template <class Archive>
processing_span read_elapsed(Archive& archive, const char* name) {
  const std::chrono::nanoseconds span(snapshot::read<std::int64_t>(archive, name));
  if (span.count() < 0) refuse_damaged("it has a negative span of time");
  return std::chrono::duration_cast<processing_span>(span);
}

template <class Archive, class Time>
void write_progress(Archive& archive, const progress<Time>& state) {
  snapshot::write(archive, "watermark", state.watermark);
  snapshot::write(archive, "pushed", state.stats.pushed);
  snapshot::write(archive, "late", state.stats.late);
  snapshot::write(archive, "stragglers", state.stats.stragglers);
  snapshot::write(archive, "delivered", state.stats.delivered);
  snapshot::write(archive, "sessions", state.stats.sessions);
}

template <class Time, class Archive>
progress<Time> read_progress(Archive& archive) {
  return {.watermark = snapshot::read<Time>(archive, "watermark"),
          .stats = {.pushed = snapshot::read<std::uint64_t>(archive, "pushed"),
                    .late = snapshot::read<std::uint64_t>(archive, "late"),
                    .stragglers = snapshot::read<std::uint64_t>(archive, "stragglers"),
                    .delivered = snapshot::read<std::uint64_t>(archive, "delivered"),
                    .sessions = snapshot::read<std::uint64_t>(archive, "sessions")}};
}

// session_buffer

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

template <class Archive, class... Types>
void write_part(Archive& archive, const session_buffer<Types...>& buffer) {
  using part = session_buffer<Types...>;
  write_heading<typename part::time_type>(archive, "a session_buffer");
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

template <class Archive, class... Types>
void read_part(Archive& archive, session_buffer<Types...>& buffer) {
  using part = session_buffer<Types...>;
  check_heading<typename part::time_type>(archive, "a session_buffer");
  key_loader<Archive, part> loader(archive, buffer);
  buffer.restore(read_progress<typename part::time_type>(archive));
  loader.read_keys(snapshot::read<std::uint64_t>(archive, "keys"));
}

// reorder_buffer

template <class Archive, class Event, class... Types>
void write_part(Archive& archive, const reorder_buffer<Event, Types...>& buffer) {
  write_heading<decltype(buffer.progress().watermark)>(archive, "a reorder_buffer");
  item_writer<Event, Archive> events(archive, "events");
  snapshot::write_progress(archive, buffer.progress());
  write_count(archive, "events", buffer.size());
  buffer.visit([&](std::span<const Event> held) { events.write_all(held); });
}

template <class Archive, class Event, class... Types>
void read_part(Archive& archive, reorder_buffer<Event, Types...>& buffer) {
  using time = decltype(buffer.progress().watermark);
  check_heading<time>(archive, "a reorder_buffer");
  item_reader<Event, Archive> events(archive, "events");
  buffer.restore(read_progress<time>(archive));
  events.read_all(snapshot::read<std::uint64_t>(archive, "events"), [&](auto piece) { buffer.restore(piece); });
}

// timer_wheel

/// A wheel takes memory for every index below its highest. So the unused indexes before a timer are stored in steps
/// of a bounded length, and only a long snapshot can ask for much.
inline constexpr std::uint16_t full_step = 4096;

template <class Archive>
void write_skip(Archive& archive, std::uint32_t unused) {
  for (; unused >= full_step; unused -= full_step) snapshot::write(archive, "skip", full_step);
  snapshot::write(archive, "skip", static_cast<std::uint16_t>(unused));
}

template <class Archive>
std::uint32_t read_index(Archive& archive, std::uint64_t from) {
  for (std::uint16_t step = full_step; step == full_step;) {
    step = snapshot::read<std::uint16_t>(archive, "skip");
    from += step;
    if (step > full_step || from >= (std::uint64_t{1} << 32) - full_step) refuse_damaged("a timer's index is too high");
  }
  return static_cast<std::uint32_t>(from);
}

template <class Archive, class Payload, class Time, class Allocator>
void write_part(Archive& archive, const timer_wheel<Payload, Time, Allocator>& wheel) {
  write_heading<Time>(archive, "a timer_wheel");
  item_writer<Payload, Archive> payloads(archive, "payloads");
  snapshot::write(archive, "now", wheel.progress().now);
  snapshot::write(archive, "next_serial", wheel.progress().next_serial);
  write_count(archive, "timers", wheel.size());
  std::uint32_t next_index = 0;
  wheel.visit([&](timer_handle handle, Time deadline, const Payload& payload) {
    snapshot::write(archive, "serial", handle.serial);
    write_skip(archive, handle.index - next_index);
    next_index = handle.index + 1;
    snapshot::write(archive, "deadline", deadline);
    payloads.write_one(payload);
  });
}

template <class Archive, class Payload, class Time, class Allocator>
void read_part(Archive& archive, timer_wheel<Payload, Time, Allocator>& wheel) {
  check_heading<Time>(archive, "a timer_wheel");
  item_reader<Payload, Archive> payloads(archive, "payloads");
  wheel.restore(timer_progress<Time>{snapshot::read<Time>(archive, "now"),
                                     snapshot::read<std::uint64_t>(archive, "next_serial")});
  std::uint32_t next_index = 0;
  for (auto left = snapshot::read<std::uint64_t>(archive, "timers"); left > 0; --left) {
    const timer_handle handle{snapshot::read<std::uint64_t>(archive, "serial"), read_index(archive, next_index)};
    next_index = handle.index + 1;
    const auto deadline = snapshot::read<Time>(archive, "deadline");
    wheel.restore(handle, deadline, std::move(payloads.append(1).front()));
    payloads.clear();
  }
}

// watermark

/// A byte, because a stock archive trusts a stored bool to be 0 or 1.
template <class Archive, class T>
bool write_presence(Archive& archive, const std::optional<T>& value) {
  snapshot::write(archive, "present", static_cast<std::uint8_t>(value.has_value()));
  return value.has_value();
}

template <class Archive>
bool read_presence(Archive& archive) {
  return snapshot::read<std::uint8_t>(archive, "present") != 0;
}

template <class Archive, class Time>
void write_source(Archive& archive, const source_progress<Time>& source) {
  snapshot::write(archive, "status", static_cast<std::uint8_t>(source.status));
  snapshot::write(archive, "newest", source.newest);
  write_count(archive, "doubted", source.doubted.size());
  for (const Time& time : source.doubted) snapshot::write(archive, "time", time);
  if (snapshot::write_presence(archive, source.quiet_for)) write_elapsed(archive, "quiet_for", *source.quiet_for);
}

template <class Time, class Archive>
source_progress<Time> read_source(Archive& archive) {
  source_progress<Time> source{};
  const auto status = snapshot::read<std::uint8_t>(archive, "status");
  if (status > static_cast<std::uint8_t>(source_status::finished)) refuse_damaged("a source has an unknown status");
  source.status = static_cast<source_status>(status);
  source.newest = snapshot::read<Time>(archive, "newest");
  for (auto left = snapshot::read<std::uint64_t>(archive, "doubted"); left > 0; --left) {
    source.doubted.push_back(snapshot::read<Time>(archive, "time"));
  }
  if (read_presence(archive)) source.quiet_for = read_elapsed(archive, "quiet_for");
  return source;
}

template <class Archive, class Time>
void write_part(Archive& archive, const watermark<Time>& mark) {
  const watermark_progress<Time> state = mark.progress();
  write_heading<Time>(archive, "a watermark");
  snapshot::write(archive, "value", state.value);
  if (snapshot::write_presence(archive, state.reached)) snapshot::write(archive, "reached", *state.reached);
  snapshot::write(archive, "newest", state.newest);
  if (snapshot::write_presence(archive, state.silence)) {
    snapshot::write(archive, "silent_from", state.silence->from);
    write_elapsed(archive, "silent_for", state.silence->lasted);
  }
  write_count(archive, "sources", state.sources.size());
  for (const auto& source : state.sources) snapshot::write_source(archive, source);
}

template <class Archive, class Time>
void read_part(Archive& archive, watermark<Time>& mark) {
  watermark_progress<Time> state{};
  check_heading<Time>(archive, "a watermark");
  state.value = snapshot::read<Time>(archive, "value");
  if (read_presence(archive)) state.reached = snapshot::read<Time>(archive, "reached");
  state.newest = snapshot::read<Time>(archive, "newest");
  if (read_presence(archive)) {
    state.silence =
        watermark_silence<Time>{snapshot::read<Time>(archive, "silent_from"), read_elapsed(archive, "silent_for")};
  }
  for (auto left = snapshot::read<std::uint64_t>(archive, "sources"); left > 0; --left) {
    state.sources.push_back(read_source<Time>(archive));
  }
  mark.restore(state);
}

/// If loading throws, the part is as it was.
template <class Archive, class Part>
void serialize_part(Archive& archive, Part& part) {
  if constexpr (Archive::is_loading::value) {
    Part loaded = part.empty_clone();
    try {
      snapshot::read_part(archive, loaded);
    } catch (const std::invalid_argument& impossible_state) {
      refuse_damaged(impossible_state.what());
    }
    part.swap_state(loaded);
  } else {
    snapshot::write_part(archive, part);
  }
}

}  // namespace detail::snapshot

template <class Archive, class... Types>
void serialize(Archive& archive, session_buffer<Types...>& buffer, unsigned /*version*/) {
  detail::snapshot::serialize_part(archive, buffer);
}

template <class Archive, class... Types>
void serialize(Archive& archive, reorder_buffer<Types...>& buffer, unsigned /*version*/) {
  detail::snapshot::serialize_part(archive, buffer);
}

template <class Archive, class... Types>
void serialize(Archive& archive, timer_wheel<Types...>& wheel, unsigned /*version*/) {
  detail::snapshot::serialize_part(archive, wheel);
}

template <class Archive, class Time>
void serialize(Archive& archive, watermark<Time>& mark, unsigned /*version*/) {
  detail::snapshot::serialize_part(archive, mark);
}

}  // namespace seriate
