#pragma once

#include <cstdint>
#include <vector>

#include "policy.hpp"
#include "spans.hpp"
#include "trace.hpp"

namespace seriate::compare {

/// The hold-everything answer: each key's events, sorted, and cut where they are more than a gap apart or in
/// different windows.
struct true_sessions {
  std::vector<std::uint32_t> of_event;  ///< Each arrival's session.
  std::vector<std::uint32_t> sizes;     ///< Each session's events.
  std::vector<duration> lengths;
};

/// A trace's events by key, and then by time.
class sorted_trace {
 public:
  explicit sorted_trace(const trace& replayed);

  /// A round gap that covers 95% of the pauses between one key's events.
  [[nodiscard]] duration suggest_gap() const;
  /// Cuts by the policy's `inactivity` and `window`.
  [[nodiscard]] true_sessions cut(const policy& exact) const;

 private:
  const std::vector<arrival>& events_;
  std::vector<std::uint32_t> order_;
};

}  // namespace seriate::compare
