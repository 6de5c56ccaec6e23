// How a `stream` is stored: its judge as a watermark's is, and then the buffer inside as a part of its own.
#pragma once

#include <cstdint>

#include <seriate/detail/snapshot/containers.hpp>
#include <seriate/detail/snapshot/keys.hpp>
#include <seriate/detail/snapshot/watermark.hpp>
#include <seriate/stream.hpp>

namespace seriate::detail::snapshot {

template <class Buffer>
struct part_format<clocked_buffer<Buffer>> : part_format<Buffer> {};

template <class Buffer>
struct part_format<stream<Buffer>> {
  using part = stream<Buffer>;
  using time = typename part::time_type;
  static constexpr const char* kind = "a stream";
  static constexpr std::uint32_t version = 1;

  template <class Archive>
  static void write(Archive& archive, const part& events) {
    snapshot::transfer_judgement(archive, events.progress().time);
    snapshot::write(archive, "buffer", engine_access::of(events).buffer());
  }

  template <class Archive>
  static void read(Archive& archive, part& events, std::uint32_t /*stored_version*/) {
    engine_access::of(events).restore_time(snapshot::transfer_judgement<time>(archive, {}));
    snapshot::transfer(archive, "buffer", engine_access::of(events).lend_buffer());
  }
};

}  // namespace seriate::detail::snapshot
