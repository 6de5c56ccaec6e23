#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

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

  /// Valid until the table changes.
  [[nodiscard]] std::string_view operator[](name_id id) const { return slots_[static_cast<std::size_t>(id)].name; }
  [[nodiscard]] std::size_t size() const { return index_.size(); }

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & slots_;
    if constexpr (Archive::is_loading::value) rebuild_index();
  }

 private:
  struct slot {
    std::string name;
    std::uint64_t uses = 0;

    template <class Archive>
    void serialize(Archive& archive, unsigned /*version*/) {
      archive & name & uses;
    }
  };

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

  std::vector<slot> slots_ = std::vector<slot>(1);  // The first is `none`.
  std::vector<name_id> vacant_;
  boost::unordered_flat_set<filed, stored_hash, same_name> index_;
};

}  // namespace validator
