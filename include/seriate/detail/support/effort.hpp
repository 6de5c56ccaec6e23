#pragma once

#include <cstddef>

#include <seriate/types/delivery.hpp>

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
