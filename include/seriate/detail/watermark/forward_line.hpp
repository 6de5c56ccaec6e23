// The line of a source whose events have no keys, and whose output can't go back.
//
// Believing a wrong time makes every later event late, while doubting a right one only makes them wait. So a jump must
// outvote the events that are still on the line, and go on for as long as the delay. Unless it has kept coming while
// live, it must also go on for as long as it skipped, or for about a thousand votes: one device's burst does neither.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include <seriate/detail/watermark/line.hpp>

namespace seriate::detail {

class forward_line : public line {
 public:
  /// So many votes in a row settle any question.
  static constexpr std::uint32_t overwhelming = 1024;

  /// What the caller knows, and the line does not.
  struct setting {
    bool is_live = false;
    bool has_kept_coming = false;  ///< While live, the jump's events still arrive after `idle_after`.
    bool may_go_back = false;
  };

  /// Whether the majority is beyond the limit, and not believed yet.
  bool in_doubt() const noexcept { return doubt_from_ != 0; }
  /// The majority's time when that doubt began.
  ticks doubt_from() const noexcept { return doubt_from_; }
  /// How long the votes on the line are unlikely to pause.
  ticks longest_pause() const noexcept { return reach_ / 4; }
  /// By how many the votes behind the line outnumber the others, of late.
  std::uint32_t behind() const noexcept { return behind_; }

  std::size_t times_before_vote() const noexcept { return sampler_.ahead(); }

  /// Takes note of the newest of `count` times if that is all there is to do: it is within the limit, and none votes.
  SERIATE_INLINE bool try_pass(ticks time, std::size_t count) noexcept {
    if (time > limit_ || sampler_.ahead() < count) return false;
    sampler_.pass_over(count);
    newest_ = greater(newest_, time);
    return true;
  }

  /// Takes note of any time. Returns whether the line moved by more than a step.
  bool observe(ticks time, const judge_rules& rules, const setting& now) noexcept {
    if (rules.max_jump && (exists_ || rules.trusts_clocks() || time <= *rules.max_jump)) {
      if (time <= add_ticks(newest_, *rules.max_jump)) believe(time);
      if (rules.trusts_clocks()) firm_ = newest_;
    }
    const bool believed = exists_ && time <= greater(limit_, newest_);
    if (believed) newest_ = greater(newest_, time);
    if (sampler_.ahead() != 0) {
      sampler_.pass_over(1);
      return false;
    }
    ballot_.cast({.time = time, .doubted = !believed});
    tally(believed, is_behind(time, rules));
    // A wider stride in a batch would widen the allowance too, and let more wrong clocks in.
    sampler_.note_vote(believed && !is_behind(time, rules), firm_, rules.grain, 1);
    if (believed) note_believed_vote(time, rules);
    // The first line is looked for at every vote, unless very many come before they span the delay.
    if (!exists_ && steady_ >= 4 * ballot::capacity && sampler_.votes() % ballot::capacity != 0) return false;
    if (exists_ && sampler_.votes() % round != 0) return false;
    return count(rules, now);
  }

  /// Believes a time for a reason of the caller's.
  void believe(ticks time) noexcept {
    exists_ = true;
    newest_ = greater(newest_, time);
  }

  /// The same, and the times that follow it within the delay.
  void vouch_for(ticks time, const judge_rules& rules) noexcept {
    believe(time);
    explain(greater(explained_, add_ticks(time, rules.delay)), 0, rules);
  }

  /// Believes times up to `limit` until the next call, and those among the newest `votes`.
  void explain(ticks limit, std::size_t votes, const judge_rules& rules) noexcept {
    explained_ = limit;
    newest_ = greater(newest_, unrefuted(limit, votes, rules));
    limit_ = limit_under(rules);
  }

  /// Counts the doubted votes that have been believed since as if they never were doubted. In a sparse stream that is
  /// live, those can be all.
  void review_doubts(const judge_rules& rules) noexcept {
    ballot_.acquit_those_until(newest_, [&](ticks time) {
      lead_ -= lesser(lead_, 1U);
      tally(true, is_behind(time, rules));
      note_believed_vote(time, rules);
    });
  }

  /// The votes before this have no say in where a line starts: clocks that were never set, if any other has voted.
  ticks earliest_to_count(const judge_rules& rules) const noexcept {
    const auto is_set = [&](const vote& each) { return each.time >= rules.unset; };
    return std::ranges::any_of(ballot_.votes(), is_set) ? rules.unset : 0;
  }

  /// Whether so few events bear the line out that the majority of all that came is beyond it.
  bool is_outvoted(const judge_rules& rules) const noexcept {
    if (ballot_.size() == 0 || !exists_) return ballot_.size() != 0;
    return support_ < first_quorum && ballot_.median(earliest_to_count(rules)).time > top();
  }

