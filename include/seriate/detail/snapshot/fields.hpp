// Fields that several parts store: counts, spans of processing time, optional values, and `progress`.
//
// A function whose name starts with `transfer` writes to a saving archive and reads from a loading one, so the order of
// its fields is stated once.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include <seriate/detail/snapshot/items.hpp>
#include <seriate/types/stats.hpp>
#include <seriate/types/time.hpp>

namespace seriate::detail::snapshot {

void write_count(auto& archive, const char* name, std::uint64_t count) { snapshot::write(archive, name, count); }
std::uint64_t read_count(auto& archive, const char* name) { return snapshot::read<std::uint64_t>(archive, name); }

/// Writes `count`, or reads one. Returns the stored count.
std::uint64_t transfer_count(auto& archive, const char* name, std::uint64_t count) {
  snapshot::transfer(archive, name, count);
  return count;
}

/// Processing time goes in nanoseconds, whatever the steady clock counts in.
void write_elapsed(auto& archive, const char* name, processing_span span) {
  snapshot::write(archive, name, std::int64_t{std::chrono::duration_cast<std::chrono::nanoseconds>(span).count()});
}

processing_span read_elapsed(auto& archive, const char* name) {
  const std::chrono::nanoseconds span(snapshot::read<std::int64_t>(archive, name));
  if (span.count() < 0) refuse_damaged("it has a negative span of time");
  return std::chrono::duration_cast<processing_span>(span);
}

/// A byte, because a stock archive trusts a stored bool to be 0 or 1.
template <class T>
bool write_presence(auto& archive, const std::optional<T>& value) {
  snapshot::write(archive, "present", static_cast<std::uint8_t>(value.has_value()));
  return value.has_value();
}

bool read_presence(auto& archive) { return snapshot::read<std::uint8_t>(archive, "present") != 0; }

/// A loading archive needs an empty `value`.
template <class Archive, class T>
void transfer_optional(Archive& archive, const char* name, std::optional<T>& value) {
  if constexpr (Archive::is_loading::value) {
    if (snapshot::read_presence(archive)) value = snapshot::read<T>(archive, name);
  } else {
    if (snapshot::write_presence(archive, value)) snapshot::write(archive, name, *value);
  }
}

/// A buffer's `progress()`. Only a buffer with keys has the key counters.
template <class Archive>
void transfer_buffer_progress(Archive& archive, auto& buffer, bool has_key_counters) {
  auto [watermark, counts] = buffer.progress();
  snapshot::transfer(archive, "watermark", watermark);
  snapshot::transfer(archive, "pushed", counts.pushed);
  snapshot::transfer(archive, "late", counts.late);
  snapshot::transfer(archive, "stragglers", counts.stragglers);
  snapshot::transfer(archive, "delivered", counts.delivered);
  snapshot::transfer(archive, "sessions", counts.sessions);
  if (has_key_counters) {
    snapshot::transfer(archive, "erased", counts.erased);
    const std::uint64_t reasons = snapshot::transfer_count(archive, "reasons", counts.by_reason.size());
    if (reasons > counts.by_reason.size()) refuse_damaged("it counts sessions by unknown reasons");
    for (std::size_t i = 0; i < reasons; ++i) snapshot::transfer(archive, "sessions_by", counts.by_reason[i]);
  }
  if constexpr (Archive::is_loading::value) buffer.restore(progress<decltype(watermark)>{watermark, counts});
}

}  // namespace seriate::detail::snapshot
