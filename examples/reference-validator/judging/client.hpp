#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace validator {

/// The 48 bits of a MAC address.
enum class mac_address : std::uint64_t {};

/// Reads 02:00:5e:10:00:01, 02-00-5E-10-00-01, 0200.5e10.0001, 02005e100001 and the like.
[[nodiscard]] std::optional<mac_address> parse_mac(std::string_view text) noexcept;

/// "02:00:5e:10:00:01"
[[nodiscard]] std::array<char, 17> format_mac(mac_address address) noexcept;

/// The number under which a `name_table` keeps a name.
enum class name_id : std::uint32_t { none = 0 };

/// A client in eight bytes: its MAC address, or the number of any other name.
class client_id {
 public:
  constexpr client_id() = default;
  constexpr explicit client_id(mac_address address) : bits_(static_cast<std::uint64_t>(address)) {}
  constexpr explicit client_id(name_id name) : bits_(named | static_cast<std::uint64_t>(name)) {}

  [[nodiscard]] constexpr bool is_mac() const { return bits_ < named; }
  [[nodiscard]] constexpr mac_address mac() const { return mac_address{bits_}; }
  [[nodiscard]] constexpr name_id name() const {
    return is_mac() ? name_id::none : static_cast<name_id>(bits_ - named);
  }
  [[nodiscard]] constexpr std::uint64_t bits() const { return bits_; }

  friend constexpr bool operator==(client_id, client_id) = default;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & bits_;
  }

 private:
  static constexpr std::uint64_t named = std::uint64_t{1} << 48;
  std::uint64_t bits_ = 0;
};

}  // namespace validator