  /// Starts from the majority of what there is. A tie goes to the earlier time, which makes nothing late.
  void settle(const judge_rules& rules) noexcept { move_to(ballot_.median(earliest_to_count(rules)).time, rules); }

  /// Starts from a time that was believed before.
  void resume(ticks time, const judge_rules& rules) noexcept {
    move_to(time, rules);
    support_ = first_quorum;
  }

  void resume_doubt(ticks time) noexcept {
    ballot_.cast({.time = time, .doubted = true});
    tally(false, false);
  }

  static void fields(auto& self, auto& io) {
    line::fields(self, io);
    io(self.explained_, self.doubt_from_, self.lead_, self.refuted_, self.behind_, self.support_);
    io(self.widest_, self.voted_newest_, self.candidate_, self.skipped_, self.steady_, self.believed_count_);
    for (auto& time : self.believed_) io(time);
  }

 private:
  static constexpr std::uint32_t first_quorum = ballot::capacity / 2;

  bool is_behind(ticks time, const judge_rules& rules) const noexcept { return add_ticks(time, rules.delay) < firm_; }
  ticks top() const noexcept { return greater(limit_, newest_); }

  /// A vote behind the line refutes no jump, or a clock that is stuck in the past would pin the line.
  void tally(bool believed, bool is_behind) noexcept {
    behind_ = is_behind ? lesser(behind_ + 1, overwhelming) : behind_ - lesser(behind_, 1U);
    if (!believed) {
      lead_ = lesser(lead_ + 1, overwhelming);
    } else if (!is_behind) {
      support_ = lesser(support_ + 1, first_quorum);
      lead_ -= lesser(lead_, 1U);
      refuted_ = lead_ == 0 ? 0 : lesser(refuted_ + 1, overwhelming);
    }
  }

  bool count(const judge_rules& rules, const setting& now) noexcept {
    if (ballot_.size() < first_quorum) return false;
    const auto chain = ballot_.newest_in_order(rules.grain / 2);
    majority found = chain && exists_ ? *chain : ballot_.median();
    if (now.may_go_back && behind_ >= ballot::capacity) {
      newest_ = explained_ = 0;
      move_to(found.time, rules);
      return true;
    }
    if (const ticks furthest = rules.max_jump ? top() : greater(top(), by_pace(rules));
        exists_ && found.time <= furthest) {
      // A burst of jumps does not help a few slightly fast clocks to a majority.
      const bool has_jumps =
          ballot_.any_suspect() && (std::ranges::max)(ballot_.votes(), {}, &vote::time).time > furthest;
      has_jumps ? step_without_jumps(furthest, rules) : step_to(found.time, rules);
      doubt_from_ = steady_ = 0;
      return false;
    }
    if (exists_) step_without_jumps(top(), rules);
    // Where nearly half of the votes are further ahead still, the median would go back and forth between the two.
    if (const ticks most = ballot_.reached_by(ballot_.size() * 5 / 8); exists_ && !chain && most > top())
      found.time = most;
    const ticks before = candidate_;
    const ticks steady_from = steady_ >= first_quorum ? doubt_from_ : 0;
    follow_candidate(found.time, chain || !exists_, rules);
    // The first events need not span the delay once others leap past them. It is the leap that is then doubted.
    if (!exists_ && steady_ == 0 && found.time > before && steady_from > rules.unset) {
      move_to(steady_from, rules);
      return false;
    }
    // Among so few events, wrong clocks can be the majority by chance. So a contested time has to stay theirs for long.
    if (steady_ < ballot::capacity && is_contested(found.time, rules)) return false;
    // Among votes that are out of order, several wrong clocks can make up the span.
    const ticks lasted = greater(chain || !exists_ ? found.span : 0, found.time - doubt_from_);
    if (!confirms(lasted, rules, now)) return false;
    const bool existed = exists_;
    // A further leap bears out the time before it, but not its own.
    const bool has_leapt = existed && steady_ == 0 && found.time != doubt_from_;
    move_to(has_leapt ? lesser(before, found.time) : found.time, rules);
    return existed;
  }

  /// The doubt is about the majority's longest leap, and begins again with a longer one. A step is measured by the
  /// line's reach, unless the ballot `tells_reach` better.
  void follow_candidate(ticks time, bool tells_reach, const judge_rules& rules) noexcept {
    const ticks step = greater(time, candidate_) - lesser(time, candidate_);
    const bool leaps = step > rules.delay && step > allowance(tells_reach ? ballot_.sure_reach() : reach_, rules);
    if (doubt_from_ == 0 || time < doubt_from_ || (leaps && step > skipped_)) {
      skipped_ = doubt_from_ == 0 || time < doubt_from_ ? sub_ticks(time, exists_ ? newest_ : time) : step;
      doubt_from_ = time;
      lead_ = lesser<std::uint32_t>(lead_, ballot::capacity);
    }
    steady_ = leaps ? 0 : lesser(steady_ + 1, overwhelming);
    candidate_ = time;
  }

