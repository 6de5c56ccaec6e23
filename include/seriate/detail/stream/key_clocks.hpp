// A clock for each key, which takes the place of `shared_clock` under a `stream`.
//
// A key's clock is an *anchor*: what it read when the key was last *heard*. It has gone on since by the stream's pace,
// and its watermark is that less the delay. What a key waits for is due by whichever of two rules comes first:
//
//   - By pace. The table's timers run along the pace. A session that the sources' lines are still passing is *guarded*:
//     it waits for them, or for its key's own later events, so that no honest event can come too late for it.
//   - By processing time. An `arrival_clock` counts the live time since the key's last arrival in the place of pace.
//     Pace comes late and in lumps, so in real time this is the only rule for a key that is not in step with the line.
//
// Both also take the session's own last event for an anchor, so a key that falls quiet leaves whole, whatever its
// times.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include <seriate/detail/keys/arrival_clock.hpp>
#include <seriate/detail/memory/paged_array.hpp>
#include <seriate/detail/rule/rule.hpp>
#include <seriate/detail/stream/frame.hpp>
#include <seriate/types/key_state.hpp>

namespace seriate::detail {

/// `base + plus - minus`, or the extreme that it would pass.
constexpr ticks shifted(ticks base, ticks plus, ticks minus) noexcept {
  return plus >= minus ? add_ticks(base, plus - minus) : base - lesser(base, minus - plus);
}

template <class Table, class Allocator>
class key_clocks : pinned {
  struct quiet_keys;

 public:
  static constexpr bool per_key = true;

  struct state {
    ticks anchor = 0;
    ticks heard = 0;     // The pace at which it read that. The line lags, so this can be still to come.
    ticks previous = 0;  // The time of its last arrival, or 0 if that was on the line.
  };

  struct settings {
    ticks delay = 0;
    ticks gap = 0;       // How long a session of one event stays open, or 0 if that is not known.
    ticks patience = 0;  // How much longer a session's time-out takes by processing time.
    ticks never = last_tick;
    bool refuses_late = false;
    bool trusts_clocks = false;
  };

  /// What time it is for one key, by one of the rules.
  struct reading {
    const key_clocks* clocks;
    const state* own;
    bool is_live;
    bool is_calm;
    ticks stamp;  // Of its last arrival, in live time.

    SERIATE_INLINE ticks horizon(ticks first) const noexcept {
      return is_calm && clocks->is_near(first) ? sub_ticks(clocks->watermark_, clocks->lag_of(*own))
                                               : clocks->horizon(*this, first);
    }

    SERIATE_INLINE bool has_passed(const due_at& due) const noexcept {
      if (is_calm && clocks->is_near(due.first) && due.deadline < clocks->calm_until_) [[likely]] {
        return due.deadline + clocks->lag_of(*own) < clocks->watermark_;
      }
      return clocks->has_passed(*this, due);
    }
  };

  key_clocks(const Allocator& allocator, Table& table)
      : table_(&table), stamps_(allocator), quiet_(allocator, quiet_keys{this}) {}

  void configure(const settings& chosen) noexcept { settings_ = chosen; }

  /// Where the line began: no honest event is before `honest`, and none before `watermark` is on time.
  struct edge {
    ticks honest = last_tick;
    ticks watermark = last_tick;
  };

  edge edge_of(const frame& now) const noexcept {
    return now.has_line ? edge{sub_ticks(now.newest, settings_.delay), sub_ticks(now.line, settings_.delay)} : edge{};
  }

  SERIATE_INLINE bool has_frame(const frame& now) const noexcept { return !is_in_batch_ && now == frame_; }
  void set_frame(const frame& now) noexcept { set_frame(now, edge{}); }

