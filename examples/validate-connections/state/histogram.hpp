#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include <boost/serialization/version.hpp>

#include "judging/verdict.hpp"

namespace validator {

/// Counts spans of time in buckets, 64 to each doubling, so that the spans in one bucket are within 1.6% of each other.
class histogram {
 public:
  duration longest{};

  void add(duration span, std::uint64_t count = 1);
  [[nodiscard]] std::uint64_t total() const;
  /// How many fell in the buckets before that of `span`.
  [[nodiscard]] std::uint64_t below(duration span) const;
  /// A span that at least this share of them don't exceed.
  [[nodiscard]] duration quantile(double share) const;
  histogram& operator+=(const histogram& other);

  template <class Archive>
  void serialize(Archive& archive, unsigned version) {
    if (version > 0) {
      archive & counts_ & longest;
    } else {
      std::array<std::uint64_t, 64> coarse{};
      archive & coarse & longest;
      convert(coarse);
    }
  }

 private:
  void convert(std::span<const std::uint64_t> coarse);

  std::vector<std::uint64_t> counts_;  // Up to the last bucket that is used.
};

}  // namespace validator

BOOST_CLASS_VERSION(validator::histogram, 1)
