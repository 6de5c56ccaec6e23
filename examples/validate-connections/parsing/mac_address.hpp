#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace validator {

/// The 48 bits of a MAC address.
enum class mac_address : std::uint64_t {};
/// In the place of an address. A `std::optional` would be returned through memory, which costs more than parsing.
inline constexpr mac_address no_mac{~std::uint64_t{0}};

/// Reads 02:00:5e:10:00:01, 02-00-5E-10-00-01, 0200.5e10.0001, 02005e100001 and the like.
[[nodiscard]] mac_address parse_mac(std::string_view text);

/// "02:00:5e:10:00:01"
[[nodiscard]] std::array<char, 17> format_mac(mac_address address) noexcept;

}  // namespace validator
