// The line of a source whose events have keys, and the *pace* that it makes: event time that has surely passed.
//
// The line follows the majority of recent keys anywhere, backwards too. Only a step to a vote that was on the line when
// it was cast is pace. Any other change is a *move*, which may be the work of wrong clocks, and closes nothing.
//
// Devices that report in turn, each with a clock ahead of the last, look like time passing until they report again. So
// a sparse line makes no pace until a key has come back, or until it has gone on for longer than such a *staircase*.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>
#include <span>
#include <utility>

#include <seriate/detail/watermark/line.hpp>

namespace seriate::detail {

class keyed_line : public line {
 public:
  struct change {
    ticks pace = 0;
    bool moved = false;         ///< It began, ended, went back, or went past its limit.
    bool passed_doubt = false;  ///< It rose past a vote that was beyond its limit when it was cast.
    bool counted = true;        ///< Otherwise nothing has changed but the last time heard.
  };

  /// Whether the keys' clocks have no majority, so that there is no line.
  bool is_adrift() const noexcept { return exists_ ? is_staircase_ : disagreements_ != 0; }
  /// The time of the last vote, believed or not.
  ticks heard() const noexcept { return ballot_.size() == 0 ? newest_ : ballot_.votes().back().time; }

  /// The earliest and the latest time of the last few keys to vote, believed or not. Those that another key has long
  /// been speaking after don't count. A discordant one is not the latest, or a fast clock that never pauses would
  /// always be.
  std::pair<ticks, ticks> last_heard() const noexcept {
    constexpr std::size_t few = 3;
    constexpr std::uint16_t long_ago = 256;
    std::pair range(heard(), firm_);
    for (const vote& each : ballot_.votes().last(lesser(few, ballot_.size()))) {
      if (static_cast<std::uint16_t>(ballot_.votes().back().serial - each.serial) > long_ago) continue;
      range = {lesser(range.first, each.time), greater(range.second, each.is_discordant() ? 0 : each.time)};
    }
    return range;
  }

  /// No honest event so far is more than the delay after this, believed or not, unless all the last keys are slow.
  /// A full ballot's line is well borne out, so there one vote on it refutes the strays before it.
  ticks latest_possible() const noexcept {
    const bool is_refuted = ballot_.size() == ballot::capacity && !ballot_.votes().back().is_suspect();
    return greater(newest_, greater(last_, is_refuted ? 0 : last_heard().second));
  }
  /// For an event that may have had no vote.
  void note_last(ticks time, const judge_rules& rules) noexcept {
    if (add_ticks(time, rules.delay) >= firm_) last_ = time;
  }

  change cast(ticks time, std::uint32_t voter, const judge_rules& rules, std::size_t batch, bool live) noexcept {
    const bool on_line = exists_ && time <= limit_ && add_ticks(time, rules.delay) >= firm_;
    if (on_line) newest_ = greater(newest_, time);
    note_last(time, rules);
    const voice heard_as = record({.time = time, .voter = voter, .doubted = !on_line}, rules);
    climb_ = lesser(climb_ + 1, longest_live_staircase);
    const bool is_proven =
        live ? has_overlap_ || climb_ == longest_live_staircase : has_return_ || climb_ > longest_staircase;
    is_staircase_ = is_staircase_ && !is_proven;
    const bool may_pace = is_proven || reach_ <= rules.tolerance / 4;
    // Without proof it takes every event to see a key come back. While one key sends most, only the newest time moves.
    sampler_.note_vote((on_line && may_pace) || is_adrift(), std::midpoint(firm_, newest_), rules.grain, batch);

    // A full ballot changes little when one of its newest keys votes again.
    const bool is_full = ballot_.size() == ballot::capacity;
    news_ += !is_full || heard_as != voice::recent ? 1 : 0;
    const bool is_urgent = !is_full && !is_adrift() && (!on_line || sampler_.votes() <= ballot::capacity);
    if (news_ < round && !is_urgent) return {.counted = false};
    news_ = 0;
    change made = count(heard_as != voice::stranger, rules);
    if (!may_pace || is_staircase_) made.pace = 0;
    return made;
  }

  /// With no doubt, the line is the newest time.
  change trust(ticks time) noexcept {
    const change made{.pace = exists_ ? sub_ticks(time, firm_) : 0, .moved = !exists_};
    exists_ = true;
    limit_ = newest_ = firm_ = greater(firm_, time);
    return made;
  }

  /// Starts from a time that was believed before.
  void resume(ticks time, const judge_rules& rules) noexcept { start_at({.time = time, .span = 0, .reach = 0}, rules); }

