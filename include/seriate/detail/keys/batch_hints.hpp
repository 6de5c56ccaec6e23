#pragma once

#include <array>
#include <cstddef>
#include <span>

#include <seriate/detail/keys/id_table.hpp>

namespace seriate::detail {

/// Guesses the record of each event of a batch before any is pushed, in passes without branches whose cache misses
/// overlap. A guess may be missing, or name a record that is free or has another key, so the push checks it.
template <class Record>
class batch_hints {
 public:
  /// So many events' buckets, records and blocks fit the first-level cache together.
  static constexpr std::size_t capacity = 128;

  /// It is a guess only for the digest that it has.
  struct hint {
    Record* record;
    record_id id;
    key_digest digest;
  };

  // NOLINTNEXTLINE(*-member-init): of the batch it reads only what it has written
  batch_hints() noexcept {
    // No digest leads to a note that has it.
    for (key_digest at = 0; at < noted_.size(); ++at) noted_[at] = {nullptr, no_record, ~at * stride};
  }

  /// Room for the digests of a batch.
  std::span<hint> batch(std::size_t count) noexcept { return {batch_.data(), count}; }

  /// There is at least one record. It prefetches those that it guesses.
  SERIATE_INLINE static void ask_index(std::span<hint> batch, const id_table index, const auto& records) noexcept {
    for (hint& each : batch) each.id = index.guess(each.digest);
    for (hint& each : batch) {
      each.record = &records[each.id + (each.id == no_record)];
      each.record->prefetch_self();
    }
  }

  /// What the index said, if it was asked and knew; else what was last noted for a like digest.
  template <bool IndexAsked>
  SERIATE_INLINE const hint& guess(const hint& of_batch) noexcept {
    const hint* const noted = &note_for(of_batch.digest);
    if constexpr (IndexAsked) return *detail::choose(of_batch.id != no_record, &of_batch, noted);
    return *noted;
  }

  /// The guess for this key failed, and more events may have it.
  SERIATE_INLINE void note(const hint& found) noexcept { note_for(found.digest) = found; }

 private:
  /// Choosing a note by the bits that are already its offset saves a shift.
  static constexpr key_digest stride = 16;

  SERIATE_INLINE hint& note_for(key_digest digest) noexcept {
    // Spelt with an index, it is shifted down and up again.
    const std::size_t offset = (digest & (noted_.size() - 1) * stride) / stride * sizeof(hint);
    return *reinterpret_cast<hint*>(reinterpret_cast<std::byte*>(noted_.data()) + offset);
  }

  std::array<hint, capacity> batch_;
  std::array<hint, 4 * capacity> noted_;
};

}  // namespace seriate::detail
