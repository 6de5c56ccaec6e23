#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "input/picked_fields.hpp"

namespace input {

/// Picks fields from one JSON object at a time, and checks all of it.
class json_parser {
 public:
  explicit json_parser(picked_fields& picked);
  json_parser(const json_parser&) = delete;
  json_parser& operator=(const json_parser&) = delete;
  ~json_parser();

  /// `line` must be padded. False if it is bad. `ahead` is the line with any that follow it in memory, and will be
  /// given next.
  [[nodiscard]] bool parse(std::string_view line, std::string_view ahead = {});
  /// Of the members of the first valid line, or of the last that lacked a field.
  [[nodiscard]] const std::vector<std::string>& names() const noexcept { return names_; }

 private:
  class walk;
  picked_fields& picked_;
  std::unique_ptr<walk> walk_;
  std::vector<std::string> names_;
};

}  // namespace input
