// How a `sequence_buffer` is stored.
#pragma once

#include <concepts>
#include <cstdint>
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
    sequence_progress saved = buffer.progress();
    snapshot::write(archive, "numbers", describe_numbers(saved.bits));
    item_writer<Event, Archive> events(archive, "events");
    transfer_state(archive, saved);
    write_count(archive, "events", buffer.size());
    buffer.visit([&](const Event& event, const sequence_state& state) {
      transfer_event_state(archive, state);
      events.write_one(event);
    });
  }

  template <class Archive>
  static void read(Archive& archive, part& buffer, std::uint32_t /*stored_version*/) {
    sequence_progress saved{.bits = buffer.progress().bits};
    snapshot::check_description(archive, "numbers", describe_numbers(saved.bits));
    item_reader<Event, Archive> events(archive, "events");
    transfer_state(archive, saved);
    buffer.restore(saved);
    for (auto left = read_count(archive, "events"); left > 0; --left) {
      const sequence_state state = transfer_event_state(archive, {});
      buffer.restore(std::move(events.read_one()), state);
    }
  }

 private:
  static std::string describe_numbers(unsigned bits) {
    return "numbers of " + std::to_string(bits) + (std::same_as<CountOf, one_number> ? " bits" : " bits with counts");
  }

  static sequence_state transfer_event_state(auto& archive, sequence_state state) {
    transfer_as<std::uint8_t>(archive, "stray", state.stray);
    if (state.stray && transfer_presence(archive, state.waited)) transfer_elapsed(archive, "waited", *state.waited);
    return state;
  }

  static void transfer_state(auto& archive, sequence_progress& saved) {
    snapshot::transfer_optional(archive, "next", saved.next);
    snapshot::transfer(archive, "known", saved.known);
    snapshot::transfer(archive, "listed", saved.listed);
    snapshot::transfer(archive, "remembered", saved.remembered);
    snapshot::transfer(archive, "delivered", saved.stats.delivered);
    snapshot::transfer(archive, "duplicates", saved.stats.duplicates);
    snapshot::transfer(archive, "late", saved.stats.late);
    snapshot::transfer(archive, "too_far", saved.stats.too_far);
    snapshot::transfer(archive, "lost", saved.stats.lost);
    snapshot::transfer(archive, "restarts", saved.stats.restarts);
    transfer_each(archive, "losses", saved.losses, [&](sequence_progress::loss& loss) {
      snapshot::transfer(archive, "behind", loss.behind);
      snapshot::transfer(archive, "count", loss.count);
    });
    transfer_each(archive, "waits", saved.waits, [&](sequence_progress::wait& wait) {
      snapshot::transfer(archive, "ahead", wait.ahead);
      transfer_elapsed(archive, "waited", wait.waited);
    });
    if (transfer_presence(archive, saved.strays_watched)) transfer_elapsed(archive, "waited", *saved.strays_watched);
    transfer_as<std::uint8_t>(archive, "moved", saved.moved_since_watch);
    // 0.2.0 set this flag while it moved strays into the window. Such strays join the run when it reaches them.
    std::uint8_t adopted = 0;
    snapshot::transfer(archive, "adopted", adopted);
  }
};

}  // namespace seriate::detail::snapshot
