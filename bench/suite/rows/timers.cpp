// timer_wheel against an intrusive wheel and, where no timer is cancelled or moved, std::priority_queue.
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <queue>
#include <seriate/timer_wheel.hpp>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "baselines/heaps.hpp"
#include "baselines/intrusive_wheel.hpp"
#include "harness/meter.hpp"

namespace bench {
namespace {

using u64 = std::uint64_t;

// Delays are below this: about a second, if time counts microseconds.
constexpr u64 horizon = u64{1} << 20U;

// timer_wheel with the interface of intrusive_wheel. Keeping the handles is part of its cost.
class seriate_timers {
 public:
  explicit seriate_timers(std::size_t count) : handles_(count) {}

  void schedule(u64 id, u64 deadline) { handles_[id] = wheel.schedule(deadline, id); }
  void cancel(u64 id) { wheel.cancel(handles_[id]); }
  void reschedule(u64 id, u64 deadline) { wheel.reschedule(handles_[id], deadline); }
  void advance(u64 to, auto fire) {
    wheel.advance(to, [&](std::span<u64> due) {
      for (const u64 id : due) fire(id);
    });
  }

  seriate::timer_wheel<u64, u64> wheel;

 private:
  std::vector<seriate::timer_handle> handles_;
};

struct numbered_heap {
  explicit numbered_heap(std::size_t /*count*/) {}

  void schedule(u64 id, u64 deadline) { heap.schedule(static_cast<std::int64_t>(deadline), id); }
  void advance(u64 to, auto fire) { heap.advance(static_cast<std::int64_t>(to), fire); }

  heap_timers heap;
};

// `count` timers in each of `wheels`, and steps of the clock that each make `due` of them due on average.
struct traffic {
  u64 count;
  u64 due = 10;
  u64 wheels = 1;
};

// The delay comes from the timer and the time alone, so it does not depend on the order in which timers fire.
u64 hash_of(u64 id, u64 now) { return mix(id << 40U ^ now); }
u64 any_deadline(u64 id, u64 now) { return now + 1 + (hash_of(id, now) % horizon); }

// Each timer is scheduled again when it fires.
template <class Timers>
measurement fire(traffic load, u64 firings) {
  meter cost;
  std::vector<std::optional<Timers>> all(load.wheels);
  u64 now = 1;
  cost.exclude([&] {
    for (u64 wheel = 0; wheel < load.wheels; ++wheel) {
      all[wheel].emplace(load.count);
      for (u64 id = 0; id < load.count; ++id) all[wheel]->schedule(id, any_deadline(id + (wheel * load.count), now));
    }
  });
  digest out;
  for (u64 elapsed = 0; out.events < firings; elapsed += load.due * horizon / 2) {
    now = 1 + (elapsed / load.count);
    for (std::optional<Timers>& timers : all) {
      timers->advance(now, [&](u64 id) {
        out.count(hash_of(id, now));
        timers->schedule(id, any_deadline(id, now));
      });
    }
  }
  return cost.stop(out);
}

enum class change { postpone, replace, move };

// Time-outs, which seldom fire: one is chosen at random and changed, and the clock moves after every 16.
template <class Timers, change Kind>
measurement keep_alive(traffic load, u64 changes) {
  meter cost;
  std::optional<Timers> timers;
  u64 now = 1;
  cost.exclude([&] {
    timers.emplace(load.count);
    for (u64 id = 0; id < load.count; ++id) timers->schedule(id, now + (horizon / 2) + (mix(id) % (horizon / 2)));
  });
  digest out;
  for (u64 done = 0; done < changes; ++done) {
    const u64 id = (mix(done) >> 32U) * load.count >> 32U;
    if constexpr (Kind == change::replace) {
      timers->cancel(id);
      timers->schedule(id, now + horizon);
    } else {
      timers->reschedule(id, Kind == change::postpone ? now + horizon : any_deadline(id, now));
    }
    if (done % 16 != 0) continue;
    timers->advance(now += horizon / load.count, [&](u64 fired) {
      out.sum += hash_of(fired, now);
      timers->schedule(fired, any_deadline(fired, now));
    });
  }
  out.events = changes;
  return cost.stop(out);
}

// Each timer is scheduled again from its own deadline, as in a simulation. Equal deadlines keep their order.
class simulated_on_wheel {
 public:
  void schedule(u64 id, u64 deadline) { wheel_.schedule(deadline, id); }
  void advance(u64 to, auto fire) { wheel_.advance_in_order(to, fire); }

