// The rule without keys: how far has event time come? The watermark is the slowest source's line less the delay, and a
// source's line is the greatest of what its rounds, the present and the source itself say.
#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include <seriate/detail/time/source_set.hpp>

namespace seriate::detail {

struct ordered_source : source_time {
  ticks middle = 0;      // Of its last round.
  ticks usual_rise = 0;  // Of its line, in one round.
  ticks jumped_for = 0;  // For so many events, its rounds have been far ahead of its line.
  ticks limit = 0;       // A later time is doubted.
  ticks latest = 0;      // The latest time within the limit since the last tick.
  ticks is_rising = 0;   // Its line has yet to follow the present up to its newest time.
  ticks doubted_in_a_row = 0;
  ticks newest = 0;  // The latest before then that is believed.
};

/// It is a template only so that a program which does not use it does not compile what it calls.
template <class = void>
class basic_order_judge : public source_set<ordered_source> {
 public:
  static constexpr std::uint64_t evidence_tag = 0x6F72'6465'7230'0003;

  explicit basic_order_judge(const time_rules& rules) : source_set(rules) {}

  ticks watermark() const noexcept { return watermark_; }
  ticks newest_of(source_id id) const noexcept {
    return greater(greater((*this)[id].newest, (*this)[id].latest), (*this)[id].line);
  }

  const std::vector<ticks>& doubted_by(source_id id) const noexcept { return (*this)[id].pending; }
  /// No later time has been believed.
  ticks front() const noexcept { return front_; }

  /// Whether silence has taken the watermark just past this time, so that more events of it may still come.
  bool is_tie(ticks time) const noexcept { return time == overdue_.time && time + 1 == watermark_; }
  bool has_tie() const noexcept { return is_tie(overdue_.time); }

  /// Whether the rounds have been behind the watermark for a long run, or while live for `idle_after`.
  bool stepped_back() const noexcept {
    return behind_for_ >= long_run || (behind_for_ != 0 && was_live_ && sub_ticks(live_, behind_since_) >= idle_after_);
  }

  /// For how long all sources have been idle, since the newest event became overdue.
  std::optional<ticks> silence() const noexcept {
    if (!is_live() || slowest() || overdue_.time == 0) return std::nullopt;
    return sub_ticks(live_, add_ticks(overdue_.at, idle_after_));
  }

  /// Returns whether the time is believed.
  SERIATE_INLINE bool observe(source_id id, ticks time) { return pass(id, 1, time) || vote(id, time); }

  /// Takes `count` events that end at `latest` at once, if none of them has to vote.
  SERIATE_INLINE bool pass(source_id id, std::size_t count, ticks latest) {
    source& from = hear(id);
    if (from.rest < count || latest > from.limit) return false;
    from.rest -= count;
    from.latest = greater(from.latest, latest);
    return true;
  }

  /// For an event whose time does not count.
  void ignore(source_id id) { hear(id), ++counts_.over_ceiling; }

  void reached(source_id id, ticks time) {
    (*this)[id].told = greater((*this)[id].told, time);
    join(id);
  }

  void finish(source_id id) {
    left_behind_ = greater(left_behind_, (*this)[id].latest);
    set_status(id, source_status::finished);
    join(id);
  }

  void tick(processing_time reading) {
    ticks latest = 0;
    const auto on_news = [&](source_id id) {
      source& from = (*this)[id];
      const auto judge = [&](ticks time, source_id doubter) {
        const arrival fresh{elapsed_, time, doubter};
        // Until the present is sure, the verdict may change while the event waits.
        const ticks sure = present_.is_sure() || rules_.trusts_clocks() ? believed(fresh) : 0;
        if (sure == 0 && time >= watermark_) waiting_.push_back(fresh);
        from.newest = greater(from.newest, doubter == nobody && !present_.is_sure() ? time : sure);
        latest = greater(latest, sure);
      };
      judge(std::exchange(from.latest, 0), nobody);
      for (; !from.pending.empty(); from.pending.pop_back()) judge(from.pending.back(), id);
      if (present_.is_sure() && std::exchange(from.is_rising, 1) == 0) rising_.push_back(id);
    };
    pass_time(reading, on_news, [&](source_id id) { join(id); });
    if (left_behind_ != 0) waiting_.push_back({elapsed_, std::exchange(left_behind_, 0), nobody});
    if (latest != 0 && latest >= watermark_) waiting_.push_back({elapsed_, latest, nobody});
    std::erase_if(rising_, [&](ticks id) { return !follow_present(static_cast<source_id>(id)); });
    release_overdue();
  }

  std::optional<processing_time> next_tick(bool at_once) const noexcept {
    return next_tick_for(at_once, waiting_.empty() ? last_tick : due_time(waiting_.front()));
  }

