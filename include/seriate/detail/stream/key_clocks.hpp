// A clock for each key, which takes the place of `shared_clock` under a `stream`.
//
// A key's clock is an *anchor*: what it read when the key was last *heard*. It has gone on since by the stream's pace,
// and its watermark is that less the delay. What a key waits for is due by whichever of two rules comes first:
//
//   - By pace. The table's timers run along the pace. A session that the sources' lines are still passing is *guarded*:
//     it waits for them, so that no honest event can come too late for it.
//   - By processing time. An `arrival_clock` counts the live time since the key's last arrival in the place of pace.
//
// Both also take the session's own last event for an anchor, so a key that falls quiet leaves whole, whatever its
// times.
#pragma once

#include <cstddef>
#include <optional>

#include <seriate/detail/keys/arrival_clock.hpp>
#include <seriate/detail/memory/column.hpp>
#include <seriate/detail/rule/rule.hpp>
#include <seriate/key_state.hpp>

namespace seriate::detail {

/// Where the stream stands, as far as its keys need to know.
struct stream_frame {
  /// It starts high enough for a position before it to be told.
  static constexpr ticks first_pace = ticks{1} << 62;

  ticks pace = first_pace;
  ticks line = 0;                   // What a key on the line reads at this pace.
  ticks watermark = 0;              // The line less the delay, or 0 without one.
  ticks guarded_until = last_tick;  // A session that starts no later, and ends at the watermark or later, is guarded.
  ticks plain_from = last_tick;     // The events from here ...
  ticks plain_until = 0;            // ... to here are on the line.
};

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
    ticks heard = 0;     // The pace at its last arrival.
    ticks previous = 0;  // That arrival's time, or 0 if it was on the line.
  };

  struct settings {
    ticks delay = 0;
    ticks patience = 0;  // How much longer a session's time-out takes by processing time.
    ticks never = last_tick;
    bool refuses_late = false;
  };

  /// What time it is for one key, by one of the rules.
  struct reading {
    const key_clocks* clocks;
    state own;
    bool is_live;

    ticks horizon(ticks first) const noexcept {
      const ticks now = is_live ? clocks->quiet_.now() : clocks->frame_.pace;
      const ticks delay = clocks->settings_.delay;
      const ticks own_horizon =
          now > add_ticks(own.heard, delay) ? last_tick : shifted(own.anchor, now, add_ticks(own.heard, delay));
      return !is_live && first <= clocks->frame_.guarded_until ? lesser(own_horizon, clocks->frame_.watermark)
                                                               : own_horizon;
    }

    bool has_passed(const due_at& due) const noexcept {
      return is_live ? clocks->live_position(own, due) < clocks->quiet_.now()
                     : clocks->position(own, due) < clocks->frame_.pace;
    }
  };

  key_clocks(const Allocator& allocator, Table& table)
      : table_(&table), stamps_(allocator), quiet_(allocator, quiet_keys{this}) {}

  void configure(const settings& chosen) noexcept { settings_ = chosen; }
  const stream_frame& frame() const noexcept { return frame_; }
  /// The pace never goes back.
  void set_frame(const stream_frame& frame) noexcept { frame_ = frame; }
  auto& live_clock() noexcept { return quiet_; }
  const auto& live_clock() const noexcept { return quiet_; }

  ticks watermark() const noexcept { return frame_.watermark; }
  static void raise(ticks /*watermark*/) noexcept {}

  ticks axis() const noexcept { return frame_.pace; }

  SERIATE_INLINE ticks position(const state& own, const due_at& due) const noexcept {
    const ticks unguarded = own_position(own, due);
    if (due.first > frame_.guarded_until || due.deadline < frame_.watermark) return unguarded;
    // The line may yet move without adding pace, so the key is looked at again, ever less often.
    const ticks longest =
        greater(add_ticks(due.deadline - due.last, settings_.delay), frame_.pace - lesser(frame_.pace, own.heard));
    return greater(unguarded, add_ticks(frame_.pace, lesser(due.deadline - frame_.watermark, longest)));
  }

  reading read(const state& own) const noexcept { return {this, own, false}; }

  SERIATE_INLINE bool is_plain(ticks time) const noexcept {
    return time >= frame_.plain_from && time <= frame_.plain_until;
  }
  SERIATE_INLINE state plain_state() const noexcept { return {frame_.line, frame_.pace, 0}; }

  struct judgement {
    state own;
    bool straggles;
    bool may_be_too_old;
  };

  /// A key's clock goes back at once. It goes forward only as far as two arrivals in a row agree.
  judgement judge(const state* own, ticks time) const noexcept {
    const bool is_behind = time < frame_.watermark && time < frame_.plain_from;
    if (own == nullptr) return {{time, frame_.pace, time}, is_behind, is_behind && settings_.refuses_late};
    const ticks expected = shifted(own->anchor, frame_.pace, own->heard);
    return {{lesser(time, greater(own->previous, expected)), frame_.pace, time},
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
      return serve(id, reading{this, {records[id].clock.anchor, stamps_[id].last, 0}, true});
    });
  }

  /// The live time from which `tick` may have something to do.
  std::optional<ticks> next_tick() const noexcept {
    return unlisted_ != no_record ? std::optional(quiet_.reading().value_or(0)) : quiet_.next_tick();
  }

  SERIATE_INLINE void reserve(record_id id) {
    if (!is_ticked_) return;
    stamps_.reserve(id);
    quiet_.reserve();
  }

  SERIATE_INLINE void note_push(record_id id) noexcept {
    if (!is_ticked_) return;
    stamps_[id].has_arrived = true;
    quiet_.note_arrival(id, stamps_[id]);
  }

  SERIATE_INLINE void forget(record_id id) noexcept {
    if (arrival_stamps* stamps = stamps_.find(id)) quiet_.forget(*stamps);
  }

  void move(record_id from, record_id to) noexcept {
    arrival_stamps* const old = stamps_.find(from);
    old != nullptr && old->has_arrived ? quiet_.move(*old, to, stamps_[to]) : note_push(to);
  }

  void cut_to(record_id limit) noexcept { stamps_.cut_to(limit); }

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
    if (!saved.clock)
      return frame_.plain_from <= frame_.plain_until && due.last <= frame_.plain_until
                 ? plain_state()
                 : state{due.last, frame_.pace, due.last};
    const auto [anchor, heard, previous, stamp, unused] = *saved.clock;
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
    frame_ = other.frame_;
    quiet_.continue_from(other.quiet_.now(), other.quiet_.reading());
  }

 private:
  struct quiet_keys {
    static constexpr bool expiry_only_grows = false;
    const key_clocks* clocks;

    arrival_stamps* stamps(record_id id) const noexcept { return clocks->stamps_.find(id); }
    bool in_use(record_id id) const noexcept { return clocks->table_->records().in_use(id); }
    std::size_t size() const noexcept { return clocks->table_->key_count(); }
    ticks expiry(record_id id, ticks /*first*/, ticks last) const {
      const auto& held = clocks->table_->records()[id];
      return add_ticks(clocks->live_position({held.clock.anchor, last, 0}, clocks->table_->contents().due(id, held)),
                       1);
    }
    void on_stamp(record_id id) const noexcept { clocks->table_->note_change(id); }
    void prefetch_contents(record_id id) const noexcept {
      clocks->table_->prefetch_contents(clocks->table_->records().nearest(id));
    }
  };

  SERIATE_INLINE ticks own_position(const state& own, const due_at& due) const noexcept {
    if (due.deadline >= settings_.never) return last_tick;
    return shifted(add_ticks(own.heard, settings_.delay), due.deadline, greater(own.anchor, due.last));
  }

  ticks live_position(const state& own, const due_at& due) const noexcept {
    return add_ticks(own_position(own, due), due.deadline > due.last ? settings_.patience : 0);
  }

  Table* table_;
  settings settings_;
  stream_frame frame_;
  bool is_ticked_ = false;
  record_id unlisted_ = 0;  // The keys from here on may have come before the first tick, and have no stamps.
  column<arrival_stamps, Allocator> stamps_;
  arrival_clock<quiet_keys, Allocator> quiet_;
};

}  // namespace seriate::detail
