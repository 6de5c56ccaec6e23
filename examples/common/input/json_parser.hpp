#pragma once

#include <memory>
#include <string_view>

#include "input/json_shapes.hpp"
#include "input/picked_fields.hpp"

namespace input {

/// Picks fields from one JSON object at a time, and checks all of it.
class json_parser {
 public:
  explicit json_parser(picked_fields& picked);
  json_parser(const json_parser&) = delete;
  json_parser& operator=(const json_parser&) = delete;
  ~json_parser();

  /// `line` must be padded. False if it is bad.
  [[nodiscard]] bool parse(std::string_view line) {
    picked_.clear();
    return (shapes_.match(line, picked_) || parse_and_learn(line)) && picked_.complete();
  }

 private:
  bool parse_and_learn(std::string_view line);

  class walk;
  picked_fields& picked_;
  json_shapes shapes_;
  std::unique_ptr<walk> walk_;
};

}  // namespace input
