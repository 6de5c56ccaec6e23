#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <span>

#include <seriate/detail/memory/memory.hpp>
#include <seriate/detail/sequence/numbering.hpp>
#include <seriate/detail/sequence/stopwatch.hpp>

namespace seriate::detail::sequence {

/// When each hole was first seen. A hole is seen when a later number is, so it is enough to note at each tick how far
/// the known numbers reach. Pushes then cost nothing here, and a hole that is split keeps its time.
template <class Allocator>
class hole_clock {
 public:
  /// Every number before `end` was known to have been sent by the time `seen`.
  struct mark {
    position end;
    stopwatch::reading seen;
  };

  explicit hole_clock(const Allocator& allocator) : marks_(rebound<Allocator, mark>(allocator)) {}

  stopwatch& watch() noexcept { return watch_; }
  const stopwatch& watch() const noexcept { return watch_; }

  /// The marks that are beyond `next`, nearest first.
  std::span<const mark> marks_after(position next) const noexcept {
    return {std::ranges::partition_point(marks_, [&](mark each) { return !precedes(next, each.end); }), marks_.end()};
  }

  /// Makes the next `add` unable to throw.
  void reserve_one() {
    if (marks_.size() == marks_.capacity()) marks_.reserve(marks_.size() + marks_.size() / 2 + 1);
  }

  void add(position end, stopwatch::reading seen) {
    if (!marks_.empty() && !precedes(marks_.back().end, end)) return;
    reserve_one();
    while (!marks_.empty() && watch_.since(marks_.back().seen) <= watch_.since(seen)) marks_.pop_back();
    marks_.push_back({end, seen});
  }

  /// Forgets the marks that `next` has reached, once they are enough to pay for shifting the others, or so far behind
  /// that they might come to compare as ahead.
  void pass(position next) noexcept {
    if (marks_.empty() || precedes(next, marks_.front().end)) return;
    if (precedes(next, marks_[marks_.size() / 4].end) && next - marks_.front().end < longest_distance) return;
    marks_.erase(marks_.begin(), marks_.end() - std::ssize(marks_after(next)));
  }

  /// The end of the numbers whose holes have waited for `wait`.
  position expired_end(position next, std::uint64_t wait) const noexcept {
    if (marks_.empty() || watch_.since(marks_.front().seen) < wait) return next;
    for (const mark& each : marks_after(next)) {
      if (watch_.since(each.seen) < wait) break;
      next = each.end;
    }
    return next;
  }

  /// Numbers from `next` up to `known` have been sent, and `next` is missing.
  processing_time next_tick(position next, position known, std::uint64_t wait) const noexcept {
    const auto waiting = marks_after(next);
    if (waiting.empty() || precedes(waiting.back().end, known)) return watch_.last_tick();
    return watch_.deadline(waiting.front().seen, wait);
  }

  void trim() {
    if (marks_.capacity() > 2 * marks_.size() + 16) marks_.shrink_to_fit();
  }

 private:
  stopwatch watch_;
  vector<mark, Allocator> marks_;
};

}  // namespace seriate::detail::sequence
