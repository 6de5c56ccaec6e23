// How long holes have waited.
#pragma once

#include <span>

#include <seriate/detail/memory/memory.hpp>
#include <seriate/detail/sequence/numbering.hpp>

namespace seriate::detail::sequence {

/// A moment on a `hole_clock`, in the units of `processing_span`. Only differences mean anything.
using reading = std::uint64_t;

/// The clock counts the processing time between ticks. It starts at the first tick that it sees and never goes back,
/// so a wait that is restored from a snapshot goes on from where it was, whatever the new process's clock says.
///
/// A hole is seen when a later number is, so it is enough to note at each tick how far the known numbers reach. Pushes
/// then cost nothing here, and a hole that is split keeps its time.
template <class Allocator>
class hole_clock {
 public:
  /// Every number before `end` was known to have been sent by the time `seen`. Both rise from one mark to the next.
  struct mark {
    position end;
    reading seen;
  };

  explicit hole_clock(const Allocator& allocator) : marks_(rebound<Allocator, mark>(allocator)) {}

  reading now() const noexcept { return elapsed_; }
  std::uint64_t since(reading then) const noexcept { return elapsed_ - then; }
  processing_span span_since(reading then) const noexcept { return span_of<processing_time>(since(then)); }

  reading ago(processing_span span) const {
    require(!is_negative(span), "seriate: a wait can't be negative");
    return elapsed_ - static_cast<reading>(span.count());
  }

  void tick(processing_time time) noexcept {
    if (time <= last_) return;
    if (last_ != never) elapsed_ += detail::to_ticks(time) - detail::to_ticks(last_);
    last_ = time;
  }

  /// When `wait` will have passed since `then`. With no `then`, the wait has yet to be started by a tick, so the answer
  /// is a time that has passed.
  processing_time deadline(std::optional<reading> then, std::uint64_t wait) const noexcept {
    return last_ == never ? processing_time{} : detail::later_by(last_, then ? sub_ticks(wait, since(*then)) : 0);
  }

  /// The marks that are beyond `next`, nearest first.
  std::span<const mark> marks_after(position next) const noexcept {
    const auto is_passed = [next](mark each) { return !precedes(next, each.end); };
    return {std::partition_point(marks_.begin(), marks_.end(), is_passed), marks_.end()};
  }

  void add(position end, reading seen) {
    if (!marks_.empty() && !precedes(marks_.back().end, end)) return;
    // Doubling would take more than the bound on memory leaves for marks.
    if (marks_.size() == marks_.capacity()) marks_.reserve(marks_.size() + marks_.size() / 2 + 1);
    while (!marks_.empty() && since(marks_.back().seen) <= since(seen)) marks_.pop_back();
    marks_.push_back({end, seen});
  }

  /// Forgets the marks that `next` has reached, once they are enough to pay for shifting the others, or so far behind
  /// that they might come to compare as ahead.
  void pass(position next) noexcept {
    if (marks_.empty() || precedes(next, marks_.front().end)) return;
    if (precedes(next, marks_[marks_.size() / 4].end) && next - marks_.front().end < longest_distance) return;
    marks_.erase(marks_.begin(), marks_.end() - std::ssize(marks_after(next)));
  }

  /// The end of the numbers whose holes have waited for `wait`, or `next` if none have.
  position expired_end(position next, std::uint64_t wait) const noexcept {
    const auto waiting = std::ranges::partition_point(marks_, [&](mark each) { return since(each.seen) >= wait; });
    return waiting == marks_.begin() ? next : latest(next, std::prev(waiting)->end);
  }

  void forget_holes() noexcept { marks_.clear(); }

  void trim() {
    if (marks_.capacity() > 4 * marks_.size()) marks_.shrink_to_fit();
  }

 private:
  static constexpr processing_time never = (processing_time::min)();

  processing_time last_ = never;
  reading elapsed_ = 0;
  vector<mark, Allocator> marks_;
};

}  // namespace seriate::detail::sequence