 private:
  seriate::timer_wheel<u64, u64> wheel_;
};

class simulated_on_heap {
  struct timer {
    u64 deadline, serial, id;
    bool operator<(const timer& other) const {
      return std::tie(other.deadline, other.serial) < std::tie(deadline, serial);
    }
  };

 public:
  void schedule(u64 id, u64 deadline) { timers_.push({deadline, ++serial_, id}); }
  void advance(u64 to, auto fire) {
    while (!timers_.empty() && timers_.top().deadline < to) {
      const timer first = timers_.top();
      timers_.pop();
      fire(first.deadline, first.id);
    }
  }

 private:
  std::priority_queue<timer> timers_;
  u64 serial_ = 0;
};

template <class Timers>
measurement simulate(traffic load, u64 firings) {
  meter cost;
  Timers timers;
  cost.exclude([&] {
    for (u64 id = 0; id < load.count; ++id) timers.schedule(id, any_deadline(id, 0));
  });
  digest out;
  for (u64 elapsed = 0; out.events < firings; elapsed += load.due * horizon / 2) {
    timers.advance(elapsed / load.count, [&](u64 deadline, u64 id) {
      out.count((30 * out.sum) + id);
      timers.schedule(id, any_deadline(id, deadline));
    });
  }
  return cost.stop(out);
}

// A new wheel is filled, and emptied by one long jump.
template <class Timers>
measurement burst(traffic load, u64 firings) {
  const meter cost;
  digest out;
  while (out.events < firings) {
    Timers timers(load.count);
    for (u64 id = 0; id < load.count; ++id) timers.schedule(id, any_deadline(id, out.events) - out.events);
    timers.advance(2 * horizon, [&](u64 id) { out.count(id); });
  }
  return cost.stop(out);
}

struct engine {
  std::string_view name;
  measurement (*run)(traffic, u64);
};

row timer_row(const std::string& name, traffic load, const std::vector<engine>& engines) {
  row made{.name = "timers/" + name, .load = {.name = "timers", .events = 4'000'000}, .contenders = {}};
  made.generates_events = false;
  for (const engine& each : engines) {
    made.contenders.push_back({each.name, [=](const trial& input) { return each.run(load, input.load.events); }});
  }
  return made;
}

template <change Kind>
std::vector<engine> changers() {
  return {{"seriate", keep_alive<seriate_timers, Kind>}, {"intrusive", keep_alive<intrusive_wheel, Kind>}};
}

std::vector<row> rows() {
  const std::vector<engine> firers{
      {"seriate", fire<seriate_timers>}, {"intrusive", fire<intrusive_wheel>}, {"binary_heap", fire<numbered_heap>}};
  const std::vector<engine> simulators{{"seriate", simulate<simulated_on_wheel>},
                                       {"binary_heap", simulate<simulated_on_heap>}};
  const std::vector<engine> bursters{{"seriate", burst<seriate_timers>}, {"intrusive", burst<intrusive_wheel>}};
  std::vector<row> all;
  for (const auto& [size, count] : {std::pair<std::string, u64>{"thousand", 1'000}, {"million", 1'000'000}}) {
    for (const u64 due : {1U, 16U, 1'024U}) {
      all.push_back(timer_row(size + "/fire-" + std::to_string(due), {count, due}, firers));
    }
    all.push_back(timer_row(size + "/postpone", {count}, changers<change::postpone>()));
    all.push_back(timer_row(size + "/replace", {count}, changers<change::replace>()));
    all.push_back(timer_row(size + "/move", {count}, changers<change::move>()));
    all.push_back(timer_row(size + "/in-order", {count, 16}, simulators));
    all.push_back(timer_row(size + "/burst", {count}, bursters));
  }
  all.push_back(timer_row("many-small/fire-1", {16, 1, 1'000}, firers));
  return all;
}

const row_source source(rows);

}  // namespace
}  // namespace bench
