// Jumps that are no later than the present, and may be a backlog's. Each waits to be refuted, or to grow old enough.
#pragma once

#include <cstddef>

#include <boost/container/static_vector.hpp>

#include <seriate/detail/support/hints.hpp>
#include <seriate/types/time.hpp>

namespace seriate::detail {

class pending_jumps {
 public:
  struct jump {
    ticks time = 0;
    ticks age = 0;  ///< In live processing time.
  };

  bool empty() const noexcept { return waiting_.empty(); }
  /// The earliest, which is also the oldest.
  const jump& front() const noexcept { return waiting_.front(); }
  void pop_front() noexcept { waiting_.erase(waiting_.begin()); }

  /// Those that come within a small part of the `longest` wait count as one, so the list is short.
  void add(ticks time, ticks longest) noexcept {
    if (!empty() && time <= waiting_.back().time) return;
    if (waiting_.size() == capacity || (!empty() && waiting_.back().age <= longest / (capacity - 1))) {
      waiting_.back().time = time;
    } else {
      waiting_.push_back({.time = time});
    }
  }

  void refute_after(ticks time) noexcept {
    while (!empty() && waiting_.back().time > time) waiting_.pop_back();
  }

  void pass(ticks elapsed) noexcept {
    for (jump& each : waiting_) each.age = add_ticks(each.age, elapsed);
  }

  static void fields(auto& self, auto& io) {
    io.length(self.waiting_, capacity);
    for (auto& each : self.waiting_) io(each.time, each.age);
  }

 private:
  static constexpr std::size_t capacity = 16;

  boost::container::static_vector<jump, capacity> waiting_;
};

}  // namespace seriate::detail
