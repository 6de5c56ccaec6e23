#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "input/reader.hpp"

namespace input::testing {

using transcript = std::vector<std::string>;

inline selection key_time_note() { return {{{"key", true, "--key-field"}, {"time"}, {"note", false}}}; }

inline std::string joined(std::span<const std::string_view> values) {
  std::string text;
  for (const std::string_view& value : values) text.append(&value == values.data() ? "" : "|").append(value);
  return text;
}

/// "a|1|note" for a record, and "3: cause" for a bad line.
inline std::string entry(const reader& in, status found) {
  if (found == status::record) return joined(in.values());
  return std::to_string(in.line_number()).append(": ").append(in.problem());
}

/// All that there is to read just now.
inline transcript drain(reader& in) {
  transcript all;
  for (status found = in.next(); found == status::record || found == status::bad_line; found = in.next()) {
    all.push_back(entry(in, found));
  }
  return all;
}

}  // namespace input::testing