  /// Takes the stream's time, for events that began to come when the line was at `before`.
  ///
  /// One that the line has already passed is held on its key's own clock, since the key's next may be as far behind.
  void set_frame(const frame& now, edge before) noexcept {
    frame_ = now;
    is_in_batch_ = before.honest != last_tick;
    watermark_ = now.has_line ? edge_of(now).watermark : 0;
    behind_before_ = lesser(before.watermark, watermark_);
    plain_from_ = greater(lesser(before.honest, edge_of(now).honest), watermark_);
    const ticks front = settings_.trusts_clocks ? last_tick : now.front;
    line_until_ = now.has_line ? front : 0;
    // While the line makes no pace no timer fires, so each event has to look whether it makes its key due.
    const bool has_plain = (now.in_step || settings_.trusts_clocks) && now.has_line && plain_from_ <= line_until_;
    plain_count_ = has_plain ? add_ticks(line_until_ - plain_from_, 1) : 0;
    // Pace that does not come from a steady line comes in lumps.
    const ticks lump = now.in_step && now.has_line ? 0 : add_ticks(settings_.gap, settings_.delay);
    margin_ = now.has_line ? greater(lump, sub_ticks(now.front, now.line)) : add_ticks(lump, now.banked);
    spread_ = now.has_line && now.has_several && !now.is_real_time() ? margin_ : 0;
    near_margin_ = now.has_line ? sub_ticks(now.near_front, now.line) : 0;
    // Positions are deadlines shifted modulo 2^64, which is exact in this range.
    calm_shift_ = now.pace - watermark_;
    calm_from_ = sub_ticks(watermark_, now.pace);
    calm_width_ = now.near_front - calm_from_;
    calm_until_ = sub_ticks(lesser(settings_.never, add_ticks(watermark_, last_tick - now.pace)), settings_.delay);
    pace_to_line_ = now.line - now.pace;
    longest_lag_ = settings_.trusts_clocks ? 0 : settings_.delay;
    calm_since_ = now.in_step && watermark_ != 0 && now.near_front >= calm_from_ ? now.calm_since : last_tick;
    const ticks loudest = now.loudest == 0 ? 0 : add_ticks(now.loudest, settings_.gap);
    const bool waits_for_a_source = !now.has_line || now.heard == 0;
    const ticks guarded = waits_for_a_source ? last_tick : greater(now.front, loudest);
    guarded_until_ = now.adrift ? 0 : guarded;
    high_front_ = now.has_line ? now.high_front : 0;
  }

  /// For a new table. `live` is the reading that the next `tick` goes on from.
  void start_live_at(ticks live) noexcept { quiet_.continue_from(add_ticks(quiet_.longest_age + 1, live), live); }

  ticks watermark() const noexcept { return watermark_; }
  static void raise(ticks /*watermark*/) noexcept {}

  /// The plain times at which no event can be late: the first, and their number.
  std::pair<ticks, ticks> never_late() const noexcept {
    const ticks from = greater(plain_from_, delivered_until_);
    return {from, sub_ticks(plain_count_, from - plain_from_)};
  }

  /// The number of events that were off the line, since the last call.
  std::uint64_t take_doubted() noexcept { return std::exchange(doubted_, 0); }

  /// For a key that has been served, and stays.
  SERIATE_INLINE void note_served(const auto& held) noexcept {
    if constexpr (requires { held.delivered_until; }) {
      delivered_until_ = greater(delivered_until_, held.delivered_until);
    } else {
      delivered_until_ = greater(delivered_until_, held.last);
    }
  }

  ticks axis() const noexcept { return frame_.pace; }

  SERIATE_INLINE ticks position(const state& own, const due_at& due) const noexcept {
    if (is_calm(own) && is_near(due.first) && due.deadline < calm_until_) [[likely]] {
      return due.deadline + lag_of(own) + calm_shift_;
    }
    return position_by_own_clock(own, due);
  }

  SERIATE_INLINE reading read(const state& own) const noexcept { return {this, &own, false, is_calm(own), 0}; }

  SERIATE_INLINE bool is_plain(ticks time) const noexcept { return time - plain_from_ < plain_count_; }
  SERIATE_INLINE state plain_state(ticks time) const noexcept { return {time, frame_.present, 0}; }

  /// How far a key's clock is from `newest`, the stream's time; empty if that is no more than disorder explains.
  std::optional<std::pair<ticks, bool>> offset_of(const state& own, ticks newest) const noexcept {
    if (own.previous == 0) return std::nullopt;
    const ticks expected = sub_ticks(newest, sub_ticks(add_ticks(frame_.pace, margin_), own.heard));
    const bool is_fast = own.previous > expected;
    const ticks distance = is_fast ? own.previous - expected : expected - own.previous;
    if (distance <= (is_fast ? greater(near_margin_, settings_.delay) : settings_.delay)) return std::nullopt;
    return std::pair(distance, is_fast);
  }

