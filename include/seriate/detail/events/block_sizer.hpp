#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>

#include <seriate/detail/memory/size_class.hpp>
#include <seriate/detail/support/hints.hpp>
#include <seriate/detail/support/record_id.hpp>
#include <seriate/detail/support/seeded_hash.hpp>

namespace seriate::detail {

/// Chooses how much room a new key gets, from samples of the keys that are held. Too much is wasted, and too little
/// costs a move to the next power of two. It takes the size class for which the sum of the two is least.
template <class Event>
class block_sizer {
 public:
  unsigned size_class() const noexcept { return size_class_; }

  /// Is asked once for each new key.
  bool wants_sample() noexcept { return --keys_until_sample_ == 0; }

  /// Chooses a number below `records` that is as good as random. Among many a sample is dearer, so there are fewer.
  void pick(std::size_t records) noexcept {
    sampled_ = static_cast<record_id>((scramble(++picks_) >> 32) * records >> 32);
    const std::size_t period = 1 + 128 / capacity_of_class[size_class_];
    keys_until_sample_ =
        period + lesser<std::size_t>(records / 2048, 256) + lesser<std::size_t>(picks_ / 256, 4 * period);
  }

  record_id sampled() const noexcept { return sampled_; }

  /// Notes that one key has used room for so many events.
  void learn(std::size_t events) noexcept {
    samples_[events > most ? classes : size_class_for(events)] += weight;
    if (++unweighed_ < 16) return;
    choose();
    unweighed_ = 0;
    for (std::uint16_t& count : samples_) count = static_cast<std::uint16_t>(count * 7 / 8);
  }

  /// While memory is short, moves count for nothing.
  void set_thrifty(bool thrifty) noexcept {
    if (std::exchange(is_thrifty_, thrifty) != thrifty) choose();
  }

 private:
  static constexpr std::size_t most = std::bit_floor(greater<std::size_t>(8, 8192 / sizeof(Event)));
  static constexpr unsigned classes = size_class_for(most) + 1;
  static constexpr std::uint16_t weight = 16;  // Of a new sample.

  /// Costs are in events' worth of memory. A key that outgrows every class costs the same in each.
  void choose() noexcept {
    std::uint64_t fitting = 0;
    for (unsigned each = 0; each < classes; ++each) fitting += samples_[each];
    std::uint64_t outgrowing = 0;  // The cost of the keys that don't fit.
    std::uint64_t least = UINT64_MAX;
    for (unsigned each = classes - 1; each != 0; --each) {
      const std::uint64_t capacity = capacity_of_class[each];
      if (const std::uint64_t cost = fitting * capacity + outgrowing; cost < least) least = cost, size_class_ = each;
      const std::uint64_t grown = std::bit_ceil(capacity);
      fitting -= samples_[each];
      outgrowing += samples_[each] * (is_thrifty_ ? grown : grown + grown / 2 + 4);
    }
    if (least == 0) size_class_ = is_thrifty_ || samples_[classes] == 0 ? 2 : classes - 1;
  }

  std::size_t keys_until_sample_ = 4;
  std::size_t picks_ = 0;
  unsigned size_class_ = 2;
  record_id sampled_ = 0;
  unsigned unweighed_ = 0;
  bool is_thrifty_ = false;
  std::array<std::uint16_t, classes + 1> samples_{};  // By size class. Old ones fade.
};

}  // namespace seriate::detail
