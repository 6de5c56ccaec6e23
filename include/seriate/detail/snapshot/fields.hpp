// Fields that several parts store: counts, spans of processing time, optional values, and `progress`.
//
// A function whose name starts with `transfer` writes to a saving archive and reads from a loading one, so the order of
// its fields is stated once.
#pragma once

#include <chrono>
#include <cstdint>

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

/// For a value that is stored as another type. A bool is stored as a byte, because a stock archive trusts a stored bool
/// to be 0 or 1.
template <class Stored, class T>
void transfer_as(auto& archive, const char* name, T& value) {
  auto stored = static_cast<Stored>(value);
  snapshot::transfer(archive, name, stored);
  value = static_cast<T>(stored);
}

/// Processing time goes in nanoseconds, whatever the steady clock counts in.
template <class Archive>
void transfer_elapsed(Archive& archive, const char* name, processing_span& span) {
  std::int64_t count = std::chrono::duration_cast<std::chrono::nanoseconds>(span).count();
  snapshot::transfer(archive, name, count);
  if (Archive::is_loading::value && count < 0) refuse_damaged("it has a negative span of time");
  span = std::chrono::duration_cast<processing_span>(std::chrono::nanoseconds(count));
}

/// The value that is to be written, or a new one to read into.
auto& filled(auto& optional) { return optional ? *optional : optional.emplace(); }

/// Returns whether there is a value, which the caller then transfers. A loading archive needs an empty `value`.
bool transfer_presence(auto& archive, auto& value) {
  bool is_present = value.has_value();
  snapshot::transfer_as<std::uint8_t>(archive, "present", is_present);
  if (is_present) snapshot::filled(value);
  return is_present;
}

void transfer_optional(auto& archive, const char* name, auto& value) {
  if (snapshot::transfer_presence(archive, value)) snapshot::transfer(archive, name, *value);
}

/// A vector's size, and then its elements through `transfer_one`. A loading archive needs an empty one, which grows
/// only as its elements are read, so that no stored count decides an allocation.
void transfer_each(auto& archive, const char* name, auto& values, auto transfer_one) {
  const std::uint64_t count = snapshot::transfer_count(archive, name, values.size());
  for (std::size_t i = 0; i < count; ++i) transfer_one(i < values.size() ? values[i] : values.emplace_back());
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
