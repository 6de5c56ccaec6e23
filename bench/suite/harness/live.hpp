// The loop of a service that has caught up with its input, on a simulated clock.
//
// An engine for it has push(source, event), caught_up(source), tick(now) and flush(digest&).
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "harness/feed.hpp"

namespace bench {

// Calls push(event) for each event, and tick(now) whenever another `interval` has passed. The clock reads the newest
// time that has arrived, so no event comes before its own time, or later than the workload's delay. Returns the time of
// the next tick.
std::int64_t play_live(std::span<const event> events, std::int64_t interval, auto push, auto tick) {
  std::int64_t next_tick = events.front().time;
  for (const event& e : events) {
    for (; next_tick < e.time; next_tick += interval) tick(next_tick);
    push(e);
  }
  return next_tick;
}

struct service {
  std::int64_t interval = millisecond;  // between ticks
  std::size_t sources = 1;              // up to 64; they divide the keys, as a topic's partitions do
  bool has_wrong_clocks = false;        // for a tenth of the keys, by up to a day in either direction
};

// A key's sessions, and so the digest, are the same on a clock that is off by a constant.
inline std::vector<event> on_wrong_clocks(std::span<const event> events) {
  constexpr std::int64_t day = second * 60 * 60 * 24;
  std::vector<event> skewed(events.begin(), events.end());
  for (event& e : skewed) {
    if (mix(e.key) % 10 == 0) e.time += static_cast<std::int64_t>(mix(~e.key) % (2 * day)) - day;
  }
  return skewed;
}

// A replay makes the same pushes, one at a time, but is never caught up or ticked.
template <class Engine>
measurement serve(const trial& input, const service& plan, bool is_live) {
  const std::vector<event> skewed = plan.has_wrong_clocks ? on_wrong_clocks(input.events) : std::vector<event>{};
  const std::span<const event> stamped = plan.has_wrong_clocks ? skewed : input.events;
  const meter cost;
  Engine engine(input.load, plan.sources);
  std::uint64_t read_from = ~std::uint64_t{0} >> (64 - plan.sources);  // a bit for each source, since the last tick
  const auto push = [&](const event& e) {
    const std::size_t source = (e.key & 0xffffU) * plan.sources >> 16U;
    read_from |= std::uint64_t{1} << source;
    engine.push(source, stamped[static_cast<std::size_t>(e.id)]);
  };
  play_live(input.events, plan.interval, push, [&](std::int64_t now) {
    if (!is_live) return;
    for (; read_from != 0; read_from &= read_from - 1)
      engine.caught_up(static_cast<std::size_t>(std::countr_zero(read_from)));
    engine.tick(now);
  });
  digest out;
  engine.flush(out);
  return cost.stop(out);
}

// A live stream may cost 1.5 times the replay of the same events. The hand-written `Baseline`, which gets right clocks
// and is handed its watermark, shows that both give the right output.
template <class Engine, class Baseline>
void add_live_rows(std::vector<row>& all, const std::string& family, bool has_keys) {
  const auto add = [&](const char* name, service plan) {
    const auto runs = [plan](bool is_live) {
      return [=](const trial& input) { return serve<Engine>(input, plan, is_live); };
    };
    all.push_back({family + name,
                   workloads::campus,
                   {{"seriate", runs(true)}, {"replay", runs(false)}, enter<singly, Baseline>("by_hand")},
                   {.ratio = 1 / 1.5, .against = "replay"}});
  };
  add("/millisecond", {});
  add("/second", {.interval = second});
  add("/millisecond-64", {.sources = 64});
  add("/second-64", {.interval = second, .sources = 64});
  if (has_keys) add("/wrong-clocks", {.has_wrong_clocks = true});
}

}  // namespace bench
