// Streams of numbered events, and sequence_buffer as an engine for them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <random>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <seriate/sequence_buffer.hpp>

#include "baselines/by_number.hpp"
#include "harness/meter.hpp"

namespace bench {

inline constexpr std::size_t number_window = 32768;
// The time between two events that are sent.
inline constexpr std::uint64_t number_spacing = 16;

// Calls `after(delay)` for each copy of one event that arrives.
void send(std::string_view shape, std::mt19937_64& random, auto after) {
  if (shape == "clean") after(random() % 1000 != 0 ? 0 : number_spacing + random() % 64);
  if (shape == "workers") after(random() % (number_spacing * 64));
  if (shape == "paths") after(random() % (number_spacing * 20'000));
  if (shape == "resent") after(random() % 5000 != 0 ? 0 : number_spacing * 2000);
  if (shape == "lossy" && random() % 100 != 0) after(random() % 20 != 0 ? 0 : random() % 128);
  if (shape == "two-lines") {
    const std::uint64_t lost_on = random() % 200;
    if (lost_on != 0) after(0);
    if (lost_on != 1) after(40 + random() % 64);
  }
}

// Events in arrival order, each covering up to `most_numbers`. The first comes first, as DPDK needs.
inline std::vector<event> numbered(std::string_view shape, std::size_t count, std::uint32_t most_numbers = 1) {
  std::mt19937_64 random(1);
  std::vector<event> events{{.key = 1, .time = -1, .id = 0, .access_point = 0, .step = 1}};
  events.reserve(2 * count);
  for (std::uint64_t sent = 1, number = 1; sent < count; ++sent) {
    const auto numbers = static_cast<std::uint32_t>(1 + mix(sent) % most_numbers);
    const auto after = [&](std::uint64_t delay) {
      events.push_back({mix(number), static_cast<std::int64_t>(number_spacing * sent + delay), number, 0, numbers});
    };
    send(shape, random, after);
    number += numbers;
  }
  std::ranges::sort(events, {}, [](const event& e) { return std::pair(e.time, e.id); });
  return events;
}

inline auto taker(digest& out) {
  return [&out](auto events) {
    for (const event& e : events) take(e, out);
  };
}

template <class CountOf = seriate::one_number, std::uint64_t Window = number_window>
struct buffer_by_number {
  void push(const event& e, digest& out) { static_cast<void>(buffer.push(e, taker(out))); }

  seriate::sequence_buffer<event, seriate::member<&event::id>, CountOf> buffer{{.first = 0, .window = Window}};
};

template <class Engine>
[[gnu::noinline]] measurement push_each(const std::vector<event>& events) {
  Engine engine;
  digest out;
  const meter cost;
  for (const event& e : events) engine.push(e, out);
  return cost.stop(digest(out));
}

template <class Engine>
contender on_numbers(std::string_view name, std::uint32_t most_numbers = 1) {
  return {name, [=](const trial& t) { return push_each<Engine>(numbered(t.load.name, t.load.events, most_numbers)); }};
}

inline row numbered_row(std::string_view family, std::string_view shape, std::vector<contender> contenders) {
  return {.name = "sequence/" + std::string(family) + '/' + std::string(shape),
          .load = {.name = shape, .events = 4'000'000},
          .contenders = std::move(contenders),
          .generates_events = false};
}

}  // namespace bench
