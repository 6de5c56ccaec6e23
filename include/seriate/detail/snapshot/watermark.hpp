// How a `watermark` is stored.
#pragma once

#include <cstdint>

#include <seriate/detail/snapshot/fields.hpp>
#include <seriate/detail/snapshot/items.hpp>
#include <seriate/detail/snapshot/part.hpp>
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

}  // namespace seriate::detail::snapshot