  /// For a state without evidence: the source's newest believed time counts as having just arrived.
  void resume(source_id id, ticks newest, ticks watermark) {
    source& from = (*this)[id];
    watermark_ = watermark;
    if (newest == 0) return;
    from.line = from.newest = newest;
    from.limit = add_ticks(newest, rules_.max_jump.value_or(rules_.delay));
    waiting_.push_back({elapsed_, newest, nobody});
    place(id);
  }

  static void fields(auto& self, auto& io) {
    source_set::fields(self, io);
    io(self.watermark_, self.front_, self.overdue_, self.behind_for_, self.behind_since_, self.waiting_, self.rising_);
    io(self.left_behind_);
    std::remove_reference_t<decltype(io)>::check(
        std::ranges::all_of(self.rising_, [&](ticks id) { return id < self.size(); }));
  }

 private:
  static constexpr source_id nobody = 0xFFFF'FFFF;

  /// An event's time, the first tick after it came, and its source if it was doubted.
  struct arrival {
    ticks at = 0;
    ticks time = 0;
    ticks doubter = nobody;
  };

  SERIATE_NOINLINE bool vote(source_id id, ticks time) {
    source& from = (*this)[id];
    const bool is_believed = time <= from.limit || rules_.trusts_clocks() ||
                             (present_.is_sure() && time <= add_ticks(present_.at(now()), leeway()));
    from.doubted_in_a_row = is_believed ? 0 : from.doubted_in_a_row + 1;
    if (is_believed) {
      from.latest = greater(from.latest, time);
    } else {
      doubt(from, time);
    }
    if (is_believed && rules_.max_jump && time > from.line) raise_line(id, time, *rules_.max_jump);
    if (rules_.trusts_clocks() && is_believed && time >= watermark_ && behind_for_ == 0) return true;
    if (was_live_) present_.note(time);
    from.votes.append(time);
    if (from.votes.count % round_size == 0) end_round(id, from);
    return is_believed;
  }

  /// The next tick looks at these times again. Of too many, it drops one that is nearest below another.
  void doubt(source& from, ticks time) {
    std::vector<ticks>& times = from.pending;
    times.insert(std::ranges::upper_bound(times, time), time);
    counts_.doubted += from.line != 0 ? 1 : 0;
    from.end_rest();
    if (times.size() <= round_size) return;
    auto nearest = times.begin();
    for (auto each = times.begin(); each + 1 != times.end(); ++each) {
      if (each[1] - each[0] < nearest[1] - nearest[0]) nearest = each;
    }
    times.erase(nearest);
  }

  /// The line is the lesser middle of the last two rounds. A rise out of all proportion has to last for a long run.
  void end_round(source_id id, source& from) {
    const quartiles round = from.votes.result();
    const ticks before = std::exchange(from.middle, round.middle);
    if (behind_for_ == 0) behind_since_ = elapsed_;
    behind_for_ = round.middle < watermark_ ? behind_for_ + round_size : 0;
    if (from.votes.count == round_size) {
      // The lowest quarter of a round takes about a quarter of its time.
      from.usual_rise = times(4, round.middle - round.low);
      return;
    }
    // Six rises allow for the scatter of a round's length, and for a rest that has doubled.
    const ticks allowance = rules_.max_jump.value_or(add_ticks(rules_.delay, times(6, from.usual_rise)));
    const bool is_jump = from.line != 0 && sub_ticks(greater(before, round.middle), from.line) > allowance;
    // A greater jump on top of it has to last by itself.
    if (sub_ticks(round.middle, before) > sub_ticks(before, from.line)) from.jumped_for = 0;
    from.jumped_for += round_size;
    if (is_jump && from.jumped_for < long_run) return;
    counts_.moves += is_jump ? 1 : 0;
    from.jumped_for = 0;
    const ticks rise = sub_ticks(round.middle, greater(before, from.line));
    if (rise != 0 && from.line != 0) from.usual_rise = greater(rise, from.usual_rise / 2);
    // Resting delays the watermark, so it may do that by a small part of the delay only.
    if (!rules_.max_jump && behind_for_ == 0) from.rest_after(distance(round.middle, before), rules_.delay / 32);
    const ticks line = lesser(before, round.middle);
    raise_line(id, line, rules_.max_jump.value_or(add_ticks(round.middle - line, reach_of(round))));
  }

  /// How far past its middle the events after a round may go: the delay, and the time of two rounds.
  ticks reach_of(const quartiles& round) const noexcept {
    return add_ticks(rules_.delay, times(8, round.middle - round.low));
  }

