// Believed times on their way out. Each starts a *countdown* when it comes, and is *ripe* once the delay and
// `idle_after` have passed in live time. Nothing that comes later can make it wait longer.
//
// A countdown's *reading* is its time plus the live time since it came. A later time with a reading that is no less
// makes it needless, so the list has rising times and falling readings, and is short.
#pragma once

#include <algorithm>
#include <cstddef>

#include <boost/container/static_vector.hpp>

#include <seriate/detail/support/hints.hpp>
#include <seriate/types/time.hpp>

namespace seriate::detail {

class countdowns {
 public:
  /// Starts one for the newest believed time, which came `age` ago.
  void start(ticks time, ticks age) noexcept {
    const ticks reading = add_ticks(time, age);
    while (!running_.empty() && (running_.back().reading <= reading || running_.back().time > time))
      running_.pop_back();
    if (running_.size() == capacity) running_.pop_back();
    running_.push_back({time, reading});
  }

  /// Lets live time pass. A countdown lasts for `length`.
  void pass(ticks elapsed, ticks length) noexcept {
    for (countdown& each : running_) each.reading = add_ticks(each.reading, elapsed);
    // Of those that are over, the last one speaks for the others.
    while (running_.size() > 1 && sub_ticks(running_[1].reading, length) > running_[1].time)
      running_.erase(running_.begin());
  }

  /// The times before this are ripe.
  ticks ripe_until(ticks length) const noexcept {
    ticks until = 0;
    for (const countdown& each : running_)
      until = greater(until, lesser(sub_ticks(each.reading, length), add_ticks(each.time, 1)));
    return until;
  }

  /// The reading of the first countdown that will make `time` ripe, or 0.
  ticks reading_for(ticks time) const noexcept {
    const auto found = std::ranges::lower_bound(running_, time, {}, &countdown::time);
    return found != running_.end() ? found->reading : 0;
  }

  static void fields(auto& self, auto& io) {
    io.length(self.running_, capacity);
    for (auto& each : self.running_) io(each.time, each.reading);
  }

 private:
  struct countdown {
    ticks time = 0;
    ticks reading = 0;
  };

  static constexpr std::size_t capacity = 32;

  boost::container::static_vector<countdown, capacity> running_;
};

}  // namespace seriate::detail
