// The rule with keys: for how long, at least, has a key been silent?
//
// A key keeps only the number of the *moment* at which it was last heard. A moment ends at each tick that follows
// events, and whenever the rounds have moved on by a *grain*. Two tables say what the stream's clocks read just after
// each moment, once that is known. There are two *lanes* of two clocks each, and silence is the most that both clocks
// of a lane have risen:
//
//     by ticks    live time, and the same but held back by `idle_after` while nothing arrives
//     by events   the pace, and the line
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include <seriate/detail/support/seeded_hash.hpp>
#include <seriate/detail/time/ended_times.hpp>
#include <seriate/detail/time/history.hpp>
#include <seriate/detail/time/odometer.hpp>
#include <seriate/detail/time/source_set.hpp>

namespace seriate::detail {

/// A value for each of a lane's two clocks.
struct lane {
  ticks first = 0;
  ticks second = 0;
};

struct keyed_source : source_time {
  ticks events = 0;       // In this round.
  ticks most_keys = 0;    // In any round.
  ticks last = 0;         // The time of its last event.
  ticks epoch = 0;        // That of its last event.
  ticks round_epoch = 0;  // That of this round's first event.
  quartiles previous;     // The last round.
  quartiles counted;      // The last round that counted.
};

class silence_judge : public source_set<keyed_source> {
 public:
  static constexpr std::uint64_t evidence_tag = 0x6B65'7965'6430'0004;
  static constexpr unsigned moment_bits = 56;

  /// An *epoch* is the moments between two moves of the rounds. The next round of each source that had events in it
  /// *answers* it: if most of that round is honest, those events are no later than its middle plus the delay.
  struct epoch {
    ticks until = 0;
    ticks low = 0;   // The stream's line before it.
    ticks line = 0;  // The latest middle that has answered it.
    ticks pace = 0;
    ticks present = 0;  // When it was answered, with the leeway, or 0.
    ticks owed = 0;     // By so many sources.
  };

  /// The ticks around some moments, in units of event time.
  struct interval {
    ticks until = 0;
    ticks before = 0;
    ticks after = 0;
    ticks earliest = 0;  // The least `after` of those that it has absorbed.
    ticks present = 0;   // As of `after`, or 0.
  };

  explicit silence_judge(const time_rules& rules) : source_set(rules) {}

  /// `gap` is how long a session of one event stays open, or 0 if time does not end it. A stream `is_prompt` if it has
  /// other things to do than to wait for the gap.
  void set_gap(ticks gap, bool is_prompt) noexcept {
    gap_ = gap;
    step_ = greater(add_ticks(gap / 8 + 1, rules_.delay), rules_.max_jump.value_or(0));
    grain_ = is_prompt ? rules_.delay / 2 : step_ / 4;
    is_prompt_ = is_prompt;
    // Short sessions are not held for many times their length.
    const ticks five_gaps = 5 * lesser(rules_.in_processing_time(gap), usual_idle_after);
    idle_after_ = rules_.idle_after.value_or(
        std::clamp(gap == 0 ? last_tick : five_gaps, usual_idle_after / 2, usual_idle_after));
    longest_wait_ = add_ticks(add_ticks(gap, rules_.delay), patience());
  }

  ticks gap() const noexcept { return gap_; }
  ticks patience() const noexcept { return rules_.in_event_time(idle_after_); }
  ticks longest_wait() const noexcept { return longest_wait_; }
  ticks moment() const noexcept { return moment_; }
  ticks watermark() const noexcept { return watermark_; }
  ticks told() const noexcept { return told_until_; }
  ticks newest_of(source_id id) const noexcept { return line_of((*this)[id]); }
  static bool stepped_back() noexcept { return false; }
  static std::optional<ticks> silence() noexcept { return std::nullopt; }
  bool is_ticked() const noexcept { return !intervals_.entries.empty(); }
  static std::array<ticks, 0> doubted_by(source_id /*id*/) noexcept { return {}; }
  /// Whether no round has had enough keys for one of them to be outvoted.
  bool has_few_keys() const noexcept { return keys_heard_ < quorum; }
  /// Whether a key's older events have come by the time its newer ones do. They may lie unread in another source or,
  /// once live, in the backlog of a stall. That is worth waiting for only if they would be refused.
  bool is_in_order() const noexcept { return size() <= 1 && !(was_live_ && rules_.refuses_late); }
  /// Whether it has no ground to doubt a jump since then: it has caught up with a backlog, or has never had a majority.
  bool allows_any_jump(ticks moment) const noexcept { return moment < live_moment_ || (has_few_keys() && front_ == 0); }
  ended_times& ended() noexcept { return ended_; }
  const ended_times& ended() const noexcept { return ended_; }

