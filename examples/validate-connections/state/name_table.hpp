#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <boost/container/deque.hpp>
#include <boost/container/small_vector.hpp>
#include <boost/unordered/unordered_flat_set.hpp>

#include "judging/client.hpp"

namespace validator {

/// Lets a record hold a name of any length in four bytes. A name is forgotten when the last record that uses it has
/// left, and its number is used again, so the table's size follows the events held and not the names ever seen.
class name_table {
 public:
  /// Counts one more use of a name, and adds its memory to `new_bytes` if it is the first. The empty name is `none`.
  [[nodiscard]] name_id acquire(std::string_view name, std::uint32_t& new_bytes);
  void release(name_id id, std::size_t uses = 1);

  /// Valid until the name is forgotten.
  [[nodiscard]] std::string_view operator[](name_id id) const {
    const auto& name = slots_[static_cast<std::size_t>(id)].name;
    return {name.data(), name.size()};
  }

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    std::uint64_t count = slots_.size();
    archive & count;
    slots_.resize(count);
    std::string text;
    for (slot& each : slots_) {
      text.assign(each.name.begin(), each.name.end());
      archive & text & each.uses;
      if constexpr (Archive::is_loading::value) each.name.assign(text.begin(), text.end());
    }
    if constexpr (Archive::is_loading::value) rebuild_index();
  }

 private:
  /// Most names fit inside it, and so cost no allocation and no further cache miss.
  struct slot {
    std::uint64_t uses = 0;
    boost::container::small_vector<char, 32> name;
  };
  /// It grows without moving what it holds.
  using slot_list =
      boost::container::deque<slot, void, boost::container::deque_options_t<boost::container::block_size<256>>>;

  // The index keeps each name's hash, so that it can grow without reading the names.
  struct filed {
    name_id id;
    std::uint32_t hash;
  };
  struct sought {
    std::string_view name;
    std::uint32_t hash;
    const name_table& table;
  };
  struct stored_hash {
    using is_transparent = void;
    std::size_t operator()(const auto& key) const { return key.hash; }
  };
  struct same_name {
    using is_transparent = void;
    bool operator()(const filed& a, const filed& b) const { return a.id == b.id; }
    bool operator()(const sought& a, const filed& b) const { return a.hash == b.hash && a.name == a.table[b.id]; }
  };

  name_id vacant_id();
  void rebuild_index();

  slot_list slots_ = slot_list(1);  // The first is `none`.
  std::vector<name_id> vacant_;
  boost::unordered_flat_set<filed, stored_hash, same_name> index_;
};

}  // namespace validator
