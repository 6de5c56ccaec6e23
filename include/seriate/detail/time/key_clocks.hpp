// A clock for each key, which takes the place of `shared_clock` under a `stream`.
//
// A key's clock reads the time of its newest believed event, plus the silence since. A deadline has passed when that is
// past it by the delay. `read` says what has passed, and `plan` says how far each of the stream's clocks has to come
// before more can. The table has a set of timers along each of these *axes*. No timer is ever later than `plan` would
// put it, so a stream that has been loaded, with new timers, delivers just when the saved one would have.
#pragma once

#include <array>
#include <cstddef>
#include <optional>

#include <seriate/detail/memory/paged_array.hpp>
#include <seriate/detail/rule/rule.hpp>
#include <seriate/detail/support/lifetime.hpp>
#include <seriate/detail/support/record_id.hpp>
#include <seriate/detail/time/silence_judge.hpp>
#include <seriate/types/stats.hpp>

namespace seriate::detail {

template <class Settings>
class key_clocks : pinned {
  // Above a key's moment lie these flags. A key that has any gets new timers at its next event.
  static constexpr ticks parked = ticks{1} << silence_judge::moment_bits;  // It waits for a lane's second clock.
  static constexpr ticks has_ahead = parked << 1;     // It holds events that are far ahead of its clock.
  static constexpr ticks expects_jump = parked << 2;  // Its last event jumped, so the next may confirm or undo that.
  static constexpr ticks leaving = parked << 3;       // It is not the key itself, but events that leave by themselves.

 public:
  static constexpr bool per_key = true;
  enum axis_name : std::uint8_t { pace, line, live, patient, told };
  static constexpr std::size_t axes = told + 1;
  using positions = std::array<ticks, axes>;
  static constexpr positions at_once{0, last_tick, last_tick, last_tick, last_tick};

  struct state {
    ticks clock = 0;
    ticks heard = 0;  // The moment at which it came, and the flags.
    /// Where its timers are on the lanes' first clocks, if a deadline can stay put while its clock moves on.
    [[no_unique_address]] only_if<Settings::is_prompt, lane> armed{};

    ticks moment() const noexcept { return heard % parked; }
    bool has(ticks flag) const noexcept { return (heard & flag) != 0; }
  };

  /// What time it is for one key.
  struct reading {
    struct silence {
      ticks plain = 0;
      ticks for_time_outs = 0;
    };

    ticks certain = 0;  // Every deadline before this has passed, and all have if it is `last_tick`.
    ticks clock = 0;
    ticks delay = 0;
    ticks ahead_from = last_tick;
    silence own{};
    silence of_all{};         // Since its last event and since its newest, if that is ahead of its clock.
    mutable due_at passed{};  // The last that it has been asked about, and has passed.

    SERIATE_INLINE bool has_passed(const due_at& due) const noexcept {
      const silence& since = due.last > clock ? of_all : own;
      const ticks from = greater(clock, due.last);
      const ticks silent_for = due.deadline > from ? since.for_time_outs : since.plain;
      const bool by_silence = span_until(due, clock, delay) < silent_for && due.first <= ahead_from;
      if (due.deadline >= certain && !by_silence && certain != last_tick) return false;
      passed = due;
      return true;
    }

    /// No deadline from this on has passed, whatever the key's events.
    ticks horizon(ticks first) const noexcept {
      return own.plain > delay ? last_tick : greater(certain, add_ticks(greater(clock, first), 1));
    }
  };

  key_clocks(const Settings& settings, const typename Settings::rule_type& rule, const auto& allocator)
      : judge_(settings.time), rule_(&rule), ahead_(allocator) {
    reconsider();
  }

  silence_judge& judge() noexcept { return judge_; }
  const silence_judge& judge() const noexcept { return judge_; }
  ticks watermark() const noexcept { return judge_.watermark(); }
  static void raise(ticks /*watermark*/) noexcept {}

  /// Follows a change of the rule. A window's first may be short, so the gap is the longer of two.
  SERIATE_COLD void reconsider() noexcept {
    const auto after = [&](ticks time) { return rule_->deadline(time, time); };
    const ticks zero = detail::to_ticks(typename Settings::time_type{});
    const bool has_gap = after(zero) != Settings::rule_type::never;
    judge_.set_gap(has_gap ? greater(after(zero) - zero, after(after(zero) + 1) - after(zero) - 1) : 0,
                   Settings::is_prompt);
    reach_ = has_gap ? greater(add_ticks(judge_.gap(), delay()), judge_.rules().max_jump.value_or(0)) : last_tick;
    near_ = lesser(reach_, last_tick / 2);
  }

