#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>

#include <seriate/detail/memory/size_class.hpp>
#include <seriate/detail/support/hints.hpp>
#include <seriate/detail/support/record_id.hpp>
#include <seriate/detail/support/seeded_hash.hpp>

namespace seriate::detail {

/// Chooses how much room a new key gets, from samples of the keys that are held: enough for three keys in four, which
/// spares them a move, but not much above the average, which bounds the waste.
template <class Event>
class block_sizer {
 public:
  unsigned size_class() const noexcept { return size_class_; }

  /// Is asked once for each new key.
  bool wants_sample() noexcept { return --keys_until_sample_ == 0; }

  /// Chooses a number below `keys` that is as good as random. Among many keys a sample is dearer, so there are fewer.
  void pick(std::size_t keys) noexcept {
    sampled_ = static_cast<record_id>((scramble(++samples_) >> 32) * keys >> 32);
    keys_until_sample_ = period + lesser(keys / 1024, 16 * period) + lesser(samples_ / 64, 4 * period);
  }
  record_id sampled() const noexcept { return sampled_; }

  /// Notes that one key holds `sample` events, and that keys hold `average`, rounded down.
  void learn(std::size_t sample, std::size_t average) noexcept {
    const std::size_t step = upper_quartile_ / 64 + 1;
    upper_quartile_ = sample * scale > upper_quartile_ ? upper_quartile_ + 3 * step : upper_quartile_ - step;
    const std::size_t room = lesser(lesser((upper_quartile_ + scale / 2) / scale, average + average / 4 + 1), most);
    // A power of two suits the cache lines, and the keys that are a little above the quartile.
    size_class_ = size_class_for(5 * std::bit_ceil(room) <= 7 * (average + 1) ? std::bit_ceil(room) : room);
    set_thrifty(is_thrifty_, average);
  }

  /// While memory is short, a new key gets no more room than keys use on `average`.
  void set_thrifty(bool thrifty, std::size_t average) noexcept {
    is_thrifty_ = thrifty;
    if (thrifty) size_class_ = lesser(size_class_, size_class_for(std::clamp<std::size_t>(average, 1, most)));
  }

 private:
  static constexpr std::size_t period = 16;
  static constexpr std::size_t scale = 64;  // The quartile counts in such fractions of an event.
  static constexpr std::size_t most = greater<std::size_t>(8, 4096 / sizeof(Event));

  std::size_t keys_until_sample_ = period;
  std::size_t samples_ = 0;
  std::size_t upper_quartile_ = 2 * scale;
  unsigned size_class_ = 2;
  bool is_thrifty_ = false;
  record_id sampled_ = 0;
};

}  // namespace seriate::detail
