// How a `timer_wheel` is stored.
#pragma once

#include <cstdint>
#include <utility>

#include <seriate/detail/snapshot/fields.hpp>
#include <seriate/detail/snapshot/items.hpp>
#include <seriate/detail/snapshot/part.hpp>
#include <seriate/timer_wheel.hpp>

namespace seriate::detail::snapshot {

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

template <class Payload, class Time, class Allocator>
struct part_format<timer_wheel<Payload, Time, Allocator>> {
  using part = timer_wheel<Payload, Time, Allocator>;
  using time = Time;
  static constexpr const char* kind = "a timer_wheel";
  static constexpr std::uint32_t version = 1;

  template <class Archive>
  static void write(Archive& archive, const part& wheel) {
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

  template <class Archive>
  static void read(Archive& archive, part& wheel, std::uint32_t /*stored_version*/) {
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
};

}  // namespace seriate::detail::snapshot