  // Arrivals.

  /// Whether an event is too new to be a straggler.
  SERIATE_INLINE bool is_plain(ticks time) const noexcept {
    return time >= watermark() && judge_.ended().is_clear(time);
  }
  SERIATE_INLINE bool cannot_be_late(ticks time) const noexcept { return is_plain(time) && time >= delivered_until_; }
  void note_delivered(ticks until) noexcept { delivered_until_ = greater(delivered_until_, until); }

  /// A key's hash. It has no seed, so that it is the same after a restart.
  static ticks name_of(const Settings& settings, const typename Settings::lookup_type& key) {
    return scramble(settings.hash_of(key, 0));
  }

  bool straggles(ticks time, const Settings& settings, const auto& key) {
    const bool is_behind =
        time < watermark() || judge_.ended().contains(time) || judge_.ended().has_own(time, name_of(settings, key));
    judge_.counts().doubted += is_behind ? 1 : 0;
    return is_behind;
  }

  /// Of a straggler: its session would be over, and it reaches none that its key holds.
  bool refuses(const auto& contents, record_id id, const auto* held, ticks time) const {
    const ticks deadline = rule_->deadline(time, time);
    const bool has_ended = judge_.ended().contains(time) || judge_.ended().has_own(time, std::nullopt);
    if (!judge_.rules().refuses_late || (deadline >= watermark() && !has_ended)) return false;
    if (held == nullptr) return true;
    // The key may have left, and come back with an older event.
    const due_at due = contents.due(id, *held);
    return due.first > deadline || (has_ended && time > rule_->deadline(due.first, due.last));
  }

  /// Gives a new key its clock, and returns where its timers belong, as `plan` would.
  SERIATE_INLINE positions start(state& own, ticks time, const due_at& due) const noexcept {
    const ticks span = span_until(due, time, delay());
    const ticks by_events = add_ticks(soonest_in(judge_.open_epoch()), Settings::is_prompt ? 0 : span);
    own = heard_now(time);
    return arm(own, due, {by_events, last_tick}, {add_ticks(judge_.last_tick_time(), span), last_tick});
  }

  /// Only an event that moves the clock on ends the silence, so that a clock that is stuck is served. Returns whether
  /// the key needs new timers in any case.
  SERIATE_INLINE bool hear(record_id id, state& own, ticks time) {
    if (own.heard >= parked || time - own.clock + near_ > 2 * near_) return hear_unusual(id, own, time), true;
    own.heard = detail::choose(time > own.clock, judge_.moment(), own.heard);
    own.clock = greater(own.clock, time);
    return false;
  }

  /// Whether the key's timers may be too late, now that its clock has moved on from `before`.
  SERIATE_INLINE bool is_sooner(const state& own, ticks before, const due_at& due) const {
    if (!Settings::is_prompt && due.last >= own.clock) return false;
    const ticks overdue_from = add_ticks(due.deadline, delay());
    if constexpr (Settings::is_prompt) {
      const ticks span = span_until(due, own.clock, delay());
      if (overdue_from >= own.clock && add_ticks(soonest_in(judge_.open_epoch()), span) >= own.armed.first &&
          add_ticks(judge_.last_tick_time(), span) >= own.armed.second)
        return false;
    }
    return overdue_from >= before && own.clock != before;
  }

  // Deadlines.

  SERIATE_INLINE ticks axis(std::size_t name) const noexcept {
    const lane events = judge_.by_events();
    return positions{events.first, events.second, judge_.by_ticks().first, judge_.by_ticks().second,
                     judge_.told()}[name];
  }

  SERIATE_INLINE reading read(record_id id, const state& own) const noexcept {
    if (own.has(leaving)) return {.certain = last_tick};
    reading now{judge_.told(), own.clock, delay()};
    now.certain = greater(now.certain, sub_ticks(is_read(own) ? own.clock : lesser(own.clock, axis(line)), delay()));
    now.own = now.of_all = silence_since(own);
    if (own.has(has_ahead)) [[unlikely]] {
      const auto newest = silence_since(ahead_[id]);
      now.of_all = {lesser(now.own.plain, newest.plain), lesser(now.own.for_time_outs, newest.for_time_outs)};
      now.ahead_from = add_ticks(own.clock, reach_);
    }
    return now;
  }

