// Fields that several parts store: counts, spans of processing time, optional values, and `progress`.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include <seriate/detail/snapshot/items.hpp>
#include <seriate/snapshot/error.hpp>
#include <seriate/types/stats.hpp>
#include <seriate/types/time.hpp>

namespace seriate::detail::snapshot {

template <class Archive>
void write_count(Archive& archive, const char* name, std::uint64_t count) {
  snapshot::write(archive, name, count);
}

/// Processing time goes in nanoseconds, whatever the steady clock counts in.
template <class Archive>
void write_elapsed(Archive& archive, const char* name, processing_span span) {
  snapshot::write(archive, name, std::int64_t{std::chrono::duration_cast<std::chrono::nanoseconds>(span).count()});
}

template <class Archive>
processing_span read_elapsed(Archive& archive, const char* name) {
  const std::chrono::nanoseconds span(snapshot::read<std::int64_t>(archive, name));
  if (span.count() < 0) refuse_damaged("it has a negative span of time");
  return std::chrono::duration_cast<processing_span>(span);
}

template <class Archive, class Time>
void write_progress(Archive& archive, const progress<Time>& state) {
  snapshot::write(archive, "watermark", state.watermark);
  snapshot::write(archive, "pushed", state.stats.pushed);
  snapshot::write(archive, "late", state.stats.late);
  snapshot::write(archive, "stragglers", state.stats.stragglers);
  snapshot::write(archive, "delivered", state.stats.delivered);
  snapshot::write(archive, "sessions", state.stats.sessions);
}

template <class Time, class Archive>
progress<Time> read_progress(Archive& archive) {
  return {.watermark = snapshot::read<Time>(archive, "watermark"),
          .stats = {.pushed = snapshot::read<std::uint64_t>(archive, "pushed"),
                    .late = snapshot::read<std::uint64_t>(archive, "late"),
                    .stragglers = snapshot::read<std::uint64_t>(archive, "stragglers"),
                    .delivered = snapshot::read<std::uint64_t>(archive, "delivered"),
                    .sessions = snapshot::read<std::uint64_t>(archive, "sessions")}};
}

/// A byte, because a stock archive trusts a stored bool to be 0 or 1.
template <class Archive, class T>
bool write_presence(Archive& archive, const std::optional<T>& value) {
  snapshot::write(archive, "present", static_cast<std::uint8_t>(value.has_value()));
  return value.has_value();
}

template <class Archive>
bool read_presence(Archive& archive) {
  return snapshot::read<std::uint8_t>(archive, "present") != 0;
}

}  // namespace seriate::detail::snapshot
