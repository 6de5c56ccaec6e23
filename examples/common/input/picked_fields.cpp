#include "input/picked_fields.hpp"

#include <fmt/format.h>

#include <sstream>

#include "input/text.hpp"

namespace input {

picked_fields::picked_fields(selection wanted) : wanted_{std::move(wanted)}, asked_for_{wanted_.fields.size()} {
  std::vector<field>& fields = wanted_.fields;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    fields[i].name = std::string{trim(fields[i].name)};
    if (fields[i].required) required_.push_back(i);
    if (fields[i].files_left) unseen_.push_back(i);
    if (const std::size_t first = find(fields[i].name); first < i) namesakes_.emplace_back(i, first);
    if (fields[i].name.find('+') == std::string::npos) continue;
    const std::size_t first = fields.size();
    std::istringstream parts{fields[i].name};
    for (std::string part; std::getline(parts, part, '+');) fields.push_back({part, false});
    joins_.push_back({i, first, fields.size()});
  }
  if (fields.size() > 64) throw error{"more than 64 fields are asked for"};
  values_.resize(fields.size());
}

std::size_t picked_fields::find(std::string_view name) const noexcept {
  name = trim(name);
  for (std::size_t i = 0; i < wanted_.fields.size() && !name.empty(); ++i) {
    if (equal_in_any_case(wanted_.fields[i].name, name)) return i;
  }
  return unwanted;
}

bool picked_fields::is_among(std::size_t index, std::span<const std::string> names) const {
  const auto fits = [&](const std::string& name) { return equal_in_any_case(name, (*this)[index].name); };
  if (std::ranges::any_of(names, fits)) return true;
  const auto joined = std::ranges::find(joins_, index, &join::whole);
  if (joined == joins_.end()) return false;
  for (std::size_t part = joined->first; part < joined->end; ++part) {
    if (!is_among(part, names)) return false;
  }
  return true;
}

std::vector<std::size_t> picked_fields::missing_from(std::span<const std::string> names) const {
  std::vector<std::size_t> missing = required_;
  std::erase_if(missing, [&](std::size_t index) { return is_among(index, names); });
  return missing;
}

std::string picked_fields::describe(std::size_t index) const {
  const field& wanted = (*this)[index];
  return quote(wanted.name) + (wanted.flag.empty() || !patterns().empty() ? "" : " (" + wanted.flag + ")");
}

void picked_fields::count_down(const std::string& file, std::span<const std::string> names) {
  for (const std::size_t index : std::exchange(unseen_, {})) {
    if (is_among(index, names) || --*(*this)[index].files_left != 0) continue;
    throw error{fmt::format("no line has {}; the fields of {} are {}", describe(index), file, quote_all(names))};
  }
}

void picked_fields::check_for_telltale(std::string_view name, std::string_view value) {
  if (std::ranges::any_of(wanted_.telltales, [&](const std::string& word) { return equal_in_any_case(word, value); })) {
    telltale_ = fmt::format("{} is {}", quote(name), quote(value));
  }
}

bool picked_fields::complete() {
  for (const auto& [copy, original] : namesakes_) values_[copy] = values_[original];
  for (auto& [whole, first, end, text] : joins_) {
    if (!values_[whole].empty()) continue;
    text.clear();
    for (std::size_t part = first; part < end; ++part) text.append(values_[part]) += ' ';
    values_[whole] = trim(text);
  }
  if (!unseen_.empty()) std::erase_if(unseen_, [&](std::size_t index) { return values_[index].data() != nullptr; });
  for (const std::size_t index : required_) {
    if (values_[index].empty()) return fail("no value for " + describe(index));
  }
  if (telltale_.empty() || values_[wanted_.telltale_field].data() != nullptr) return true;
  return fail(fmt::format("{}, but is not read, and there is no {}", telltale_, describe(wanted_.telltale_field)));
}

bool picked_fields::check_encoding(bool was_marked) {
  const auto bad = std::ranges::find_if(values_, [&](std::string_view value) {
    return was_marked ? value.find(bad_byte_mark) != std::string_view::npos : !is_utf8(value);
  });
  return bad == values_.end() || fail(quote(*bad) + " is not UTF-8; save the file as UTF-8");
}

bool picked_fields::fail(std::string problem) {
  problem_ = std::move(problem);
  return false;
}

bool picked_fields::fail_as_overlong() {
  return fail(fmt::format("longer than the limit of {} MiB", max_line_bytes >> 20U));
}

}  // namespace input
