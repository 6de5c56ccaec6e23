// What processing time says about a line: which jumps it explains, and when nothing earlier can still be on its way.
//
// A jump is *explained* if about as much processing time has passed since the newest believed time came. One that is
// not, but is no later than the present, is *pending*: it may be a backlog's. It is believed once it has stood for
// `idle_after` with no event to refute it. Silence confirms no other jump, except the first events of all.
#pragma once

#include <cstddef>
#include <cstdint>

#include <seriate/detail/watermark/countdowns.hpp>
#include <seriate/detail/watermark/forward_line.hpp>
#include <seriate/detail/watermark/pending_jumps.hpp>
#include <seriate/detail/watermark/present.hpp>
#include <seriate/detail/watermark/source_set.hpp>
#include <seriate/types/time.hpp>

namespace seriate::detail {

class live_clock {
 public:
  void note_arrival() noexcept { arrived_ = true; }
  SERIATE_INLINE void note_belief(ticks time) noexcept { last_believed_ = time; }
  void note_doubt(ticks time, const judge_rules& rules) noexcept {
    if (time <= plausible(rules)) newest_doubted_ = greater(newest_doubted_, time);
    if (is_doubt_old_) since_old_ = lesser(since_old_ + 1, ballot::quorum);
  }
  /// The next doubt inherits nothing from this one.
  void end_doubt() noexcept {
    was_doubting_ = is_doubt_old_ = false;
    doubt_age_ = since_old_ = 0;
  }
  /// Whether any event has come since the last tick.
  bool has_news() const noexcept { return arrived_; }

  /// Live time since the newest believed time came.
  ticks quiet() const noexcept { return quiet_; }
  void resume_quiet(ticks quiet) noexcept { quiet_ = quiet; }

  /// Whether a majority's worth of doubted events has come since the doubt grew *old*: it had lasted for `idle_after`,
  /// and for longer than the line's own events pause. A burst and a few strays after it are not enough.
  bool has_kept_coming() const noexcept { return since_old_ == ballot::quorum; }

  /// How long a believed time waits for earlier ones, in event time.
  static ticks wait(const judge_rules& rules) noexcept {
    return add_ticks(rules.delay, in_event_time(rules.idle_after, rules.unit));
  }

  const countdowns& believed() const noexcept { return countdowns_; }
  ticks present_time() const noexcept { return present_.time(); }

  /// `is_live` is of this moment, and `passed.live` of all the time since the last tick.
  void tick(forward_line& whole, source_set::interval passed, bool is_live, const judge_rules& rules) noexcept {
    pass(passed, rules);
    const bool doubts = whole.in_doubt() || whole.is_outvoted(rules);
    doubt_age_ = doubts && was_doubting_ ? add_ticks(doubt_age_, passed.live ? passed.elapsed : 0) : 0;
    const ticks old = greater(rules.idle_after, in_processing_time(whole.longest_pause(), rules.unit));
    is_doubt_old_ = doubts && doubt_age_ >= old;
    if (!is_doubt_old_) since_old_ = 0;
    was_doubting_ = doubts;

    if (arrived_) review_arrivals(whole, passed.live, rules);
    if (is_live && until_settled(whole, rules) == 0) {
      whole.settle(rules);
      end_doubt();
      start(whole, rules);
    }
    if (whole.exists()) {
      review_pending(whole, rules);
      whole.explain(explained(rules), 0, rules);
      whole.review_doubts(rules);
    }
    if (!arrived_) whole.samples().sample_all();
    note_tick(whole);
  }

  /// How much more live time would make it believe something; `last_tick` if none would.
  ticks until_belief(const forward_line& whole, const judge_rules& rules) const noexcept {
    const ticks settling = until_settled(whole, rules);
    if (pending_.empty() || !whole.exists()) return settling;
    const ticks explaining = in_processing_time(sub_ticks(pending_.front().time, explained(rules)), rules.unit);
    return lesser(settling, lesser(explaining, sub_ticks(rules.idle_after, pending_.front().age)));
  }

