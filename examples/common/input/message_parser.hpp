#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "input/csv_parser.hpp"
#include "input/json_parser.hpp"
#include "input/pattern_parser.hpp"

namespace input {

/// Reads named fields from one message at a time, such as Kafka's: a JSON object, a CSV row or a line of a log. A
/// message has no header, so a row's columns are the fields in the order given, and optional ones at the end may be
/// left off.
class message_parser {
 public:
  explicit message_parser(selection wanted);

  /// False if the message is bad. It needs no padding, and need not outlive the call.
  [[nodiscard]] bool parse(std::string_view message);

  /// As `reader`'s, and valid until the next call of `parse`.
  [[nodiscard]] std::span<const std::string_view> values() const noexcept { return picked_.values(); }
  [[nodiscard]] std::string_view problem() const noexcept { return picked_.problem(); }

 private:
  picked_fields picked_;
  json_parser json_{picked_};
  csv_parser csv_{picked_};
  std::optional<pattern_parser> patterns_;
  std::string padded_;
};

}  // namespace input