  /// Where the key's timers belong, if it is next `due` then.
  SERIATE_NOINLINE positions plan(record_id id, state& own, const due_at& due) const noexcept {
    const lane events = wait<pace>(id, own, due);
    const lane ticked = judge_.is_ticked() ? wait<live>(id, own, due) : nowhere;
    const bool is_parked = (events.first == last_tick && events.second != last_tick) || ticked.second != last_tick;
    own.heard = (own.heard & ~parked) | (is_parked ? parked : 0);
    return arm(own, due, events, ticked);
  }

  /// Where a timer that has fired belongs now. It is 0 if the key needs a new plan.
  SERIATE_INLINE ticks position(std::size_t name, record_id id, state& own, const due_at& due) const noexcept {
    if (name != pace || own.heard >= parked) return position_otherwise(name, id, own, due);
    const bool is_overdue = add_ticks(due.deadline, delay()) < own.clock && judge_.is_in_order();
    const ticks found = is_overdue ? 0 : add_ticks(since<pace>(own).first, span_until(due, own.clock, delay()));
    if constexpr (Settings::is_prompt) own.armed.first = greater(own.armed.first, found);
    return found;
  }

  /// Follows a delivery. If the stream's own clock has passed what the key's has, that time is over for all keys.
  /// Otherwise, if it is given the key's `name`, it is over for that key.
  void note_passed(const state& own, const due_at& due, std::optional<ticks> name) noexcept {
    const bool is_behind = due.deadline < watermark() && !judge_.rules().refuses_late;
    if (is_behind || judge_.ended().contains(due.deadline)) return;
    // The key's own events may have ended the sessions just before.
    const ticks first = sub_ticks(due.first, judge_.longest_wait());
    if (keeps_stream_time(own, due)) {
      judge_.ended().add({first, due.deadline});
      return;
    }
    if (name) judge_.ended().add_own({first, due.deadline, *name});
    // Among few keys the watermark trails far behind, and the key may be forgotten before it has caught up.
    const ticks over = lesser(due.deadline, sub_ticks(own.clock, add_ticks(judge_.leeway(), delay() + 1)));
    if (judge_.rules().refuses_late && judge_.is_present(own.clock) && over >= first) judge_.ended().add({first, over});
  }

  /// Whether there was no majority to compare the key's clock with when it was heard.
  SERIATE_INLINE bool is_unjudged(const state& own) const noexcept {
    const auto* const ticked = judge_.interval_of(own.moment());
    return ticked != nullptr ? ticked->present == 0 : judge_.has_few_keys();
  }

  // Events that are far ahead of their key's clock are strays, or from before the clock was set back.

  static bool is_leaving(const state& own) noexcept { return own.has(leaving); }
  static bool is_leaving(const key_state& saved) noexcept { return saved.clock && (*saved.clock)[1] / leaving == 1; }

  /// Whether a session that starts at `time` is among them.
  bool is_ahead(const state& own, ticks time) const noexcept { return time > add_ticks(own.clock, reach_); }

  /// Once they have waited for the gap and the delay, they leave by themselves. Returns their clock as a key's then.
  std::optional<key_clock_state> overdue_ahead(record_id id, const state& own) const noexcept {
    if (!own.has(has_ahead) || silence_since(ahead_[id]).for_time_outs <= own_session()) return std::nullopt;
    return key_clock_state{ahead_[id].clock, ahead_[id].heard | leaving};
  }
  state last_arrival(record_id id, const state& own) const noexcept {
    return own.has(expects_jump) && ahead_[id].moment() >= own.moment() ? ahead_[id] : own;
  }
  static void forget_ahead(state& own) noexcept { own.heard &= ~(has_ahead | expects_jump); }

  // What it keeps for each key outside the record.

  void reserve_to_move(record_id from, record_id to, const state& own) {
    if (own.has(has_ahead)) ahead_.at(to) = state(ahead_[from]);
  }
  void cut_to(record_id limit) noexcept { ahead_.shrink_to(limit); }

  void save(record_id id, const state& own, ticks delivered_until, key_state& saved) const noexcept {
    const state ahead = own.has(has_ahead) ? ahead_[id] : state{};
    saved.clock = {own.clock, own.heard & ~parked, ahead.clock, ahead.heard, delivered_until};
  }

