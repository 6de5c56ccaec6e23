#include "disorder.hpp"

#include <algorithm>
#include <span>

namespace seriate::compare {
namespace {

/// Up to `most` round durations, evenly spread, from the one that covers a twentieth of `behind` to one that covers
/// all.
std::vector<duration> round_steps(std::span<duration> behind, std::size_t most) {
  if (behind.empty()) return {};
  const duration first = round_up(quantile(behind, 0.05));
  const duration last = round_up(quantile(behind, 1));
  std::vector<duration> all;
  for (const duration step : round_durations()) {
    if (step >= first && step < last) all.push_back(step);
  }
  all.push_back(last);
  if (all.size() <= most) return all;

  std::vector<duration> steps(most);
  for (std::size_t i = 0; i < most; ++i) steps[i] = all[i * (all.size() - 1) / (most - 1)];
  return steps;
}

}  // namespace

disorder describe_disorder(const trace& replayed) {
  disorder found;
  std::vector<duration> behind;
  std::vector<instant> newest_of_key(replayed.keys, instant::min());
  instant newest = instant::min();
  instant oldest = instant::max();
  for (const arrival& event : replayed.events) {
    if (event.time < newest) behind.push_back(between(event.time, newest));
    if (event.time < newest_of_key[event.key]) ++found.out_of_order_within_key;
    newest_of_key[event.key] = std::max(newest_of_key[event.key], event.time);
    newest = std::max(newest, event.time);
    oldest = std::min(oldest, event.time);
  }
  found.out_of_order = behind.size();
  found.length = between(oldest, newest);
  found.median = quantile(behind, 0.5);
  found.percentile_99 = quantile(behind, 0.99);
  found.furthest = quantile(behind, 1);
  for (const duration step : round_steps(behind, 14)) found.ranges.push_back({step});
  for (const duration span : behind)
    ++std::ranges::lower_bound(found.ranges, span, {}, &disorder::range::up_to)->events;
  return found;
}

std::vector<duration> suggest_delays(const trace& replayed, duration gap) {
  // The watermark does not believe a stray time, so no delay is needed for one.
  const std::vector<instant> newest = newest_times(replayed.events);
  std::vector<duration> behind;
  for (std::size_t i = 0; i < newest.size(); ++i) {
    if (replayed.events[i].time < newest[i]) behind.push_back(between(replayed.events[i].time, newest[i]));
  }
  // Delays that are tiny beside the gap all behave like none.
  const duration least = std::min(gap, quantile(behind, 1)) / 100;
  std::erase_if(behind, [&](duration span) { return span < least; });
  std::vector<duration> delays = round_steps(behind, 7);
  delays.insert(delays.begin(), duration::zero());
  return delays;
}

}  // namespace seriate::compare
