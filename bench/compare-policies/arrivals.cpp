#include "arrivals.hpp"

#include <algorithm>
#include <optional>
#include <vector>

namespace seriate::compare {
namespace {

using namespace std::chrono_literals;

/// Whether a quarter of the rows are far older than the row before, though each key's own rows are close together.
bool clocks_disagree(std::span<const arrival> events, std::size_t keys) {
  std::vector<duration> steps;
  std::vector<std::optional<instant>> previous(keys);
  for (const arrival& event : events) {
    if (const auto& before = previous[event.key])
      steps.push_back(between(*before, event.time) + between(event.time, *before));
    previous[event.key] = event.time;
  }
  const duration usual_step = std::max<duration>(quantile(steps, 0.5), 3s);
  std::size_t leaps = 0;
  for (std::size_t i = 1; i < events.size(); ++i)
    leaps += between(events[i].time, events[i - 1].time) / 20 > usual_step ? 1 : 0;
  return !steps.empty() && 4 * leaps > events.size();
}

/// With no time in common, the clock is as far on as any key has come since it was first seen.
void follow_each_key(std::span<arrival> events, std::size_t keys) {
  std::vector<const arrival*> first(keys);
  instant clock{};
  for (arrival& event : events) {
    if (const arrival* start = first[event.key]) {
      clock = std::max(clock, saturating_add(start->now, between(start->time, event.time)));
    } else {
      first[event.key] = &event;
    }
    event.now = clock;
  }
}

/// The clock is the newest time so far that is not ahead. A time is ahead if most of the next events of other keys are
/// older. Where there are too few, as at the end, its key's last verdict stands. A lone key is judged by its own
/// events.
void follow_the_newest(std::span<arrival> events, std::size_t keys) {
  constexpr std::size_t jury = 32;
  constexpr std::size_t look_ahead = 1024;
  std::vector<bool> was_ahead(keys);
  const auto is_ahead = [&](std::size_t i) -> bool {
    std::size_t asked = 0;
    std::size_t older = 0;
    for (std::size_t j = i + 1; j < std::min(i + look_ahead, events.size()) && asked < jury; ++j) {
      if (events[j].key == events[i].key && keys > 1) continue;
      ++asked;
      older += events[j].time < events[i].time ? 1 : 0;
    }
    if (asked >= jury / 4) was_ahead[events[i].key] = 2 * older > asked;
    return was_ahead[events[i].key];
  };

  // It starts among the first times, but past those of the few clocks that may be far behind.
  const auto start = events.first(std::min(jury, events.size()));
  std::vector<arrival> first(start.begin(), start.end());
  std::ranges::sort(first, {}, &arrival::time);
  instant clock = first[first.size() < jury ? 0 : jury / 4].time;
  for (std::size_t i = 0; i < events.size(); ++i) {
    if (events[i].time > clock && !is_ahead(i)) clock = events[i].time;
    events[i].now = clock;
  }
}

}  // namespace

void estimate_arrivals(std::span<arrival> events, std::size_t keys) {
  (clocks_disagree(events, keys) ? follow_each_key : follow_the_newest)(events, keys);
}

}  // namespace seriate::compare
