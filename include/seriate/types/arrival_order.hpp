#pragma once

namespace seriate {

/// The default `Compare`: it prefers no event, so those of equal time stay in the order of their arrival.
struct arrival_order {
  template <class Event>
  constexpr bool operator()(const Event& /*a*/, const Event& /*b*/) const noexcept {
    return false;
  }
};

}  // namespace seriate
