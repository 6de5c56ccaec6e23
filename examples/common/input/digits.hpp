#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "input/text.hpp"

namespace input {

/// Removes the digits that `text` starts with, and gives them.
inline std::string_view take_digits(std::string_view& text) noexcept {
  std::size_t size = 0;
  while (size < text.size() && is_digit(text[size])) ++size;
  const std::string_view taken = text.substr(0, size);
  text.remove_prefix(size);
  return taken;
}

/// Appends `digits` to `number`, cut or filled with zeros to so many `places`.
inline std::uint64_t append_digits(std::uint64_t number, std::string_view digits, std::size_t places) noexcept {
  for (const char digit : digits.substr(0, places)) number = number * 10 + static_cast<unsigned>(digit - '0');
  for (std::size_t i = digits.size(); i < places; ++i) number *= 10;
  return number;
}

/// Removes the point or comma that `text` starts with, if digits follow, and those too. They are a second's fraction.
inline std::chrono::nanoseconds take_fraction(std::string_view& text) noexcept {
  static constexpr std::array worth{0, 100'000'000, 10'000'000, 1'000'000, 100'000, 10'000, 1000, 100, 10, 1};
  if (text.size() < 2 || (text[0] != '.' && text[0] != ',') || !is_digit(text[1])) return {};
  int sum = 0;
  std::size_t at = 1;
  for (; at < text.size() && is_digit(text[at]); ++at) sum += at < worth.size() ? (text[at] - '0') * worth[at] : 0;
  text.remove_prefix(at);
  return std::chrono::nanoseconds{sum};
}

/// Right for up to 19 digits.
inline std::uint64_t value_of(std::string_view digits) noexcept { return append_digits(0, digits, digits.size()); }

}  // namespace input
