#include "state/name_table.hpp"

#include <limits>
#include <stdexcept>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace validator {
namespace {

std::uint32_t hash_of(std::string_view name) {
  return static_cast<std::uint32_t>(XXH3_64bits(name.data(), name.size()));
}

}  // namespace

name_id name_table::acquire(std::string_view name, std::uint32_t& new_bytes) {
  if (name.empty()) return name_id::none;
  const sought key{name, hash_of(name), *this};
  if (const auto found = index_.find(key); found != index_.end()) {
    ++slots_[static_cast<std::size_t>(found->id)].uses;
    return found->id;
  }
  const name_id id = vacant_id();
  slot& taken = slots_[static_cast<std::size_t>(id)];
  taken.name.assign(name.begin(), name.end());
  taken.uses = 1;
  index_.insert({id, key.hash});
  new_bytes += static_cast<std::uint32_t>(sizeof(slot) + 2 * sizeof(filed) + name.size());
  return id;
}

void name_table::release(name_id id, std::size_t uses) {
  if (id == name_id::none) return;
  slot& used = slots_[static_cast<std::size_t>(id)];
  used.uses -= uses;
  if (used.uses != 0) return;
  index_.erase(filed{id, hash_of((*this)[id])});
  used.name.clear();
  used.name.shrink_to_fit();
  vacant_.push_back(id);
}

name_id name_table::vacant_id() {
  if (!vacant_.empty()) {
    const name_id id = vacant_.back();
    vacant_.pop_back();
    return id;
  }
  if (slots_.size() > std::numeric_limits<std::uint32_t>::max()) throw std::length_error("too many names are held");
  slots_.emplace_back();
  return static_cast<name_id>(slots_.size() - 1);
}

void name_table::rebuild_index() {
  index_.clear();
  vacant_.clear();
  for (std::size_t number = 1; number < slots_.size(); ++number) {
    const auto id = static_cast<name_id>(number);
    if (slots_[number].uses == 0) {
      vacant_.push_back(id);
    } else {
      index_.insert({id, hash_of((*this)[id])});
    }
  }
}

}  // namespace validator
