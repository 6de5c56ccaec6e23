// The line of a source whose events have keys, and the *pace* that it makes: event time that has surely passed.
//
// The line follows the majority of recent keys anywhere, backwards too. Only a step to a vote that was on the line when
// it was cast is pace. Any other change is a *move*, which may be the work of wrong clocks, and closes nothing.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>

#include <seriate/detail/watermark/line.hpp>

namespace seriate::detail {

class keyed_line : public line {
 public:
  struct change {
    ticks pace = 0;
    bool moved = false;   ///< It began, ended, went back, or went past its limit.
    bool counted = true;  ///< Otherwise nothing has changed but the last time heard.
  };

  /// Whether the keys' clocks have no majority, so that there is no line.
  bool is_adrift() const noexcept { return !exists_ && disagreements_ != 0; }
  /// The time of the last vote, believed or not.
  ticks heard() const noexcept { return ballot_.size() == 0 ? newest_ : ballot_.votes().back().time; }

  change cast(ticks time, std::uint32_t voter, const judge_rules& rules, std::size_t batch) noexcept {
    const bool on_line = exists_ && time <= limit_ && add_ticks(time, rules.delay) >= firm_;
    if (on_line) newest_ = greater(newest_, time);
    const voice heard_as = record({.time = time, .voter = voter, .doubted = !on_line}, rules);
    sampler_.note_vote(on_line || is_adrift(), firm_, rules.grain, batch);

    // A full ballot changes little when one of its newest keys votes again.
    const bool is_full = ballot_.size() == ballot::capacity;
    news_ += !is_full || heard_as != voice::recent ? 1 : 0;
    const bool is_urgent = !is_full && !is_adrift() && (!on_line || sampler_.votes() <= ballot::capacity);
    if (news_ < round && !is_urgent) return {.counted = false};
    news_ = 0;
    return count(heard_as != voice::stranger, rules);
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
    io(self.paid_until_, self.leap_, self.usual_leap_, self.since_leap_, self.news_, self.returns_);
    io(self.disagreements_);
    io.check(self.disagreements_ <= patience);
  }

 private:
  enum class voice { stranger, earlier, recent };

  /// So many counts in a row without a majority end the line.
  static constexpr unsigned patience = 16;
  /// After so many votes by the same keys in turn, those of the keys that have gone quiet are withdrawn ...
  static constexpr std::uint16_t stale_after = 128;
  /// ... but not so many that two wrong clocks are a majority.
  static constexpr std::size_t fewest_kept = 5;

  static ticks tolerance(const judge_rules& rules) noexcept { return greater(rules.delay, rules.grain); }

  /// Casts a vote in place of its key's last. The votes between the two should lie between them in time too.
  voice record(vote next, const judge_rules& rules) noexcept {
    next.serial = static_cast<std::uint16_t>(sampler_.votes());
    const std::span<const vote> votes = ballot_.votes();
    std::size_t after = votes.size();
    while (after != 0 && votes[after - 1].voter != next.voter) --after;
    if (after == 0) {
      returns_ = 0;
      ballot_.cast(next);
      return voice::stranger;
    }
    const vote last = votes[after - 1];
    const std::span<const vote> between = votes.subspan(after);
    const ticks from = sub_ticks(lesser(last.time, next.time), tolerance(rules));
    const ticks width = add_ticks(greater(last.time, next.time), tolerance(rules)) - from;
    std::size_t agreeing = 0;
    for (const vote& each : between) agreeing += each.time - from <= width ? 1 : 0;
    next.discordant = between.empty() ? last.discordant : 2 * agreeing < between.size();
    ballot_.withdraw(after - 1);
    ballot_.cast(next);

    returns_ = lesser<unsigned>(returns_ + (between.empty() ? 0 : 1), stale_after);
    const auto age = static_cast<std::uint16_t>(next.serial - ballot_.votes().front().serial);
    if (returns_ == stale_after && age > stale_after && ballot_.size() > fewest_kept) ballot_.withdraw(0);
    return between.size() + 1 < ballot::quorum ? voice::recent : voice::earlier;
  }

  /// A few keys that agree need no chain, since each has its vote all the time.
  std::optional<majority> few_in_agreement() const noexcept {
    if (ballot_.size() == ballot::capacity) return std::nullopt;
    const auto discordant = static_cast<std::size_t>(std::ranges::count(ballot_.votes(), true, &vote::discordant));
    if (ballot_.size() > 2 && 2 * discordant > ballot_.size()) return std::nullopt;
    return ballot_.median();
  }

