#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "judging/record.hpp"

namespace validator {

enum class outcome : std::uint8_t { success, failed, out_of_order, incomplete };

inline constexpr std::array all_outcomes{outcome::success, outcome::failed, outcome::out_of_order, outcome::incomplete};

constexpr std::string_view to_string(outcome value) {
  constexpr std::array<std::string_view, all_outcomes.size()> names{"success", "failed", "out_of_order", "incomplete"};
  return names[static_cast<std::size_t>(value)];
}

/// How one attempt to connect went. An `outbox` adds the names of its client and access point.
struct verdict {
  instant start{};
  duration length{};  ///< From its first event to its last.
  std::uint32_t failures = 0;
  outcome result = outcome::success;
  step_index step = 0;      ///< Where it stopped, unless it is a success.
  bool partial = false;     ///< It did not succeed, and some of its events may be missing.
  std::uint8_t unused = 0;  ///< Checkpoints copy verdicts bitwise, so there is no padding.

  friend bool operator==(const verdict&, const verdict&) = default;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & start & length & failures & result & step & partial;
  }
};

}  // namespace validator
