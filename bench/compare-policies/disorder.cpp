#include "disorder.hpp"

#include <algorithm>
#include <span>

namespace seriate::compare {

disorder describe_disorder(const trace& replayed) {
  disorder found;
  std::vector<duration> behind;
  std::vector<instant> newest_of_key(replayed.keys.size(), instant::min());
  instant newest = instant::min();
  for (const arrival& event : replayed.events) {
    if (event.time < newest) behind.push_back(between(event.time, newest));
    if (event.time < newest_of_key[event.key]) ++found.out_of_order_within_key;
    newest_of_key[event.key] = std::max(newest_of_key[event.key], event.time);
    newest = std::max(newest, event.time);
  }
  found.out_of_order = behind.size();
  found.length = between(replayed.events.front().now, replayed.events.back().now);
  found.median = quantile(behind, 0.5);
  found.percentile_99 = quantile(behind, 0.99);
  found.furthest = quantile(behind, 1);
  if (behind.empty()) return found;
  for (const duration step : round_steps(quantile(behind, 0.05), found.furthest, 12)) found.ranges.push_back({step});
  for (const duration span : behind)
    ++std::ranges::lower_bound(found.ranges, span, {}, &disorder::range::up_to)->events;
  return found;
}

}  // namespace seriate::compare
