// A summary of an engine's output, on which all engines of a row must agree.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "harness/workload.hpp"

namespace bench {

// An event's price, where a row needs one.
constexpr std::uint32_t price_of(const event& e) { return static_cast<std::uint32_t>(e.id * 40'503 % 65'536); }

// The prices of one key in one window.
struct bar {
  std::uint32_t open = 0;
  std::uint32_t close = 0;
  std::uint32_t low = UINT32_MAX;
  std::uint32_t high = 0;
  std::uint32_t events = 0;

  // Updates the fields that don't depend on the order.
  void note(std::uint32_t price) {
    low = std::min(low, price);
    high = std::max(high, price);
    ++events;
  }
};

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

  // For the windows that end at `end`, which come in no particular order.
  void add_bar(std::uint64_t key, std::int64_t end, const bar& summary) {
    std::uint64_t hash = key + static_cast<std::uint64_t>(end);
    for (const std::uint32_t price : {summary.open, summary.close, summary.low, summary.high})
      hash = (hash * 31) + price;
    sum += mix(hash);
    sessions += 1;
    events += summary.events;
  }

  // For timers, which fire in no particular order.
  void count(std::uint64_t hash) {
    sum += hash;
    events += 1;
  }

  bool operator==(const digest&) const = default;
};

}  // namespace bench
