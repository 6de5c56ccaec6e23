#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace validator {

/// The 48 bits of a MAC address.
enum class mac_address : std::uint64_t {};

/// Reads 02:00:5e:10:00:01, 02-00-5E-10-00-01, 0200.5e10.0001, 02005e100001 and the like.
[[nodiscard]] std::optional<mac_address> parse_mac(std::string_view text);

/// "02:00:5e:10:00:01"
[[nodiscard]] std::array<char, 17> format_mac(mac_address address) noexcept;

}  // namespace validator
