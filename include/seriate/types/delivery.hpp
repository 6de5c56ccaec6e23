// What a call returns, and how its work limit is counted.
#pragma once

#include <cstddef>

namespace seriate {

/// The default of every limit.
inline constexpr std::size_t no_limit = static_cast<std::size_t>(-1);

/// What became of a pushed event. A late event has not been moved from.
enum class push_result { accepted, late };

/// What a delivering call did.
struct delivery {
  std::size_t count = 0;  ///< Sessions, events or payloads delivered.
  bool more = false;      ///< The call stopped at its limit, and the same call would deliver more.

  friend bool operator==(const delivery&, const delivery&) = default;
};

}  // namespace seriate

namespace seriate::detail {

/// How many steps that deliver nothing, such as renewing a timer, a call with this work limit may take. It is generous
/// enough that a call seldom stops for this reason, and so returns with fewer deliveries than it was allowed.
constexpr std::size_t effort_for(std::size_t limit) noexcept {
  constexpr std::size_t for_any_call = 4096;
  constexpr std::size_t for_each_delivery = 16;
  return limit < (no_limit - for_any_call) / for_each_delivery ? for_any_call + limit * for_each_delivery : no_limit;
}

/// Takes `steps` off `effort`, which stops at 0.
constexpr void spend(std::size_t& effort, std::size_t steps) noexcept { effort -= steps < effort ? steps : effort; }

}  // namespace seriate::detail
