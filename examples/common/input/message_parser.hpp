#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "input/field.hpp"

namespace input {

/// Reads named fields from one message at a time, such as Kafka's: a JSON object, or a CSV row. A message has no
/// header, so a row's columns are the fields in the order given, and optional ones at the end may be left off.
class message_parser {
 public:
  explicit message_parser(std::vector<field> fields);
  message_parser(message_parser&&) noexcept;
  message_parser& operator=(message_parser&&) noexcept;
  ~message_parser();

  /// False if the message is bad. It needs no padding, and need not outlive the call.
  [[nodiscard]] bool parse(std::string_view message);

  /// As `reader`'s, and valid until the next call of `parse`.
  [[nodiscard]] std::span<const std::string_view> values() const noexcept;
  [[nodiscard]] std::string_view problem() const noexcept;

 private:
  class state;
  std::unique_ptr<state> state_;
};

}  // namespace input
