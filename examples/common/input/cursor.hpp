#pragma once

#include <array>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "input/text.hpp"

namespace input {

/// For exponents up to 19.
inline std::uint64_t power_of_ten(std::size_t exponent) noexcept {
  static constexpr auto powers = [] {
    std::array<std::uint64_t, 20> table{1};
    for (std::size_t i = 1; i < table.size(); ++i) table[i] = table[i - 1] * 10;
    return table;
  }();
  return powers[exponent];
}

/// A run of decimal digits.
struct digits {
  std::string_view text;
  std::uint64_t value = 0;  ///< Right for up to `max_exact` of them.

  static constexpr std::size_t max_exact = 19;

  [[nodiscard]] std::size_t size() const noexcept { return text.size(); }

  /// As the digits after a point, cut or filled to so many places.
  [[nodiscard]] std::uint64_t as_decimals(std::size_t places) const noexcept {
    if (size() <= places) return value * power_of_ten(places - size());
    std::uint64_t kept = 0;
    for (const char c : text.substr(0, places)) kept = kept * 10 + static_cast<unsigned>(c - '0');
    return kept;
  }
};

/// Takes a short text apart from left to right.
class cursor {
 public:
  explicit cursor(std::string_view text) noexcept : rest_{text} {}

  [[nodiscard]] bool done() const noexcept { return rest_.empty(); }
  [[nodiscard]] std::string_view rest() const noexcept { return rest_; }
  /// The next character, or zero at the end.
  [[nodiscard]] char peek() const noexcept { return done() ? '\0' : rest_.front(); }

  /// Passes over `c` if it is next.
  bool skip(char c) noexcept {
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  /// The same for a word, in any case.
  bool skip(std::string_view word) noexcept {
    if (!equal_in_any_case(rest_.substr(0, word.size()), word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  std::string_view take_while(auto test) noexcept {
    std::size_t size = 0;
    while (size < rest_.size() && test(rest_[size])) ++size;
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  digits take_digits() noexcept {
    std::uint64_t value = 0;
    const char* const stop = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value).ptr;
    const std::string_view text = rest_.substr(0, static_cast<std::size_t>(stop - rest_.data()));
    rest_.remove_prefix(text.size());
    return {text, value};
  }

 private:
  std::string_view rest_;
};

}  // namespace input
