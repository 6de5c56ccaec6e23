#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "input/picked_fields.hpp"

namespace input {

/// The end of the JSON number, `true`, `false` or `null` that starts at `at` in a padded line, or null if none does.
[[nodiscard]] const char* skip_json_scalar(const char* at, const char* end) noexcept;

/// The lines of a log differ in their values, and seldom in what stands between them. This keeps those in-between
/// texts, from lines that simdjson has accepted, as a tree:
///
///     {"client":"  <string>  ","time":  <scalar>  ,"step":"  <string>  "}
///                                                                      ","result":"  <string>  "}
///
/// A line that follows a path to its end, with a well-formed value in each gap, is valid JSON with the same members.
/// So it can be read in one pass, with no names to look up. Any other line is left to simdjson.
class json_shapes {
 public:
  enum class kind : std::uint8_t { string, scalar, end };

  struct value {
    std::string_view text;  ///< Within the line. A string's is what stands between its quotes.
    json_shapes::kind kind;
    std::size_t field;
  };

  /// Lines with more values are not learnt.
  static constexpr std::size_t max_values = 250;

  json_shapes();

  /// `values` are all of the line's, in order.
  void learn(std::string_view line, std::span<const value> values);

  /// Sets the fields, if the padded `line` has a known shape and no escapes in its values.
  [[nodiscard]] bool match(std::string_view line, picked_fields& picked) const noexcept;

 private:
  /// Some fixed text, and the value that follows it. Links are indexes, and 0 is none.
  struct node {
    std::size_t text_offset = 0;
    std::size_t text_size = 0;
    std::size_t field = 0;
    std::size_t next = 0;
    std::size_t alternative = 0;
    json_shapes::kind kind = kind::end;
  };

  void forget();
  std::size_t extend(std::size_t parent, std::string_view text, kind what, std::size_t field);
  const char* match(const node& step, const char* at, const char* end, picked_fields& picked) const noexcept;

  std::vector<node> nodes_;  // The first is the root.
  std::string texts_;        // Ends in padding.
};

}  // namespace input
