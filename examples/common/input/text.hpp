#pragma once

#include <algorithm>
#include <array>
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

/// Text from the input, made fit for a message: in quotes, cut short if long, with control characters escaped.
[[nodiscard]] std::string quote(std::string_view text);

/// The same for the first `most_quoted` of several, with commas between them.
inline constexpr std::size_t most_quoted = 40;
[[nodiscard]] std::string quote_all(std::span<const std::string> names);

}  // namespace input
