#include "input/pattern_parser.hpp"

#include <fmt/format.h>

#include <fstream>
#include <map>
#include <sstream>

#include "input/text.hpp"

namespace input {
namespace {

/// No expression matches a byte that is not UTF-8, not even `\S`, so a name would silently end at one.
std::string with_bad_bytes_marked(std::string_view rest) {
  std::string marked;
  for (std::size_t size = 0; !rest.empty(); rest.remove_prefix(size > 4 ? 1 : size)) {
    for (size = 1; size <= 4 && !is_utf8(rest.substr(0, size));) ++size;
    marked += size > 4 ? bad_byte_mark : rest.substr(0, size);
  }
  return marked;
}

}  // namespace

pattern_parser::pattern_parser(picked_fields& picked) : picked_{picked} {
  std::vector<std::string> names;
  for (const std::string& text : picked.patterns()) add(text, names);
  if (!all_.Compile()) throw error{"the patterns are too large"};
  for (const std::size_t missing : picked.missing_from(names)) {
    throw error{fmt::format("no --pattern gives {}; name a group, as in (?P<{}>\\S+)", picked.describe(missing),
                            picked[missing].name)};
  }
  picked.count_down("--pattern", names);
}

void pattern_parser::add(const std::string& text, std::vector<std::string>& names) {
  std::string expression = text;
  re2::StringPiece fixed;
  RE2::FullMatch(text, R"((.*\S) +=>((?: +\w+=\S+)+))", &expression, &fixed);
  pattern& added = patterns_.emplace_back(expression);
  if (!added.expression.ok()) throw error{fmt::format("--pattern {}: {}", quote(text), added.expression.error())};
  all_.Add(expression, nullptr);
  for (const auto& [group, name] : added.expression.CapturingGroupNames()) {
    added.outputs.push_back({picked_.find(names.emplace_back(name)), static_cast<std::size_t>(group)});
  }
  for (std::string name, value; RE2::Consume(&fixed, R"( +(\w+)=(\S+))", &name, &value);) {
    added.outputs.push_back({picked_.find(names.emplace_back(name)), 0, value});
  }
  std::erase_if(added.outputs, [](const output& each) { return each.field == picked_fields::unwanted; });
}

bool pattern_parser::parse(std::string_view line) {
  picked_.clear();
  const bool is_damaged = !is_utf8(line);
  if (is_damaged || line.find('\x1B') != std::string_view::npos || line.find("\u00A0") != std::string_view::npos) {
    // It is in another encoding, or was copied from a terminal, with its colours, or from a web page.
    static const RE2 colour{R"(\x1B\[[\d;]*[mK])"};
    static const RE2 no_break{"\u00A0"};
    RE2::GlobalReplace(&(cleaned_ = with_bad_bytes_marked(line)), colour, "");
    RE2::GlobalReplace(&cleaned_, no_break, " ");
    line = cleaned_;
  }
  if (!all_.Match(line, &fitting_)) return true;
  std::ranges::sort(fitting_);
  const auto is_open = [&](const output& each) { return !picked_.has_value(each.field); };
  for (const int index : fitting_) {
    const auto& [expression, outputs] = patterns_[static_cast<std::size_t>(index)];
    if (std::ranges::none_of(outputs, is_open)) continue;
    const int count = expression.NumberOfCapturingGroups() + 1;
    groups_.resize(static_cast<std::size_t>(count));
    if (count > 1) expression.Match(line, 0, line.size(), RE2::UNANCHORED, groups_.data(), count);
    for (const auto& [field, group, fixed] : outputs) {
      const std::string_view value = group == 0 ? fixed : trim({groups_[group].data(), groups_[group].size()});
      if (!value.empty() && !picked_.has_value(field)) picked_.set(field, {}, value);
    }
  }
  const bool is_complete = picked_.complete();
  if (picked_.has_value(0)) return is_complete && picked_.check_encoding(is_damaged);
  picked_.clear();
  return true;
}

std::vector<std::pair<std::string, std::string>> read_preset(const std::string& name) {
  const std::map<std::string, std::string> built_in{
#include "presets.inc"
  };
  std::stringstream text;
  if (built_in.contains(name)) {
    text << built_in.at(name);
  } else if (!(text << std::ifstream{name}.rdbuf())) {
    throw error{"--logs " + quote(name) + " is not openwrt, meraki or a file of flags"};
  }
  std::vector<std::pair<std::string, std::string>> flags;
  for (std::string whole; std::getline(text, whole);) {
    const std::string_view line = trim(without_byte_order_mark(whole));
    const std::size_t end = std::min(line.find_first_of(" \t"), line.size());
    if (!line.empty() && !line.starts_with('#')) flags.emplace_back(line.substr(0, end), trim(line.substr(end)));
  }
  return flags;
}

}  // namespace input
