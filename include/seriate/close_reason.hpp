#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace seriate {

/// Why a session ended: a policy of that name, a call of `flush` or `close`, or a user's own policy.
enum class close_reason : std::uint8_t {
  inactivity,
  max_age,
  max_events,
  terminal,
  idle,
  max_wait,
  capacity,
  flush,
  closed,
  custom
};

constexpr std::string_view to_string(close_reason reason) noexcept {
  constexpr std::array<std::string_view, 10> names{"inactivity", "max_age",  "max_events", "terminal", "idle",
                                                   "max_wait",   "capacity", "flush",      "closed",   "custom"};
  return names[static_cast<std::size_t>(reason)];
}

}  // namespace seriate
