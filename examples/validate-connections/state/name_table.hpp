#pragma once

#include <cstddef>
#include <cstdint>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include <boost/container/small_vector.hpp>
#include <boost/serialization/version.hpp>
#include <boost/unordered/unordered_flat_set.hpp>
#include <seriate/row_table.hpp>
#include <seriate/types/key_hash.hpp>

namespace validator {

/// The number under which a `name_table` keeps a name.
enum class name_id : std::uint32_t { none = 0 };

struct name_row {
  boost::container::small_vector<char, 40> letters;  ///< Most names fit, which saves a cache miss and an allocation.
  mutable std::uint64_t uses = 0;
  mutable name_id id{};
  mutable std::uint32_t hash = 0;

  [[nodiscard]] std::string_view text() const { return {letters.data(), letters.size()}; }
  void prefetch() const { __builtin_prefetch(this), __builtin_prefetch(&hash); }

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    std::string name(text());
    archive & name;
    if (Archive::is_loading::value) letters.assign(name.begin(), name.end());
  }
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
  [[nodiscard]] std::string_view operator[](name_id id) const { return rows_[static_cast<std::size_t>(id)].text(); }

  /// These bring a name into the cache.
  void prefetch(std::string_view name) const;
  void prefetch(name_id id) const { rows_[static_cast<std::size_t>(id)].prefetch(); }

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
      each.serialize(archive, 0);
      archive & each.uses;
      if (each.uses == 0) each.letters.clear();
    }
  }

 private:
  /// With no name, it fetches the first row that may have this hash.
  struct sought {
    std::string_view name;
    std::uint32_t hash;
  };

  /// The index has only pointers, which keeps it in the cache. This both hashes and compares them.
  struct by_text {
    using is_transparent = void;
    std::size_t operator()(const auto* name) const { return name->hash; }
    bool operator()(const name_row* a, const name_row* b) const { return a == b; }
    bool operator()(const sought* a, const name_row* b) const {
      b->prefetch();
      return a->name.empty() || a->name == b->text();
    }
  };

  [[nodiscard]] std::uint32_t hash(std::string_view name) const {
    return static_cast<std::uint32_t>(seriate::key_hash{}(name, seed_));
  }

  seriate::row_table<name_row> rows_;  // The first is `none`.
  std::vector<name_id> vacant_;
  std::size_t text_bytes_ = 0;
  boost::unordered_flat_set<const name_row*, by_text, by_text> index_;
  std::uint64_t seed_ = std::random_device{}();  // So that nobody can choose names that collide.
};

}  // namespace validator

BOOST_CLASS_VERSION(validator::name_table, 1)
