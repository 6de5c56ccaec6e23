// sequence_buffer against a map, a heap and a bare ring.
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <span>
#include <vector>

#include "rows/numbered.hpp"

namespace bench {
namespace {

constexpr auto ignore = [](const auto& /*anything*/) {};

contender in_batches(std::size_t batch) {
  return {"seriate", [=](const trial& t) {
            const std::vector<event> events = numbered(t.load.name, t.load.events);
            buffer_by_number<> engine;
            digest out;
            const meter cost;
            for (std::size_t at = 0; at < events.size(); at += batch) {
              engine.buffer.push_range(std::span(events).subspan(at, std::min(batch, events.size() - at)), taker(out),
                                       ignore);
            }
            return cost.stop(out);
          }};
}

constexpr std::int64_t wait = 200 * number_spacing;

// After every push it asks for new holes, and ticks if that is due.
struct buffer_with_time_out {
  void push(const event& e, digest& out) {
    static_cast<void>(buffer.push(e, taker(out)));
    for (const auto& hole : buffer.new_holes()) out.sessions += hole.count;
    buffer.tick(seriate::processing_time(std::chrono::nanoseconds(e.time)), taker(out), ignore, ignore);
  }

  seriate::sequence_buffer<event, seriate::member<&event::id>> buffer{
      {.first = 0, .max_wait = std::chrono::nanoseconds(wait)}};
};

// Each of 100,000 connections gets its events in threes, the first of which comes last.
template <class Engine>
measurement many_connections(const trial& t) {
  constexpr std::uint64_t connections = 100'000;
  const meter cost;
  std::vector<Engine> engines(connections);
  digest out;
  for (std::uint64_t first = 0; out.events < t.load.events; first += 3) {
    for (const std::uint64_t number : {first + 1, first + 2, first}) {
      for (std::uint64_t i = 0; i < connections; ++i) engines[i * 7919 % connections].push({i, 0, number, 0, 1}, out);
    }
  }
  return cost.stop(out);
}

std::vector<row> rows() {
  const contender single = on_numbers<buffer_by_number<>>("seriate");
  const contender map = on_numbers<map_by_number<>>("map");
  const contender heap = on_numbers<heap_by_number<>>("binary_heap");
  std::vector<row> all;
  for (const auto* shape : {"clean", "two-lines", "resent", "workers", "paths"}) {
    all.push_back(numbered_row("single", shape, {single, map, heap}));
    all.push_back(numbered_row("ring", shape, {single, on_numbers<ring_by_number<number_window>>("bare_ring")}));
    all.push_back(numbered_row("batch-16", shape, {in_batches(16), heap}));
    all.push_back(numbered_row("batch", shape, {in_batches(1024), heap}));
  }
  for (const auto* shape : {"two-lines", "resent", "workers", "paths"}) {
    using counted = buffer_by_number<seriate::member<&event::step>, 32 * number_window>;
    all.push_back(numbered_row("counts", shape,
                               {on_numbers<counted>("seriate", 30), on_numbers<map_by_number<true>>("map", 30),
                                on_numbers<heap_by_number<true>>("binary_heap", 30)}));
  }
  all.push_back(numbered_row(
      "time-out", "lossy",
      {on_numbers<buffer_with_time_out>("seriate"), on_numbers<with_time_out<map_by_number<>, wait>>("map"),
       on_numbers<with_time_out<heap_by_number<>, wait>>("binary_heap")}));
  all.push_back(numbered_row("many", "connections",
                             {{"seriate", many_connections<buffer_by_number<>>},
                              {"map", many_connections<map_by_number<>>},
                              {"binary_heap", many_connections<heap_by_number<>>}}));
  return all;
}

const row_source source(rows);

}  // namespace
}  // namespace bench
