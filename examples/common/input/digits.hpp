#pragma once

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

/// Right for up to 19 digits.
inline std::uint64_t value_of(std::string_view digits) noexcept { return append_digits(0, digits, digits.size()); }

}  // namespace input
