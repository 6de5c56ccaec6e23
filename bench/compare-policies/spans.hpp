#pragma once

#include <chrono>
#include <span>

#include <seriate/compare_policies.hpp>

#include "input/time_parser.hpp"

namespace seriate::compare {

/// From `earlier` to `later`: zero if that is backwards, and at most the greatest duration.
[[nodiscard]] duration between(instant earlier, instant later) noexcept;

/// The least of the values that is at or above `share` of them, or zero if there are none. Reorders them.
[[nodiscard]] duration quantile(std::span<duration> values, double share);

/// The durations that people would pick, ascending: ... 500 ms, 1 s, 2 s, 5 s, 10 s, 30 s, 1 min ...
[[nodiscard]] std::span<const duration> round_durations();
/// The least of those that is at or above `span`, if there is one.
[[nodiscard]] duration round_up(duration span);
/// Up to `most` of those, evenly spread, from the one that covers `low` to one that covers `high`.
[[nodiscard]] std::vector<duration> round_steps(duration low, duration high, std::size_t most);

[[nodiscard]] inline double in_seconds(duration span) noexcept { return std::chrono::duration<double>{span}.count(); }

}  // namespace seriate::compare
