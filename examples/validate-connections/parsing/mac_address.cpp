#include "parsing/mac_address.hpp"

#include <algorithm>
#include <cstddef>

#include "judging/steps.hpp"

namespace validator {
namespace {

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

/// Twelve digits in groups of equal size. Groups of three would take 192.168.100.200 for an address.
template <std::size_t GroupSize>
mac_address parse_groups(std::string_view text) {
  const auto class_at = [&](std::size_t at) -> unsigned { return classes[static_cast<unsigned char>(text[at])]; };
  std::uint64_t bits = 0;
  unsigned faults = 0;
#pragma GCC unroll 12
  for (std::size_t digit = 0; digit < 12; ++digit) {
    const std::size_t at = digit + digit / GroupSize;
    if (digit != 0 && digit % GroupSize == 0) faults |= class_at(at - 1) ^ separator;
    faults |= class_at(at) & (separator | foreign);
    bits = bits << 4 | class_at(at);
  }
  return faults == 0 ? mac_address{bits} : no_mac;
}

}  // namespace

mac_address parse_mac(std::string_view text) {
  if (text.size() == 17) return parse_groups<2>(text);
  if (text.size() < 17 && std::ranges::count(text, ':') == 5) {  // "2:0:5e:10:0:1", as the BSDs print it.
    std::string padded;
    for (const std::string& part : split(text, ':')) padded.append(part.size() == 1 ? "0" : "").append(part) += ':';
    return padded.size() == 18 ? parse_groups<2>(padded) : no_mac;
  }
  if (text.size() == 14) return parse_groups<4>(text);
  if (text.size() == 13) return parse_groups<6>(text);
  return text.size() == 12 ? parse_groups<12>(text) : no_mac;
}

std::array<char, 17> format_mac(mac_address address) noexcept {
  std::array<char, 17> text{};
  text.fill(':');
  for (std::size_t digit = 0; digit < 12; ++digit) {
    text[digit + digit / 2] = hex_digits[static_cast<std::uint64_t>(address) >> (44 - 4 * digit) & 15];
  }
  return text;
}

}  // namespace validator