  lane by_events() const noexcept { return {pace_.reading(), line_}; }
  lane by_ticks() const noexcept { return by_ticks_; }
  /// Processing time at the last tick, in units of event time.
  ticks last_tick_time() const noexcept { return now_; }

  /// Whether the rounds or the present say that time is within `reach` of this.
  bool speaks_for(ticks time, ticks reach) const noexcept {
    const bool by_rounds = front_ != 0 && add_ticks(time, reach) >= watermark_ && sub_ticks(time, reach) <= front_;
    return by_rounds || (present_.is_sure() && distance(time, present_.at(now_)) <= reach);
  }

  /// Whether the stream is live, and a right clock may show this time now.
  bool is_present(ticks time) const noexcept {
    return was_live_ && present_.is_sure() && distance(time, present_.at(now_)) <= leeway();
  }

  /// The epoch of a moment. Its line and pace hold once it `is_answered`.
  SERIATE_INLINE const epoch& epoch_of(ticks moment) const noexcept {
    const epoch* const found = epochs_.find(moment);
    return found != nullptr ? *found : open_;
  }
  const epoch& open_epoch() const noexcept { return open_; }
  static bool is_answered(const epoch& asked) noexcept { return asked.owed == 0 && asked.until != 0; }

  /// Null until a tick has followed the moment.
  SERIATE_INLINE const interval* interval_of(ticks moment) const noexcept { return intervals_.find(moment); }

  /// A restored key's moment, or this one if that is another stream's. `time` is the key's clock.
  ticks adopt(ticks moment, ticks time) noexcept {
    start(time);
    if (moment < origin_ || moment > moment_) moment = moment_;
    has_news_ = has_news_ || moment == moment_;
    return moment;
  }

  /// If a key's `clock` is surely wrong, what a right one showed at that moment. `latest` is `latest_possible()`. A key
  /// is taken for slow only if it has had a straggler.
  std::optional<ticks> belies(ticks clock, ticks moment, bool straggled, ticks latest) const noexcept {
    const epoch& heard = epoch_of(moment);
    const ticks high = is_answered(heard) ? heard.line : latest;
    if (sub_ticks(clock, rules_.delay) <= high && (!straggled || add_ticks(clock, rules_.delay) >= heard.low))
      return std::nullopt;
    const ticks low = heard.low != 0 ? lesser(heard.low, high) : high;
    const interval* const ticked = interval_of(moment);
    const ticks present = ticked != nullptr ? ticked->present : 0;
    const ticks lately = high == last_tick ? low : high;
    const ticks by_rounds = is_answered(heard) ? low + (high - low) / 2 : lately;
    return present >= low && present != 0 && present <= add_ticks(high, rules_.delay) ? present : by_rounds;
  }

  /// No right clock has shown more than this plus the delay, unless a source's last event was a straggler. O(sources).
  ticks latest_possible() const noexcept {
    ticks latest = 0;
    for (source_id id = 0; id < size(); ++id) {
      const source& from = (*this)[id];
      if (add_ticks(from.last, rules_.delay) < from.line || (from.line == 0 && from.last != 0)) return last_tick;
      latest = greater(latest, greater(from.line, from.last));
    }
    return latest != 0 ? latest : last_tick;
  }

  /// Comes before a source's events get the present moment. `time` is that of the last of them.
  SERIATE_INLINE source& arrive(source_id id, ticks time) {
    source& from = hear(id);
    if (from.epoch != epoch_ || epoch_ == 0) [[unlikely]] {
      start(time);
      from.pending.push_back(epoch_);
      from.epoch = epoch_;
      ++open_.owed;
    }
    from.last = time;
    has_news_ = true;
    return from;
  }

  /// Returns whether the vote completes a round, which the caller then ends.
  bool vote(source_id id, ticks time, std::uint32_t key) noexcept {
    source& from = (*this)[id];
    if (rules_.trusts_clocks()) {
      from.told = greater(from.told, lesser(sub_ticks(time, rules_.delay), last_tick - 1));
      join(id);
      return false;
    }
    if (from.events++ == 0) from.round_epoch = epoch_;
    if (was_live_) present_.note(time, key);
    from.votes.cast(time, key);
    from.most_keys = greater<ticks>(from.most_keys, from.votes.size());
    keys_heard_ = greater(keys_heard_, from.most_keys);
    return from.events >= (has_quorum(from) ? round_size : long_run);
  }

