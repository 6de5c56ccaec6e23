// The models count time upwards from a type's lowest value, so that one model serves every type of time.
#pragma once

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "seeded.hpp"

namespace model {

using moment = std::uint64_t;
using instant = std::chrono::sys_time<std::chrono::milliseconds>;

/// Converts without the library's help.
template <class Time>
struct axis {
  static constexpr auto lowest = static_cast<moment>(std::int64_t{std::numeric_limits<Time>::lowest()});
  static constexpr moment highest = std::numeric_limits<std::make_unsigned_t<Time>>::max();
  static Time time(moment at) { return static_cast<Time>(at + lowest); }
  static moment moment_of(Time time) { return static_cast<moment>(time) - lowest; }
  static Time span(moment length) { return static_cast<Time>(length); }
};

template <class Clock, class Duration>
struct axis<std::chrono::time_point<Clock, Duration>> {
  using point = std::chrono::time_point<Clock, Duration>;
  using counts = axis<typename Duration::rep>;
  static constexpr moment highest = counts::highest;
  static point time(moment at) { return point(Duration(counts::time(at))); }
  static moment moment_of(point time) { return counts::moment_of(time.time_since_epoch().count()); }
  static Duration span(moment length) { return Duration(counts::span(length)); }
};

inline moment plus(moment at, moment length, moment highest) { return length > highest - at ? highest : at + length; }
inline moment minus(moment at, moment length) { return length > at ? 0 : at - length; }

/// A present that drifts forward, in steps of any scale, from near the bottom, the middle (zero, for a signed type) or
/// the top of the range, or from anywhere.
class timeline {
 public:
  /// `extent` is about how many steps the schedule will cover.
  timeline(trial& dice, moment highest, moment extent) : dice_(dice), highest_(highest) {
    const int room = std::countr_one(highest / extent / 2 == 0 ? 0 : std::bit_floor(highest / extent / 2) - 1);
    step_ = dice.one_in(2) ? 1 : moment{1} << dice.up_to(static_cast<moment>(room));
    const moment lead = steps(dice.up_to(extent));
    now_ = dice.pick<moment>({0, minus(highest / 2, lead), minus(highest, lead), dice.up_to(highest)});
    coarse_ = dice.one_in(2);
    dice.note("step", step_, "from", now_);
  }

  [[nodiscard]] moment now() const { return now_; }
  [[nodiscard]] moment highest() const { return highest_; }

  /// It fits the span of a signed type too.
  [[nodiscard]] moment steps(moment count) const { return count > highest_ / 2 / step_ ? highest_ / 2 : count * step_; }

  /// A coarse timeline keeps to whole steps, which makes ties and exact boundaries common at every scale.
  moment some_steps(moment most) { return coarse_ ? steps(dice_.up_to(most)) : dice_.up_to(steps(most)); }

  moment ahead(moment most) { return plus(now_, some_steps(most), highest_); }
  moment behind(moment most) { return minus(now_, some_steps(most)); }
  void drift(moment most) { now_ = ahead(most); }

  /// Near `at` by a tick, where the faults of a comparison show.
  moment beside(moment at) { return dice_.pick<moment>({at, at, minus(at, 1), plus(at, 1, highest_)}); }

  moment anywhere() {
    const moment leap = dice_.up_to(highest_ >> dice_.below(static_cast<moment>(std::countr_one(highest_))));
    return dice_.pick<moment>({beside(0), beside(highest_), plus(now_, leap, highest_), minus(now_, leap)});
  }

  void leap_to(moment at) { now_ = std::max(now_, at); }

 private:
  trial& dice_;
  moment highest_;
  moment step_ = 1;
  moment now_ = 0;
  bool coarse_ = false;
};

}  // namespace model
