// What processing time says about a line: which jumps it explains, and when nothing earlier can still be on its way.
//
// A jump is *explained* if about as much processing time has passed since the newest believed time came. One that is
// not, but is no later than the present, is *pending*: it may be a backlog's. It is believed once it has stood for
// `idle_after` with no event to refute it. Silence confirms no other jump, except the first events of all.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include <seriate/detail/watermark/forward_line.hpp>
#include <seriate/detail/watermark/present.hpp>
#include <seriate/detail/watermark/source_set.hpp>
#include <seriate/time.hpp>

namespace seriate::detail {

class live_clock {
 public:
  void note_arrival() noexcept { arrived_ = true; }
  SERIATE_INLINE void note_belief(ticks time) noexcept { last_believed_ = time; }
  void note_doubt(ticks time, const judge_rules& rules) noexcept {
    if (time <= plausible(rules)) newest_doubted_ = greater(newest_doubted_, time);
    last_doubted_ = time;
  }
  /// Whether any event has come since the last tick.
  bool has_news() const noexcept { return arrived_; }

  /// Live time since the newest believed time came.
  ticks quiet() const noexcept { return quiet_; }
  void resume_quiet(ticks quiet) noexcept { quiet_ = quiet; }

  /// While live, the majority must stay beyond the limit for `idle_after`. A burst does not, whatever its times span.
  bool allows_jump(const judge_rules& rules) const noexcept { return doubt_age_ >= rules.idle_after; }

  /// The newest believed time, as it would be now.
  ticks reading(const forward_line& whole, const judge_rules& rules) const noexcept {
    return add_ticks(whole.newest(), in_event_time(quiet_, rules.unit));
  }
  ticks present_time() const noexcept { return present_.time(); }

  /// `is_live` is of this moment, and `passed.live` of all the time since the last tick.
  void tick(forward_line& whole, source_set::interval passed, bool is_live, const judge_rules& rules) noexcept {
    pass(passed, rules);
    const bool doubts = whole.in_doubt() || whole.is_outvoted(rules);
    doubt_age_ = doubts && was_doubting_ ? add_ticks(doubt_age_, passed.live ? passed.elapsed : 0) : 0;
    was_doubting_ = doubts;

    if (arrived_ && last_believed_ == 0 && whole.is_outvoted(rules)) present_.note(last_doubted_);
    if (whole.exists() && arrived_) review_arrivals(whole, passed.live, rules);
    const bool has_waited = allows_jump(rules) || (whole.exists() && whole.newest() < rules.unset);
    if (is_live && has_waited && whole.is_outvoted(rules)) settle(whole, rules);
    if (whole.exists()) review_pending(whole, rules);
    if (whole.exists()) whole.explain(explained(rules), 0, rules);
    if (!arrived_) whole.samples().sample_all();
    resume(whole);
  }

  /// How much more live time would make it believe something; `last_tick` if none would.
  ticks until_belief(const forward_line& whole, const judge_rules& rules) const noexcept {
    const ticks settling = whole.is_outvoted(rules) ? sub_ticks(rules.idle_after, doubt_age_) : last_tick;
    if (pending_ == 0) return settling;
    const ticks explaining = in_processing_time(sub_ticks(pending_, explained(rules)), rules.unit);
    return lesser(settling, lesser(explaining, sub_ticks(rules.idle_after, pending_age_)));
  }

  /// Takes the line as it is for the state at the last tick.
  void resume(const forward_line& whole) noexcept {
    arrived_ = false;
    last_believed_ = last_doubted_ = newest_doubted_ = 0;
    ticked_newest_ = whole.newest();
    ticked_votes_ = whole.samples().votes();
    projected_ = greater(projected_, whole.newest());
  }

  static void fields(auto& self, auto& io) {
    present::fields(self.present_, io);
    io(self.last_believed_, self.arrived_, self.was_doubting_, self.ticked_votes_, self.ticked_newest_);
    io(self.last_doubted_, self.newest_doubted_, self.projected_, self.pending_, self.next_pending_);
    io(self.elapsed_, self.quiet_, self.doubt_age_, self.pending_age_, self.next_pending_age_);
  }

 private:
  ticks explained(const judge_rules& rules) const noexcept {
    return add_ticks(lesser(present_.time(), projected_), rules.delay);
  }

  /// Ticks tell an arrival's time only roughly, for which `idle_after` is the margin.
  ticks plausible(const judge_rules& rules) const noexcept {
    return add_ticks(present_.time(), add_ticks(rules.delay, in_event_time(rules.idle_after, rules.unit)));
  }