  /// A key from a bare buffer or another stream is taken to have been heard just now. So is one from 0.2.0, which had
  /// a greater number in the place of the moment.
  state restore(record_id id, const key_state& saved, const due_at& due) {
    const auto [clock, heard, newest, newest_heard, delivered_until] = saved.clock.value_or(key_clock_state{due.last});
    const ticks known = heard < 2 * leaving ? heard : 0;
    const state own{clock, judge_.adopt(known % parked, clock) | (known - known % has_ahead)};
    if (own.has(has_ahead | expects_jump)) ahead_.at(id) = {newest, judge_.adopt(newest_heard, clock)};
    return own;
  }

 private:
  static constexpr lane nowhere{last_tick, last_tick};

  ticks delay() const noexcept { return judge_.rules().delay; }
  ticks own_session() const noexcept { return add_ticks(judge_.gap(), delay()); }
  state heard_now(ticks time) const noexcept { return {time, judge_.moment()}; }
  ticks soonest_in(const auto& epoch) const noexcept { return add_ticks(greater(axis(pace), epoch.pace), delay()); }

  /// Nothing is armed along clocks that have not started.
  SERIATE_INLINE positions arm([[maybe_unused]] state& own, const due_at& due, lane events,
                               lane ticked) const noexcept {
    if constexpr (Settings::is_prompt) own.armed = {events.first, judge_.is_ticked() ? ticked.first : 0};
    if (!judge_.is_ticked()) ticked = nowhere;
    return {events.first, events.second, ticked.first, ticked.second, judge_.told() != 0 ? due.deadline : last_tick};
  }

  /// The silence that a key needs. A session that reaches past its key's clock counts from its own last event.
  SERIATE_INLINE static ticks span_until(const due_at& due, ticks clock, ticks delay) noexcept {
    if (due.deadline >= Settings::rule_type::never) return last_tick;
    return sub_ticks(add_ticks(due.deadline, delay), greater(clock, due.last));
  }

  ticks tick_before(const state& own) const noexcept {
    const auto* const ticked = judge_.interval_of(own.moment());
    return ticked != nullptr ? ticked->before : judge_.last_tick_time();
  }

  /// Whether no source can still bring events of the key that came before its last. One that is being read may.
  bool is_read(const state& own) const noexcept { return judge_.is_in_order() || axis(live) > tick_before(own); }

  /// What a lane's clocks read when the key's silence began or, if that is not known yet, the least that they can.
  template <axis_name First>
  SERIATE_INLINE lane since(const state& own) const noexcept {
    if constexpr (First == pace) {
      const auto& epoch = judge_.epoch_of(own.moment());
      if (!silence_judge::is_answered(epoch)) return {soonest_in(epoch), last_tick};
      // A new event in the midst of a backlog is ahead of the line, and yet its clock is right.
      const ticks heard = own.clock <= epoch.present ? greater(epoch.line, sub_ticks(own.clock, delay())) : epoch.line;
      return {add_ticks(epoch.pace, delay()), add_ticks(heard, delay())};
    } else {
      const auto* const ticked = judge_.interval_of(own.moment());
      if (ticked == nullptr) return {judge_.last_tick_time(), last_tick};
      // A key that ends a window ends it for all, so one whose clock may be a little fast waits for the present.
      const ticks fast_by = judge_.rules().refuses_late ? sub_ticks(own.clock, ticked->present) : 0;
      return {add_ticks(ticked->after, fast_by <= judge_.leeway() ? fast_by : 0), ticked->earliest};
    }
  }

  typename reading::silence silence_since(const state& own) const noexcept {
    const lane events = since<pace>(own);
    const ticks by_events = lesser(sub_ticks(axis(pace), events.first), sub_ticks(axis(line), events.second));
    if (!judge_.is_ticked()) return {by_events, by_events};
    const lane ticked = since<live>(own);
    const ticks by_ticks = sub_ticks(axis(live), ticked.first);
    return {greater(by_events, by_ticks),
            greater(by_events, lesser(by_ticks, sub_ticks(axis(patient), ticked.second)))};
  }

