#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <boost/container/small_vector.hpp>

#include "judging/client.hpp"
#include "parsing/hashed_name.hpp"
#include "program/huge_pages.hpp"
#include "program/prefetch.hpp"
#include "state/name_index.hpp"

namespace validator {

/// Lets a record hold a name of any length in four bytes. A name is forgotten when the last record that uses it has
/// left, and its number is used again, so the table's size follows the events held and not the names ever seen.
class name_table {
 public:
  name_table() { add_slot(); }

  /// Counts one more use of a name, and adds its memory to `new_bytes` if it is the first. The empty name is `none`.
  [[nodiscard]] name_id acquire(const hashed_name& name, std::uint32_t& new_bytes);
  void release(name_id id, std::size_t uses = 1);

  /// Among millions of names each lookup would wait for two cache misses. These start them early, one after the other.
  void prefetch_index(std::uint32_t hash) const { index_.prefetch(hash); }
  void prefetch_slot(std::uint32_t hash) const { prefetch_slot(index_.guess(hash)); }
  void prefetch_slot(name_id id) const { prefetch(&slot_of(id)); }

  /// Valid until the name is forgotten.
  [[nodiscard]] std::string_view operator[](name_id id) const {
    const auto& name = slot_of(id).name;
    return {name.data(), name.size()};
  }

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    std::uint64_t count = slot_count_;
    archive & count;
    std::string text;
    for (std::uint64_t number = 0; number < count; ++number) {
      if (number == slot_count_) add_slot();
      slot& each = slot_of(static_cast<name_id>(number));
      text.assign(each.name.begin(), each.name.end());
      archive & text & each.uses;
      if constexpr (Archive::is_loading::value) each.name.assign(text.begin(), text.end());
    }
    if constexpr (Archive::is_loading::value) rebuild_index();
  }

 private:
  /// Most names fit inside it, and so cost no allocation and no further cache miss.
  struct alignas(64) slot {
    boost::container::small_vector<char, 32> name;
    std::uint64_t uses = 0;
  };
  /// Page `n` has the numbers of `n` bits, so the table grows without moving what it holds.
  [[nodiscard]] slot& slot_of(name_id id) const {
    const auto number = static_cast<std::size_t>(id);
    return pages_[std::bit_width(number)][number - std::bit_floor(number)];
  }

  name_id add_slot();
  name_id vacant_id();
  void forget_unused();
  void rebuild_index();

  mutable std::array<huge_vector<slot>, 33> pages_;
  std::uint64_t slot_count_ = 0;  // The first is `none`.
  std::vector<name_id> vacant_;
  std::vector<name_index::entry> unused_;  // A few wait here while their places in the index are fetched.
  name_index index_;
};

}  // namespace validator
