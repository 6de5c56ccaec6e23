// How a `reorder_buffer` is stored.
#pragma once

#include <cstdint>
#include <span>
#include <utility>

#include <seriate/detail/snapshot/fields.hpp>
#include <seriate/detail/snapshot/items.hpp>
#include <seriate/detail/snapshot/part.hpp>
#include <seriate/reorder_buffer.hpp>

namespace seriate::detail::snapshot {

template <class Event, class... Types>
struct part_format<reorder_buffer<Event, Types...>> {
  using part = reorder_buffer<Event, Types...>;
  using time = decltype(std::declval<const part&>().progress().watermark);
  static constexpr const char* kind = "a reorder_buffer";
  static constexpr std::uint32_t version = 1;

  template <class Archive>
  static void write(Archive& archive, const part& buffer) {
    item_writer<Event, Archive> events(archive, "events");
    snapshot::write_progress(archive, buffer.progress());
    write_count(archive, "events", buffer.size());
    buffer.visit([&](std::span<const Event> held) { events.write_all(held); });
  }

  template <class Archive>
  static void read(Archive& archive, part& buffer, std::uint32_t /*stored_version*/) {
    item_reader<Event, Archive> events(archive, "events");
    buffer.restore(read_progress<time>(archive));
    events.read_all(snapshot::read<std::uint64_t>(archive, "events"), [&](auto piece) { buffer.restore(piece); });
  }
};

}  // namespace seriate::detail::snapshot
