#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <string_view>

namespace input {

constexpr bool is_space(char c) noexcept { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; }
constexpr bool is_digit(char c) noexcept { return c >= '0' && c <= '9'; }
constexpr char to_lower(char c) noexcept { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

constexpr bool equal_in_any_case(std::string_view a, std::string_view b) noexcept {
  return a.size() == b.size() &&
         std::ranges::equal(a, b, [](char x, char y) { return x == y || to_lower(x) == to_lower(y); });
}

/// `trim`, for the rare text that needs it.
[[nodiscard]] std::string_view trim_slowly(std::string_view text) noexcept;

/// Drops the spaces around a text, the no-break ones that come with copying from a web page included.
inline std::string_view trim(std::string_view text) noexcept {
  const auto is_plain = [](char c) { return static_cast<signed char>(c) > ' '; };
  return text.empty() || (is_plain(text.front()) && is_plain(text.back())) ? text : trim_slowly(text);
}

constexpr std::string_view without_byte_order_mark(std::string_view text) noexcept {
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  if (text.starts_with(mark)) text.remove_prefix(mark.size());
  return text;
}

[[nodiscard]] bool is_utf8(std::string_view text) noexcept;

/// Text from the input, made fit for a message: in quotes, cut short if long, with control characters escaped.
[[nodiscard]] std::string quote(std::string_view text);

/// The same for the first `most_quoted` of several, with commas between them.
inline constexpr std::size_t most_quoted = 40;
[[nodiscard]] std::string quote_all(std::span<const std::string> names);

}  // namespace input
