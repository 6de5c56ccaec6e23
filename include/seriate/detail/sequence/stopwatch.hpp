#pragma once

#include <cstdint>

#include <seriate/detail/support/hints.hpp>
#include <seriate/types/time.hpp>

namespace seriate::detail::sequence {

/// Processing time that has passed between ticks. It starts at the first tick that it sees and never goes back, so a
/// wait that is restored from a snapshot goes on from where it was, whatever the new process's clock says.
class stopwatch {
 public:
  /// A moment, in the units of `processing_span`. Only differences mean anything.
  using reading = std::uint64_t;

  reading now() const noexcept { return elapsed_; }
  std::uint64_t since(reading then) const noexcept { return elapsed_ - then; }

  void tick(processing_time time) noexcept {
    if (last_ != never && time <= last_) return;
    if (last_ != never) elapsed_ += detail::to_ticks(time) - detail::to_ticks(last_);
    last_ = time;
  }

  /// A time that has passed, for asking that the next tick come at once.
  processing_time last_tick() const noexcept { return last_ != never ? last_ : processing_time{}; }

  /// When `wait` will have passed since `then`.
  processing_time deadline(reading then, std::uint64_t wait) const noexcept {
    if (last_ == never || since(then) >= wait) return last_tick();
    return detail::later_by(last_, wait - since(then));
  }

  processing_span span_since(reading then) const noexcept {
    constexpr auto longest = static_cast<std::uint64_t>((processing_span::max)().count());
    return processing_span(static_cast<processing_span::rep>(lesser(since(then), longest)));
  }

  reading ago(processing_span span) const {
    require(!is_negative(span), "seriate: a wait can't be negative");
    return elapsed_ - static_cast<reading>(span.count());
  }

 private:
  static constexpr processing_time never = (processing_time::min)();

  processing_time last_ = never;
  reading elapsed_ = 0;
};

}  // namespace seriate::detail::sequence
