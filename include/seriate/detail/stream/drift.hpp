// Pace for a fleet in which no two clocks agree, and which so has no line.
//
// Each clock still tells how much time has passed since its own earlier events. A *panel* of keys, sampled by hash,
// remembers a time and the pace for each. When one comes back, it votes for that pace plus what its clock has added.
// The median of the votes is paid out over as many events as it took to earn, or the keys that came last would be
// charged for all of it.
//
// Where the clocks are right and the delay is much too short, keys may never come back. Then the pace follows the
// *envelope* of the times: it has gone on by at least as much as the early ones are now past the late ones of before.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include <seriate/detail/watermark/line.hpp>
#include <seriate/types/time.hpp>

namespace seriate::detail {

class drift {
 public:
  /// Takes note of an event. A member loses its seat when it is long overdue. Until there is experience, that is
  /// after `patience` events without it.
  SERIATE_INLINE void note(std::uint32_t voter, ticks time, ticks pace, const judge_rules& rules,
                           std::uint64_t patience) {
    if (panel_.size() != seats) panel_.resize(seats);
    member& seat = panel_[voter % seats];
    const ticks delay = rules.delay;
    if (++events_ % 4 == 0 && std::exchange(last_sampled_, voter) != voter) follow_envelope(time, pace, rules);
    if (votes_.size() >= fewest_votes) patience = lesser(patience, 2 * longest_absence_);
    // The lowest hash keeps a seat, which makes the panel a fair sample wherever in a round its keys report.
    if (voter > seat.voter && seat.seen != 0 && events_ - seat.seen <= patience) return;
    if (voter != seat.voter || seat.seen == 0 || add_ticks(time, delay) < seat.time) {
      members_ += seat.seen == 0 ? 1 : 0;
      voters_ -= seat.has_voted ? 1 : 0;
      seat = {.voter = voter, .time = time, .pace = pace, .seen = events_};
    }
    const std::uint64_t absence = events_ - std::exchange(seat.seen, events_);
    // A backlog comes all at once, and tells nothing of the time that passes for others.
    if (sub_ticks(time, seat.time) <= delay || absence <= 2) return;
    voters_ += std::exchange(seat.has_voted, true) ? 0 : 1;
    longest_absence_ = greater(longest_absence_ - longest_absence_ / seats, absence);
    cast(voter, add_ticks(seat.pace, time - seat.time - delay));
  }

  /// The pace that has been earned, and is being paid out.
  ticks target() const noexcept { return target_; }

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
    for (auto& seat : self.panel_) io(seat.voter, seat.time, seat.pace, seat.seen, seat.has_voted);
    ballot::fields(self.votes_, io);
    io.length(self.block_, ballot::capacity - 1);
    for (auto& time : self.block_) io(time);
    io(self.last_sampled_, self.first_late_, self.first_pace_, self.last_late_);
    io(self.members_, self.voters_, self.longest_absence_, self.events_, self.target_, self.raised_at_, self.paid_at_,
       self.due_at_, self.uncounted_);
    io.check(self.paid_at_ <= self.events_);
  }

 private:
  struct member {
    std::uint32_t voter = 0;
    ticks time = 0;
    ticks pace = 0;
    std::uint64_t seen = 0;  // the number of its last event; 0 for an empty seat
    bool has_voted = false;
  };

  static constexpr std::size_t seats = 128;
  /// Few enough not to lag in a small fleet, and enough for two wrong rates to be a minority.
  static constexpr std::size_t most_votes = 9;
  static constexpr std::size_t fewest_votes = 5;

  SERIATE_NOINLINE void cast(std::uint32_t voter, ticks pace) noexcept {
    if (const auto earlier = votes_.find(voter)) {
      votes_.withdraw(*earlier);
    } else if (votes_.size() >= most_votes) {
      votes_.withdraw(0);
    }
    votes_.cast({.time = pace, .voter = voter});
    if (votes_.size() < fewest_votes || voters_ < members_ / 6 || ++uncounted_ < 2) return;
    uncounted_ = 0;
    raise_target(votes_.median().time);
  }

  SERIATE_NOINLINE void follow_envelope(ticks time, ticks pace, const judge_rules& rules) {
    constexpr std::size_t strays = 3;
    block_.push_back(time);
    if (block_.size() < ballot::capacity) return;
    std::ranges::sort(block_);
    const ticks early = block_[strays];
    const ticks late = block_[ballot::capacity - 1 - strays];
    block_.clear();
    // Times that are further apart than this come from different clocks.
    constexpr ticks factor = 256;
    const ticks widest = rules.tolerance > last_tick / factor ? last_tick : rules.tolerance * factor;
    if (late - early > widest || voters_ > members_ / 6) {
      last_late_ = 0;
      return;
    }
    if (last_late_ == 0 || sub_ticks(early, last_late_) > widest || add_ticks(late, widest) < last_late_) {
      first_late_ = late;
      first_pace_ = greater(pace, target_);
    }
    last_late_ = late;
    raise_target(add_ticks(first_pace_, sub_ticks(early, first_late_)));
  }

  void raise_target(ticks pace) noexcept {
    if (pace <= target_) return;
    target_ = pace;
    due_at_ = greater(due_at_, events_ + greater(events_ - raised_at_, longest_absence_ / 2));
    raised_at_ = events_;
  }

  std::vector<member> panel_;
  ballot votes_;
  std::vector<ticks> block_;  // a sample of the latest times
  ticks first_late_ = 0;      // of the block from which the envelope is measured
  ticks first_pace_ = 0;
  std::uint32_t last_sampled_ = 0;  // so that one key's backlog is no block
  ticks last_late_ = 0;             // 0 if there is no envelope
  ticks target_ = 0;
  unsigned uncounted_ = 0;
  unsigned members_ = 0;
  unsigned voters_ = 0;  // the members that have voted

  // Numbers of events.
  std::uint64_t events_ = 0;
  std::uint64_t longest_absence_ = 0;  // of late, of a member that came back
  std::uint64_t raised_at_ = 0;
  std::uint64_t paid_at_ = 0;
  std::uint64_t due_at_ = 0;  // by when the pace reaches the target
};

}  // namespace seriate::detail
