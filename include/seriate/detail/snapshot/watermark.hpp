// How a `watermark` is stored.
#pragma once

#include <cstdint>

#include <seriate/detail/snapshot/fields.hpp>
#include <seriate/detail/snapshot/items.hpp>
#include <seriate/detail/snapshot/part.hpp>
#include <seriate/watermark.hpp>

namespace seriate::detail::snapshot {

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
void write_judgement(Archive& archive, const watermark_progress<Time>& state) {
  snapshot::write(archive, "value", state.value);
  if (snapshot::write_presence(archive, state.reached)) snapshot::write(archive, "reached", *state.reached);
  snapshot::write(archive, "newest", state.newest);
  if (snapshot::write_presence(archive, state.silence)) {
    snapshot::write(archive, "silent_from", state.silence->from);
    write_elapsed(archive, "silent_for", state.silence->lasted);
  }
  write_count(archive, "sources", state.sources.size());
  for (const auto& source : state.sources) snapshot::write_source(archive, source);
  write_count(archive, "evidence", state.evidence.size());
  for (const std::uint64_t word : state.evidence) snapshot::write(archive, "word", word);
}

template <class Time, class Archive>
watermark_progress<Time> read_judgement(Archive& archive, bool has_evidence) {
  watermark_progress<Time> state{};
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
  for (auto left = has_evidence ? snapshot::read<std::uint64_t>(archive, "evidence") : 0; left > 0; --left) {
    state.evidence.push_back(snapshot::read<std::uint64_t>(archive, "word"));
  }
  return state;
}

template <class Time>
struct part_format<watermark<Time>> {
  using part = watermark<Time>;
  using time = Time;
  static constexpr const char* kind = "a watermark";
  /// Version 1 has no evidence.
  static constexpr std::uint32_t version = 2;

  template <class Archive>
  static void write(Archive& archive, const part& mark) {
    snapshot::write_judgement(archive, mark.progress());
  }

  template <class Archive>
  static void read(Archive& archive, part& mark, std::uint32_t stored_version) {
    mark.restore(read_judgement<Time>(archive, stored_version >= 2));
  }
};

}  // namespace seriate::detail::snapshot
