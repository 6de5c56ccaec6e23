#include "spans.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

namespace seriate::compare {

duration between(instant earlier, instant later) noexcept {
  if (later <= earlier) return {};
  const auto bits = [](instant time) { return static_cast<std::uint64_t>(time.time_since_epoch().count()); };
  return duration{std::min<std::uint64_t>(bits(later) - bits(earlier), duration::max().count())};
}

duration quantile(std::span<duration> values, double share) {
  if (values.empty()) return {};
  const auto rank = static_cast<std::ptrdiff_t>(std::ceil(share * static_cast<double>(values.size())));
  const auto found = values.begin() + std::max<std::ptrdiff_t>(rank, 1) - 1;
  std::ranges::nth_element(values, found);
  return *found;
}

std::span<const duration> round_durations() {
  using namespace std::chrono_literals;
  static const std::vector<duration> all = [] {
    std::vector<duration> spans;
    for (duration power = 1ns; power <= 1s; power *= 10) spans.insert(spans.end(), {power, 2 * power, 5 * power});
    spans.insert(spans.end(), {10s, 20s, 30s, 1min, 2min, 5min, 10min, 20min, 30min, 1h, 2h, 6h, 12h});
    for (duration power = 24h; power <= 10'000 * 24h; power *= 10) {
      spans.insert(spans.end(), {power, 2 * power, 5 * power});
    }
    return spans;
  }();
  return all;
}

duration round_up(duration span) {
  const auto all = round_durations();
  const auto found = std::ranges::lower_bound(all, span);
  return found == all.end() ? span : *found;
}

std::vector<duration> round_steps(duration low, duration high, std::size_t most) {
  std::vector<duration> all;
  for (const duration step : round_durations()) {
    if (step >= low && step < high) all.push_back(step);
  }
  all.push_back(round_up(high));
  if (all.size() <= most) return all;

  std::vector<duration> steps(most);
  for (std::size_t i = 0; i < most; ++i) steps[i] = all[i * (all.size() - 1) / (most - 1)];
  return steps;
}

}  // namespace seriate::compare
