#pragma once

#include <array>
#include <cstddef>

#include <seriate/detail/id_table.hpp>

namespace seriate::detail {

/// Guesses the record of each event of a batch before any is pushed, in passes without branches whose cache misses
/// overlap. A guess may be wrong or missing, so the push checks it. It lives for one call, in which no key leaves.
class batch_hints {
 public:
  /// So many events' buckets, records and blocks fit the first-level cache together.
  static constexpr std::size_t capacity = 128;

  // NOLINTNEXTLINE(*-member-init): of the other arrays it reads only what it has written
  batch_hints() noexcept { noted_.fill(no_record); }

  key_digest& digest(std::size_t at) noexcept { return digests_[at]; }

  /// If the records are `cold` it prefetches them, and the places that their events will take.
  SERIATE_INLINE void ask_index(std::size_t count, const id_table index, const auto& records, bool cold) noexcept {
    for (std::size_t at = 0; at < count; ++at) guesses_[at] = index.guess(digests_[at]);
    if (!cold) return;
    std::array<decltype(&records[0]), capacity> guessed;  // NOLINT(*-member-init): only the first `count` are used
    for (std::size_t at = 0; at < count; ++at) {
      guessed[at] = &records[guesses_[at] + (guesses_[at] == no_record)];
      guessed[at]->prefetch_self();
    }
    for (std::size_t at = 0; at < count; ++at) guessed[at]->prefetch_end();
  }

  /// What the index said, if it was asked and knew; else what was last noted for a like digest.
  template <bool IndexAsked>
  SERIATE_INLINE record_id guess(std::size_t at) const noexcept {
    const record_id noted = noted_[digests_[at] % noted_.size()];
    if constexpr (IndexAsked) return opaque(guesses_[at] & (noted | (record_id{0} - (guesses_[at] != no_record))));
    return noted;
  }

  /// The guess for this key failed, and more events may have it.
  SERIATE_INLINE void note(std::size_t at, record_id id) noexcept { noted_[digests_[at] % noted_.size()] = id; }

 private:
  std::array<key_digest, capacity> digests_;
  std::array<record_id, capacity> guesses_;
  std::array<record_id, 4 * capacity> noted_;
};

}  // namespace seriate::detail
