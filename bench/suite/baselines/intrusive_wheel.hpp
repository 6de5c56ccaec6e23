// A hierarchical wheel of doubly linked lists, the design of the fastest C libraries. Timers are numbered by the
// caller, who says beforehand how many there are, so it needs no handles and never allocates.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace bench {

class intrusive_wheel {
 public:
  explicit intrusive_wheel(std::size_t count) : timers_(count) {}

  void schedule(std::uint64_t id, std::uint64_t deadline) {
    timers_[id].deadline = deadline;
    link(timers_[id]);
  }
  void cancel(std::uint64_t id) { unlink(timers_[id]); }
  void reschedule(std::uint64_t id, std::uint64_t deadline) {
    cancel(id);
    schedule(id, deadline);
  }

  void advance(std::uint64_t to, auto fire) {
    for (unsigned level = 0; level < levels;) {
      if (used_[level] == 0) {
        ++level;
        continue;
      }
      const auto slot = static_cast<unsigned>(std::countr_zero(used_[level]));
      const std::uint64_t start = (now_ >> (6 * level) >> 6U << 6U | slot) << (6 * level);
      if (start >= to) return;
      now_ = start;
      used_[level] &= used_[level] - 1;
      for (node& head = slots_[level][slot]; head.next != &head;) {
        node& timer = *head.next;
        unlink(timer);
        timer.deadline < to ? fire(static_cast<std::uint64_t>(&timer - timers_.data())) : link(timer);
      }
      level = 0;
    }
  }

 private:
  static constexpr unsigned levels = 11;

  struct node {
    node* next = this;
    node* previous = this;
    std::uint64_t deadline = 0;
  };

  static void unlink(node& timer) {
    timer.previous->next = timer.next;
    timer.next->previous = timer.previous;
  }

  void link(node& timer) {
    const auto level = static_cast<unsigned>(std::bit_width((timer.deadline ^ now_) | 1U) - 1) / 6;
    const std::uint64_t slot = timer.deadline >> (6 * level) & 63U;
    node& head = slots_[level][slot];
    timer.next = &head;
    timer.previous = head.previous;
    head.previous->next = &timer;
    head.previous = &timer;
    used_[level] |= std::uint64_t{1} << slot;
  }

  std::vector<node> timers_;
  std::array<std::array<node, 64>, levels> slots_;
  std::array<std::uint64_t, levels> used_{};
  std::uint64_t now_ = 0;
};

}  // namespace bench
