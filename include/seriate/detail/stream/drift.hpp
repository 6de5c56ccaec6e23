// Pace for a fleet in which no two clocks agree, and which so has no line.
//
// Each clock still tells how much time has passed since its own earlier events. A *panel* of keys, sampled by hash,
// remembers a time and the pace for each. When one comes back, it votes for that pace plus what its clock has added.
// The median of the votes is paid out over as many events as it took to earn, or the keys that came last would be
// charged for all of it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <seriate/detail/watermark/ballot.hpp>
#include <seriate/time.hpp>

namespace seriate::detail {

class drift {
 public:
  /// Takes note of an event. A member loses its seat once `patience` events have come without it.
  SERIATE_INLINE void note(std::uint32_t voter, ticks time, ticks pace, ticks delay, std::uint64_t patience) {
    if (panel_.size() != seats) panel_.resize(seats);
    member& seat = panel_[voter % seats];
    ++events_;
    // The lowest hash keeps a seat, which makes the panel a fair sample wherever in a round its keys report.
    if (voter > seat.voter && seat.seen != 0 && events_ - seat.seen <= patience) return;
    if (voter != seat.voter || seat.seen == 0 || add_ticks(time, delay) < seat.time) seat = {voter, time, pace, 0};
    seat.seen = events_;
    if (sub_ticks(time, seat.time) > delay) cast(voter, add_ticks(seat.pace, time - seat.time - delay));
  }

  /// The pace after the events noted so far.
  ticks pace_after(ticks pace) noexcept {
    const std::uint64_t passed = events_ - paid_at_;
    if (target_ <= pace || events_ >= due_at_) {
      paid_at_ = events_;
      return greater(pace, target_);
    }
    const double share = static_cast<double>(passed) / static_cast<double>(due_at_ - paid_at_);
    const double payment = static_cast<double>(target_ - pace) * share;
    if (payment < 1) return pace;
    paid_at_ = events_;
    return pace + lesser(static_cast<ticks>(payment), target_ - pace);
  }

  static void fields(auto& self, auto& io) {
    io.length(self.panel_, seats);
    for (auto& seat : self.panel_) io(seat.voter, seat.time, seat.pace, seat.seen);
    ballot::fields(self.votes_, io);
    io(self.events_, self.target_, self.raised_at_, self.paid_at_, self.due_at_, self.uncounted_);
    io.check(self.paid_at_ <= self.events_);
  }

 private:
  struct member {
    std::uint32_t voter = 0;
    ticks time = 0;
    ticks pace = 0;
    std::uint64_t seen = 0;  // the number of its last event; 0 for an empty seat
  };

  static constexpr std::size_t seats = 128;
  /// Few enough not to lag in a small fleet, and enough for three wrong rates to be a minority.
  static constexpr std::size_t most_votes = 15;
  static constexpr std::size_t fewest_votes = 7;

  SERIATE_NOINLINE void cast(std::uint32_t voter, ticks pace) noexcept {
    const auto earlier = std::ranges::find(votes_.votes(), voter, &vote::voter);
    if (earlier != votes_.votes().end()) {
      votes_.withdraw(static_cast<std::size_t>(earlier - votes_.votes().begin()));
    } else if (votes_.size() >= most_votes) {
      votes_.withdraw(0);
    }
    votes_.cast({.time = pace, .voter = voter});
    if (votes_.size() < fewest_votes || ++uncounted_ < 4) return;
    uncounted_ = 0;
    const ticks median = votes_.median().time;
    if (median <= target_) return;
    target_ = median;
    due_at_ = greater(due_at_, events_ + (events_ - raised_at_));
    raised_at_ = events_;
  }

  std::vector<member> panel_;
  ballot votes_;
  ticks target_ = 0;
  unsigned uncounted_ = 0;

  // Numbers of events.
  std::uint64_t events_ = 0;
  std::uint64_t raised_at_ = 0;
  std::uint64_t paid_at_ = 0;
  std::uint64_t due_at_ = 0;  // by when the pace reaches the target
};

}  // namespace seriate::detail