  static ticks times(ticks factor, ticks span) noexcept { return factor * lesser(span, last_tick / factor); }

  /// Times up to `reach` past the new line are believed from now on.
  void raise_line(source_id id, ticks line, ticks reach) noexcept {
    source& from = (*this)[id];
    from.line = greater(from.line, line);
    from.limit = add_ticks(from.line, reach);
    const auto beyond = std::ranges::upper_bound(from.pending, from.limit);
    if (beyond != from.pending.begin()) from.latest = greater(from.latest, beyond[-1]);
    from.pending.erase(from.pending.begin(), beyond);
    join(id);
  }

  /// The line follows the source's believed events, up to the present. Returns whether it has further to go.
  bool follow_present(source_id id) noexcept {
    source& from = (*this)[id];
    const ticks present = present_.at(now());
    from.line = greater(from.line, lesser(from.newest, present));
    from.limit = greater(from.limit, add_ticks(present, leeway()));
    join(id);
    from.is_rising = from.line < from.newest && from.newest <= add_ticks(present, leeway()) ? 1 : 0;
    return from.is_rising != 0;
  }

  /// How far an arrival shows that time has come, or 0.
  ticks believed(const arrival& each) const noexcept {
    if (rules_.trusts_clocks()) return each.time;
    if (!present_.is_known()) return each.doubter == nobody || ends_backlog(each) ? each.time : 0;
    const ticks present = present_.at(rules_.in_event_time(each.at));
    if (each.time <= add_ticks(present, leeway())) return each.time;
    // A clock that is only a little fast has hidden the latest right time, which is within the leeway.
    return each.doubter == nobody ? add_ticks(present, leeway()) : 0;
  }

  /// With no live arrival to go by, the last times of a backlog are believed if they go on as those before them did.
  bool ends_backlog(const arrival& each) const noexcept {
    if (each.doubter >= size()) return false;
    const ballot& votes = (*this)[static_cast<source_id>(each.doubter)].votes;
    if (votes.count == 0) return false;
    ticks agreed = last_tick;
    for (ticks age = 1; age <= lesser<ticks>(votes.count, quorum); ++age)
      agreed = lesser(agreed, votes.times[static_cast<std::size_t>((votes.count - age) % round_size)]);
    const quartiles last = votes.result();
    return each.time <= add_ticks(greater(last.middle, agreed), reach_of(last));
  }

  /// When an arrival has waited for the delay and `idle_after`, and the present has passed it by the delay.
  ticks due_time(const arrival& each) const noexcept {
    const bool asks_present = present_.is_known() && !rules_.trusts_clocks();
    const ticks ahead = asks_present ? sub_ticks(believed(each), present_.at(rules_.in_event_time(each.at))) : 0;
    const ticks wait = greater(idle_after_, rules_.in_processing_time(ahead));
    return add_ticks(each.at, add_ticks(rules_.in_processing_time(rules_.delay), wait));
  }

  /// What has waited long enough leaves, whatever the other sources say.
  void release_overdue() noexcept {
    const auto is_passed = [&](const arrival& each) { return each.time < watermark_; };
    for (; !waiting_.empty(); waiting_.pop_front()) {
      const arrival& oldest = waiting_.front();
      if (is_passed(oldest) && !rules_.follows_clock) continue;
      if (due_time(oldest) > live_ || !was_live_) break;
      if (believed(oldest) > overdue_.time) overdue_ = {oldest.at, believed(oldest)};
      if (overdue_.time != 0) watermark_ = greater(watermark_, add_ticks(overdue_.time, 1));
    }
    // While the stream is behind, one doubted time at the front would keep all the others.
    if (!is_live() && waiting_.size() % long_run == 0) std::erase_if(waiting_, is_passed);
    if (const auto lasted = silence(); lasted && rules_.follows_clock)
      watermark_ =
          greater(watermark_, sub_ticks(add_ticks(overdue_.time, rules_.in_event_time(*lasted)), rules_.delay));
  }

  void join(source_id id) noexcept {
    place(id);
    front_ = greater(front_, (*this)[id].limit);
    if (lines_.least() != last_tick) watermark_ = greater(watermark_, sub_ticks(lines_.least(), rules_.delay));
  }

  ticks watermark_ = 0;
  ticks front_ = 0;
  arrival overdue_;        // The latest that has left because it had waited long enough.
  ticks left_behind_ = 0;  // The `latest` of the sources that have finished since the last tick, and may be reused.
  ticks behind_for_ = 0;
  ticks behind_since_ = 0;
  std::deque<arrival> waiting_;
  std::vector<ticks> rising_;  // The sources that have a believed time ahead of the present.
};

using order_judge = basic_order_judge<>;

}  // namespace seriate::detail
