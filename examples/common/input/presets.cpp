#include "input/presets.hpp"

#include <algorithm>
#include <fstream>
#include <map>
#include <sstream>

#include "input/field.hpp"
#include "input/text.hpp"

namespace input {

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