  /// Jumps that are not believed don't hold the line back, however many they are.
  void step_without_jumps(ticks furthest, const judge_rules& rules) noexcept {
    auto times = believed_;
    const auto count = static_cast<std::size_t>(lesser<std::uint64_t>(believed_count_, ballot::capacity));
    const ticks time = greater(ballot_.median_within(furthest), ballot::middle_of(std::span(times).first(count)));
    if (time > firm_) step_to(time, rules);
  }

  void remember(ticks time) noexcept {
    believed_[static_cast<std::size_t>(believed_count_++ % ballot::capacity)] = time;
  }

  void note_believed_vote(ticks time, const judge_rules& rules) noexcept {
    remember(time);
    widest_ = greater(widest_ - widest_ / (2 * ballot::capacity), sub_ticks(newest_, voted_newest_));
    voted_newest_ = newest_;
    limit_ = limit_under(rules);
  }

  /// Whether recent votes lie between the line and `time`.
  bool is_contested(ticks time, const judge_rules& rules) const noexcept {
    const auto is_between = [&](const vote& each) {
      const ticks latest = add_ticks(each.time, rules.delay);
      return latest >= firm_ && latest < time;
    };
    return std::ranges::any_of(ballot_.votes().last(ballot_.size() / 2), is_between);
  }

  bool confirms(ticks lasted, const judge_rules& rules, const setting& now) const noexcept {
    if (lasted < rules.delay) return false;
    if (!exists_ || lead_ == overwhelming) return true;
    // Each vote on the line raises the bar, so that a large minority does not clear it by a run of luck.
    if (lasted < longest_pause() || lead_ < ballot::capacity + 2 * std::size_t{refuted_}) return false;
    if (now.is_live) return now.has_kept_coming && !is_contested(candidate_, rules);
    return lasted >= skipped_ || lead_ >= rules.room_for_doubt;
  }

  void step_to(ticks time, const judge_rules& rules) noexcept {
    const ticks step = sub_ticks(time, firm_);
    // A longer step was believed for the caller's reasons. It may be a night, or the stream may have thinned out.
    if (step <= allowance(reach_, rules)) {
      learn(step);
    } else {
      reach_ = ballot_.sure_reach();
    }
    firm_ += step;
    if (firm_ > newest_) newest_ = unrefuted(by_pace(rules), ballot::capacity, rules);
    set_limit(limit_under(rules), rules);
  }

  void move_to(ticks time, const judge_rules& rules) noexcept {
    exists_ = true;
    firm_ = time;
    reach_ = ballot_.sure_reach();
    doubt_from_ = 0;
    lead_ = refuted_ = behind_ = 0;
    support_ = static_cast<std::uint32_t>(lesser<std::size_t>(ballot_.size(), first_quorum));
    widest_ = reach_ / 4;
    set_limit(rules.max_jump ? add_ticks(firm_, *rules.max_jump) : by_pace(rules), rules, true);
    voted_newest_ = newest_;
    believed_count_ = 0;
    ballot_.acquit_those_until(newest_, [](ticks /*time*/) {});
    for (const vote& each : ballot_.votes()) {
      if (each.time <= newest_) remember(each.time);
    }
    set_limit(limit_under(rules), rules);
  }

  ticks by_pace(const judge_rules& rules) const noexcept { return add_ticks(firm_, allowance(reach_, rules)); }

  /// One event is believed only if it is also within a few of the widest recent steps.
  ticks limit_under(const judge_rules& rules) const noexcept {
    if (rules.max_jump) return greater(explained_, add_ticks(newest_, *rules.max_jump));
    const ticks by_steps = add_ticks(add_ticks(newest_, rules.delay), add_ticks(widest_, add_ticks(widest_, widest_)));
    return greater(explained_, lesser(by_pace(rules), by_steps));
  }

  ticks explained_ = 0;
  ticks widest_ = 0;  // the greatest recent rise of the newest time between two votes
  ticks voted_newest_ = 0;
  ticks doubt_from_ = 0;       // the majority's time when it passed the limit; 0 if it has not
  std::uint32_t lead_ = 0;     // by how many the jumps outnumber the votes on the line, of late
  std::uint32_t refuted_ = 0;  // the votes on the line since the lead was 0
  std::uint32_t behind_ = 0;
  std::uint32_t support_ = 0;  // the votes that bear the line out, up to `first_quorum`

  std::array<ticks, ballot::capacity> believed_{};  // the last votes that were believed, in a ring
  std::uint64_t believed_count_ = 0;

  // While in doubt: the majority's last time, its longest leap, and for how many counts it has not leapt.
  ticks candidate_ = 0;
  ticks skipped_ = 0;
  std::uint32_t steady_ = 0;
};

}  // namespace seriate::detail
