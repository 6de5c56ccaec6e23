#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "judging/steps.hpp"

namespace validator {

using instant = std::chrono::sys_time<std::chrono::nanoseconds>;
using duration = std::chrono::nanoseconds;

enum class outcome : std::uint8_t { success, failed, out_of_order, incomplete };

inline constexpr std::array all_outcomes{outcome::success, outcome::failed, outcome::out_of_order, outcome::incomplete};

constexpr std::string_view to_string(outcome value) {
  constexpr std::array<std::string_view, all_outcomes.size()> names{"success", "failed", "out_of_order", "incomplete"};
  return names[static_cast<std::size_t>(value)];
}

/// How one attempt to connect went.
struct verdict {
  instant start{};
  duration length{};  ///< From its first event to its last.
  std::uint32_t failures = 0;
  outcome result = outcome::success;
  step_index step = 0;   ///< Where it stopped, unless it is a success.
  bool partial = false;  ///< It did not succeed, and some of its events may be missing.
  bool salted = false;   ///< Its lines may have been judged before, so its id must not be that verdict's.

  /// Checkpoints copy verdicts bitwise, and only compare this list with 0.1.0's, where `salted` was a spare byte.
  void serialize(auto& archive, unsigned /*version*/) { archive & start & length & failures & result & step & partial; }
};

struct named_verdict : verdict {
  std::string_view client;
  std::string_view ap;     ///< Empty if there is none.
  std::uint32_t salt = 0;  ///< If it is `salted`: a number that no other verdict of this client and start has.
};

/// The same in every run.
[[nodiscard]] std::uint64_t hash_of(std::string_view client);

/// 32 hex digits that follow from the client and the attempt's start.
[[nodiscard]] std::array<char, 32> verdict_id(const named_verdict& verdict);

/// Appends the verdict as one JSON object, with no line end.
void append_json(std::string& out, const named_verdict& verdict, const step_plan& steps);

/// "2025-03-04T10:00:00.000Z"
[[nodiscard]] std::string format_time(instant time);

}  // namespace validator
