#pragma once

#include <cstddef>
#include <cstdint>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include <boost/serialization/version.hpp>
#include <boost/unordered/unordered_flat_map.hpp>
#include <seriate/key_hash.hpp>
#include <seriate/row_table.hpp>

namespace validator {

/// The number under which a `name_table` keeps a name.
enum class name_id : std::uint32_t { none = 0 };

struct name_row {
  std::string text;
  mutable std::uint64_t uses = 0;

  void serialize(auto& archive, unsigned /*version*/) { archive & text; }
};

/// Lets a record hold a name of any length in four bytes. A name is forgotten when the last record that uses it has
/// left, and its number is used again, so the table's size follows the events held and not the names ever seen.
class name_table {
 public:
  name_table() { rows_.emplace_back(); }

  /// Counts one more use of a name. The empty name is `none`.
  [[nodiscard]] name_id acquire(std::string_view name);
  void release(name_id id, std::size_t uses = 1);

  /// Valid until the name is forgotten.
  [[nodiscard]] std::string_view operator[](name_id id) const { return rows_[static_cast<std::size_t>(id)].text; }

  /// What the names take, with their share of the table.
  [[nodiscard]] std::size_t bytes() const { return text_bytes_ + index_.size() * 96; }

  /// Only the names are saved, and only when they change. After loading, call `reindex`, and then `use` for each name
  /// in each record.
  void reindex();
  void use(name_id id) { ++rows_[static_cast<std::size_t>(id)].uses; }

  void serialize(auto& archive, unsigned version) {
    if (version > 0) {
      archive & rows_;
      return;
    }
    std::uint64_t count = 0;
    archive & count;
    for (rows_.clear(); count > 0; --count) {
      name_row& each = rows_.emplace_back();
      archive & each.text & each.uses;
      if (each.uses == 0) each.text.clear();
    }
  }

 private:
  /// Its seed differs from run to run, so that nobody can choose names that collide.
  struct name_hash {
    std::uint64_t seed = std::random_device{}();
    std::size_t operator()(std::string_view name) const { return seriate::key_hash{}(name, seed); }
  };

  seriate::row_table<name_row> rows_;  // The first is `none`.
  std::vector<name_id> vacant_;
  std::size_t text_bytes_ = 0;
  boost::unordered_flat_map<std::string_view, name_id, name_hash> index_;
};

}  // namespace validator

BOOST_CLASS_VERSION(validator::name_table, 1)
