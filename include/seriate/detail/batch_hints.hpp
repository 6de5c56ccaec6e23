#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include <seriate/detail/id_table.hpp>

namespace seriate::detail {

/// Guesses the record of each event of a batch before any is pushed, in passes without branches whose cache misses
/// overlap. A guess may be wrong or missing, so the push checks it.
class batch_hints {
 public:
  /// So many events' buckets, records and blocks fit the first-level cache together.
  static constexpr std::size_t capacity = 128;

  SERIATE_INLINE void set_digest(std::size_t at, key_digest digest, const id_table& index) noexcept {
    digests_[at] = digest;
    index.prefetch(digest);
  }

  /// If the records are `cold` it prefetches them, and the places that their events will take.
  SERIATE_INLINE void guess_records(std::size_t count, const id_table index, const auto& records, bool cold) noexcept {
    for (std::size_t at = 0; at < count; ++at) {
      guesses_[at] = index.guess(digests_[at]);
      new_keys_[digests_[at] % new_keys_.size()] = no_record;
    }
    if (!cold) return;
    std::array<decltype(&records[0]), capacity> guessed;  // NOLINT(*-member-init): only the first `count` are used
    for (std::size_t at = 0; at < count; ++at) {
      guessed[at] = &records[or_first(guesses_[at])];
      guessed[at]->prefetch_self();
    }
    for (std::size_t at = 0; at < count; ++at) guessed[at]->prefetch_end();
  }

  key_digest digest(std::size_t at) const noexcept { return digests_[at]; }

  SERIATE_INLINE record_id guess(std::size_t at) const noexcept {
    return opaque(lesser(guesses_[at], new_keys_[digests_[at] % new_keys_.size()]));
  }

  /// The guess for this key failed, and more events of the batch may have it.
  SERIATE_INLINE void note_key(std::size_t at, record_id id) noexcept {
    new_keys_[digests_[at] % new_keys_.size()] = id;
  }

 private:
  static constexpr record_id or_first(record_id id) noexcept { return id + (id == no_record); }

  std::array<key_digest, capacity> digests_;
  std::array<record_id, capacity> guesses_;
  std::array<record_id, 8 * capacity> new_keys_;
};

}  // namespace seriate::detail
