#include "state/name_table.hpp"

namespace validator {

name_id name_table::acquire(std::string_view name) {
  if (name.empty()) return name_id::none;
  auto found = index_.find(name);
  if (found == index_.end()) {
    if (vacant_.empty()) {
      vacant_.push_back(static_cast<name_id>(rows_.size()));
      rows_.emplace_back();
    }
    found = index_.emplace(rows_.edit(static_cast<std::size_t>(vacant_.back())).text = name, vacant_.back()).first;
    vacant_.pop_back();
    text_bytes_ += name.size();
  }
  use(found->second);
  return found->second;
}

void name_table::release(name_id id, std::size_t uses) {
  const auto number = static_cast<std::size_t>(id);
  if (id == name_id::none) return;
  rows_[number].uses -= uses;
  if (rows_[number].uses != 0) return;
  index_.erase(rows_[number].text);
  text_bytes_ -= rows_[number].text.size();
  std::string().swap(rows_.edit(number).text);
  vacant_.push_back(id);
}

void name_table::reindex() {
  for (std::size_t number = 1; number < rows_.size(); ++number) {
    rows_[number].uses = 0;
    text_bytes_ += rows_[number].text.size();
    if (rows_[number].text.empty()) {
      vacant_.push_back(static_cast<name_id>(number));
    } else {
      index_.emplace(rows_[number].text, static_cast<name_id>(number));
    }
  }
}

}  // namespace validator
