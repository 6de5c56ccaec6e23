// The clock of a bare buffer: one watermark for all keys. A `stream` puts a clock for each key in its place, so the
// calls here are all that the keyed table knows of event time, unless the clocks are `per_key`.
#pragma once

#include <array>
#include <cstddef>

#include <seriate/detail/rule/rule.hpp>
#include <seriate/detail/support/record_id.hpp>

namespace seriate::detail {

class shared_clock {
 public:
  static constexpr bool per_key = false;

  /// Timers run along axes: a key is looked at once an `axis` is past the key's position on it.
  static constexpr std::size_t axes = 1;
  using positions = std::array<ticks, axes>;
  static constexpr positions at_once{0};

  /// A key's part of it, which lies in the key's record.
  struct state {};

  /// What time it is for one key.
  struct reading {
    ticks watermark;

    /// The key's events before this time are final, if its oldest is at `first`.
    ticks horizon(ticks /*first*/) const noexcept { return watermark; }
    bool has_passed(const due_at& due) const noexcept { return due.deadline < watermark; }
  };

  shared_clock(const auto& /*settings*/, const auto& /*rule*/, const auto& /*allocator*/) noexcept {}

  ticks watermark() const noexcept { return watermark_; }
  void raise(ticks watermark) noexcept { watermark_ = greater(watermark_, watermark); }

  ticks axis(std::size_t /*only*/) const noexcept { return watermark_; }
  static positions plan(record_id /*id*/, state /*own*/, const due_at& due) noexcept { return {due.deadline}; }
  static ticks position(std::size_t /*only*/, record_id /*id*/, state /*own*/, const due_at& due) noexcept {
    return due.deadline;
  }
  reading read(record_id /*id*/, state /*own*/) const noexcept { return {watermark_}; }

  /// Most events are plain, and need no further look. Of the others, it is asked whether they straggle and then whether
  /// it refuses them.
  bool is_plain(ticks time) const noexcept { return time >= watermark_; }
  static bool straggles(ticks /*time*/, const auto& /*settings*/, const auto& /*key*/) noexcept { return true; }
  bool refuses(const auto& contents, record_id /*id*/, const auto* held, ticks time) const {
    return contents.is_too_old(held, time, watermark_);
  }

  static positions start(state /*own*/, ticks /*time*/, const due_at& due) noexcept { return {due.deadline}; }
  static bool is_leaving(const auto& /*state*/) noexcept { return false; }

 private:
  ticks watermark_ = 0;
};

}  // namespace seriate::detail
