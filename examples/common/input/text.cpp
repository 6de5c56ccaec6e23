#include "input/text.hpp"

#include <fmt/format.h>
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

std::string quote(std::string_view text, std::size_t longest) {
  const auto continues_character = [&](std::size_t i) { return (static_cast<unsigned char>(text[i]) & 0xC0U) == 0x80; };
  std::size_t size = std::min(text.size(), longest);
  while (size < text.size() && size > longest - 3 && continues_character(size)) --size;
  return fmt::format("{:?}", std::string{text.substr(0, size)} + (size < text.size() ? "..." : ""));
}

std::string quote_all(std::span<const std::string> names) {
  std::string list;
  for (const std::string& name : names.first(std::min(names.size(), most_quoted))) {
    list.append(list.empty() ? "" : ", ").append(quote(name));
  }
  return names.size() > most_quoted ? list + ", ..." : list;
}

}  // namespace input
