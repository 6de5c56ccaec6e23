// What people write by hand to put numbered events in order. None has a window, and no number wraps.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <queue>
#include <vector>

#include "harness/digest.hpp"

namespace bench {

// An event's `id` is its first number. With `Counted`, its `step` is how many it covers.
template <bool Counted>
std::uint64_t numbers_in(const event& e) {
  return Counted ? e.step : 1;
}

// Cheap, since an engine takes only a nanosecond or so, and still dependent on the order.
inline void take(const event& e, digest& out) { out.count(e.key ^ out.events); }

template <bool Counted = false>
struct map_by_number {
  void push(const event& e, digest& out) {
    if (e.id > next) held.emplace(e.id, e);
    if (e.id != next) return;
    deliver(e, out);
    release(out);
  }

  void deliver(const event& e, digest& out) {
    take(e, out);
    next += numbers_in<Counted>(e);
  }

  void release(digest& out) {
    for (auto at = held.begin(); at != held.end() && at->first == next; at = held.erase(at)) deliver(at->second, out);
  }

  std::map<std::uint64_t, event> held;
  std::uint64_t next = 0;
};

template <bool Counted = false>
struct heap_by_number {
  struct later {
    bool operator()(const event& a, const event& b) const { return a.id > b.id; }
  };

  void push(const event& e, digest& out) {
    if (e.id > next) held.push(e);
    if (e.id != next) return;
    deliver(e, out);
    release(out);
  }

  void deliver(const event& e, digest& out) {
    take(e, out);
    next += numbers_in<Counted>(e);
  }

  void release(digest& out) {
    for (; !held.empty() && held.top().id <= next; held.pop()) {
      if (held.top().id == next) deliver(held.top(), out);
    }
  }

  std::priority_queue<event, std::vector<event>, later> held;
  std::uint64_t next = 0;
};

// The limit of what is possible: it is sized in advance, and checks nothing.
template <std::size_t Window>
struct ring_by_number {
  void push(const event& e, digest& out) {
    if (e.id > next && !held[e.id % Window]) held[e.id % Window] = e;
    if (e.id != next) return;
    take(e, out);
    for (++next; held[next % Window]; ++next) {
      take(*held[next % Window], out);
      held[next % Window].reset();
    }
  }

  std::vector<std::optional<event>> held{Window};
  std::uint64_t next = 0;
};

// Adds to a map or a heap the noting of each new hole, and giving it up `Wait` after. An event's time is the clock.
template <class Order, std::int64_t Wait>
struct with_time_out {
  struct hole {
    std::uint64_t end;
    std::int64_t seen;
  };

  void push(const event& e, digest& out) {
    order.push(e, out);
    if (e.id > known) {
      out.sessions += e.id - known;
      holes.push({e.id, e.time});
    }
    if (e.id >= known) known = e.id + 1;
    for (; !holes.empty() && e.time - holes.front().seen >= Wait; holes.pop()) {
      while (order.next < holes.front().end) {
        ++order.next;
        order.release(out);
      }
    }
  }

  Order order;
  std::queue<hole> holes;
  std::uint64_t known = 0;
};

}  // namespace bench
