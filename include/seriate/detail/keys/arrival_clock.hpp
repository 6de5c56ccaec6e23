// Processing time for each key: it stamps arrivals, and finds the keys that have expired.
//
// It runs on a clock of its own, which only adds up the steps between ticks. So stamps can be saved as ages, and
// restored in a process whose clock reads anything.
//
// An arrival's stamp is the time of the next tick. Until that tick has worked through the list of arrivals, which a
// work limit can put off, the stamp is a promise: the number of that tick among the unfinished ones.
#pragma once

#include <cstdint>
#include <optional>

#include <seriate/detail/memory/fifo.hpp>
#include <seriate/detail/timers/deadlines.hpp>

namespace seriate::detail {

/// A key's part of it.
struct arrival_stamps {
  ticks first = last_tick;
  ticks last = last_tick;
  std::uint32_t generation = 0;
  bool has_arrived = false;
  bool has_timer = false;
  bool listed = false;  // It outlives the key, so that no record is listed twice.
};

/// What `arrival_clock` asks about the keys. `stamps` is null for a record that does not exist, and `expiry` may be
/// asked of a free one.
template <class Keys>
concept stamped_keys = requires(const Keys& keys, record_id id, ticks time) {
  { keys.stamps(id) } -> std::same_as<arrival_stamps*>;
  { keys.in_use(id) } -> std::same_as<bool>;
  { keys.size() } -> std::same_as<std::size_t>;
  { keys.expiry(id, time, time) } -> std::same_as<ticks>;
  keys.on_stamp(id);
  keys.prefetch_contents(id);
};

/// How long ago a key's first and last arrivals were stamped.
struct arrival_ages {
  static constexpr ticks unstamped = last_tick;

  ticks first = unstamped;
  ticks last = unstamped;
};

template <stamped_keys Keys, class Allocator>
class arrival_clock {
 public:
  static constexpr ticks longest_age = last_tick / 2;

  arrival_clock(const Allocator& allocator, Keys keys)
      : keys_(keys), timers_(allocator, {keys}), arrivals_(allocator), unfinished_ticks_(allocator) {}

  /// Its own time. Only differences mean anything.
  ticks now() const noexcept { return now_; }

  /// Makes the next `note_arrival` or `move` unable to throw.
  SERIATE_INLINE void reserve() {
    arrivals_.make_room(1);
    unfinished_ticks_.make_room(2);
  }

  SERIATE_INLINE void note_arrival(record_id id, arrival_stamps& stamps) noexcept {
    stamps.last = last_tick - unfinished_ticks_.size();
    if (!std::exchange(stamps.has_arrived, true)) stamps.first = stamps.last;
    list(id, stamps);
  }

  void forget(arrival_stamps& stamps) noexcept {
    stamps.has_arrived = stamps.has_timer = false;
    ++stamps.generation;
    timers_.tidy(1);
  }

  /// The key gets a new timer at the next tick.
  void move(arrival_stamps& from, record_id id, arrival_stamps& to) noexcept {
    to.first = from.first;
    to.last = from.last;
    to.has_arrived = true;
    forget(from);
    list(id, to);
  }

  /// After the rule has changed, the next tick looks at the key again.
  void reconsider(record_id id, arrival_stamps& stamps) {
    reserve();
    stamps.has_timer = false;
    list(id, stamps);
  }

  /// Stamps the arrivals since the last tick, then calls `on_expired(id)` as `deadlines::fire` does. `reading` is the
  /// caller's clock. An earlier one counts as the last.
  bool tick(ticks reading, std::size_t& effort, auto&& on_expired) {
    reading = greater(reading, reading_.value_or(0));
    now_ = lesser(add_ticks(now_, reading - reading_.value_or(reading)), first_promise - 1);
    reading_ = reading;
    if (!arrivals_.empty() && !stamp_arrivals(effort)) return true;
    return timers_.fire(now_ + 1, effort, on_expired);
  }

  /// The reading from which `tick` may have something to do.
  std::optional<ticks> next_tick() const noexcept {
    const ticks earliest = arrivals_.empty() && reading_ ? greater(timers_.earliest(), now_) : now_;
    if (earliest == last_tick) return std::nullopt;
    return add_ticks(reading_.value_or(0), earliest - now_);
  }

