#include "state/histogram.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace validator {
namespace {

// A bucket's number is the exponent of the span as a float, followed by the first six bits of its mantissa.
constexpr unsigned dropped_bits = 23 - 6;
constexpr auto one = std::bit_cast<std::uint32_t>(1.0F);

std::size_t bucket_of(duration span) {
  return (std::bit_cast<std::uint32_t>(std::max(1.0F, static_cast<float>(span.count()))) - one) >> dropped_bits;
}

}  // namespace

void histogram::add(duration span, std::uint64_t count) {
  const std::size_t bucket = bucket_of(span);
  if (bucket >= counts_.size()) counts_.resize(bucket + 1);
  counts_[bucket] += count;
  longest = std::max(longest, span);
}

std::uint64_t histogram::total() const { return std::reduce(counts_.begin(), counts_.end()); }

std::uint64_t histogram::below(duration span) const {
  const auto lower = std::span(counts_).first(std::min(bucket_of(span), counts_.size()));
  return std::reduce(lower.begin(), lower.end());
}

duration histogram::quantile(double share) const {
  const auto wanted = static_cast<std::uint64_t>(std::ceil(share * static_cast<double>(total())));
  std::uint64_t seen = 0;
  for (std::uint32_t next = 1; next < counts_.size(); ++next) {
    seen += counts_[next - 1];
    if (seen < wanted) continue;
    return duration(static_cast<duration::rep>(std::bit_cast<float>(one + (next << dropped_bits) - 1)));
  }
  return longest;
}

histogram& histogram::operator+=(const histogram& other) {
  counts_.resize(std::max(counts_.size(), other.counts_.size()));
  for (std::size_t bucket = 0; bucket < other.counts_.size(); ++bucket) counts_[bucket] += other.counts_[bucket];
  longest = std::max(longest, other.longest);
  return *this;
}

/// Version 0 had buckets that ended at 1, 2, 3, 4, 6, 8, 12, ... ms. Their spans are taken to be at those ends.
void histogram::convert(std::span<const std::uint64_t> coarse) {
  counts_.clear();
  for (std::size_t next = 1; next <= coarse.size(); ++next) {
    const std::chrono::milliseconds end(next < 2 ? 1 : std::uint64_t{2 + next % 2} << (next / 2 - 1));
    if (coarse[next - 1] > 0) add(std::min<duration>(end, longest), coarse[next - 1]);
  }
}

}  // namespace validator
