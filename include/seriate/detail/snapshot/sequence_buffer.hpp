// How a `sequence_buffer` is stored.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include <seriate/detail/snapshot/fields.hpp>
#include <seriate/detail/snapshot/items.hpp>
#include <seriate/detail/snapshot/part.hpp>
#include <seriate/sequence_buffer.hpp>

namespace seriate::detail::snapshot {

template <class Event, class NumberOf, class CountOf, class Allocator>
struct part_format<sequence_buffer<Event, NumberOf, CountOf, Allocator>> {
  using part = sequence_buffer<Event, NumberOf, CountOf, Allocator>;
  using time = void;
  static constexpr const char* kind = "a sequence_buffer";
  static constexpr std::uint32_t version = 1;

  template <class Archive>
  static void write(Archive& archive, const part& buffer) {
    const sequence_progress saved = buffer.progress();
    snapshot::write(archive, "numbers", describe_numbers(saved.bits));
    item_writer<Event, Archive> events(archive, "events");
    write_state(archive, saved);
    write_count(archive, "events", buffer.size());
    buffer.visit([&](const Event& event, const sequence_state& state) {
      snapshot::write(archive, "stray", static_cast<std::uint8_t>(state.stray));
      if (state.stray) write_wait(archive, state.waited);
      events.write_one(event);
    });
  }

  template <class Archive>
  static void read(Archive& archive, part& buffer, std::uint32_t /*stored_version*/) {
    const unsigned bits = buffer.progress().bits;
    snapshot::check_description(archive, "numbers", describe_numbers(bits));
    item_reader<Event, Archive> events(archive, "events");
    buffer.restore(read_state(archive, bits));
    for (auto left = read_count(archive, "events"); left > 0; --left) {
      sequence_state state{.stray = snapshot::read<std::uint8_t>(archive, "stray") != 0};
      if (state.stray) state.waited = read_wait(archive);
      buffer.restore(std::move(events.read_one()), state);
    }
  }

 private:
  static std::string describe_numbers(unsigned bits) {
    return "numbers of " + std::to_string(bits) + (std::same_as<CountOf, one_number> ? " bits" : " bits with counts");
  }

  template <class Archive>
  static std::uint64_t read_count(Archive& archive, const char* name) {
    return snapshot::read<std::uint64_t>(archive, name);
  }

  template <class Archive>
  static void write_wait(Archive& archive, const std::optional<processing_span>& waited) {
    if (snapshot::write_presence(archive, waited)) write_elapsed(archive, "waited", *waited);
  }

  template <class Archive>
  static std::optional<processing_span> read_wait(Archive& archive) {
    return read_presence(archive) ? std::optional(read_elapsed(archive, "waited")) : std::nullopt;
  }

  static void for_each_counter(auto& saved, auto visit) {
    visit("known", saved.known);
    visit("listed", saved.listed);
    visit("remembered", saved.remembered);
    visit("delivered", saved.stats.delivered);
    visit("duplicates", saved.stats.duplicates);
    visit("late", saved.stats.late);
    visit("too_far", saved.stats.too_far);
    visit("lost", saved.stats.lost);
    visit("restarts", saved.stats.restarts);
  }

  template <class Archive>
  static void write_state(Archive& archive, const sequence_progress& saved) {
    if (snapshot::write_presence(archive, saved.next)) write_count(archive, "next", *saved.next);
    for_each_counter(saved, [&](const char* name, std::uint64_t value) { write_count(archive, name, value); });
    write_count(archive, "losses", saved.losses.size());
    for (const auto& [behind, count] : saved.losses) {
      write_count(archive, "behind", behind);
      write_count(archive, "count", count);
    }
    write_count(archive, "waits", saved.waits.size());
    for (const auto& [ahead, waited] : saved.waits) {
      write_count(archive, "ahead", ahead);
      write_elapsed(archive, "waited", waited);
    }
    write_wait(archive, saved.strays_watched);
    snapshot::write(archive, "moved", static_cast<std::uint8_t>(saved.moved_since_watch));
    snapshot::write(archive, "adopted", std::uint8_t{0});
  }

  template <class Archive>
  static sequence_progress read_state(Archive& archive, unsigned bits) {
    sequence_progress saved{.bits = bits};
    if (read_presence(archive)) saved.next = read_count(archive, "next");
    for_each_counter(saved, [&](const char* name, std::uint64_t& value) { value = read_count(archive, name); });
    for (auto left = read_count(archive, "losses"); left > 0; --left) {
      saved.losses.push_back({read_count(archive, "behind"), read_count(archive, "count")});
    }
    for (auto left = read_count(archive, "waits"); left > 0; --left) {
      saved.waits.push_back({read_count(archive, "ahead"), read_elapsed(archive, "waited")});
    }
    saved.strays_watched = read_wait(archive);
    saved.moved_since_watch = snapshot::read<std::uint8_t>(archive, "moved") != 0;
    // 0.2.0 set this flag while it moved strays into the window. Such strays join the run when it reaches them.
    snapshot::read<std::uint8_t>(archive, "adopted");
    return saved;
  }
};

}  // namespace seriate::detail::snapshot
