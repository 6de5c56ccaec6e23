#include "input/text.hpp"

#include <simdjson.h>

namespace input {

std::string_view trim_slowly(std::string_view text) noexcept {
  constexpr std::string_view no_break = "\xC2\xA0";
  while (!text.empty() && (is_space(text.front()) || text.starts_with(no_break))) {
    text.remove_prefix(is_space(text.front()) ? 1 : no_break.size());
  }
  while (!text.empty() && (is_space(text.back()) || text.ends_with(no_break))) {
    text.remove_suffix(is_space(text.back()) ? 1 : no_break.size());
  }
  return text;
}

bool is_utf8(std::string_view text) noexcept { return simdjson::validate_utf8(text); }

std::string quote(std::string_view text) {
  constexpr std::size_t longest = 60;
  constexpr std::string_view hex_digits = "0123456789abcdef";
  const auto continues_character = [&](std::size_t i) { return (static_cast<unsigned char>(text[i]) & 0xC0U) == 0x80; };

  std::size_t size = std::min(text.size(), longest);
  while (size < text.size() && size > longest - 3 && continues_character(size)) --size;
  const std::string_view shown = text.substr(0, size);
  const bool printable = is_utf8(shown);

  std::string quoted = "\"";
  for (const char c : shown) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte < 0x20 || byte == 0x7F || (byte > 0x7F && !printable)) {
      quoted += {'\\', 'x', hex_digits[byte / 16], hex_digits[byte % 16]};
    } else {
      quoted += c;
    }
  }
  return quoted + (size < text.size() ? "...\"" : "\"");
}

}  // namespace input
