// Processing time for the `idle` and `max_wait` policies: it stamps arrivals, and finds the keys that have expired.
//
// It runs on a clock of its own, which only adds up the steps between ticks. So stamps can be saved as ages, and
// restored in a process whose clock reads anything.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include <seriate/detail/sessions/rule.hpp>
#include <seriate/detail/timers/deadlines.hpp>
#include <seriate/key_state.hpp>

namespace seriate::detail {

/// A key's part of it.
struct arrival_stamps {
  static constexpr ticks unstamped = last_tick;

  ticks first = unstamped;
  ticks last = unstamped;
  std::uint32_t generation = 0;
  bool has_timer = false;
  bool listed = false;  // It outlives the key, so that no record is listed twice.
};

/// Each record of `Slab` has `arrival_stamps stamps`.
template <class Slab, class Rule, class Allocator>
class arrival_clock {
 public:
  arrival_clock(arena<Allocator>& memory, const Slab& keys, const Rule& rule)
      : keys_{&keys, &rule}, timers_(memory.allocator(), keys_), arrivals_(memory.allocator()) {}

  /// Makes the next `note_arrival` unable to throw.
  SERIATE_INLINE void reserve() { detail::reserve_one(arrivals_); }

  SERIATE_INLINE void note_arrival(record_id id, arrival_stamps& stamps) noexcept {
    stamps.last = arrival_stamps::unstamped;
    if (!std::exchange(stamps.listed, true)) arrivals_.push_back(id);
  }

  static void forget(arrival_stamps& stamps) noexcept {
    stamps.first = stamps.last = arrival_stamps::unstamped;
    stamps.has_timer = false;
    ++stamps.generation;
  }

  /// Stamps the arrivals since the last tick, then calls `on_expired(id, reason)` as `deadlines::fire` does.
  bool tick(processing_time time, std::size_t& effort, auto&& on_expired) {
    const ticks reading = greater(detail::to_ticks(time), reading_.value_or(0));
    now_ = lesser(add_ticks(now_, reading - reading_.value_or(reading)), arrival_stamps::unstamped - 1);
    reading_ = reading;
    stamp_arrivals();
    return timers_.fire(now_ + 1, effort, [&](record_id id) { return on_expired(id, keys_.expiry(id).reason); });
  }

  std::optional<processing_time> next_tick() const noexcept {
    const ticks earliest = arrivals_.empty() && reading_ ? greater(timers_.earliest(), now_) : now_;
    if (earliest == last_tick) return std::nullopt;
    return from_ticks<processing_time>(add_ticks(reading_.value_or(0), earliest - now_));
  }

  void save(const arrival_stamps& stamps, key_state& state) const noexcept {
    state.waited = age_of(stamps.first);
    state.idle = age_of(stamps.last);
  }

  /// For a key that is listed as an arrival.
  void restore(record_id id, const key_state& state) {
    arrival_stamps& stamps = keys_.stamps(id);
    if (state.waited) {
      const ticks first = stamp_of(*state.waited);
      arm(id, first, state.idle ? stamp_of(*state.idle) : now_);
      stamps.first = first;
    }
    stamps.last = state.waited && state.idle ? stamp_of(*state.idle) : arrival_stamps::unstamped;
  }

  void continue_from(const arrival_clock& other) noexcept {
    now_ = other.now_;
    reading_ = other.reading_;
  }

 private:
  struct stamped_keys {
    const Slab* keys;
    const Rule* rule;

    arrival_stamps& stamps(record_id id) const noexcept { return (*keys)[id].stamps; }
    ending expiry(record_id id) const { return rule->expiry(stamps(id).first, stamps(id).last); }
    std::size_t size() const noexcept { return keys->size(); }
    bool is_current(const timer& armed) const noexcept { return stamps(armed.id).generation == armed.generation; }
    ticks deadline(record_id id) const { return expiry(id).deadline; }
    void prefetch(record_id id) const noexcept { detail::prefetch(&stamps(id)); }
    bool is_cold() const noexcept { return keys->size() > 2048; }
    void prefetch_contents(record_id id) const noexcept { (*keys)[id].prefetch_events(); }
  };

  static constexpr ticks longest_age = span_ticks<processing_time>((processing_span::max)());

  /// If there is no memory for a timer, all are stamped even so, and the rest stay listed to get theirs later.
  void stamp_arrivals() {
    const scope_exit stamp_the_rest([&] {
      for (const record_id id : arrivals_) stamp(id);
    });
    for (; !arrivals_.empty(); arrivals_.pop_back()) {
      const record_id id = arrivals_.back();
      arrival_stamps& stamps = keys_.stamps(id);
      if (stamp(id) && !stamps.has_timer) arm(id, stamps.first, stamps.last);
      stamps.listed = false;
    }
  }

  /// Returns whether the key is still held.
  SERIATE_INLINE bool stamp(record_id id) noexcept {
    if (!keys_.keys->in_use(id)) return false;
    arrival_stamps& stamps = keys_.stamps(id);
    stamps.first = lesser(stamps.first, now_);
    stamps.last = lesser(stamps.last, now_);
    return true;
  }

  void arm(record_id id, ticks first, ticks last) {
    arrival_stamps& stamps = keys_.stamps(id);
    const ticks deadline = keys_.rule->expiry(first, last).deadline;
    timers_.arm(deadline, [&] { return timer{deadline, id, ++stamps.generation}; });
    stamps.has_timer = true;
  }

  std::optional<processing_span> age_of(ticks stamp) const noexcept {
    if (stamp == arrival_stamps::unstamped) return std::nullopt;
    return processing_span(static_cast<processing_span::rep>(lesser(now_ - stamp, longest_age)));
  }

  ticks stamp_of(processing_span age) const {
    require(!is_negative(age), "seriate: a key's age must not be negative");
    return now_ - span_ticks<processing_time>(age);
  }

  stamped_keys keys_;
  deadlines<stamped_keys, Allocator> timers_;
  vector<record_id, Allocator> arrivals_;
  ticks now_ = longest_age + 1;   // It starts late enough for any age to be restored.
  std::optional<ticks> reading_;  // The caller's clock at the last tick.
};

}  // namespace seriate::detail
