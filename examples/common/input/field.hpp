#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>

namespace input {

/// A longer line is a bad line, and is never held in memory whole.
inline constexpr std::size_t max_line_bytes = std::size_t{1} << 20;
/// A line of JSON that nests deeper is a bad line.
inline constexpr std::size_t max_nesting = 64;

/// A CSV column or JSON member to pick from each record.
struct field {
  std::string name;      ///< Matches in any case, with or without spaces around it. `a.b` also reaches into JSON.
  bool required = true;  ///< If so, a record in which it is absent, null or empty is a bad line.
  std::string flag{};    ///< The option that sets the name, such as "--time-field", for messages.
};

/// The input as a whole can't be read. The message names the file and the cause.
class error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace input
