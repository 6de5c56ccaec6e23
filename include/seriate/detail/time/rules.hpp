// The options of a stream or a watermark, in ticks, and the constants of the rule. docs/stream.md explains the rule.
#pragma once

#include <chrono>
#include <cstddef>
#include <optional>

#include <seriate/types/time.hpp>

namespace seriate::detail {

/// The events of a round. Its median is right while up to 15 are wrong, and sorting so few is cheap.
inline constexpr std::size_t round_size = 32;
/// A jump without keys, or a round with too few keys, has to last for so many events. One device's burst seldom does.
inline constexpr ticks long_run = 32 * round_size;
/// Three is the fewest among which one wrong clock is a minority.
inline constexpr std::size_t quorum = 3;
/// A second, in the ticks of processing time. The present takes one vote in each, so that a burst is only one vote.
inline constexpr ticks one_second = span_ticks<processing_time>(std::chrono::seconds(1));
/// Long enough to ride out a reconnection or a pause for garbage collection upstream.
inline constexpr ticks usual_idle_after = 10 * one_second;

struct time_rules {
  ticks delay = 0;
  std::optional<ticks> max_jump{};    // `last_tick` if every time is believed.
  std::optional<ticks> idle_after{};  // In processing time.
  double unit = 1;                    // How many ticks of processing time one of event time lasts.
  bool refuses_late = false;
  bool follows_clock = false;

  bool trusts_clocks() const noexcept { return max_jump == last_tick; }

  /// Rounded down. A double is exact for 104 days of nanoseconds, and can't overflow for a fine or odd unit.
  ticks in_event_time(ticks span) const noexcept { return whole(static_cast<double>(span) / unit); }

  /// Rounded up, with room for a double's error.
  ticks in_processing_time(ticks span) const noexcept {
    const double length = static_cast<double>(span) * unit;
    const ticks below = whole(length < 0x1p53 ? length : length * (1 + 0x1p-50));
    return add_ticks(below, static_cast<double>(below) < length ? 1 : 0);
  }

 private:
  static ticks whole(double count) noexcept { return count < 0x1p64 ? static_cast<ticks>(count) : last_tick; }
};

constexpr ticks distance(ticks a, ticks b) noexcept { return a > b ? a - b : b - a; }

/// A time, or the highest that there is.
template <time_type Time>
Time time_of(ticks time) noexcept {
  return detail::later_by(time_traits<Time>::lowest(), time);
}

/// Throws `std::invalid_argument` for a negative span, or a `time_unit` of zero.
template <time_type Time>
time_rules rules_of(const auto& options, processing_span time_unit) {
  const std::optional<processing_span> idle_after = options.idle_after;
  detail::require(!is_negative(options.max_delay), "seriate: max_delay is negative");
  detail::require(!options.max_jump || !is_negative(*options.max_jump), "seriate: max_jump is negative");
  detail::require(!idle_after || !is_negative(*idle_after), "seriate: idle_after is negative");
  detail::require(time_unit > processing_span::zero(), "seriate: time_unit is not positive");
  time_rules rules{.delay = detail::span_ticks<Time>(options.max_delay)};
  if (options.max_jump) rules.max_jump = detail::span_ticks<Time>(*options.max_jump);
  if (options.trusts_clocks || options.max_jump == span_of<Time>(last_tick)) rules.max_jump = last_tick;
  if (idle_after) rules.idle_after = span_ticks<processing_time>(*idle_after);
  if constexpr (integer<Time>) {
    rules.unit = static_cast<double>(time_unit.count());
  } else {
    rules.unit = std::chrono::duration<double, processing_span::period>(span_t<Time>(1)).count();
  }
  return rules;
}

}  // namespace seriate::detail