  static void fields(auto& self, auto& io) {
    line::fields(self, io);
    io(self.last_, self.paid_until_, self.leap_, self.usual_leap_, self.since_leap_, self.news_, self.returns_);
    io(self.disagreements_, self.climb_, self.has_return_, self.has_overlap_, self.is_staircase_);
    io.check(self.disagreements_ <= patience);
  }

 private:
  enum class voice { stranger, earlier, recent };

  /// So many counts in a row without a majority end the line.
  static constexpr unsigned patience = 16;
  /// After the same keys have taken so many turns, the votes that are twice as old are withdrawn ...
  static constexpr std::uint16_t stale_after = 64;
  /// ... but not so many that two wrong clocks are a majority.
  static constexpr std::size_t fewest_kept = 5;

  /// In votes. While live, processing time delivers what pace does not, so there is no hurry.
  static constexpr std::uint32_t longest_staircase = 256;
  static constexpr std::uint32_t longest_live_staircase = 1U << 18U;

  /// Casts a vote in place of its key's last. The votes between the two should lie between them in time too.
  voice record(vote next, const judge_rules& rules) noexcept {
    next.serial = static_cast<std::uint16_t>(sampler_.votes());
    const std::span<const vote> votes = ballot_.votes();
    const std::optional<std::size_t> place = ballot_.find(next.voter);
    if (!place) {
      returns_ = 0;
      ballot_.cast(next);
      return voice::stranger;
    }
    const vote last = votes[*place];
    const std::span<const vote> between = votes.subspan(*place + 1);
    const ticks from = sub_ticks(lesser(last.time, next.time), rules.tolerance);
    const ticks width = add_ticks(greater(last.time, next.time), rules.tolerance) - from;
    std::size_t agreeing = 0;
    std::size_t accusing = 0;  // One wrong clock that is always sending must not discredit all the others.
    for (const vote& each : between) {
      agreeing += each.time - from <= width ? 1 : 0;
      accusing += each.time - from > width && !each.is_discordant() ? 1 : 0;
    }
    next.clock = accusing > agreeing ? accord::disagrees : last.clock;
    if (!between.empty() && 2 * agreeing >= between.size()) next.clock = accord::agrees;
    has_return_ = has_return_ || !next.is_discordant();
    has_overlap_ = has_overlap_ || next.clock == accord::agrees;
    ballot_.withdraw(*place);
    ballot_.cast(next);

    returns_ = lesser<unsigned>(returns_ + (between.empty() ? 0 : 1), stale_after);
    const auto age = static_cast<std::uint16_t>(next.serial - ballot_.votes().front().serial);
    if (returns_ == stale_after && age > 2 * stale_after && ballot_.size() > fewest_kept) ballot_.withdraw(0);
    return between.size() + 1 < ballot::quorum ? voice::recent : voice::earlier;
  }

  std::size_t keys_that(accord clock) const noexcept {
    return static_cast<std::size_t>(std::ranges::count(ballot_.votes(), clock, &vote::clock));
  }

  /// Whether the keys that have come back show that their clocks differ, however orderly the others look.
  bool is_fleet() const noexcept {
    const std::size_t discordant = ballot_.any_suspect() ? keys_that(accord::disagrees) : 0;
    return discordant >= 4 && discordant > 2 * keys_that(accord::agrees);
  }

  /// A few keys that agree need no chain, since each has its vote all the time.
  std::optional<majority> few_in_agreement() const noexcept {
    if (ballot_.size() == ballot::capacity) return std::nullopt;
    if (ballot_.size() > 2 && 2 * keys_that(accord::disagrees) > ballot_.size()) return std::nullopt;
    return ballot_.median();
  }

  change count(bool returned, const judge_rules& rules) noexcept {
    std::optional<majority> chain = ballot_.newest_in_order(rules.grain / 2);
    if (!chain) chain = ballot_.best_chain(rules.tolerance);
    if (chain && chain->reach > rules.tolerance && is_fleet()) chain.reset();
    const std::optional<majority> found = chain ? chain : few_in_agreement();
    if (!found) {
      disagreements_ = lesser(disagreements_ + 1, patience);
      return {.moved = disagreements_ == patience && std::exchange(exists_, false)};
    }
    // A line that has ended needs more than one lucky count to begin again.
    if (!exists_ && disagreements_ != 0) {
      // A sample seldom shows a key twice, and so hides that the clocks differ.
      sampler_.sample_all();
      if (--disagreements_ != 0) return {};
    }
    disagreements_ = 0;

    // Unrelated clocks in a row look sparse too, so only a chain tells how sparse the stream is.
    const majority next{.time = found->time, .span = 0, .reach = chain ? chain->reach : 0};
    if (!exists_ || has_gone_back(next.time, rules)) {
      if (exists_ && ballot_.size() == ballot::capacity) {
        is_staircase_ = !has_return_ && climb_ > ballot::capacity;
        has_return_ = has_overlap_ = false;
        climb_ = 0;
      }
      start_at(next, rules);
      return {.moved = true};
    }
    change made = rise_to(next, chain || (returned && ballot_.votes().back().clock == accord::agrees), rules);
    if (!chain && returned) made.pace = add_ticks(made.pace, unanimous_rise());
    return made;
  }

