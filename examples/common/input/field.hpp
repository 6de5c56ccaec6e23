#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace input {

/// A longer line is a bad line, and is never held in memory whole.
inline constexpr std::size_t max_line_bytes = std::size_t{1} << 20;
/// A line of JSON that nests deeper is a bad line.
inline constexpr std::size_t max_nesting = 64;
/// Readable bytes after each line that a parser is given, for simdjson.
inline constexpr std::size_t padding = 64;

/// A CSV column, JSON member or pattern's group to pick from each record.
struct field {
  std::string name;      ///< Matches in any case. `a.b` also reaches into JSON, and `a+b` joins two with a space.
  bool required = true;  ///< If so, a record in which it is absent, null or empty is a bad line.
  std::string flag{};    ///< The option that sets the name, such as "--time-field", for messages.
  /// For an optional field that some file must have. Each file that lacks it counts this down, and the last is refused.
  std::shared_ptr<std::atomic<std::size_t>> files_left{};
};

/// What to take from the input.
struct selection {
  std::vector<field> fields;
  /// If there are any, the input is a text log. See `pattern_parser`.
  std::vector<std::string> patterns{};
  /// Values that belong in the field at `telltale_field`. A record that lacks that field, and has one of them under a
  /// name that was not asked for, is a bad line: the field's name must be wrong.
  std::vector<std::string> telltales{};
  std::size_t telltale_field = 0;
};

/// The input as a whole can't be read. The message names the file and the cause.
class error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace input
