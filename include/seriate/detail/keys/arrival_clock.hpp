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

/// How long ago a key's first and last arrivals were stamped.
struct arrival_ages {
  static constexpr ticks unstamped = last_tick;

  ticks first = unstamped;
  ticks last = unstamped;
};

/// Each record of the `Table` has `arrival_stamps stamps`.
template <class Table, class Allocator>
class arrival_clock {
 public:
  static constexpr ticks longest_age = last_tick / 2;

  arrival_clock(const Allocator& allocator, const Table* table)
      : table_(table), timers_(allocator, {table}), arrivals_(allocator), unfinished_ticks_(allocator) {}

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
    const Table* table;

    auto& at(record_id id) const noexcept { return table->records().nearest(id); }
    std::size_t size() const noexcept { return table->key_count(); }
    bool is_current(const timer& armed) const noexcept {
      const arrival_stamps& stamps = at(armed.id).stamps;
      return armed.id < table->records().limit() && stamps.has_timer && stamps.generation == armed.generation;
    }
    ticks deadline(record_id id) const {
      const arrival_stamps& stamps = at(id).stamps;
      return table->rule().expiry(stamps.first, stamps.last).deadline;
    }
    void prefetch(record_id id) const noexcept { at(id).prefetch_self(); }
    void prefetch_contents(record_id id) const noexcept { table->prefetch_contents(at(id)); }
  };

  SERIATE_INLINE void list(record_id id, arrival_stamps& stamps) noexcept {
    if (!std::exchange(stamps.listed, true)) arrivals_.push_back(id);
  }

  /// A promise for a tick that has not come stays as it is.
  ticks redeem(ticks stamp) const noexcept {
    return last_tick - stamp < unfinished_ticks_.size() ? unfinished_ticks_.begin()[last_tick - stamp] : stamp;
  }

  /// Returns whether it got through the list.
  bool stamp_arrivals(std::size_t& effort) {
    // `reserve` has left room for this, so that an arrival keeps its stamp even if memory runs out.
    unfinished_ticks_.push_back(now_);
    for (const auto& records = table_->records(); !arrivals_.empty();
         arrivals_.pop_front(1), detail::spend(effort, 1)) {
      if (effort == 0) return false;
      constexpr std::size_t lead = 8;
      if (arrivals_.size() > lead) detail::prefetch(&records.nearest(arrivals_[lead]).stamps);
      const record_id id = arrivals_[0];
      if (records.in_use(id)) stamp(id, records[id].stamps);
      if (id < records.limit()) records[id].stamps.listed = false;
    }
    unfinished_ticks_.forget_all();
    arrivals_.trim();
    return true;
  }

  SERIATE_INLINE void stamp(record_id id, arrival_stamps& stamps) {
    table_->note_change(id);
    stamps.last = redeem(stamps.last);
    stamps.first = redeem(stamps.first);
    if (stamps.has_timer) return;
    const ticks deadline = table_->rule().expiry(stamps.first, stamps.last).deadline;
    timers_.arm({deadline, id, ++stamps.generation});
    stamps.has_timer = true;
  }

  ticks age_of(ticks stamp) const noexcept {
    stamp = redeem(stamp);
    return stamp < first_promise ? lesser(now_ - stamp, longest_age) : arrival_ages::unstamped;
  }

  const Table* table_;
  deadlines<timed, Allocator> timers_;
  fifo<record_id, Allocator> arrivals_;
  fifo<ticks, Allocator> unfinished_ticks_;  // The time of each.
  ticks now_ = longest_age + 1;              // It starts late enough for any age to be restored.
  std::optional<ticks> reading_;             // The caller's clock at the last tick.
};

}  // namespace seriate::detail
