#pragma once

#include <array>
#include <cstddef>
#include <span>

#include <seriate/detail/id_table.hpp>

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
    for (std::size_t at = 0; at < noted_.size(); ++at)
      noted_[at] = {nullptr, no_record, static_cast<key_digest>(at + 1)};
  }

  key_digest& digest(std::size_t at) noexcept { return batch_[at].digest; }

  /// There is at least one record. If they are `cold` it prefetches them, and the places that their events will take.
  SERIATE_INLINE void ask_index(std::size_t count, const id_table index, const auto& records, bool cold) noexcept {
    const std::span<hint> hints(batch_.data(), count);
    for (hint& each : hints) each.id = index.guess(each.digest);
    for (hint& each : hints) {
      each.record = &records[each.id + (each.id == no_record)];
      each.record->prefetch_self();
    }
    if (!cold) return;
    for (const hint& each : hints) each.record->prefetch_end();
  }

  /// What the index said, if it was asked and knew; else what was last noted for a like digest.
  template <bool IndexAsked>
  SERIATE_INLINE const hint& guess(std::size_t at) const noexcept {
    const hint* noted = &noted_[batch_[at].digest % noted_.size()];
    if constexpr (IndexAsked) return *choose(batch_[at].id != no_record, &batch_[at], noted);
    return *noted;
  }

  /// The guess for this key failed, and more events may have it.
  SERIATE_INLINE void note(const hint& found) noexcept { noted_[found.digest % noted_.size()] = found; }

 private:
  std::array<hint, capacity> batch_;
  std::array<hint, 4 * capacity> noted_;
};

}  // namespace seriate::detail