  /// Whether a vote for `time` was off the line when it was cast, or is discordant.
  bool is_suspect(ticks time) const noexcept {
    const auto taints = [&](const vote& each) { return each.time == time && each.is_suspect(); };
    return ballot_.any_suspect() && std::ranges::any_of(ballot_.votes(), taints);
  }

  bool has_gone_back(ticks time, const judge_rules& rules) const noexcept {
    const ticks edge = sub_ticks(firm_, rules.delay);
    return time < edge && is_suspect(time) && ballot_.median().time < edge;
  }

  change rise_to(const majority& next, bool is_regular, const judge_rules& rules) noexcept {
    const ticks rise = sub_ticks(next.time, firm_);
    const bool is_sure = !is_suspect(next.time);
    const auto is_passed = [&](const vote& each) {
      return each.doubted && each.time > firm_ && each.time <= next.time;
    };
    const change made{.pace = is_sure ? rise : 0,
                      .moved = next.time > limit_,
                      .passed_doubt = ballot_.any_suspect() && std::ranges::any_of(ballot_.votes(), is_passed)};
    if (rise > allowance(reach_, rules)) {
      usual_leap_ = is_regular ? lesser(rise, leap_) : 0;
      leap_ = is_regular ? rise : 0;
      since_leap_ = 0;
    } else {
      learn(rise);
      since_leap_ = add_ticks(since_leap_, rise);
      if (since_leap_ > add_ticks(rules.delay, leap_ / 4)) usual_leap_ = leap_ = 0;
    }
    if (!is_sure) reach_ = greater(made.moved ? 0 : reach_, sure_reach(next));
    firm_ += rise;
    if (made.pace != 0) paid_until_ = firm_;
    renew_limit(rules);
    return made;
  }

  /// Where every key that there is has come back at a later time, that harms nobody as pace. One key alone could be
  /// showing a stray, so it has that right only at first; later its own clock serves it.
  ticks unanimous_rise() noexcept {
    if (ballot_.size() == 1 && sampler_.votes() > ballot::capacity) return 0;
    const auto dissents = [&](const vote& each) { return each.is_discordant() || each.time > limit_; };
    if (std::ranges::any_of(ballot_.votes(), dissents)) return 0;
    const ticks lowest = (std::ranges::min)(ballot_.votes(), {}, &vote::time).time;
    const ticks rise = sub_ticks(lowest, paid_until_);
    paid_until_ += rise;
    return rise;
  }

  void start_at(const majority& first, const judge_rules& rules) noexcept {
    exists_ = true;
    newest_ = paid_until_ = firm_ = first.time;
    reach_ = sure_reach(first);
    leap_ = usual_leap_ = since_leap_ = 0;
    renew_limit(rules, true);
    ballot_.doubt_those_after(limit_);
  }

  /// A chain can run through wrong clocks.
  ticks sure_reach(const majority& of) const noexcept {
    return of.reach == 0 ? 0 : lesser(of.reach, ballot_.sure_reach());
  }

  void renew_limit(const judge_rules& rules, bool is_new = false) noexcept {
    set_limit(add_ticks(firm_, allowance(greater(reach_, usual_leap_), rules)), rules, is_new);
    if (rules.max_jump) limit_ = add_ticks(newest_, *rules.max_jump);
    if (newest_ <= limit_) return;
    // What a wider limit let in may have been a stray. No pace may come from beyond the limit and the newest time.
    newest_ = greater(firm_, unrefuted(newest_, ballot::capacity, rules));
    ballot_.doubt_those_after(greater(limit_, newest_));
  }

  ticks last_ = 0;        // of the events that were not behind the line
  ticks paid_until_ = 0;  // the line's progress up to here has been counted as pace, or never will be

  // A *leap* is a rise of more than the allowance. Where all report once a minute, time goes by in nothing else.
  ticks leap_ = 0;
  ticks usual_leap_ = 0;  // the lesser of the last two, if little came between them
  ticks since_leap_ = 0;

  unsigned news_ = 0;     // votes since the last count that could change it
  unsigned returns_ = 0;  // since the last stranger
  unsigned disagreements_ = 0;

  // Since the line last went back.
  std::uint32_t climb_ = 0;    // votes
  bool has_return_ = false;    // a key has voted again
  bool has_overlap_ = false;   // and with others in between, whose times agree
  bool is_staircase_ = false;  // before it went back, no key had
};

}  // namespace seriate::detail
