#pragma once

#include <array>
#include <cstddef>

#include <seriate/detail/keys/id_table.hpp>

namespace seriate::detail {

/// A guess at a key's record. That may be free or have another key, so its user checks it.
template <class Record>
struct record_hint {
  Record* record;
  record_id id;
  key_digest digest;
};

/// Hints for some of the keys that were pushed to lately. It is quicker than the index, and knows a key at once.
template <class Record>
class recent_keys {
 public:
  using hint = record_hint<Record>;

  // NOLINTNEXTLINE(*-member-init): the loop sets all
  recent_keys() noexcept {
    // No digest leads to a hint that has it.
    for (key_digest at = 0; at < hints_.size(); ++at) hints_[at] = {nullptr, no_record, ~at * stride};
  }

  /// What was last stored for a like digest. It is a guess only for the digest that it has.
  SERIATE_INLINE hint& operator[](key_digest digest) noexcept {
    // Spelt with an index, it is shifted down and up again.
    const std::size_t offset = (digest & (hints_.size() - 1) * stride) / stride * sizeof(hint);
    return *reinterpret_cast<hint*>(reinterpret_cast<std::byte*>(hints_.data()) + offset);
  }

 private:
  /// Choosing a hint by the bits that are already its offset saves a shift.
  static constexpr key_digest stride = 16;

  std::array<hint, 512> hints_;
};

}  // namespace seriate::detail
