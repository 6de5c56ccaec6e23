#include "input/picked_fields.hpp"

namespace input {

picked_fields::picked_fields(std::vector<field> fields) : fields_{std::move(fields)}, values_(fields_.size() + 1) {
  for (std::size_t i = 0; i < fields_.size(); ++i) {
    fields_[i].name = std::string{trim(fields_[i].name)};
    if (fields_[i].required) required_.push_back(i);
    if (const std::size_t first = find(fields_[i].name); first < i) namesakes_.emplace_back(i, first);
  }
}

std::size_t picked_fields::find(std::string_view name) const noexcept {
  name = trim(name);
  if (name.empty()) return unwanted();
  const auto found = std::ranges::find_if(fields_, [&](const field& f) { return equal_in_any_case(f.name, name); });
  return static_cast<std::size_t>(found - fields_.begin());
}

std::string picked_fields::describe(std::size_t index) const {
  const field& wanted = fields_[index];
  return quote(wanted.name) + (wanted.flag.empty() ? "" : " (" + wanted.flag + ")");
}

bool picked_fields::fail(std::string problem) {
  problem_ = std::move(problem);
  return false;
}

bool picked_fields::fail_as_overlong() {
  return fail("longer than the limit of " + std::to_string(max_line_bytes >> 20U) + " MiB");
}

bool picked_fields::lacks(std::size_t index) { return fail("no value for " + describe(index)); }

}  // namespace input
