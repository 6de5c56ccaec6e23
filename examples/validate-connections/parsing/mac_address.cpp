#include "parsing/mac_address.hpp"

#include <cstddef>

namespace validator {
namespace {

constexpr std::size_t mac_digits = 12;
constexpr std::size_t printed_size = 17;
constexpr std::string_view hex_digits = "0123456789abcdef";

// What a character can be in an address: a digit, given by its value, or one of these.
constexpr std::uint8_t separator = 0x10;
constexpr std::uint8_t foreign = 0x20;

constexpr auto classes = [] {
  std::array<std::uint8_t, 256> table{};
  table.fill(foreign);
  for (const char c : std::string_view(" :-._/,;|")) table[static_cast<unsigned char>(c)] = separator;
  for (std::uint8_t value = 0; value < 16; ++value) {
    table[static_cast<unsigned char>(hex_digits[value])] = value;
    table[static_cast<unsigned char>("0123456789ABCDEF"[value])] = value;
  }
  return table;
}();

unsigned class_of(char c) { return classes[static_cast<unsigned char>(c)]; }

/// Twelve digits in groups of equal size. Groups of three would take 192.168.100.200 for an address.
template <std::size_t GroupSize>
std::optional<mac_address> parse_groups(std::string_view text) {
  std::uint64_t bits = 0;
  unsigned faults = 0;
#pragma GCC unroll 12
  for (std::size_t digit = 0; digit < mac_digits; ++digit) {
    const std::size_t at = digit + digit / GroupSize;
    if (digit != 0 && digit % GroupSize == 0) faults |= class_of(text[at - 1]) ^ separator;
    faults |= class_of(text[at]) & (separator | foreign);
    bits = bits << 4 | class_of(text[at]);
  }
  return faults == 0 ? std::optional(mac_address{bits}) : std::nullopt;
}

/// "2:0:5e:10:0:1", as the BSDs print it.
std::optional<mac_address> parse_unpadded(std::string_view text) {
  std::uint64_t bits = 0;
  std::size_t at = 0;
  const auto at_digit = [&] { return at < text.size() && class_of(text[at]) < separator; };
  for (int byte = 0; byte < 6; ++byte) {
    if (byte != 0) {
      if (!text.substr(at).starts_with(':')) return std::nullopt;
      ++at;
    }
    if (!at_digit()) return std::nullopt;
    unsigned value = class_of(text[at++]);
    if (at_digit()) value = value << 4 | class_of(text[at++]);
    bits = bits << 8 | value;
  }
  return at == text.size() ? std::optional(mac_address{bits}) : std::nullopt;
}

}  // namespace

std::optional<mac_address> parse_mac(std::string_view text) noexcept {
  if (text.size() == printed_size) return parse_groups<2>(text);
  if (const auto unpadded = parse_unpadded(text)) return unpadded;
  if (text.size() == mac_digits) return parse_groups<12>(text);
  if (text.size() == mac_digits + 1) return parse_groups<6>(text);
  if (text.size() == mac_digits + 2) return parse_groups<4>(text);
  return std::nullopt;
}

std::array<char, printed_size> format_mac(mac_address address) noexcept {
  std::array<char, printed_size> text{};
  text.fill(':');
#pragma GCC unroll 12
  for (std::size_t digit = 0; digit < mac_digits; ++digit) {
    text[digit + digit / 2] = hex_digits[static_cast<std::uint64_t>(address) >> (44 - 4 * digit) & 15];
  }
  return text;
}

}  // namespace validator
