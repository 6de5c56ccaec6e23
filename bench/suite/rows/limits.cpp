// What throughput hides: the longest single call, and the memory of a part that holds little or nothing.
#include <malloc.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "baselines/heaps.hpp"
#include "rows/order_engine.hpp"
#include "rows/session_engine.hpp"
#include "rows/wheel_timers.hpp"

namespace bench {
namespace {

// Sets a timer for the gap after each event.
template <class Timers>
class timer_engine {
 public:
  explicit timer_engine(const workload& load) : gap_(load.gap) {}

  void push(const event& e) { timers_.schedule(e.time + gap_, e.id); }
  auto advance(std::int64_t now, digest& out) { return timers_.advance(now, count_in(out)); }
  bool advance(std::int64_t now, digest& out, std::size_t limit)
    requires std::same_as<Timers, wheel_timers>
  {
    return timers_.advance(now, count_in(out), limit);
  }
  void shrink_to_fit() { timers_.shrink_to_fit(); }

 private:
  static auto count_in(digest& out) {
    return [&out](std::uint64_t id) { out.count(mix(id)); };
  }

  Timers timers_;
  std::int64_t gap_;
};

// The longest of a run of calls. Each ends where the next begins, so a call costs one reading of the clock.
class longest_lap {
 public:
  void start() { last_ = timer_clock::now(); }
  void lap() {
    const auto now = timer_clock::now();
    longest_ = std::max(longest_, now - last_);
    last_ = now;
  }
  [[nodiscard]] double microseconds() const { return std::chrono::duration<double, std::micro>(longest_).count(); }

 private:
  timer_clock::time_point last_;
  timer_clock::duration longest_{};
};

// The figure is the longest push or advance. The last advance, which jumps to the end of time, is given apart: the
// baselines have no work limit, and would do everything in that one call.
struct longest_call {
  static constexpr std::size_t work_limit = 256;

  template <class Engine>
  static measurement run(const trial& input) {
    const meter cost;
    Engine engine(input.load);
    digest out;
    longest_lap pushes;
    longest_lap advances;
    longest_lap jump;
    const auto push_each = [&](std::span<const event> batch) {
      pushes.start();
      for (const event& e : batch) {
        engine.push(e);
        pushes.lap();
      }
    };
    for_each_batch(input, push_each, [&](std::int64_t watermark) { advance(engine, watermark, out, advances); });
    advance(engine, end_of_time, out, jump);
    measurement found = cost.stop(out);
    found.details = {pushes.microseconds(), advances.microseconds(), jump.microseconds()};
    found.figure = std::max(pushes.microseconds(), advances.microseconds());
    return found;
  }

  template <class Engine>
  static void advance(Engine& engine, std::int64_t watermark, digest& out, longest_lap& calls) {
    calls.start();
    if constexpr (requires { engine.advance(watermark, out, work_limit); }) {
      while (engine.advance(watermark, out, work_limit)) calls.lap();
    } else {
      engine.advance(watermark, out);
    }
    calls.lap();
  }
};

// Bytes that the allocator has handed out. Unlike the resident set, this does not depend on when it trims its heap.
double allocated_bytes() {
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<double>(heap.uordblks + heap.hblkhd);
}

// The figure is the bytes of an empty engine.
struct when_empty {
  template <class Engine>
  static measurement run(const trial& input) {
    constexpr std::size_t copies = 1'000;  // enough to drown the allocator's own caches
    const double before = allocated_bytes();
    std::vector<std::optional<Engine>> engines(copies);
    for (auto& engine : engines) engine.emplace(input.load);
    const double empty = (allocated_bytes() - before) / copies;
    for (auto& engine : engines) engine->push(input.events.front());
    measurement found{.figure = empty, .details = {(allocated_bytes() - before) / copies}};
    for (auto& engine : engines) drain(*engine, found.output);
    return found;
  }
};

// The figure is the bytes left after the whole stream was held at once, drained and given back.
struct after_spike {
  template <class Engine>
  static measurement run(const trial& input) {
    const double before = allocated_bytes() - sizeof(Engine);
    const meter cost;
    Engine engine(input.load);
    digest out;
    push_all(engine, input.events);
    const double full = allocated_bytes() - before;
    drain(engine, out);
    const double drained = allocated_bytes() - before;
    engine.shrink_to_fit();
    measurement found = cost.stop(out);
    found.figure = allocated_bytes() - before;
    found.details = {full, drained};
    return found;
  }
};

template <class Feed>
std::vector<contender> orderers() {
  return {enter<Feed, order_engine<>>("seriate"), enter<Feed, binary_heap<>>("binary_heap")};
}

template <class Feed>
std::vector<contender> timers() {
  return {enter<Feed, timer_engine<wheel_timers>>("seriate"), enter<Feed, timer_engine<heap_timers>>("binary_heap")};
}

row stall_row(const std::string& part, double rate, std::size_t events, std::vector<contender> field, goal target) {
  return {
      "stalls/" + part,           {.name = "growth", .events = events, .rate = rate}, std::move(field), target, "us",
      {"push", "advance", "jump"}};
}

template <class Feed>
void add_memory_rows(std::vector<row>& all, const std::string& family, std::size_t events,
                     const std::vector<std::string_view>& details) {
  const workload load{.name = "spike", .events = events};
  all.push_back({family + "/sessions", load, plain_line_up<Feed>(), {}, "bytes", details});
  all.push_back({family + "/ordered", load, orderers<Feed>(), {}, "bytes", details});
  all.push_back({family + "/timers", load, timers<Feed>(), {}, "bytes", details});
}

std::vector<row> rows() {
  // Each grows to what it holds at Cisco's scale, and then runs on: 37 million events, 1 million, and 6 million timers.
  constexpr double rate = workloads::cisco.rate;
  std::vector<row> all{stall_row("sessions", rate, 42'000'000, plain_line_up<longest_call>(), {10}),
                       stall_row("ordered", rate, 4'000'000, orderers<longest_call>(), {}),
                       stall_row("timers", rate / 6, 9'000'000, timers<longest_call>(), {10})};
  add_memory_rows<when_empty>(all, "memory/empty", 1, {"one_event"});
  add_memory_rows<after_spike>(all, "memory/after-spike", 2'000'000, {"full", "drained"});
  return all;
}

const row_source source(rows);

}  // namespace
}  // namespace bench
