// Decides which of one source's event times to believe.
//
// A watermark never goes back, so believing one wrong time makes every later event late. A time that jumps too far
// ahead is therefore only noted. An ordinary event refutes the jumps before it; enough of them in a row, or silence,
// confirm them.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>

#include <seriate/time.hpp>

namespace seriate::detail {

class source_clock {
 public:
  /// How many events in a row confirm a jump.
  static constexpr std::size_t quorum = 16;

  source_clock() = default;

  /// `doubted` must be shorter than `quorum`.
  source_clock(ticks newest, std::span<const ticks> doubted) noexcept : newest_(newest), count_(doubted.size()) {
    std::ranges::copy(doubted, doubted_.begin());
  }

  ticks newest() const noexcept { return newest_; }

  /// The latest run of jumps, in order of arrival.
  std::span<const ticks> doubted() const noexcept { return {doubted_.data(), count_}; }

  /// Jumps are measured from `time` at the least.
  void reach(ticks time) noexcept { newest_ = (std::max)(newest_, time); }

  /// Returns whether `time` is believed. An event more than `lookback` behind refutes nothing: a device that is stuck
  /// in the past must not keep the others from confirming that time has moved.
  bool observe(ticks time, ticks max_jump, ticks lookback) noexcept {
    if (!jumps(time, max_jump)) {
      if (add_ticks(time, lookback) >= newest_) count_ = 0;
      reach(time);
      return true;
    }
    doubted_[count_++] = time;
    if (count_ < quorum) return false;
    // The events need not be close to each other, or a sparse stream would never be believed. All of them agree that
    // time has reached the earliest.
    believe(*std::ranges::min_element(doubted_), max_jump);
    return count_ == 0;
  }

  /// Nothing has refuted the last event, so it stands. Returns whether there was a doubt to settle.
  bool fall_silent(ticks max_jump) noexcept {
    if (count_ == 0) return false;
    believe(doubted_[count_ - 1], max_jump);
    return true;
  }

 private:
  bool jumps(ticks time, ticks max_jump) const noexcept { return time > add_ticks(newest_, max_jump); }

  /// Believes `time`, and the doubted times that can be reached from it without a jump. Only those that arrived after
  /// all of these are still in a row.
  void believe(ticks time, ticks max_jump) noexcept {
    reach(time);
    for (ticks before = 0; before != newest_;) {
      before = newest_;
      for (const ticks next : doubted()) {
        if (!jumps(next, max_jump)) reach(next);
      }
    }
    std::size_t kept = 0;
    for (const ticks next : doubted()) {
      doubted_[kept] = next;
      kept = next > newest_ ? kept + 1 : 0;
    }
    count_ = kept;
  }

  ticks newest_ = 0;
  std::size_t count_ = 0;
  std::array<ticks, quorum> doubted_{};
};

}  // namespace seriate::detail
