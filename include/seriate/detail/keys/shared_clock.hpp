// The clock of a bare buffer: one watermark for all keys. A `stream` puts a clock for each key in its place, so the
// calls here are all that the keyed table knows of event time.
#pragma once

#include <seriate/detail/rule/rule.hpp>
#include <seriate/detail/support/record_id.hpp>
#include <seriate/types/key_state.hpp>

namespace seriate::detail {

template <class Table, class Allocator>
class shared_clock {
 public:
  /// Whether a key's watermark can be behind what the key has delivered.
  static constexpr bool per_key = false;

  /// A key's part of it, which lies in the key's record.
  struct state {};

  /// What time it is for one key.
  struct reading {
    ticks watermark;

    /// The key's events before this time are final, if its oldest is at `first`.
    ticks horizon(ticks /*first*/) const noexcept { return watermark; }
    bool has_passed(const due_at& due) const noexcept { return due.deadline < watermark; }
  };

  shared_clock(const Allocator& /*allocator*/, Table& /*table*/) noexcept {}

  ticks watermark() const noexcept { return watermark_; }
  void raise(ticks watermark) noexcept { watermark_ = greater(watermark_, watermark); }

  /// Timers run along an axis: a key is due once `axis()` is past its `position`.
  ticks axis() const noexcept { return watermark_; }
  static ticks position(state /*own*/, const due_at& due) noexcept { return due.deadline; }
  reading read(state /*own*/) const noexcept { return {watermark_}; }

  /// Most events are plain: they need no further look, and their key's state becomes `plain_state(time)`.
  bool is_plain(ticks time) const noexcept { return time >= watermark_; }
  static state plain_state(ticks /*time*/) noexcept { return {}; }

  /// Of another event, whose key has the state `own` if it is held.
  struct judgement {
    state own;
    bool straggles;
    bool may_be_too_old;  // The buffer's rule for stragglers applies.
  };
  static judgement judge(const state* /*own*/, ticks /*time*/) noexcept { return {{}, true, true}; }

  // What it keeps for each key outside the record. `reserve` makes the next of the other calls unable to throw.
  static void reserve(record_id /*id*/) noexcept {}
  static void note_served(const auto& /*held*/) noexcept {}
  static void note_push(record_id /*id*/) noexcept {}
  static void forget(record_id /*id*/) noexcept {}
  static void move(record_id /*from*/, record_id /*to*/) noexcept {}
  static void cut_to(record_id /*limit*/) noexcept {}
  static void reconsider(record_id /*id*/) noexcept {}
  static void save(record_id /*id*/, state /*own*/, key_state& /*saved*/) noexcept {}
  static state restore(record_id /*id*/, const key_state& /*saved*/, const due_at& /*due*/) noexcept { return {}; }

  void continue_from(const shared_clock& other) noexcept { raise(other.watermark_); }

 private:
  ticks watermark_ = 0;
};

}  // namespace seriate::detail