  /// Whether the pace shows that a key's last arrival was ahead of its time. While the line keeps step, the pace tells
  /// where it was then, and by now it has passed all that was honest. In a replay, other sources prove nothing.
  bool was_surely_ahead(const state& own) const noexcept {
    if (frame_.pace <= own.heard || spread_ != 0) return false;
    if (own.heard - margin_ <= greater(calm_since_, frame_.even_since)) return false;
    return sub_ticks(own.previous, near_margin_) > own.heard + pace_to_line_;
  }

  struct judgement {
    state own;
    bool straggles;
    bool may_be_too_old;
  };

  /// A key's clock goes back at once. It goes forward only as far as two arrivals in a row agree. The pace that the
  /// line will make in coming up to the present does not count against the key.
  judgement judge(const state* own, ticks time) noexcept {
    if (time >= plain_from_ && time <= line_until_) return {plain_state(time), false, false};
    const bool is_behind = time < behind_before_;
    const ticks heard = add_ticks(frame_.pace, margin_);
    doubted_ += frame_.adrift || is_behind || (frame_.has_line && time > line_until_) ? 1 : 0;
    if (own == nullptr) return {{time, heard, time}, is_behind, is_behind && settings_.refuses_late};
    const ticks expected = add_ticks(own->anchor, sub_ticks(frame_.pace, own->heard));
    return {{lesser(time, greater(own->previous, own->previous == 0 ? own->anchor : expected)), heard, time},
            is_behind && add_ticks(time, settings_.delay) < expected,
            is_behind && settings_.refuses_late};
  }

  /// Lets live time pass until `reading`, in units of event time, and calls `serve(id, reading)` for each key that is
  /// then due, as `deadlines::fire` does. Until the first call, keys have no stamps and cost nothing here.
  bool tick(ticks live, std::size_t& effort, auto&& serve) {
    is_ticked_ = true;
    const auto& records = table_->records();
    for (; (unlisted_ = records.next(unlisted_)) != no_record; ++unlisted_, detail::spend(effort, 1)) {
      if (effort == 0) return true;
      reserve(unlisted_);
      if (!stamps_[unlisted_].has_arrived) note_push(unlisted_);
    }
    return quiet_.tick(live, effort, [&](record_id id) {
      return serve(id, reading{this, &records[id].clock, true, false, stamps_[id].last});
    });
  }

  /// The live time from which `tick` may have something to do.
  std::optional<ticks> next_tick() const noexcept {
    return unlisted_ != no_record ? std::optional(quiet_.reading().value_or(0)) : quiet_.next_tick();
  }

  SERIATE_INLINE void reserve(record_id id) {
    if (!is_ticked_) [[likely]]
      return;
    stamps_.at(id);
    quiet_.reserve();
  }

  SERIATE_INLINE void note_push(record_id id) noexcept {
    if (!is_ticked_) [[likely]]
      return;
    stamps_[id].has_arrived = true;
    quiet_.note_arrival(id, stamps_[id]);
  }

  SERIATE_INLINE void forget(record_id id) noexcept {
    if (live_state* live = is_ticked_ ? stamps_.find(id) : nullptr) {
      live->skew = 0;
      quiet_.forget(*live);
    }
  }

  void move(record_id from, record_id to) noexcept {
    live_state* const old = stamps_.find(from);
    if (old != nullptr && old->has_arrived) stamps_[to].skew = std::exchange(old->skew, 0);
    old != nullptr && old->has_arrived ? quiet_.move(*old, to, stamps_[to]) : note_push(to);
  }

  void cut_to(record_id limit) noexcept { stamps_.shrink_to(limit); }

  void reconsider(record_id id) {
    if (arrival_stamps* stamps = stamps_.find(id); stamps != nullptr && stamps->has_arrived)
      quiet_.reconsider(id, *stamps);
  }

  /// The live stamp is on the scale of `live_clock().now()`, or 0 if there is none yet.
  void save(record_id id, const state& own, key_state& saved) const noexcept {
    const arrival_stamps* const stamps = stamps_.find(id);
    const ticks age = stamps != nullptr && stamps->has_arrived ? quiet_.ages_of(*stamps).last : arrival_ages::unstamped;
    saved.clock = {own.anchor, own.heard, own.previous, age != arrival_ages::unstamped ? quiet_.now() - age : 0, 0};
  }