  /// The key's positions on a lane's two clocks. It waits for the first, and only then for the second.
  template <axis_name First>
  lane wait(record_id id, const state& own, const due_at& due) const noexcept {
    if (own.has(leaving)) return {0, last_tick};
    lane found = nowhere;
    const auto wait_for = [&](lane from, ticks span, bool needs_second) SERIATE_INLINE_LAMBDA {
      const lane until{add_ticks(from.first, span), add_ticks(from.second, span)};
      if (axis(First) > until.first && needs_second && axis(First + 1) <= until.second) [[unlikely]] {
        found.second = lesser(found.second, until.second);
      } else {
        found.first = lesser(found.first, until.first);
      }
    };
    lane from = since<First>(own);
    if (own.has(has_ahead)) [[unlikely]] {
      const lane newest = since<First>(ahead_[id]);
      wait_for(newest, own_session(), true);
      if (is_ahead(own, due.first)) return found;
      if (due.last > own.clock) from = {greater(from.first, newest.first), greater(from.second, newest.second)};
    }
    wait_for(from, span_until(due, own.clock, delay()), First == pace || due.deadline > greater(own.clock, due.last));
    if (const ticks until = add_ticks(due.deadline, delay()); until < own.clock) {
      if (First == live) found.first = lesser(found.first, tick_before(own));
      if (First == pace && judge_.is_in_order()) found.first = 0;
      if (First == pace && !judge_.is_in_order()) found.second = lesser(found.second, until);
    }
    return found;
  }

  SERIATE_NOINLINE ticks position_otherwise(std::size_t name, record_id id, state& own,
                                            const due_at& due) const noexcept {
    if (name == told) return due.deadline;
    if (own.has(has_ahead)) return 0;
    const lane both = name < live ? wait<pace>(id, own, due) : wait<live>(id, own, due);
    const ticks found = name % 2 == 0 ? both.first : both.second;
    if constexpr (Settings::is_prompt) own.armed.second = greater(own.armed.second, name == live ? found : 0);
    return found == last_tick && due.deadline < Settings::rule_type::never ? 0 : found;
  }

  SERIATE_NOINLINE void hear_unusual(record_id id, state& own, ticks time) {
    const bool jumps = distance(time, own.clock) > reach_;
    const bool is_doubted = jumps && time > own.clock && !explains_jump(id, own, time);
    state ahead = own.has(has_ahead) ? ahead_[id] : state{};
    const state left = is_doubted ? heard_now(time) : state{own.clock, own.moment()};
    // A key that has gone on by its own clock in between sends strays, and more of them don't make the first wait
    // longer. Otherwise these are its next sessions, or come from a source that is ahead.
    const bool keeps_moment = is_ahead(own, ahead.clock) && !own.has(expects_jump) && is_read(own);
    if (jumps && left.clock > ahead.clock) ahead = {left.clock, keeps_moment ? ahead.heard : left.heard};
    const state next = is_doubted || (!jumps && time <= own.clock) ? state{own.clock, own.moment()} : heard_now(time);
    if (ahead.clock > next.clock) ahead_.at(id) = ahead;
    const ticks flags = jumps ? has_ahead | expects_jump : has_ahead;
    own = {next.clock, next.heard | (ahead.clock > next.clock ? flags : 0)};
    judge_.counts().doubted += is_doubted ? 1 : 0;
  }

  /// A jump forward is confirmed by a second arrival, by the silence, or by the other keys' times.
  bool explains_jump(record_id id, const state& own, ticks time) const noexcept {
    if (own.has(expects_jump) && distance(time, ahead_[id].clock) <= reach_) return true;
    if (judge_.allows_any_jump(own.moment())) return true;
    return time - own.clock - reach_ <= silence_since(own).plain || judge_.speaks_for(time, reach_);
  }

  /// Whether the deadline has passed by the line, or by ticks for a key whose clock is not ahead of the present.
  bool keeps_stream_time(const state& own, const due_at& due) const noexcept {
    if (due.deadline < greater(judge_.told(), sub_ticks(axis(line), delay()))) return true;
    const auto* const ticked = judge_.interval_of(own.moment());
    if (ticked == nullptr || sub_ticks(axis(live), since<live>(own).first) <= span_until(due, own.clock, delay()))
      return false;
    if (ticked->present != 0) return own.clock <= add_ticks(ticked->present, judge_.leeway());
    return !judge_.has_few_keys() && judge_.speaks_for(own.clock, reach_);
  }

  silence_judge judge_;
  const typename Settings::rule_type* rule_;
  ticks reach_ = 0;                                              // A key's clock moves by up to this without jumping.
  ticks near_ = 0;                                               // The same, but small enough to be doubled.
  ticks delivered_until_ = 0;                                    // No key that is held refuses a later time.
  paged_array<state, typename Settings::allocator_type> ahead_;  // The newest event of each key that `has_ahead`.
};

}  // namespace seriate::detail