  change count(bool returned, const judge_rules& rules) noexcept {
    const std::optional<majority> chain = ballot_.any_chain(tolerance(rules));
    const std::optional<majority> found = chain ? chain : few_in_agreement();
    if (!found) {
      disagreements_ = lesser(disagreements_ + 1, patience);
      return {.moved = disagreements_ == patience && std::exchange(exists_, false)};
    }
    // A line that has ended needs more than one lucky count to begin again.
    if (is_adrift() && --disagreements_ > patience / 2) return {};
    disagreements_ = 0;

    // Unrelated clocks in a row look sparse too, so only a chain tells how sparse the stream is.
    const majority next{.time = found->time, .span = 0, .reach = chain ? chain->reach : 0};
    if (!exists_ || has_gone_back(next.time, rules)) {
      start_at(next, rules);
      return {.moved = true};
    }
    change made = rise_to(next, chain || returned, rules);
    if (!chain && returned) made.pace = add_ticks(made.pace, unanimous_rise());
    return made;
  }

  /// Whether a vote for `time` was off the line when it was cast, or is discordant.
  bool is_suspect(ticks time) const noexcept {
    bool suspect = false;
    for (const vote& each : ballot_.votes()) suspect |= (each.time == time) & (each.doubted | each.discordant);
    return suspect;
  }

  bool has_gone_back(ticks time, const judge_rules& rules) const noexcept {
    const ticks edge = sub_ticks(firm_, rules.delay);
    return time < edge && is_suspect(time) && ballot_.median().time < edge;
  }

  change rise_to(const majority& next, bool is_regular, const judge_rules& rules) noexcept {
    const ticks rise = sub_ticks(next.time, firm_);
    const change made{.pace = rise == 0 || is_suspect(next.time) ? 0 : rise, .moved = next.time > limit_};
    if (rise > allowance(reach_, rules)) {
      usual_leap_ = is_regular ? lesser(rise, leap_) : 0;
      leap_ = is_regular ? rise : 0;
      since_leap_ = 0;
    } else {
      learn(rise);
      since_leap_ = add_ticks(since_leap_, rise);
      if (since_leap_ > add_ticks(rules.delay, leap_ / 4)) usual_leap_ = leap_ = 0;
    }
    if (made.pace != rise) reach_ = greater(made.moved ? 0 : reach_, next.reach);
    firm_ += rise;
    if (made.pace != 0) paid_until_ = firm_;
    renew_limit(rules);
    return made;
  }

  /// Where every key that there is has come back at a later time, that harms nobody as pace. One key alone could be
  /// showing a stray, so it has that right only at first; later its own clock serves it.
  ticks unanimous_rise() noexcept {
    if (ballot_.size() == 1 && sampler_.votes() > ballot::capacity) return 0;
    if (std::ranges::any_of(ballot_.votes(), &vote::discordant)) return 0;
    const ticks lowest = std::ranges::min(ballot_.votes(), {}, &vote::time).time;
    const ticks rise = sub_ticks(lowest, paid_until_);
    paid_until_ += rise;
    return rise;
  }

  void start_at(const majority& first, const judge_rules& rules) noexcept {
    exists_ = true;
    newest_ = paid_until_ = firm_ = first.time;
    reach_ = first.reach;
    leap_ = usual_leap_ = since_leap_ = 0;
    renew_limit(rules);
  }

  void renew_limit(const judge_rules& rules) noexcept {
    set_limit(add_ticks(firm_, allowance(greater(reach_, usual_leap_), rules)));
    if (rules.max_jump) limit_ = add_ticks(newest_, *rules.max_jump);
  }

  ticks paid_until_ = 0;  // the line's progress up to here has been counted as pace, or never will be

  // A *leap* is a rise of more than the allowance. Where all report once a minute, time goes by in nothing else.
  ticks leap_ = 0;
  ticks usual_leap_ = 0;  // the lesser of the last two, if little came between them
  ticks since_leap_ = 0;

  unsigned news_ = 0;     // votes since the last count that could change it
  unsigned returns_ = 0;  // since the last stranger
  unsigned disagreements_ = 0;
};

}  // namespace seriate::detail