  /// A key from a bare buffer is taken to have been heard just now.
  state restore(record_id id, const key_state& saved, const due_at& due) {
    note_served(table_->records()[id]);
    if (!saved.clock)
      return frame_.has_line && due.last <= line_until_ ? plain_state(due.last)
                                                        : state{due.last, frame_.pace, due.last};
    const auto [anchor, heard, previous, stamp, delivered_until] = *saved.clock;
    delivered_until_ = greater(delivered_until_, delivered_until);
    if (stamp != 0) {
      is_ticked_ = true;
      reserve(id);
      note_push(id);
      stamps_[id].last = stamp;
      stamps_[id].has_timer = false;
    }
    return {anchor, heard, previous};
  }

  void continue_from(const key_clocks& other) noexcept {
    settings_ = other.settings_;
    set_frame(other.frame_);
    quiet_.continue_from(other.quiet_.now(), other.quiet_.reading());
  }

 private:
  struct live_state : arrival_stamps {
    ticks skew = 0;  // Its anchor less its stamp, modulo 2^64, when it was last stamped; 0 if it never was.
  };

  /// The live time between two arrivals confirms that much of a step, as a second arrival would.
  void confirm_by_live_time(record_id id) const noexcept {
    state& own = table_->records()[id].clock;
    live_state& live = stamps_[id];
    const ticks stamp = quiet_.now() - quiet_.ages_of(live).last;
    if (live.skew != 0) own.anchor = greater(own.anchor, lesser(own.previous, stamp + live.skew));
    live.skew = own.anchor - stamp;
  }

  struct quiet_keys {
    static constexpr bool expiry_only_grows = false;
    const key_clocks* clocks;

    arrival_stamps* stamps(record_id id) const noexcept { return clocks->stamps_.find(id); }
    bool in_use(record_id id) const noexcept { return clocks->table_->records().in_use(id); }
    std::size_t size() const noexcept { return clocks->table_->key_count(); }
    ticks expiry(record_id id, ticks /*first*/, ticks last) const {
      const auto& held = clocks->table_->records()[id];
      return add_ticks(clocks->live_position(held.clock, last, clocks->table_->contents().due(id, held)), 1);
    }
    void on_stamp(record_id id) const noexcept {
      clocks->confirm_by_live_time(id);
      clocks->table_->note_change(id);
    }
    void prefetch_contents(record_id id) const noexcept {
      clocks->table_->prefetch_contents(clocks->table_->records().nearest(id));
    }
  };

  /// The usual case: the key was last on the line, which has kept step with the pace ever since. If its first event
  /// `is_near`, and not ahead, it is due just as in a bare buffer.
  SERIATE_INLINE bool is_calm(const state& own) const noexcept { return own.previous == 0 && own.heard > calm_since_; }
  SERIATE_INLINE bool is_near(ticks first) const noexcept { return first - calm_from_ <= calm_width_; }

  /// How far behind the line a calm key's last arrival was. That may be its clock, and not its way here, so the next
  /// may be a whole delay later still.
  SERIATE_INLINE ticks lag_of(const state& own) const noexcept {
    return lesser(sub_ticks(own.heard + pace_to_line_, own.anchor), longest_lag_);
  }

  /// The watermark that a key's own later events give. No line guards a key that is off it, whose earlier events may
  /// be in a source that has not been read as far.
  SERIATE_INLINE ticks own_watermark(const state& own) const noexcept {
    return sub_ticks(own.anchor, add_ticks(settings_.delay, own.previous != 0 ? spread_ : 0));
  }

  SERIATE_NOINLINE bool has_passed(reading of, due_at due) const noexcept {
    return of.is_live ? live_position(*of.own, of.stamp, due) < quiet_.now() : position(*of.own, due) < frame_.pace;
  }