  void end_round(source_id id) {
    source& from = (*this)[id];
    const quartiles round = from.votes.result();
    const ticks moved = distance(round.middle, std::exchange(from.line, round.middle));
    from.events = 0;
    join(id);
    if (!has_quorum(from)) return;
    from.votes.count = 0;
    front_ = round.middle;

    // Scattered times tell nothing until they are clear of the last round that counted. Wrong clocks may have made
    // that one too wide for any other to clear, so the round just before will do too.
    const auto is_clear_of = [&](const quartiles& other) { return round.low > other.high || round.high < other.low; };
    const bool is_narrow = round.high - round.low <= step_;
    const bool counts = is_narrow || is_clear_of(from.counted) || is_clear_of(from.previous);
    from.previous = round;
    if (counts) from.counted = round;
    const bool goes_on = counts && line_ != 0 && pace_.note(line_, step_);
    counts_.moves += counts && moved > step_ && moved != round.middle ? 1 : 0;
    from.rest_after(is_narrow ? moved : last_tick, grain_);
    if (goes_on) answer(orphans_, from.round_epoch, round.middle);
    if (goes_on || from.pending.size() > long_run) answer(from.pending, from.round_epoch, round.middle);
    if (counts && from.round_epoch == epoch_ && distance(round.middle, closed_at_) >= grain_) close_epoch(from, moved);
  }

  /// Brings the watermark up to date, once the events that have voted are held. It is the lesser of the line's last two
  /// values, so that one round of wrong clocks makes nobody late.
  void settle() noexcept { watermark_ = greater(told_until_, sub_ticks(lesser(line_, line_before_), rules_.delay)); }

  void reached(source_id id, ticks time) {
    source& from = (*this)[id];
    if (time <= from.told) return;
    from.told = lesser(time, last_tick - 1);
    // A source that only says how far it has come completes no round.
    hand_on_debts(from, from.last);
    join(id);
    settle();
  }

  void finish(source_id id) {
    hand_on_debts((*this)[id], greater((*this)[id].line, (*this)[id].last));
    set_status(id, source_status::finished);
    join(id);
    settle();
  }

  void tick(processing_time reading) {
    const bool was_live = was_live_;
    const auto on_idle = [&](source_id id) {
      hand_on_debts((*this)[id], 0);
      join(id);
    };
    pass_time(reading, [](source_id /*id*/) {}, on_idle);
    const ticks before = std::exchange(now_, now());
    if (has_news_) stamp(before);
    if (was_live_ && !was_live) live_moment_ = moment_;
    const ticks live = rules_.in_event_time(live_);
    by_ticks_ = {live, greater(by_ticks_.second, greater(lesser(live, heard_at_), sub_ticks(live, patience())))};
    settle();
  }

  /// When `tick` is next needed, if something is due once a clock of the lane by ticks has passed its `position`.
  std::optional<processing_time> next_tick(lane position, bool at_once) const noexcept {
    const ticks due = add_ticks(lesser(position.first, add_ticks(position.second, patience())), 1);
    return next_tick_for(at_once || has_news_, due == last_tick ? due : rules_.in_processing_time(due));
  }

  /// For a state without evidence. Its keys are taken to have been heard just now, at up to the latest line.
  void resume(source_id id, ticks newest, ticks watermark) noexcept {
    (*this)[id].line = newest;
    open_.line = front_ = greater(front_, newest);
    join(id);
    line_before_ = open_.low = line_;
    watermark_ = watermark;
  }

  static void fields(auto& self, auto& io) {
    source_set::fields(self, io);
    io(self.origin_, self.moment_, self.epoch_, self.open_, self.epochs_.entries, self.epochs_.kept, self.closed_at_);
    io(self.orphans_, self.pace_, self.line_, self.line_before_, self.front_, self.told_until_, self.watermark_);
    io(self.intervals_.entries, self.intervals_.kept, self.has_news_, self.now_, self.heard_at_, self.by_ticks_);
    io(self.keys_heard_, self.live_moment_, self.ended_.all, self.ended_.hole, self.ended_.own, self.ended_.own_until);
  }

 private:
  static bool has_quorum(const source& from) noexcept {
    return from.votes.size() >= lesser<ticks>(from.most_keys, quorum);
  }

  /// Each stream starts to count somewhere else, so that it can tell the moments of keys that come from another.
  void start(ticks time) noexcept {
    if (origin_ == 0) origin_ = epoch_ = moment_ = (scramble(time) >> (65 - moment_bits)) + 1;
  }

  void join(source_id id) noexcept {
    place(id);
    if (lines_.least() == last_tick) return;
    told_until_ = greater(told_until_, told_.least());
    if (lines_.least() != line_) line_before_ = std::exchange(line_, lines_.least());
  }