  /// Goes on from a line that was restored with no evidence.
  void resume(const forward_line& whole, const judge_rules& rules) noexcept {
    note_tick(whole);
    present_.read(whole.newest());
    countdowns_.start(whole.newest(), in_event_time(quiet_, rules.unit));
  }

  static void fields(auto& self, auto& io) {
    present::fields(self.present_, io);
    countdowns::fields(self.countdowns_, io);
    pending_jumps::fields(self.pending_, io);
    io(self.last_believed_, self.newest_doubted_, self.arrived_, self.is_doubt_old_);
    io(self.was_doubting_, self.has_outrun_, self.ticked_votes_, self.ticked_newest_, self.projected_);
    io(self.elapsed_, self.live_elapsed_, self.quiet_, self.doubt_age_, self.since_old_);
  }

 private:
  void note_tick(const forward_line& whole) noexcept {
    arrived_ = false;
    last_believed_ = newest_doubted_ = 0;
    ticked_newest_ = whole.newest();
    ticked_votes_ = whole.samples().votes();
    projected_ = greater(projected_, whole.newest());
  }

  /// The first events of a quiet stream are believed once any that happened with them would have come.
  ticks until_settled(const forward_line& whole, const judge_rules& rules) const noexcept {
    if (!whole.is_outvoted(rules)) return last_tick;
    if (whole.exists() && whole.newest() < rules.unset) return 0;
    return sub_ticks(add_ticks(rules.idle_after, in_processing_time(rules.delay, rules.unit)), doubt_age_);
  }

  ticks explained(const judge_rules& rules) const noexcept {
    return add_ticks(lesser(present_.time(), projected_), rules.delay);
  }

  /// Ticks tell an arrival's time only roughly, for which `idle_after` is the margin.
  ticks plausible(const judge_rules& rules) const noexcept { return add_ticks(present_.time(), wait(rules)); }

  void put_pending(const forward_line& whole, std::size_t votes, const judge_rules& rules) noexcept {
    const ticks jump = greater(whole.unrefuted(plausible(rules), votes, rules), newest_doubted_);
    if (jump > whole.newest()) pending_.add(jump, rules.idle_after);
  }

  /// Adds to a total of processing time, and returns the whole units of event time that this makes.
  static ticks count_units(ticks& total, ticks elapsed, const judge_rules& rules) noexcept {
    const ticks before = in_event_time(total, rules.unit);
    total = add_ticks(total, elapsed);
    return in_event_time(total, rules.unit) - before;
  }

  void pass(source_set::interval passed, const judge_rules& rules) noexcept {
    const ticks units = count_units(elapsed_, passed.elapsed, rules);
    present_.pass(units);
    projected_ = add_ticks(projected_, units);
    if (!passed.live) return;
    countdowns_.pass(count_units(live_elapsed_, passed.elapsed, rules), wait(rules));
    pending_.pass(passed.elapsed);
    quiet_ = add_ticks(quiet_, passed.elapsed);
  }

  void review_arrivals(forward_line& whole, bool live, const judge_rules& rules) noexcept {
    const std::size_t votes = whole.samples().votes() - ticked_votes_;
    present_.stamp(votes);
    const ticks foreseen = add_ticks(present_.time(), rules.delay);
    if (ticked_newest_ == 0) {
      has_outrun_ = !live || whole.recent().median_within(last_tick) > foreseen;
      present_.set(present_.majority_reading(whole.recent(), 0, last_tick));
      whole.exists() ? start(whole, rules) : renew_pending(whole, rules);
      return;
    }

    if (!pending_.empty() && last_believed_ != 0 && add_ticks(last_believed_, rules.delay) >= whole.firm()) {
      // A few slow clocks do not refute the majority of what has come since the jump.
      const ticks since = add_ticks(in_event_time(pending_.front().age, rules.unit), 1);
      const ticks reached = greater(last_believed_, present_.majority_within(whole.recent(), since, plausible(rules)));
      pending_.refute_after(add_ticks(reached, rules.delay));
    }
    whole.explain(explained(rules), votes, rules);
    put_pending(whole, votes, rules);

    has_outrun_ = !live || whole.firm() > foreseen;
    read_present(whole, present_.majority_reading(whole.recent(), 0, whole.newest()), rules);
    if (whole.newest() != ticked_newest_ || last_believed_ == whole.newest()) count_down(whole.newest(), 0, rules);
  }

