// Picks the events that vote. A dense stream tells the time as well with one event in sixty.
#pragma once

#include <cstddef>
#include <cstdint>

#include <seriate/detail/support/hints.hpp>
#include <seriate/detail/watermark/ballot.hpp>
#include <seriate/types/time.hpp>

namespace seriate::detail {

class sampler {
 public:
  /// How many events come before the next that votes.
  std::size_t ahead() const noexcept { return ahead_; }
  void pass_over(std::size_t count) noexcept { ahead_ -= static_cast<std::uint32_t>(count); }

  /// Notes a vote, at which the majority's time was `line`. The stride grows while a ballot's worth of votes takes less
  /// than `grain`, or while the majority lags by no more than the `batch` that the caller waits for anyway.
  void note_vote(bool on_line, ticks line, ticks grain, std::size_t batch) noexcept {
    if (!on_line && ++off_line_ > ballot::capacity / 4) stride_ = greater(stride_ / 2, 1U);
    if (++votes_ % ballot::capacity == 0) {
      const ticks lap = sub_ticks(line, lap_start_);
      const bool small_beside_batch = stride_ * ballot::capacity <= batch;
      if (off_line_ <= ballot::capacity / 4 && (lap <= grain / 2 || small_beside_batch)) {
        stride_ = lesser(stride_ * 2, longest_stride);
      } else if (lap > grain && stride_ * ballot::capacity > 2 * batch) {
        stride_ = greater(stride_ / 2, 1U);
      }
      lap_start_ = line;
      off_line_ = 0;
    }
    ahead_ = gap_after(votes_);
  }

  /// Calls `visit(place)` for those of the next `count` events that will vote, if the stride stays as it is.
  SERIATE_INLINE void foresee(std::size_t count, auto visit) const noexcept {
    std::uint32_t votes = votes_;
    for (std::size_t place = ahead_; stride_ != 1 && place < count; place += 1 + gap_after(++votes)) visit(place);
  }

  /// After a pause, the next event may be the only one for long.
  void sample_all() noexcept {
    stride_ = 1;
    ahead_ = 0;
  }

  std::uint32_t votes() const noexcept { return votes_; }

  static void fields(auto& self, auto& io) {
    io(self.ahead_, self.stride_, self.votes_, self.off_line_, self.lap_start_);
    io.check(self.stride_ != 0 && self.stride_ <= longest_stride && self.ahead_ <= 2 * longest_stride);
  }

 private:
  static constexpr std::uint32_t longest_stride = 64;

  /// An even stride would see nothing but a device that sends every eighth event.
  std::uint32_t gap_after(std::uint32_t votes) const noexcept {
    constexpr std::uint32_t golden = 0x9E3779B9;
    return stride_ / 2 + ((votes * votes * golden) >> 16U & (stride_ - 1));
  }

  std::uint32_t ahead_ = 0;
  std::uint32_t stride_ = 1;    // the mean distance between votes, a power of two
  std::uint32_t votes_ = 0;     // so far, modulo 2^32
  std::uint32_t off_line_ = 0;  // votes in this lap, which is a ballot's worth
  ticks lap_start_ = 0;
};

}  // namespace seriate::detail
