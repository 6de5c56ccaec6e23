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

/// Chooses how much room a new key gets, and how much more each time that it outgrows that, from samples of the keys
/// that are held. Too much is wasted, and too little costs a move. It takes the steps for which the sum is least.
template <class Event>
class block_sizer {
 public:
  unsigned first_class() const noexcept { return next_[0]; }

  /// The room for a key that has outgrown `count` events.
  std::size_t room_after(std::size_t count) const noexcept {
    // The samples say nothing of larger keys. Doubling wastes too much until the spare room is whole untouched pages.
    if (count >= most && count < 16 * most) return count + count / 3;
    const unsigned next = count < most ? next_[size_class_for(count + 1) - 1] : 0;
    return next != 0 ? capacity_of_class[next] : std::bit_ceil(count + 1 + count / 8);
  }

  /// Is asked once for each new key.
  bool wants_sample() noexcept { return --keys_until_sample_ == 0; }

  /// Chooses a number below `records` that is as good as random. Among many a sample is dearer, so there are fewer.
  void pick(std::size_t records) noexcept {
    sampled_ = static_cast<record_id>((scramble(++picks_) >> 32) * records >> 32);
    const std::size_t period = 1 + 128 / capacity_of_class[first_class()];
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

 private:
  static constexpr std::size_t most = std::bit_floor(greater<std::size_t>(8, 8192 / sizeof(Event)));
  static constexpr unsigned classes = size_class_for(most) + 1;
  static constexpr std::uint16_t weight = 16;  // Of a new sample.

  /// Costs are in events' worth of memory. A key that outgrows every class costs the same whatever comes before.
  void choose() noexcept {
    std::array<std::uint64_t, classes> outgrowing{};  // The samples that a class is too small for,
    std::array<std::uint64_t, classes> cost_after{};  // and what they cost once they have moved out of it.
    for (unsigned from = classes; from-- != 0;) {
      outgrowing[from] = samples_[from + 1] + (from + 1 < classes ? outgrowing[from + 1] : 0);
      const unsigned habit = std::exchange(next_[from], std::uint8_t{0});
      std::uint64_t least = UINT64_MAX;
      for (unsigned to = from + 1; to < classes && outgrowing[from] != 0; ++to) {
        const std::uint64_t room = capacity_of_class[to];
        // A move is a large share of the work for a key of a few events, and a small one for any other.
        const std::uint64_t move = room / 32 + 1 + (room < 8 ? 256 : 32) / sizeof(Event);
        const std::uint64_t cost = (outgrowing[from] - outgrowing[to]) * room + outgrowing[to] * move + cost_after[to];
        // A change leaves free blocks of a size that nobody asks for, so it has to be worth that.
        if (const std::uint64_t felt = to == habit ? cost - cost / 12 : cost; felt < least) {
          least = felt;
          cost_after[from] = cost;
          next_[from] = static_cast<std::uint8_t>(to);
        }
      }
    }
  }

  std::size_t keys_until_sample_ = 4;
  std::size_t picks_ = 0;
  record_id sampled_ = 0;
  unsigned unweighed_ = 0;
  std::array<std::uint8_t, classes> next_{2};         // For each class, the one to move to; 0 for none in particular.
  std::array<std::uint16_t, classes + 1> samples_{};  // By size class. Old ones fade.
};

}  // namespace seriate::detail
