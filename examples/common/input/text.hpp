#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <cstring>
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

/// `a == b`, without the call to `memcmp`, which for a word takes longer than comparing it.
inline bool same_word(std::string_view a, std::string_view b) noexcept {
  if (a.size() != b.size()) return false;
  if (a.size() > 8 || a.size() < 2) return a.size() == 1 ? a[0] == b[0] : a == b;
  const auto ends_agree = [&](std::size_t n) {
    return std::memcmp(a.data(), b.data(), n) == 0 && std::memcmp(&a[a.size() - n], &b[a.size() - n], n) == 0;
  };
  return a.size() < 4 ? ends_agree(2) : ends_agree(4);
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

/// Unicode's replacement character.
inline constexpr std::string_view bad_byte_mark = "\uFFFD";

[[nodiscard]] bool is_utf8(std::string_view text) noexcept;

/// For a line this is several times quicker than `is_utf8`. It may also look at a few bytes of the padding.
inline bool seems_ascii(std::string_view padded) noexcept {
  std::uint64_t bits = 0;
  for (std::size_t at = 0; at < padded.size(); at += 2 * sizeof bits) {
    std::array<std::uint64_t, 2> words{};
    std::memcpy(words.data(), &padded[at], sizeof words);
    bits |= words[0] | words[1];
  }
  return (bits & 0x8080'8080'8080'8080) == 0;
}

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

/// Text from the input, made fit for a message: in quotes, cut short if long, with control characters escaped.
[[nodiscard]] std::string quote(std::string_view text, std::size_t longest = 60);

/// The same for the first `most_quoted` of several, with commas between them.
inline constexpr std::size_t most_quoted = 40;
[[nodiscard]] std::string quote_all(std::span<const std::string> names);

}  // namespace input
