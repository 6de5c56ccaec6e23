#pragma once

#include <cstdint>

#include <seriate/detail/sort/event_order.hpp>
#include <seriate/detail/support/record_id.hpp>
#include <seriate/types/functors.hpp>
#include <seriate/types/time.hpp>

namespace seriate::detail {

/// A record's entry in a wheel. It is current while the record has the same generation, and stale afterwards.
struct timer {
  ticks deadline;
  record_id id;
  std::uint32_t generation;
};

using timer_order = event_order<timer, member<&timer::deadline>, arrival_order>;

}  // namespace seriate::detail
