// The 32 bytes that a snapshot or a checkpoint starts with: a signature, versions, and facts about the platform.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>

#include <boost/archive/basic_archive.hpp>
#include <boost/endian/arithmetic.hpp>

#include <seriate/detail/snapshot/checksum.hpp>
#include <seriate/detail/snapshot/refusals.hpp>

namespace seriate::detail::snapshot {

/// Snapshots and checkpoints are both at this version.
inline constexpr unsigned format_version = 1;

using signature = std::array<byte, 8>;
inline constexpr signature snapshot_signature{0x89, 's', 'e', 'r', 'i', 'a', 't', 'e'};

struct alignment_probe {
  char first;
  std::int64_t second;
};

/// What decides how values lie in memory. By default it describes this platform.
struct platform {
  byte order = std::endian::native == std::endian::little ? 'L' : 'B';
  std::array<byte, 5> sizes{sizeof(int), sizeof(long), sizeof(std::size_t), sizeof(wchar_t), sizeof(long double)};
  byte alignment = offsetof(alignment_probe, second);
  byte unused = 0;

  bool operator==(const platform&) const = default;

  [[nodiscard]] std::string describe() const {
    return join({order == 'L' ? "little" : "big", "-endian, int ", sizes[0], ", long ", sizes[1], ", size_t ", sizes[2],
                 ", wchar_t ", sizes[3], ", long double ", sizes[4], ", alignment ", alignment});
  }
};

inline unsigned own_boost_version() {
  const boost::archive::library_version_type version = boost::archive::BOOST_ARCHIVE_VERSION();
  return version;
}

struct preamble {
  signature start{};
  boost::endian::little_uint32_t version = format_version;
  boost::endian::little_uint32_t boost_version = own_boost_version();
  platform written_on{};
  boost::endian::little_uint64_t sum = checksum(this, sizeof(preamble) - sizeof sum);

  /// Refuses damage, a later version and another platform. The caller has looked at the signature.
  void check() const {
    if (sum != checksum(this, sizeof(preamble) - sizeof sum)) refuse_damaged("its preamble has a wrong checksum");
    if (version == 0) refuse_damaged("its version is 0");
    if (version > format_version) refuse_version("the format", version, format_version);
    if (written_on == platform()) return;
    refuse(snapshot_fault::other_platform, {"the snapshot is from another platform (", written_on.describe(),
                                            "; this one is ", platform().describe(), ")"});
  }
};
static_assert(sizeof(preamble) == 32);

}  // namespace seriate::detail::snapshot