  /// In a backlog or a fast replay, processing time is no guide. The newest time is one, but for the delay: a clock
  /// that is fast by less than that is never refuted.
  void read_present(const forward_line& whole, ticks reading, const judge_rules& rules) noexcept {
    const ticks newest = has_outrun_ ? whole.unrefuted(whole.newest(), ballot::capacity, rules) : 0;
    reading = greater(reading, sub_ticks(newest, rules.delay));
    present_.read(greater(reading, rules.trusts_clocks() ? whole.newest() : whole.firm()));
  }

  /// For the newest believed time, which came `age` ago in processing time.
  void count_down(ticks time, ticks age, const judge_rules& rules) noexcept {
    quiet_ = age;
    projected_ = add_ticks(time, in_event_time(age, rules.unit));
    countdowns_.start(time, in_event_time(age, rules.unit));
  }

  void review_pending(forward_line& whole, const judge_rules& rules) noexcept {
    for (; !pending_.empty(); pending_.pop_front()) {
      const auto [time, age] = pending_.front();
      if (time <= whole.newest()) continue;
      if (time > explained(rules) && age < rules.idle_after) return;
      whole.believe(time);
      count_down(time, age, rules);
    }
  }

  /// Finds the present for a first line, and counts down from when each of its votes came.
  void start(forward_line& whole, const judge_rules& rules) noexcept {
    const ballot& recent = whole.recent();
    const ticks reading = present_.majority_reading(recent, whole.earliest_to_count(rules), last_tick);
    const ticks furthest = add_ticks(whole.limit(), recent.size() != 0 ? present_.age(recent, 0) : 0);
    present_.set(reading <= furthest ? reading : whole.firm());  // A burst may have filled the ballot since.
    projected_ = present_.time();
    whole.explain(explained(rules), ballot::capacity, rules);
    ticks counted = 0;
    for (std::size_t index = 0; index < recent.size(); ++index) {
      const ticks time = recent.votes()[index].time;
      if (time < counted || time > whole.newest()) continue;
      counted = time;
      const ticks age = lesser(present_.age(recent, index), in_event_time(live_elapsed_, rules.unit));
      count_down(time, in_processing_time(age, rules.unit), rules);
    }
    if (counted != whole.newest()) count_down(whole.newest(), 0, rules);
    read_present(whole, greater(present_.time(), has_outrun_ ? sub_ticks(projected_, rules.delay) : 0), rules);
    renew_pending(whole, rules);
  }

  /// Until there is a line, the present is a guess, and may have been a stray's. The newest time may have left the
  /// ballot long before then, so it waits here.
  void renew_pending(const forward_line& whole, const judge_rules& rules) noexcept {
    pending_.refute_after(plausible(rules));
    if (newest_doubted_ > plausible(rules)) newest_doubted_ = 0;
    put_pending(whole, ballot::capacity, rules);
  }

  // Of the events since the last tick; 0 if there is none.
  ticks last_believed_ = 0;
  ticks newest_doubted_ = 0;  // of those that are plausible
  bool arrived_ = false;

  // As of the last tick.
  bool was_doubting_ = false;
  bool is_doubt_old_ = false;
  bool has_outrun_ = false;  // the last events to come were not live, or their majority was ahead of the present
  std::uint32_t ticked_votes_ = 0;
  ticks ticked_newest_ = 0;

  present present_;
  countdowns countdowns_;
  pending_jumps pending_;
  ticks projected_ = 0;  // the newest believed time, plus all processing time since it came

  // Spans of processing time. All but the first count only while live.
  ticks elapsed_ = 0;
  ticks live_elapsed_ = 0;
  ticks quiet_ = 0;
  ticks doubt_age_ = 0;  // since the majority has been doubted

  std::size_t since_old_ = 0;  // doubted events, up to a quorum
};

}  // namespace seriate::detail
