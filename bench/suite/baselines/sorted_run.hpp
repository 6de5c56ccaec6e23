#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "harness/workload.hpp"

namespace bench {

// Sorted events that grow at the back and leave from the front.
struct sorted_run {
  std::vector<event> events;
  std::size_t head = 0;

  [[nodiscard]] std::span<event> held() { return std::span(events).subspan(head); }

  // Removes the events before the watermark. They stay readable until the run next changes.
  std::span<const event> cut(std::int64_t watermark) {
    if (head > events.size() / 2) {
      events.erase(events.begin(), events.begin() + static_cast<std::ptrdiff_t>(head));
      head = 0;
    }
    const std::span<const event> rest = held();
    const auto end = std::ranges::find_if(rest, [&](const event& e) { return e.time >= watermark; });
    const std::span<const event> due(rest.begin(), end);
    head += due.size();
    return due;
  }
};

}  // namespace bench
