#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include <seriate/detail/time/ballot.hpp>

namespace seriate::detail {

/// The *present* is the event time that a right clock shows now. It is processing time plus an offset, on which each
/// second with live arrivals has one vote: the median of that second's arrivals.
///
/// Processing time is given as `now`, in units of event time. An offset is kept as the event time that it predicts for
/// a moment in the far future, so that it is never negative.
class present {
 public:
  bool is_known() const noexcept { return seconds_.count != 0; }
  bool is_sure() const noexcept { return seconds_.size() >= quorum; }
  ticks at(ticks now) const noexcept { return sub_ticks(offset_, until_far(now)); }

  /// Notes an arrival. With keys, each key has one vote in a second, and one among the seconds.
  void note(ticks time, std::uint32_t key) noexcept { unstamped_ |= ticks{1} << arrivals_.cast(time, key); }
  void note(ticks time) noexcept {
    unstamped_ |= ticks{1} << arrivals_.append(time, static_cast<std::uint32_t>(seconds_.count));
  }

  /// `elapsed` is `now` in processing time's own units.
  void tick(ticks now, ticks elapsed, ticks delay) noexcept {
    for (std::size_t place = 0; place < round_size && unstamped_ != 0; ++place, unstamped_ /= 2) {
      if (unstamped_ % 2 != 0) arrivals_.times[place] = add_ticks(arrivals_.times[place], until_far(now));
    }
    if (arrivals_.count == 0 || elapsed < next_vote_) return;
    next_vote_ = add_ticks(elapsed, one_second);
    const ticks vote = arrivals_.result().middle;
    std::size_t place = 0;
    while (arrivals_.times[place] != vote) ++place;
    seconds_.cast(vote, arrivals_.voters[place]);
    arrivals_.count = 0;

    // A backlog's votes are too early, and differ widely. They must not turn back a present that was well founded.
    const quartiles votes = seconds_.result();
    const bool agree = votes.high - votes.low <= delay;
    offset_ = is_founded_ == 0 || agree ? votes.middle : greater(offset_, votes.middle);
    if (seconds_.size() == round_size || (agree && is_sure())) is_founded_ = 1;
  }

 private:
  static ticks until_far(ticks now) noexcept { return sub_ticks(ticks{1} << 61, now); }

  // All are whole words, since they are saved as they lie.
  ballot arrivals_;
  ticks unstamped_ = 0;  // A bit for each of those that still is a time, and not yet an offset.
  ballot seconds_;
  ticks next_vote_ = 0;
  ticks offset_ = 0;
  ticks is_founded_ = 0;
};

}  // namespace seriate::detail
