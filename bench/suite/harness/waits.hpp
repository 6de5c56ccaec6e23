// How long output waits in a live service, in simulated time.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "harness/live.hpp"

namespace bench {

// A digest that also notes how long after its time each event comes out, and how long after its end each window.
struct timed_digest : digest {
  std::int64_t now = 0;
  std::vector<std::int64_t> waits;

  void extend(std::span<const event> batch) {
    digest::extend(batch);
    for (const event& e : batch) waits.push_back(now - e.time);
  }

  void add_bar(std::uint64_t key, std::int64_t end, const bar& summary) {
    digest::add_bar(key, end, summary);
    waits.push_back(now - end);
  }
};

// A hand-written engine that is told the true time, less the delay. Nothing could come out sooner and be sure to be
// right.
template <class Engine>
class told_the_time {
 public:
  explicit told_the_time(const workload& load) : engine_(load), delay_(load.max_delay) {}

  timed_digest& output() { return output_; }
  void push(const event& e) { engine_.push(e); }
  static void caught_up() {}
  void tick(std::int64_t now) { engine_.advance(now - delay_, output_); }

 private:
  Engine engine_;
  std::int64_t delay_;
  timed_digest output_;
};

// Ticks every millisecond, and goes on for ten minutes after the last event. Nothing is flushed. The figure is the
// median wait, and the details are the longest while events come, and the longest after they have stopped.
struct waiting {
  template <class Engine>
  static measurement run(const trial& input) {
    Engine engine(input.load);
    timed_digest& out = engine.output();
    const auto tick = [&](std::int64_t now) {
      out.now = now;
      engine.caught_up();
      engine.tick(now);
    };
    const auto push = [&](const event& e) {
      out.now = std::max(out.now, e.time);
      engine.push(e);
    };
    const std::int64_t end = play_live(input.events, millisecond, push, tick);
    const std::size_t in_traffic = out.waits.size();
    for (std::int64_t now = end; now < end + 600 * second; now += millisecond) tick(now);

    const auto longest = [](std::span<const std::int64_t> waits) {
      return waits.empty() ? 0 : static_cast<double>(std::ranges::max(waits)) / millisecond;
    };
    const std::span<std::int64_t> waits = out.waits;
    measurement found{.details = {longest(waits.first(in_traffic)), longest(waits.subspan(in_traffic))}, .output = out};
    std::ranges::sort(waits);
    found.figure = longest(waits.first((waits.size() + 1) / 2));
    return found;
  }
};

template <class Stream, class Baseline>
row wait_row(std::string_view family, const workload& load) {
  return {row_name(family, load),
          load,
          {enter<waiting, Stream>("seriate"), enter<waiting, told_the_time<Baseline>>("least")},
          {},
          "ms",
          {"longest", "in_silence"}};
}

}  // namespace bench
