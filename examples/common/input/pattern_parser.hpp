#pragma once

#include <re2/re2.h>
#include <re2/set.h>

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "input/picked_fields.hpp"

namespace input {

/// Picks fields from a line of a text log. A pattern is a regular expression whose named groups are fields, and may end
/// in fixed values, as in "... => step=auth result=fail". Each field comes from the first pattern that fits the line
/// and gives it. A line that gets no value for the first field is passed over: it is a good record with no values at
/// all.
class pattern_parser {
 public:
  /// Throws `error` if a pattern is wrong, or if none gives a required field.
  explicit pattern_parser(picked_fields& picked);

  /// False if the line is bad.
  [[nodiscard]] bool parse(std::string_view line);

 private:
  struct output {
    std::size_t field;
    std::size_t group;  ///< Zero for a fixed value.
    std::string value{};
  };
  struct pattern {
    explicit pattern(const std::string& text) : expression{text, RE2::Quiet} {}
    RE2 expression;
    std::vector<output> outputs;
  };

  void add(const std::string& text, std::vector<std::string>& names);

  picked_fields& picked_;
  RE2::Set all_{RE2::Quiet, RE2::UNANCHORED};  // Says in one pass which patterns fit.
  std::deque<pattern> patterns_;
  std::string cleaned_;
  std::vector<int> fitting_;
  std::vector<re2::StringPiece> groups_;
};

/// The flags and values of a file in logs/, which the build has put into the program, or of the file at a path.
/// Throws `error` if there is neither.
[[nodiscard]] std::vector<std::pair<std::string, std::string>> read_preset(const std::string& name);

}  // namespace input
