// Puts the recorded readings of several sensors in one order. Each feed is a little out of order itself. Reading the
// feed that is furthest behind keeps few readings waiting, however long the recordings are.
#include <algorithm>
#include <chrono>
#include <cstddef>
#include <iostream>
#include <queue>
#include <seriate/seriate.hpp>
#include <span>
#include <vector>

using namespace std::chrono_literals;
using instant = std::chrono::sys_time<std::chrono::milliseconds>;

namespace {

struct reading {
  instant time;
  double value;
};

// A reading every 100 ms, of which each pair is swapped.
std::queue<reading> record(instant start, int count) {
  std::queue<reading> readings;
  for (int i = 0; i < count; ++i) readings.push({start + (i ^ 1) * 100ms, 20.0 + i % 7});
  return readings;
}

}  // namespace

int main() {
  const instant start = std::chrono::sys_days{std::chrono::year{2030} / 1 / 1};
  std::vector feeds{record(start, 10'000), record(start + 30ms, 10'000), record(start + 60ms, 2'000)};

  // Every source is added before any is read, or the first one read would make the others late. They count from 0.
  seriate::stream readings{seriate::make_reorder_buffer<reading>(&reading::time), {.max_delay = 100ms}};
  while (readings.source_count() < feeds.size()) readings.add_source();

  std::vector<reading> merged;
  const auto append = [&](std::span<reading> batch) { merged.insert(merged.end(), batch.begin(), batch.end()); };

  std::size_t most_held = 0;
  while (const auto slowest = readings.report().slowest) {
    std::queue<reading>& feed = feeds[*slowest];
    if (readings.push(*slowest, feed.front(), append) == seriate::push_result::late) std::cout << "late\n";
    feed.pop();
    if (feed.empty()) readings.finish(*slowest);  // so that it holds the others back no longer
    most_held = std::max(most_held, readings.size());
  }
  readings.flush(append);

  std::cout << merged.size() << " readings, of which at most " << most_held << " waited at a time\n";
  return std::ranges::is_sorted(merged, {}, &reading::time) ? 0 : 1;
}