  SERIATE_NOINLINE ticks position_by_own_clock(state own, due_at due) const noexcept {
    const ticks unguarded = own_position(own, due);
    const ticks usual = add_ticks(add_ticks(due.deadline - due.last, settings_.delay), near_margin_);
    const ticks longest = greater(usual, sub_ticks(frame_.pace, own.heard));
    // A key that waits for something else than pace is looked at again, ever less often.
    if (frame_.is_real_time() && unguarded != 0) return greater(unguarded, add_ticks(frame_.pace, longest));
    if (!may_be_guarded(own, due.first) || due.deadline < guard_of(own)) return unguarded;
    return greater(unguarded, add_ticks(frame_.pace, lesser(due.deadline - watermark_, longest)));
  }

  SERIATE_NOINLINE ticks horizon(reading of, ticks first) const noexcept {
    const ticks now = of.is_live ? quiet_.now() : pace_for_own_clocks();
    const ticks final_at = add_ticks(of.is_live ? of.stamp : of.own->heard, settings_.delay);
    const ticks least = own_watermark(of.is_live ? state{of.own->anchor} : *of.own);
    const ticks own = now > final_at ? last_tick : greater(shifted(of.own->anchor, now, final_at), least);
    return !of.is_live && may_be_guarded(*of.own, first) ? lesser(own, guard_of(*of.own)) : own;
  }

  ticks pace_for_own_clocks() const noexcept { return frame_.is_real_time() ? 0 : frame_.pace; }

  /// The limit can come back from where it was when a key was last on the line.
  bool may_be_guarded(const state& own, ticks first) const noexcept {
    return first <= guarded_until_ || (own.previous == 0 && first <= high_front_);
  }

  /// The watermark that guards a key. Its own later events show that time has passed, if the other sources are as far.
  SERIATE_INLINE ticks guard_of(const state& own) const noexcept {
    return greater(watermark_, sub_ticks(lesser(own.anchor, frame_.heard), settings_.delay));
  }

  SERIATE_INLINE ticks own_position(const state& own, const due_at& due) const noexcept {
    if (due.deadline >= settings_.never) return last_tick;
    if (due.deadline < own_watermark(own)) return 0;
    // Delivering a stray would make the key's honest events late, so it waits until they have stopped.
    const bool is_stray = sub_ticks(due.last, own.anchor) > add_ticks(settings_.gap, settings_.delay);
    const ticks deadline = is_stray ? greater(due.deadline, add_ticks(due.last, settings_.gap)) : due.deadline;
    return shifted(add_ticks(own.heard, settings_.delay), deadline, greater(own.anchor, due.last));
  }

  ticks live_position(const state& own, ticks stamp, const due_at& due) const noexcept {
    const bool times_out =
        sub_ticks(due.deadline, greater(greater(own.anchor, own.previous), due.last)) > settings_.delay;
    return add_ticks(own_position({own.anchor, stamp, 0}, due), times_out ? settings_.patience : 0);
  }

  Table* table_;
  settings settings_;
  frame frame_;
  ticks watermark_ = 0;              // The line less the delay, or 0 without one.
  ticks plain_from_ = last_tick;     // The events from here ...
  ticks line_until_ = 0;             // ... to here are on the line,
  ticks plain_count_ = 0;            // and so many times need no further look.
  ticks guarded_until_ = last_tick;  // A session that starts later is not guarded.
  ticks behind_before_ = 0;          // An earlier event is a straggler.
  ticks high_front_ = 0;
  ticks margin_ = 0;              // From the line to the front.
  ticks spread_ = 0;              // The same in a replay of several sources, and otherwise 0.
  ticks near_margin_ = 0;         // From the line to its own source's limit.
  ticks calm_since_ = last_tick;  // For `is_calm` and `position`.
  ticks calm_from_ = 0;
  ticks calm_width_ = 0;
  ticks calm_until_ = 0;
  ticks calm_shift_ = 0;
  ticks pace_to_line_ = 0;  // Modulo 2^64.
  ticks longest_lag_ = 0;
  ticks delivered_until_ = 0;  // No key that is held has delivered a later event.
  std::uint64_t doubted_ = 0;
  bool is_in_batch_ = false;
  bool is_ticked_ = false;
  record_id unlisted_ = 0;  // The keys from here on may have come before the first tick, and have no stamps.
  paged_array<live_state, Allocator> stamps_;
  arrival_clock<quiet_keys, Allocator> quiet_;
};

}  // namespace seriate::detail
