// How a checkpoint stores a `timer_wheel`: an entry for each timer.
#pragma once

#include <cstdint>
#include <utility>

#include <seriate/detail/checkpoint/record_table.hpp>
#include <seriate/detail/snapshot/timer_wheel.hpp>

namespace seriate::detail::checkpoint {

template <class Payload, class Time, class Allocator>
struct table_for<timer_wheel<Payload, Time, Allocator>> {
  using part = timer_wheel<Payload, Time, Allocator>;
  using type = record_table<part, table_for>;
  using item = Payload;
  static constexpr const char* role = "payloads";

  struct fields {
    std::uint64_t serial;
    Time deadline;
  };

  static void write_summary(output_archive& archive, const part& wheel) {
    snapshot::write(archive, "now", wheel.progress().now);
    snapshot::write(archive, "next_serial", wheel.progress().next_serial);
  }

  static void read_summary(input_archive& archive, part& wheel) {
    wheel.restore(timer_progress<Time>{snapshot::read<Time>(archive, "now"),
                                       snapshot::read<std::uint64_t>(archive, "next_serial")});
  }

  static void write_fields(output_archive& archive, const fields& timer) {
    archive.sink().bytes->put_number(timer.serial);
    snapshot::write(archive, "deadline", timer.deadline);
  }

  static fields read_fields(input_archive& archive) {
    return {archive.source().get_number(), snapshot::read<Time>(archive, "deadline")};
  }

  static void prefetch(const auto& core, std::uint32_t index) noexcept { core.prefetch_timer(index); }

  static void visit(const auto& core, std::uint32_t index, auto visitor) {
    core.visit_timer(index, [&](timer_handle handle, Time deadline, const Payload& payload) {
      visitor(fields{handle.serial, deadline}, payload);
    });
  }

  static void restore(part& wheel, std::uint32_t index, const fields& timer, Payload&& payload) {
    wheel.restore(timer_handle{timer.serial, index}, timer.deadline, std::move(payload));
  }
};

}  // namespace seriate::detail::checkpoint
