// The loops that drive an engine through a stream.
//
// An engine is built from a workload, and has push(event) and advance(watermark, digest&). It may have push_range, and
// it has flush(digest&) if advancing to the end of time does not empty it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <limits>
#include <ranges>
#include <span>
#include <utility>
#include <vector>

#include "harness/meter.hpp"
#include "harness/row.hpp"

namespace bench {

inline constexpr std::size_t batch_size = 1024;
inline constexpr std::int64_t end_of_time = std::numeric_limits<std::int64_t>::max();

template <class Engine>
void drain(Engine& engine, digest& out) {
  if constexpr (requires { engine.flush(out); }) {
    engine.flush(out);
  } else {
    engine.advance(end_of_time, out);
  }
}

template <class Engine, class Range>
void push_all(Engine& engine, Range batch) {
  if constexpr (requires { engine.push_range(batch); }) {
    engine.push_range(batch);
  } else {
    for (auto&& e : batch) engine.push(std::forward<decltype(e)>(e));
  }
}

// Calls step(batch), and then settle(watermark), for each batch of the stream.
template <class Step, class Settle>
void for_each_batch(const trial& input, Step step, Settle settle) {
  std::int64_t newest = 0;
  for (std::size_t i = 0; i < input.events.size(); i += batch_size) {
    const auto batch = input.events.subspan(i, std::min(batch_size, input.events.size() - i));
    step(batch);
    for (const event& e : batch) newest = std::max(newest, e.time);
    settle(newest - input.load.max_delay);
  }
}

template <class Engine, class Push>
digest run_batches(const trial& input, Push push) {
  digest out;
  Engine engine(input.load);
  for_each_batch(
      input, [&](std::span<const event> batch) { push(engine, batch); },
      [&](std::int64_t watermark) { engine.advance(watermark, out); });
  drain(engine, out);
  return out;
}

template <class Engine>
digest run_batches(const trial& input) {
  return run_batches<Engine>(input, [](Engine& engine, std::span<const event> batch) { push_all(engine, batch); });
}

// Pushes a batch, and then advances.
struct in_batches {
  template <class Engine>
  static measurement run(const trial& input) {
    const meter cost;
    return cost.stop(run_batches<Engine>(input));
  }
};

// Advances after every push.
struct singly {
  template <class Engine>
  static measurement run(const trial& input) {
    const meter cost;
    return cost.stop(feed<Engine>(input));
  }

 private:
  template <class Engine>
  static digest feed(const trial& input) {
    digest out;
    Engine engine(input.load);
    const std::int64_t max_delay = input.load.max_delay;
    std::int64_t newest = 0;
    for (const event& e : input.events) {
      engine.push(e);
      newest = std::max(newest, e.time);
      engine.advance(newest - max_delay, out);
    }
    drain(engine, out);
    return out;
  }
};

// Pushes `Size` events to one of `Buffers` engines, taking them in turn, and then advances that one.
template <std::size_t Size, std::size_t Buffers = 1>
struct in_turns {
  template <class Engine>
  static measurement run(const trial& input) {
    const meter cost;
    std::vector<Engine> engines;
    engines.reserve(Buffers);
    while (engines.size() < Buffers) engines.emplace_back(input.load);
    digest out;
    std::int64_t newest = 0;
    for (std::size_t i = 0; i < input.events.size(); i += Size) {
      Engine& engine = engines[i / Size % Buffers];
      const auto batch = input.events.subspan(i, std::min(Size, input.events.size() - i));
      Size == 1 ? engine.push(batch.front()) : push_all(engine, batch);
      for (const event& e : batch) newest = std::max(newest, e.time);
      engine.advance(newest - input.load.max_delay, out);
    }
    for (Engine& engine : engines) drain(engine, out);
    return cost.stop(out);
  }
};

// Makes one event in a hundred older, by up to so many halves of the longest delay.
template <class Feed, int Halves = 1>
struct with_stragglers {
  template <class Engine>
  static measurement run(const trial& input) {
    std::vector<event> events(input.events.begin(), input.events.end());
    for (event& e : events) {
      if (mix(e.id) % 100 == 0)
        e.time -= static_cast<std::int64_t>(mix(~e.id) >> 1U) % (input.load.max_delay / 2 * Halves);
    }
    return Feed::template run<Engine>({input.load, events});
  }
};

// Turns each batch into another type of event with the clock stopped, as a parser would hand it over, and moves it in.
template <class Decoder>
struct decoded {
  template <class Engine>
  static measurement run(const trial& input) {
    std::vector<decltype(Decoder::from(event{}))> events;
    events.reserve(batch_size);
    meter cost;
    return cost.stop(run_batches<Engine>(input, [&](Engine& engine, std::span<const event> batch) {
      cost.exclude([&] {
        events.clear();
        for (const event& e : batch) events.push_back(Decoder::from(e));
      });
      push_all(engine, std::ranges::subrange(std::move_iterator(events.begin()), std::move_iterator(events.end())));
    }));
  }
};

template <class Feed, class Engine>
contender enter(std::string_view name) {
  return {.name = name, .run = &Feed::template run<Engine>};
}

}  // namespace bench
