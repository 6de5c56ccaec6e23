#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include <seriate/detail/memory/memory.hpp>
#include <seriate/detail/sequence/numbering.hpp>

namespace seriate::detail::sequence {

/// The numbers that were given up lately, which is what tells a late event from a duplicate. It remembers at least the
/// last 64 gaps. Whatever is before the oldest of them counts as late, so "duplicate" is never said wrongly.
template <class Allocator>
class loss_record {
 public:
  struct loss {
    position first;
    position end;
  };

  loss_record(position remembered_from, const Allocator& allocator)
      : losses_(rebound<Allocator, loss>(allocator)), remembered_from_(remembered_from) {}

  position remembered_from() const noexcept { return remembered_from_; }
  std::span<const loss> losses() const noexcept { return losses_; }

  /// If this throws, nothing has changed.
  void add(position first, position end) {
    if (losses_.size() == 2 * least_kept) forget(least_kept);
    losses_.push_back({first, end});
    // Distances are taken back from the newest position, and must stay far from wrapping.
    while (end - remembered_from_ > 2 * longest_distance && losses_.size() > 1) forget(1);
  }

  /// Whether the `count` numbers from `behind` before `next` on were all delivered.
  bool were_delivered(position next, std::uint64_t behind, std::uint64_t count) const noexcept {
    if (behind > next - remembered_from_) return false;
    const auto after = std::ranges::partition_point(losses_, [&](loss each) { return next - each.end >= behind; });
    return after == losses_.end() || next - after->first <= behind - count;
  }

 private:
  static constexpr std::size_t least_kept = 64;

  void forget(std::size_t count) noexcept {
    remembered_from_ = losses_[count - 1].end;
    losses_.erase(losses_.begin(), losses_.begin() + static_cast<std::ptrdiff_t>(count));
  }

  vector<loss, Allocator> losses_;
  position remembered_from_;
};

}  // namespace seriate::detail::sequence
