// A summary of an engine's output, on which all engines of a row must agree.
#pragma once

#include <cstdint>
#include <span>

#include "harness/workload.hpp"

namespace bench {

struct digest {
  std::uint64_t sum = 0;
  std::uint64_t sessions = 0;
  std::uint64_t events = 0;

  // Depends on the order inside each session, and not on the order between sessions.
  template <class Event>
  void add(std::span<const Event> session) {
    std::uint64_t hash = 0;
    for (const Event& e : session) hash = (hash * 31) + e.id;
    sum += mix(hash);
    sessions += 1;
    events += session.size();
  }

  // For a stream that is ordered as a whole, however it is cut into batches.
  void extend(std::span<const event> batch) {
    for (const event& e : batch) sum = (sum * 31) + e.id;
    events += batch.size();
  }

  // For timers, which fire in no particular order.
  void count(std::uint64_t hash) {
    sum += hash;
    events += 1;
  }

  bool operator==(const digest&) const = default;
};

}  // namespace bench
