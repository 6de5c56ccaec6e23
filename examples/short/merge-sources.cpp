// Puts the readings of several sensors in one order. Each sensor's feed is a little out of order itself, and the feeds
// are read at different speeds, so the slowest one decides how far time has come.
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

struct feed {
  seriate::source_id source;
  int per_poll;
  std::queue<reading> unread;
};

// A reading every 100 ms, of which each pair is swapped.
std::queue<reading> record(instant start, int count) {
  std::queue<reading> readings;
  for (int i = 0; i < count; ++i) readings.push({start + (i ^ 1) * 100ms, 20.0 + i % 7});
  return readings;
}

}  // namespace

int main() {
  seriate::stream readings{seriate::make_reorder_buffer<reading>(&reading::time), {.max_delay = 100ms}};

  // Every source is added before any is read, or the first one read would make the others late.
  const instant start = std::chrono::sys_days{std::chrono::year{2030} / 1 / 1};
  std::vector<feed> feeds{{readings.add_source(), 50, record(start, 1'000)},
                          {readings.add_source(), 20, record(start + 30ms, 1'000)},
                          {readings.add_source(), 10, record(start + 60ms, 200)}};

  std::vector<reading> merged;
  const auto append = [&](std::span<reading> batch) { merged.insert(merged.end(), batch.begin(), batch.end()); };

  while (!feeds.empty()) {
    for (feed& f : feeds) {
      for (int i = 0; i < f.per_poll && !f.unread.empty(); ++i, f.unread.pop()) {
        if (readings.push(f.source, f.unread.front(), append) == seriate::push_result::late) std::cout << "late\n";
      }
      if (f.unread.empty()) readings.finish(f.source);  // so that it holds the others back no longer
    }
    std::erase_if(feeds, [](const feed& f) { return f.unread.empty(); });
  }
  const std::size_t held = readings.size();
  readings.flush(append);

  const bool in_order = std::ranges::is_sorted(merged, {}, &reading::time);
  std::cout << merged.size() << " readings, " << (in_order ? "in order" : "out of order") << ", and the last " << held
            << " waited for the flush\n";
  return in_order ? 0 : 1;
}
