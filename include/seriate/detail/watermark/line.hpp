// What is believed of one source's time, whether or not its events have keys.
//
//     ----- behind -----|--- on the line ---------------------------------|----- a jump ----->
//                  firm - delay     firm           newest               limit
//
// *Firm* is the time that the majority of recent events has reached, *newest* the latest that was believed. The *limit*
// is measured from the firm time, so a clock that creeps ahead can't take it along. It is further by the *allowance*:
// the delay, and more in a sparse stream.
#pragma once

#include <optional>

#include <seriate/detail/watermark/ballot.hpp>
#include <seriate/detail/watermark/sampler.hpp>
#include <seriate/time.hpp>

namespace seriate::detail {

/// The options that judging needs, in ticks of event time.
struct judge_rules {
  ticks delay = 0;
  std::optional<ticks> max_jump{};  ///< A time is also believed if it is no further ahead of the newest.
  ticks grain = 0;                  ///< How far the firm time may lag for the sake of speed.
  ticks unset = 0;                  ///< An earlier time looks like that of a clock that was never set.
  ticks idle_after = 0;             ///< In processing time, as is the next.
  double unit = 1;                  ///< How long one tick of event time lasts.

  bool trusts_clocks() const noexcept { return max_jump == last_tick; }
};

class line {
 public:
  bool exists() const noexcept { return exists_; }
  ticks firm() const noexcept { return firm_; }
  ticks newest() const noexcept { return newest_; }
  ticks limit() const noexcept { return limit_; }
  const ballot& recent() const noexcept { return ballot_; }
  sampler& samples() noexcept { return sampler_; }
  const sampler& samples() const noexcept { return sampler_; }

  static void fields(auto& self, auto& io) {
    io(self.exists_, self.firm_, self.newest_, self.limit_, self.reach_, self.stalls_);
    io.check(self.stalls_ <= memory);
    ballot::fields(self.ballot_, io);
    sampler::fields(self.sampler_, io);
  }

 protected:
  /// The majority is counted after so many votes.
  static constexpr unsigned round = 4;
  /// The rounds in a ballot.
  static constexpr unsigned memory = ballot::capacity / round;

  /// The firm time trails the newest by half a ballot, which leaves a whole one for the next step.
  static ticks allowance(ticks reach, const judge_rules& rules) noexcept {
    return add_ticks(rules.delay, add_ticks(reach, reach / 2));
  }

  /// Takes a round's step into the running mean. Coarse times stand still for many rounds, which count when they move.
  void learn(ticks step) noexcept {
    stalls_ = lesser(stalls_ + 1, memory);
    if (step == 0) return;
    const ticks share = reach_ / memory + (reach_ % memory == 0 ? 0 : 1);
    reach_ = add_ticks(stalls_ == memory ? 0 : sub_ticks(reach_, share * stalls_), step);
    stalls_ = 0;
  }

  /// Believes the votes that are within a new limit.
  void set_limit(ticks limit) noexcept {
    limit_ = limit;
    newest_ = greater(greater(newest_, firm_), ballot_.newest_within(limit_));
  }

  // NOLINTBEGIN(*-non-private-member-variables-in-classes): the state that the two kinds of line share
  ticks newest_ = 0;
  ticks limit_ = 0;
  sampler sampler_;
  bool exists_ = false;
  unsigned stalls_ = 0;  // rounds since the last step
  ticks firm_ = 0;
  ticks reach_ = 0;  // how far the firm time moves in a ballot's worth of votes
  ballot ballot_;
  // NOLINTEND(*-non-private-member-variables-in-classes)
};

}  // namespace seriate::detail
