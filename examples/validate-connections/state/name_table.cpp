#include "state/name_table.hpp"

#include <limits>
#include <stdexcept>

namespace validator {

name_id name_table::acquire(const hashed_name& name, std::uint32_t& new_bytes) {
  if (name.text.empty()) return name_id::none;
  name_id id = index_.find(name.hash, [&](name_id known) { return (*this)[known] == name.text; });
  if (id == name_id::none) {
    id = vacant_id();
    slot_of(id).name.assign(name.text.begin(), name.text.end());
    index_.insert({id, name.hash});
  }
  if (slot_of(id).uses++ == 0) {
    new_bytes += static_cast<std::uint32_t>(sizeof(slot) + 3 * sizeof(name_index::entry) + name.text.size());
  }
  return id;
}

void name_table::release(name_id id, std::size_t uses) {
  constexpr std::size_t most_unused = 16;
  if (id == name_id::none) return;
  slot_of(id).uses -= uses;
  if (slot_of(id).uses != 0) return;
  unused_.push_back({id, hashed_name((*this)[id]).hash});
  index_.prefetch(unused_.back().hash);
  if (unused_.size() == most_unused) forget_unused();
}

void name_table::forget_unused() {
  for (const name_index::entry& each : unused_) {
    slot& filed = slot_of(each.id);
    if (filed.uses != 0 || filed.name.empty()) continue;  // It has been used again since, or is listed twice.
    index_.erase(each);
    filed.name.clear();
    filed.name.shrink_to_fit();
    vacant_.push_back(each.id);
  }
  unused_.clear();
}

name_id name_table::add_slot() {
  if (slot_count_ > std::numeric_limits<std::uint32_t>::max()) throw std::length_error("too many names are held");
  huge_vector<slot>& page = pages_[std::bit_width(slot_count_)];
  page.reserve(std::bit_floor(slot_count_));
  page.emplace_back();
  return static_cast<name_id>(slot_count_++);
}

name_id name_table::vacant_id() {
  if (vacant_.empty()) return add_slot();
  const name_id id = vacant_.back();
  vacant_.pop_back();
  if (!vacant_.empty()) prefetch_slot(vacant_.back());
  return id;
}

void name_table::rebuild_index() {
  index_ = {};
  vacant_.clear();
  unused_.clear();
  for (std::size_t number = 1; number < slot_count_; ++number) {
    const auto id = static_cast<name_id>(number);
    if (slot_of(id).uses == 0) {
      vacant_.push_back(id);
    } else {
      index_.insert({id, hashed_name((*this)[id]).hash});
    }
  }
}

}  // namespace validator
