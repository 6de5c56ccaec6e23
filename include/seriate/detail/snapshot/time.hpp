// How a `watermark` and a `stream` are stored. A stream is its judge, as a watermark has it, and then its buffer.
#pragma once

#include <cstdint>

#include <seriate/detail/snapshot/containers.hpp>
#include <seriate/detail/snapshot/keys.hpp>
#include <seriate/stream.hpp>
#include <seriate/watermark.hpp>

namespace seriate::detail::snapshot {

template <class Time>
void transfer_source(auto& archive, source_progress<Time>& source) {
  auto status = static_cast<std::uint8_t>(source.status);
  snapshot::transfer(archive, "status", status);
  if (status > static_cast<std::uint8_t>(source_status::finished)) refuse_damaged("a source has an unknown status");
  source.status = static_cast<source_status>(status);
  snapshot::transfer(archive, "newest", source.newest);
  transfer_each(archive, "doubted", source.doubted, [&](Time& time) { snapshot::transfer(archive, "time", time); });
  if (transfer_presence(archive, source.quiet_for)) transfer_elapsed(archive, "quiet_for", *source.quiet_for);
}

/// Writes `state`, or reads into an empty one. Returns what is stored.
template <class Time>
watermark_progress<Time> transfer_judgement(auto& archive, watermark_progress<Time> state, bool has_evidence = true) {
  snapshot::transfer(archive, "value", state.value);
  snapshot::transfer_optional(archive, "reached", state.reached);
  snapshot::transfer(archive, "newest", state.newest);
  if (snapshot::transfer_presence(archive, state.silence)) {
    snapshot::transfer(archive, "silent_from", state.silence->from);
    transfer_elapsed(archive, "silent_for", state.silence->lasted);
  }
  transfer_each(archive, "sources", state.sources, [&](auto& source) { snapshot::transfer_source(archive, source); });
  if (!has_evidence) return state;
  transfer_each(archive, "evidence", state.evidence, [&](auto& word) { snapshot::transfer(archive, "word", word); });
  return state;
}

template <class Time>
struct part_format<watermark<Time>> {
  using part = watermark<Time>;
  using time = Time;
  static constexpr const char* kind = "a watermark";
  /// Version 1 has no evidence.
  static constexpr std::uint32_t version = 2;

  static void write(auto& archive, const part& mark) { snapshot::transfer_judgement(archive, mark.progress()); }

  static void read(auto& archive, part& mark, std::uint32_t stored_version) {
    mark.restore(snapshot::transfer_judgement<Time>(archive, {}, stored_version >= 2));
  }
};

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
