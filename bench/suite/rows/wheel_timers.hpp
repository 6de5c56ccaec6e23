#pragma once

#include <cstddef>
#include <cstdint>
#include <seriate/timer_wheel.hpp>
#include <span>

namespace bench {

// timer_wheel with the interface of heap_timers.
class wheel_timers {
 public:
  void schedule(std::int64_t deadline, std::uint64_t payload) { static_cast<void>(wheel_.schedule(deadline, payload)); }

  // Returns whether more is due.
  template <class Fire>
  bool advance(std::int64_t now, Fire fire, std::size_t limit = seriate::no_limit) {
    const auto fire_each = [&](std::span<std::uint64_t> payloads) {
      for (const std::uint64_t payload : payloads) fire(payload);
    };
    return wheel_.advance(now, fire_each, limit).more;
  }

  void shrink_to_fit() { wheel_.shrink_to_fit(); }

 private:
  seriate::timer_wheel<std::uint64_t, std::int64_t> wheel_;
};

}  // namespace bench
