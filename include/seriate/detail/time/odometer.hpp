#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include <seriate/detail/support/hints.hpp>
#include <seriate/detail/time/rules.hpp>

namespace seriate::detail {

/// Adds up the *pace*: the line's progress without its jumps. Where sites with different clocks take turns, the line
/// goes to and fro between them. So it follows a few clocks side by side, and takes the furthest, not their sum.
class odometer {
 public:
  ticks reading() const noexcept { return reading_; }

  /// A rise of up to `step` counts in full. One greater leap may be a wrong clock, and counts for nothing. Two in a row
  /// are sparse traffic, and the second counts for a step. Returns whether `time` went on from a clock that it knew.
  bool note(ticks time, ticks step) noexcept {
    const auto is_near = [&](const clock& each) { return each.time != 0 && distance(time, each.time) <= step; };
    auto known = clocks_.begin();  // NOLINT(readability-qualified-auto): it need not be a pointer
    while (known != clocks_.end() && !is_near(*known)) ++known;
    const clock last = clocks_.front();
    const bool leaps = time > last.time;
    const bool leaps_again = leaps && last.leapt_at != 0 && last.reading - last.leapt_at <= step;
    clock next{time, last.reading, 0};
    if (known != clocks_.end()) {
      next = {greater(time, known->time), add_ticks(known->reading, sub_ticks(time, known->time)), known->leapt_at};
    } else if (leaps) {
      if (leaps_again) next.reading = greater(last.reading, add_ticks(last.leapt_at, step));
      next.leapt_at = next.reading;
    }
    // A clock that was not heard for a while has missed nothing but the last step.
    next.reading = greater(next.reading, sub_ticks(reading_, step));
    reading_ = greater(reading_, next.reading);
    const std::ptrdiff_t kept = (known != clocks_.end() ? known : clocks_.end() - 1) - clocks_.begin();
    std::move_backward(clocks_.begin(), clocks_.begin() + kept, clocks_.begin() + kept + 1);
    clocks_.front() = next;
    return known != clocks_.end() || leaps_again;
  }

 private:
  struct clock {
    ticks time = 0;
    ticks reading = 1;
    ticks leapt_at = 0;  // Its reading when it began, if it began with a leap forward, as the first does.
  };

  ticks reading_ = 1;
  std::array<clock, 4> clocks_{};  // The most recent first. With more than four, none is often the majority.
};

}  // namespace seriate::detail
