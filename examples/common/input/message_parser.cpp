#include "input/message_parser.hpp"

#include <utility>

#include "input/text.hpp"

namespace input {

message_parser::message_parser(selection wanted) : picked_{std::move(wanted)} {
  if (!picked_.patterns().empty()) patterns_.emplace(picked_);
}

bool message_parser::parse(std::string_view message) {
  if (message.size() > max_line_bytes) return picked_.fail_as_overlong();
  message = without_byte_order_mark(message);
  if (trim(message).empty()) return picked_.fail("the message is empty");
  const std::string_view text{padded_.assign(message).append(padding, '\0').data(), message.size()};

  if (patterns_) return patterns_->parse(trim(text));
  if (const char first = trim(text).front(); first == '{' || first == '[') return json_.parse(text);
  csv_.use_field_order(text);
  return csv_.parse(text);
}

}  // namespace input