  /// Takes the debts for the epochs before `until` as paid.
  void answer(std::vector<ticks>& debts, ticks until, ticks middle) noexcept {
    const ticks present = present_.is_known() ? add_ticks(present_.at(now_), leeway()) : 0;
    std::size_t left = 0;
    for (const ticks debt : debts) {
      if (debt >= until) {
        debts[left++] = debt;
        continue;
      }
      epoch& paid = owed(debt);
      paid = {paid.until, paid.low,     greater(paid.line, middle), greater(paid.pace, pace_.reading()),
              present,    paid.owed - 1};
    }
    while (debts.size() != left) debts.pop_back();
  }

  /// A source that may not complete another round leaves its debts to the others. Its events were no later than `last`.
  void hand_on_debts(source& from, ticks last) {
    for (; !from.pending.empty(); from.pending.pop_back()) {
      epoch& asked = owed(from.pending.back());
      asked.line = greater(asked.line, last);
      // NOLINTNEXTLINE(modernize-use-ranges): every program would pay to compile it
      if (std::find(orphans_.begin(), orphans_.end(), from.pending.back()) != orphans_.end()) {
        --asked.owed;
      } else {
        orphans_.push_back(from.pending.back());
      }
    }
    from.epoch = 0;
  }

  epoch& owed(ticks debt) noexcept { return const_cast<epoch&>(epoch_of(debt)); }  // NOLINT(*-const-cast): its own

  /// Old epochs are merged, so that a key may seem to have been heard later than it was, by a 64th of its silence.
  void close_epoch(const source& from, ticks moved) {
    epoch closed = open_;
    closed.until = moment_;
    epochs_.add(closed, [&](const epoch& before, const epoch& entry, epoch& next) {
      if (next.until - before.until > (moment_ - next.until) / 64) return false;
      next = {next.until,
              lesser(entry.low, next.low),
              greater(entry.line, next.line),
              greater(entry.pace, next.pace),
              greater(entry.present, next.present),
              entry.owed + next.owed};
      return true;
    });
    // In dense traffic the next one's pace is fixed in advance, so that most keys' first timers are right. It lasts for
    // a grain and up to a round, and is answered a round later. No epoch's pace is before an earlier one's.
    const bool is_foreseen = from.rest != 0 && !is_prompt_;
    open_ = {.low = line_,
             .pace = greater(open_.pace, is_foreseen ? add_ticks(pace_.reading(), grain_ + 2 * moved) : 0)};
    epoch_ = ++moment_;
    closed_at_ = from.line;
  }

  /// Old intervals are merged too. While a key may still wait, that costs it a small part of the delay or of the gap.
  void stamp(ticks before) {
    const ticks after = add_ticks(now_, rules_.in_processing_time(now_) < elapsed_ ? 1 : 0);
    const ticks fine = lesser(patience() / 16, greater(rules_.delay / 4, gap_ / 4096));
    const bool is_trusted = present_.is_sure() || (present_.is_known() && !has_few_keys());
    const interval fresh{moment_, before, after, after, is_trusted ? present_.at(after) : 0};
    intervals_.add(fresh, [&](const interval& /*before*/, const interval& entry, interval& next) {
      const ticks age = after - next.after;
      const ticks coarse = lesser(fine, sub_ticks(age, rules_.delay) / 16) + sub_ticks(age, longest_wait_) / 16;
      if (next.after - entry.earliest > greater(coarse, rules_.delay / 4096)) return false;
      next.earliest = entry.earliest;
      return true;
    });
    ++moment_;
    heard_at_ = now_;
    has_news_ = false;
  }

  ticks gap_ = 0;
  ticks step_ = 1;   // The greatest rise of the line that is not a jump.
  ticks grain_ = 0;  // How far the rounds move in an epoch.
  bool is_prompt_ = false;
  ticks longest_wait_ = 0;
  ticks origin_ = 0;
  ticks moment_ = 0;

  // By events.
  ticks epoch_ = 0;  // The first moment of the open one.
  epoch open_;
  history<epoch> epochs_;
  ticks closed_at_ = 0;
  std::vector<ticks> orphans_;  // The debts that any source's round pays.
  odometer pace_;
  ticks line_ = 0;
  ticks line_before_ = 0;
  ticks front_ = 0;  // The last middle of any source.
  ticks keys_heard_ = 0;
  ticks told_until_ = 0;
  ticks watermark_ = 0;

  // By ticks.
  history<interval> intervals_;
  bool has_news_ = false;
  ticks now_ = 0;
  ticks heard_at_ = 0;
  lane by_ticks_;
  ticks live_moment_ = 0;  // The first since the stream last caught up with a backlog.
  ended_times ended_;
};

}  // namespace seriate::detail
