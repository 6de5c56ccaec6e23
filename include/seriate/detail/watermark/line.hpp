// What is believed of one source's time, whether or not its events have keys.
//
//     ----- behind -----|--- on the line ---------------------------------|----- a jump ----->
//                  firm - delay     firm           newest               limit
//
// *Firm* is the time that the majority of recent events has reached, *newest* the latest that was believed. The *limit*
// is measured from the firm time, so a clock that creeps ahead can't take it along. It is further by the *allowance*:
// the delay, and more in a sparse stream.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include <seriate/detail/watermark/ballot.hpp>
#include <seriate/detail/watermark/sampler.hpp>
#include <seriate/types/time.hpp>

namespace seriate::detail {

/// The options that judging needs, in ticks of event time.
struct judge_rules {
  ticks delay = 0;
  std::optional<ticks> max_jump{};   ///< A time is also believed if it is no further ahead of the newest.
  ticks grain = 0;                   ///< How far the firm time may lag for the sake of speed.
  ticks tolerance = 0;               ///< Clocks that differ by no more than this agree. It is at least the delay.
  ticks unset = 0;                   ///< An earlier time looks like that of a clock that was never set.
  ticks room_for_doubt = last_tick;  ///< In events. With too little, a jump has to be believed sooner.
  ticks idle_after = 0;              ///< In processing time, as are the next two.
  ticks shortest_idle_after = 0;     ///< How far short sessions may lower that.
  double unit = 1;                   ///< How long one tick of event time lasts.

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

  /// The greatest time up to `limit` among the newest `count` votes, or 0. A vote is *refuted*, and does not count, if
  /// one that came after it is more than the delay earlier, and not behind the line.
  ticks unrefuted(ticks limit, std::size_t count, const judge_rules& rules) const noexcept {
    const std::span<const vote> votes = ballot_.votes().last(lesser(count, ballot_.size()));
    ticks found = 0;
    for (std::size_t index = votes.size(); index-- != 0;) {
      const ticks time = votes[index].time;
      if (time <= limit) found = greater(found, time);
      if (const ticks latest = add_ticks(time, rules.delay); latest >= firm_) limit = lesser(limit, latest);
    }
    return found;
  }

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

  /// Believes the votes that are within the limit. Unless the line `is_new`, those that were not doubted already are.
  void set_limit(ticks limit, const judge_rules& rules, bool is_new = false) noexcept {
    limit_ = limit;
    newest_ = greater(newest_, firm_);
    if (is_new || ballot_.any_suspect()) newest_ = greater(newest_, unrefuted(limit_, ballot::capacity, rules));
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