  void put_pending(const forward_line& whole, std::size_t votes, const judge_rules& rules) noexcept {
    const ticks jump = greater(whole.unrefuted(plausible(rules), votes, rules), newest_doubted_);
    if (jump <= greater(whole.newest(), next_pending_)) return;
    next_pending_ = jump;
    next_pending_age_ = 0;
  }

  void pass(source_set::interval passed, const judge_rules& rules) noexcept {
    const ticks before = in_event_time(elapsed_, rules.unit);
    elapsed_ = add_ticks(elapsed_, passed.elapsed);
    const ticks units = in_event_time(elapsed_, rules.unit) - before;
    present_.pass(units);
    projected_ = add_ticks(projected_, units);
    if (!passed.live) return;
    for (ticks* age : {&quiet_, &pending_age_, &next_pending_age_}) *age = add_ticks(*age, passed.elapsed);
  }

  void review_arrivals(forward_line& whole, bool live, const judge_rules& rules) noexcept {
    if (last_believed_ != 0 && add_ticks(last_believed_, rules.delay) >= whole.firm()) {
      for (ticks* time : {&pending_, &next_pending_})
        *time = add_ticks(last_believed_, rules.delay) < *time ? 0 : *time;
    }
    const std::size_t votes = whole.samples().votes() - ticked_votes_;
    const ticks before = whole.newest();
    whole.explain(explained(rules), votes, rules);
    if (whole.newest() != before) last_believed_ = whole.newest();

    put_pending(whole, votes, rules);
    if (live && ticked_newest_ == 0 && last_believed_ == 0) {
      start(whole, rules.idle_after, rules);
      return;
    }

    const ticks foreseen = add_ticks(present_.time(), rules.delay);
    if (last_believed_ != 0) present_.read(last_believed_);
    present_.raise(whole.firm());
    // In a backlog or a fast replay, processing time is no guide.
    if (!live || whole.firm() > foreseen || rules.trusts_clocks()) present_.raise(whole.newest());

    if (whole.newest() != ticked_newest_ || last_believed_ == whole.newest()) {
      quiet_ = 0;
      projected_ = whole.newest();
    }
  }

  void review_pending(forward_line& whole, const judge_rules& rules) noexcept {
    for (int both = 0; both < 2; ++both) {
      if (pending_ <= whole.newest()) {
        pending_ = std::exchange(next_pending_, 0);
        pending_age_ = next_pending_age_;
      }
      if (pending_ > whole.newest() && pending_ > explained(rules) && pending_age_ < rules.idle_after) return;
      if (pending_ > whole.newest()) {
        whole.believe(pending_);
        quiet_ = pending_age_;
        projected_ = greater(projected_, add_ticks(pending_, in_event_time(pending_age_, rules.unit)));
        present_.read(projected_);
      }
      pending_ = 0;
    }
  }

  /// The first events of a quiet stream have had their time to be refuted.
  void settle(forward_line& whole, const judge_rules& rules) noexcept {
    whole.settle(rules);
    start(whole, std::exchange(doubt_age_, 0), rules);
  }

  /// Finds the present for a first line, whose events came within `age`.
  void start(forward_line& whole, ticks age, const judge_rules& rules) noexcept {
    const ticks longest = add_ticks(in_event_time(add_ticks(age, rules.idle_after), rules.unit), rules.delay);
    present_.start(whole.firm(), add_ticks(whole.newest(), longest));
    present_.raise(whole.newest());
    projected_ = present_.time();
    whole.explain(explained(rules), ballot::capacity, rules);
    quiet_ = in_processing_time(sub_ticks(present_.time(), whole.newest()), rules.unit);
    quiet_ = lesser(quiet_, age);
    put_pending(whole, ballot::capacity, rules);
  }

  // Of the events since the last tick; 0 if there is none.
  ticks last_believed_ = 0;
  ticks last_doubted_ = 0;
  ticks newest_doubted_ = 0;  // of those that are plausible
  bool arrived_ = false;

  // As of the last tick.
  bool was_doubting_ = false;
  std::uint32_t ticked_votes_ = 0;
  ticks ticked_newest_ = 0;

  present present_;
  ticks projected_ = 0;     // the newest believed time, plus all processing time since it came
  ticks pending_ = 0;       // 0 if none
  ticks next_pending_ = 0;  // the latest that has come after it

  // Spans of processing time. All but the first count only while live.
  ticks elapsed_ = 0;
  ticks quiet_ = 0;
  ticks doubt_age_ = 0;  // since the majority has been doubted
  ticks pending_age_ = 0;
  ticks next_pending_age_ = 0;
};

}  // namespace seriate::detail