  arrival_ages ages_of(const arrival_stamps& stamps) const noexcept {
    return {age_of(stamps.first), age_of(stamps.last)};
  }

  /// For a key that is listed as an arrival.
  void restore(arrival_stamps& stamps, const arrival_ages& ages) noexcept {
    const auto stamp = [&](ticks age) {
      return age != arrival_ages::unstamped ? now_ - lesser(age, longest_age) : last_tick - unfinished_ticks_.size();
    };
    stamps.has_timer = false;
    stamps.first = stamp(ages.first);
    stamps.last = stamp(ages.last);
  }

  void continue_from(ticks now, std::optional<ticks> reading) noexcept { now_ = now, reading_ = reading; }
  std::optional<ticks> reading() const noexcept { return reading_; }

 private:
  static constexpr ticks first_promise = last_tick - (ticks{1} << 40);

  struct timed {
    Keys keys;

    std::size_t size() const noexcept { return keys.size(); }
    bool is_current(const timer& armed) const noexcept {
      const arrival_stamps* stamps = keys.stamps(armed.id);
      return stamps != nullptr && stamps->has_timer && stamps->generation == armed.generation;
    }
    ticks deadline(record_id id) const {
      arrival_stamps* stamps = keys.stamps(id);
      if (stamps == nullptr || !stamps->has_timer) return 0;
      return keys.expiry(id, stamps->first, stamps->last);
    }
    void prefetch(record_id id) const noexcept { detail::prefetch(keys.stamps(id)); }
    static unsigned shape(record_id /*id*/) noexcept { return 0; }
    bool is_cold() const noexcept { return keys.size() > 2048; }
    void prefetch_contents(record_id id) const noexcept { keys.prefetch_contents(id); }
  };

  SERIATE_INLINE void list(record_id id, arrival_stamps& stamps) noexcept {
    if (std::exchange(stamps.listed, true)) return;
    *arrivals_.end() = id;
    arrivals_.extend(1);
  }

  /// A promise for a tick that has not come stays as it is.
  ticks redeem(ticks stamp) const noexcept {
    return last_tick - stamp < unfinished_ticks_.size() ? unfinished_ticks_.begin()[last_tick - stamp] : stamp;
  }

  /// Returns whether it got through the list.
  bool stamp_arrivals(std::size_t& effort) {
    // `reserve` has left room for this, so that an arrival keeps its stamp even if memory runs out.
    *unfinished_ticks_.make_room(1) = now_;
    unfinished_ticks_.extend(1);
    for (; !arrivals_.empty(); arrivals_.pop_front(1), detail::spend(effort, 1)) {
      if (effort == 0) return false;
      constexpr std::size_t lead = 8;
      if (arrivals_.size() > lead) detail::prefetch(keys_.stamps(arrivals_.begin()[lead]));
      const record_id id = *arrivals_.begin();
      arrival_stamps* const stamps = keys_.stamps(id);
      if (stamps == nullptr) continue;
      if (keys_.in_use(id)) stamp(id, *stamps);
      stamps->listed = false;
    }
    unfinished_ticks_.forget_all();
    arrivals_.trim();
    return true;
  }

  SERIATE_INLINE void stamp(record_id id, arrival_stamps& stamps) {
    keys_.on_stamp(id);
    stamps.last = redeem(stamps.last);
    stamps.first = redeem(stamps.first);
    if (stamps.has_timer) return;
    const ticks deadline = keys_.expiry(id, stamps.first, stamps.last);
    timers_.arm(deadline, [&] { return timer{deadline, id, ++stamps.generation}; });
    stamps.has_timer = true;
  }

  ticks age_of(ticks stamp) const noexcept {
    stamp = redeem(stamp);
    return stamp < first_promise ? lesser(now_ - stamp, longest_age) : arrival_ages::unstamped;
  }

  Keys keys_;
  deadlines<timed, Allocator> timers_;
  fifo<record_id, Allocator> arrivals_;
  fifo<ticks, Allocator> unfinished_ticks_;  // The time of each.
  ticks now_ = longest_age + 1;              // It starts late enough for any age to be restored.
  std::optional<ticks> reading_;             // The caller's clock at the last tick.
};

}  // namespace seriate::detail
