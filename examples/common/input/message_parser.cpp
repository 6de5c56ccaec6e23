#include "input/message_parser.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "input/csv_parser.hpp"
#include "input/json_parser.hpp"
#include "input/picked_fields.hpp"
#include "input/scan.hpp"
#include "input/text.hpp"

namespace input {

class message_parser::state {
 public:
  explicit state(std::vector<field> fields) : picked_{std::move(fields)} {}

  bool parse(std::string_view message) {
    if (message.size() > max_line_bytes) return picked_.fail_as_overlong();
    message = without_byte_order_mark(message);
    if (trim(message).empty()) return picked_.fail("the message is empty");
    if (padded_.size() < message.size() + padding) padded_.resize(message.size() + padding);
    *std::ranges::copy(message, padded_.begin()).out = '\0';
    const std::string_view text{padded_.data(), message.size()};

    if (const char first = trim(text).front(); first == '{' || first == '[') return json_.parse(text);
    csv_.use_field_order(text);
    return csv_.parse(text);
  }

  [[nodiscard]] const picked_fields& picked() const noexcept { return picked_; }

 private:
  picked_fields picked_;
  json_parser json_{picked_};
  csv_parser csv_{picked_};
  std::vector<char> padded_;
};

message_parser::message_parser(std::vector<field> fields) : state_{std::make_unique<state>(std::move(fields))} {}
message_parser::message_parser(message_parser&&) noexcept = default;
message_parser& message_parser::operator=(message_parser&&) noexcept = default;
message_parser::~message_parser() = default;

bool message_parser::parse(std::string_view message) { return state_->parse(message); }
std::span<const std::string_view> message_parser::values() const noexcept { return state_->picked().values(); }
std::string_view message_parser::problem() const noexcept { return state_->picked().problem(); }

}  // namespace input
