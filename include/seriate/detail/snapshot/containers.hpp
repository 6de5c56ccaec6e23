// How the containers without keys are stored: `reorder_buffer`, `row_table` and `timer_wheel`.
#pragma once

#include <seriate/detail/snapshot/fields.hpp>
#include <seriate/detail/snapshot/part.hpp>
#include <seriate/reorder_buffer.hpp>
#include <seriate/row_table.hpp>
#include <seriate/timer_wheel.hpp>

namespace seriate::detail::snapshot {

template <class Event, class... Types>
struct part_format<reorder_buffer<Event, Types...>> {
  using part = reorder_buffer<Event, Types...>;
  using time = typename part::time_type;
  static constexpr const char* kind = "a reorder_buffer";
  static constexpr const char* role = "events";
  static constexpr std::uint32_t version = 1;

  static void transfer_progress(auto& archive, auto& buffer) {
    snapshot::transfer_buffer_progress(archive, buffer, false);
  }

  template <class Archive>
  static void write(Archive& archive, const part& buffer) {
    item_writer<Event, Archive> events(archive, role);
    transfer_progress(archive, buffer);
    write_count(archive, "events", buffer.size());
    buffer.visit([&](std::span<const Event> held) { events.write_all(held); });
  }

  template <class Archive>
  static void read(Archive& archive, part& buffer, std::uint32_t /*stored_version*/) {
    item_reader<Event, Archive> events(archive, role);
    transfer_progress(archive, buffer);
    for (auto left = read_count(archive, "events"); left > 0;) buffer.restore(events.read_some(left, keep_all));
  }
};

template <class Row, class Allocator>
struct part_format<row_table<Row, Allocator>> {
  using part = row_table<Row, Allocator>;
  using time = void;
  static constexpr const char* kind = "a row_table";
  static constexpr const char* role = "rows";
  static constexpr std::uint32_t version = 1;

  static void transfer_progress(auto& /*archive*/, const part& /*table*/) {}

  template <class Archive>
  static void write(Archive& archive, const part& table) {
    item_writer<Row, Archive> rows(archive, role);
    write_count(archive, "rows", table.size());
    for (std::size_t index = 0; index < table.size(); ++index) rows.write_one(table[index]);
  }

  template <class Archive>
  static void read(Archive& archive, part& table, std::uint32_t /*stored_version*/) {
    item_reader<Row, Archive> rows(archive, role);
    for (auto left = read_count(archive, "rows"); left > 0; --left) table.emplace_back(std::move(rows.read_one()));
  }
};

/// A wheel takes memory for every index below its highest. So the unused indexes before a timer are stored in steps
/// of a bounded length, and only a long snapshot can ask for much.
inline constexpr std::uint16_t full_step = 4096;

void write_skip(auto& archive, std::uint32_t unused) {
  for (; unused >= full_step; unused -= full_step) snapshot::write(archive, "skip", full_step);
  snapshot::write(archive, "skip", static_cast<std::uint16_t>(unused));
}

std::uint32_t read_index(auto& archive, std::uint64_t from) {
  for (std::uint16_t step = full_step; step == full_step;) {
    step = snapshot::read<std::uint16_t>(archive, "skip");
    from += step;
    if (step > full_step || from >= (std::uint64_t{1} << 32) - full_step) refuse_damaged("a timer's index is too high");
  }
  return static_cast<std::uint32_t>(from);
}

template <class Payload, class Time, class Allocator>
struct part_format<timer_wheel<Payload, Time, Allocator>> {
  using part = timer_wheel<Payload, Time, Allocator>;
  using time = Time;
  static constexpr const char* kind = "a timer_wheel";
  static constexpr const char* role = "payloads";
  static constexpr std::uint32_t version = 1;

  template <class Archive>
  static void transfer_progress(Archive& archive, auto& wheel) {
    timer_progress<Time> state = wheel.progress();
    snapshot::transfer(archive, "now", state.now);
    snapshot::transfer(archive, "next_serial", state.next_serial);
    if constexpr (Archive::is_loading::value) wheel.restore(state);
  }

  template <class Archive>
  static void write(Archive& archive, const part& wheel) {
    item_writer<Payload, Archive> payloads(archive, role);
    transfer_progress(archive, wheel);
    write_count(archive, "timers", wheel.size());
    std::uint32_t next_index = 0;
    wheel.visit([&](timer_handle handle, Time deadline, const Payload& payload) {
      snapshot::write(archive, "serial", handle.serial);
      write_skip(archive, handle.index - std::exchange(next_index, handle.index + 1));
      snapshot::write(archive, "deadline", deadline);
      payloads.write_one(payload);
    });
  }

  template <class Archive>
  static void read(Archive& archive, part& wheel, std::uint32_t /*stored_version*/) {
    item_reader<Payload, Archive> payloads(archive, role);
    transfer_progress(archive, wheel);
    std::uint32_t next_index = 0;
    for (auto left = read_count(archive, "timers"); left > 0; --left) {
      const timer_handle handle{read_count(archive, "serial"), read_index(archive, next_index)};
      next_index = handle.index + 1;
      const auto deadline = snapshot::read<Time>(archive, "deadline");
      wheel.restore(handle, deadline, std::move(payloads.read_one()));
    }
  }
};

}  // namespace seriate::detail::snapshot
