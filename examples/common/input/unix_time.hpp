#pragma once

#include <optional>
#include <string_view>

#include "input/calendar_time.hpp"
#include "input/time_parser.hpp"

namespace input {

/// Sets `result` to `seconds` and `fraction` past the epoch, if that is within the years 1678 to 2261.
[[nodiscard]] time_flaw make_instant(std::chrono::seconds seconds, std::chrono::nanoseconds fraction, instant& result);

/// Reads a number with an optional sign, fraction and exponent.
class unix_time_reader {
 public:
  /// `places` are the decimal places from the unit down to the nanosecond. With none, the unit is the largest in which
  /// the number is below 10^11, which is right for all times from March 1973 on.
  explicit unix_time_reader(std::optional<std::size_t> places) : places_{places} {}

  /// Nothing if `text` is not a number at all.
  [[nodiscard]] std::optional<time_flaw> read(std::string_view text, instant& result);

 private:
  time_flaw convert(bool negative, std::string_view whole, std::string_view fraction, instant& result);

  std::optional<std::size_t> places_;
  bool counts_time_ = false;  // A number has come that could be nothing else, so the others are times too.
};

}  // namespace input
