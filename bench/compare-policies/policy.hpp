#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "spans.hpp"

namespace seriate::compare {

/// Any of seriate's eviction policies, chosen at run time, or a user's own.
struct policy {
  std::optional<duration> inactivity{};
  std::optional<duration> window{};
  std::optional<duration> max_age{};
  std::optional<std::size_t> max_events{};
  std::optional<duration> idle{};
  std::optional<duration> max_wait{};
  std::optional<std::size_t> capacity{};  ///< In events.
  const own_policy* own = nullptr;        ///< If so, `inactivity` is the gap to make it from, and the rest is empty.

  [[nodiscard]] bool uses_watermark() const noexcept { return inactivity || window || max_age || max_events; }

  friend bool operator==(const policy&, const policy&) = default;
};

/// Reads "inactivity", "idle:3min" or "inactivity:30s+max_events:100". `inactivity` and `idle` default to `gap`.
/// Throws `input::error`.
[[nodiscard]] policy parse_policy(std::string_view text, std::optional<duration> gap);

/// What `parse_policy` reads.
[[nodiscard]] std::string to_string(const policy& rules);

}  // namespace seriate::compare
