#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "disorder.hpp"
#include "policy.hpp"
#include "replay.hpp"
#include "spans.hpp"
#include "trace.hpp"

namespace seriate::compare {

/// What is left empty is taken from the trace.
struct request {
  std::optional<duration> gap{};
  std::vector<duration> delays{};
  std::vector<std::string> policies{};
  std::vector<own_policy> own{};  ///< Tried after the others. The comparison points to them.
  double target = 0.001;          ///< The share of sessions that may be wrong.
  std::size_t event_bytes = replayed_event_bytes;
};

struct policy_outcomes {
  policy rules;
  std::vector<outcome> by_delay{};  ///< Ascending. A policy that uses no watermark has one.
  std::optional<std::size_t> first_on_target{};
};

struct comparison {
  std::string name;
  std::size_t events = 0;
  std::vector<std::string> keys{};
  std::uint64_t bad_lines = 0;
  bool has_arrival_times = false;
  compare::disorder disorder{};

  duration gap{};
  bool gap_is_suggested = false;
  policy exact{};            ///< What cuts the hold-everything answer: the gap, a window, or both.
  std::size_t sessions = 0;  ///< In that answer.
  double target = 0;
  std::size_t event_bytes = 0;
  std::vector<policy_outcomes> policies{};

  [[nodiscard]] double share_of_events(std::uint64_t count) const noexcept {
    return static_cast<double>(count) / static_cast<double>(events);
  }
  [[nodiscard]] double wrong_share(const outcome& of) const noexcept {
    return static_cast<double>(of.wrong_sessions) / static_cast<double>(sessions);
  }
};

/// The trace must have events.
[[nodiscard]] comparison compare_policies(const trace& replayed, const request& asked);

/// Reads "0.1%" or "0.001". Throws `input::error`.
[[nodiscard]] double parse_share(std::string_view text);

}  // namespace seriate::compare
