// Voting on what time it is: within a round, and on the present.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>

#include <seriate/detail/sort/item_sorts.hpp>
#include <seriate/detail/time/rules.hpp>

namespace seriate::detail {

struct quartiles {
  ticks low = 0;
  ticks middle = 0;
  ticks high = 0;
};

/// The last 32 votes on what time it is. A voter is the hash of a key.
struct ballot {
  std::array<ticks, round_size> times{};
  std::array<std::uint32_t, round_size> voters{};
  ticks count = 0;  // Of all votes, with those that have been overwritten.

  std::size_t size() const noexcept { return static_cast<std::size_t>(lesser<ticks>(count, round_size)); }

  /// Adds a vote, and returns its place.
  std::size_t append(ticks time, std::uint32_t voter = 0) noexcept {
    const auto place = static_cast<std::size_t>(count++ % round_size);
    times[place] = time;
    voters[place] = voter;
    return place;
  }

  /// The same, but it replaces the voter's earlier vote.
  std::size_t cast(ticks time, std::uint32_t voter) noexcept {
    // Whether and where it has voted can't be predicted, so this has no branch.
    const auto cast_so_far = static_cast<std::uint32_t>(size());
    std::uint32_t after = 0;
    for (std::uint32_t i = 0; i < round_size; ++i) after |= ((voters[i] == voter) & (i < cast_so_far)) ? i + 1 : 0;
    const auto place = static_cast<std::size_t>(detail::choose<ticks>(after != 0, after - 1, count) % round_size);
    count += after == 0 ? 1 : 0;
    times[place] = time;
    voters[place] = voter;
    return place;
  }

  SERIATE_NOINLINE quartiles result() const noexcept {
    SERIATE_ASSERT(count != 0, "seriate: a ballot without votes has no result");
    // Votes come nearly in order, and `std::sort` would be dozens of functions for every program to compile.
    std::array sorted = times;
    detail::insertion_sort(std::span(sorted.data(), size()), std::less<>());
    const std::size_t last = size() - 1;
    return {sorted[last / 4], sorted[last / 2], sorted[last - last / 4]};
  }
};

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
