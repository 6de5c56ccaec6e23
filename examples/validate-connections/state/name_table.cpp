#include "state/name_table.hpp"

#include <memory>
#include <tuple>

namespace validator {

name_id name_table::acquire(std::string_view name) {
  if (name.empty()) return name_id::none;
  const sought wanted{name, hash(name)};
  if (const auto found = index_.find(&wanted); found != index_.end()) return ++(*found)->uses, (*found)->id;
  if (vacant_.empty()) {
    vacant_.push_back(static_cast<name_id>(rows_.size()));
    rows_.emplace_back();
  }
  name_row& added = rows_.edit(static_cast<std::size_t>(vacant_.back()));
  added.letters.assign(name.begin(), name.end());
  std::tie(added.uses, added.id, added.hash) = std::tuple(1U, vacant_.back(), wanted.hash);
  index_.insert(&added);
  vacant_.pop_back();
  text_bytes_ += name.size();
  return added.id;
}

void name_table::prefetch(std::string_view name) const {
  const sought wanted{{}, hash(name)};
  [[maybe_unused]] const volatile bool found = index_.contains(&wanted);
}

void name_table::release(name_id id, std::size_t uses) {
  const auto number = static_cast<std::size_t>(id);
  if (id == name_id::none) return;
  rows_[number].uses -= uses;
  if (rows_[number].uses != 0) return;
  index_.erase(&rows_[number]);
  text_bytes_ -= rows_[number].text().size();
  name_row& vacated = rows_.edit(number);
  std::destroy_at(&vacated);  // Assigning would keep the memory of a long name.
  std::construct_at(&vacated);
  vacant_.push_back(id);
}

void name_table::reindex() {
  for (std::size_t number = 1; number < rows_.size(); ++number) {
    rows_[number].uses = 0;
    text_bytes_ += rows_[number].text().size();
    if (rows_[number].text().empty()) {
      vacant_.push_back(static_cast<name_id>(number));
    } else {
      rows_[number].id = static_cast<name_id>(number);
      rows_[number].hash = hash(rows_[number].text());
      index_.insert(&rows_[number]);
    }
  }
}

}  // namespace validator
