// The 32 bytes that a snapshot or a checkpoint starts with: a signature, versions, and facts about the platform.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>

#include <boost/archive/basic_archive.hpp>
#include <boost/endian/conversion.hpp>

#include <seriate/detail/snapshot/checksum.hpp>
#include <seriate/snapshot/error.hpp>

namespace seriate::detail::snapshot {

inline constexpr unsigned format_version = 1;

using signature = std::array<byte, 8>;
inline constexpr signature magic{0x89, 's', 'e', 'r', 'i', 'a', 't', 'e'};
inline constexpr std::size_t version_at = 8;
inline constexpr std::size_t boost_version_at = 12;
inline constexpr std::size_t platform_at = 16;
inline constexpr std::size_t preamble_checksum_at = 24;
inline constexpr std::size_t checksum_size = 8;
using preamble = std::array<byte, preamble_checksum_at + checksum_size>;

struct alignment_probe {
  char first;
  std::int64_t second;
};

using platform = std::array<byte, preamble_checksum_at - platform_at>;
inline constexpr platform this_platform{std::endian::native == std::endian::little ? 'L' : 'B',
                                        sizeof(int),
                                        sizeof(long),
                                        sizeof(std::size_t),
                                        sizeof(wchar_t),
                                        sizeof(long double),
                                        offsetof(alignment_probe, second),
                                        0};

inline std::string describe_platform(const byte* facts) {
  return std::string(facts[0] == 'L' ? "little" : "big") + "-endian, int " + std::to_string(facts[1]) + ", long " +
         std::to_string(facts[2]) + ", size_t " + std::to_string(facts[3]) + ", wchar_t " + std::to_string(facts[4]) +
         ", long double " + std::to_string(facts[5]) + ", alignment " + std::to_string(facts[6]);
}

inline unsigned own_boost_version() {
  const auto version = boost::archive::BOOST_ARCHIVE_VERSION();
  return version;
}

inline std::uint64_t checksum_in(const preamble& bytes) noexcept {
  return boost::endian::load_little_u64(&bytes[preamble_checksum_at]);
}

inline unsigned boost_version_in(const preamble& bytes) noexcept {
  return boost::endian::load_little_u32(&bytes[boost_version_at]);
}

inline preamble make_preamble(const signature& start, unsigned version) {
  preamble bytes{};
  std::ranges::copy(start, bytes.begin());
  boost::endian::store_little_u32(&bytes[version_at], version);
  boost::endian::store_little_u32(&bytes[boost_version_at], own_boost_version());
  std::ranges::copy(this_platform, &bytes[platform_at]);
  boost::endian::store_little_u64(&bytes[preamble_checksum_at], checksum(bytes.data(), preamble_checksum_at));
  return bytes;
}

/// Refuses damage, a later version and another platform. The caller has looked at the signature.
inline void check_preamble(const preamble& bytes, unsigned newest_version) {
  if (checksum(bytes.data(), preamble_checksum_at) != checksum_in(bytes)) {
    refuse_damaged("its preamble has a wrong checksum");
  }
  const unsigned version = boost::endian::load_little_u32(&bytes[version_at]);
  if (version == 0) refuse_damaged("its version is 0");
  check_version("the format", version, newest_version);
  if (std::equal(this_platform.begin(), this_platform.end(), &bytes[platform_at])) return;
  throw snapshot_error(snapshot_fault::other_platform, "the snapshot is from another platform (" +
                                                           describe_platform(&bytes[platform_at]) + "; this one is " +
                                                           describe_platform(this_platform.data()) + ")");
}

}  // namespace seriate::detail::snapshot
