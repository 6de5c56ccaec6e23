// timer_wheel against std::priority_queue, with each timer scheduled again when it fires.
#include <cstdint>
#include <string>
#include <vector>

#include "baselines/heaps.hpp"
#include "harness/meter.hpp"
#include "rows/wheel_timers.hpp"

namespace bench {
namespace {

// Delays are uniform below this: about a second, if time counts nanoseconds.
constexpr std::int64_t horizon = std::int64_t{1} << 30U;

// The delay comes from the timer and the time alone, so it does not depend on the order in which timers fire.
template <class Timers>
measurement churn(std::int64_t count, std::int64_t step, std::uint64_t firings) {
  meter cost;
  Timers timers;
  std::int64_t now = stream_start;
  const auto schedule = [&](std::uint64_t id) {
    const std::uint64_t hash = mix((id << 40U) + static_cast<std::uint64_t>(now));
    timers.schedule(now + static_cast<std::int64_t>(hash % horizon), id);
    return hash;
  };
  cost.exclude([&] {
    for (std::int64_t id = 0; id < count; ++id) schedule(static_cast<std::uint64_t>(id));
  });
  digest out;
  while (out.events < firings) {
    now += step;
    timers.advance(now, [&](std::uint64_t id) { out.count(schedule(id)); });
  }
  return cost.stop(out);
}

row timer_row(const std::string& size, std::int64_t count, std::int64_t due_each_step, goal target) {
  const std::int64_t step = due_each_step * (horizon / 2) / count;
  return {
      .name = "timers/" + size + '/' + std::to_string(due_each_step) + "-a-step",
      .load = {.name = "firings", .events = 6'000'000},
      .contenders = {{"seriate", [=](const trial& t) { return churn<wheel_timers>(count, step, t.load.events); }},
                     {"binary_heap", [=](const trial& t) { return churn<heap_timers>(count, step, t.load.events); }}},
      .target = target,
      .generates_events = false};
}

std::vector<row> rows() {
  std::vector<row> all;
  for (const int due : {1, 10, 100}) all.push_back(timer_row("thousand", 1'000, due, {4}));
  for (const int due : {1, 100, 10'000}) all.push_back(timer_row("million", 1'000'000, due, {5}));
  return all;
}

const row_source source(rows);

}  // namespace
}  // namespace bench
