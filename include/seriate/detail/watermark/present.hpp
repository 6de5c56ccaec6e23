// The event time that an event would have if it happened now, estimated from processing time.
//
// Each tick gives one reading: the last event believed before it. Readings grow older with processing time, and the
// present is the highest that their median has been. So one clock can't hurry it, and a backlog does not set it back.
#pragma once

#include <algorithm>
#include <cstddef>

#include <boost/container/static_vector.hpp>

#include <seriate/detail/support/hints.hpp>
#include <seriate/time.hpp>

namespace seriate::detail {

class present {
 public:
  ticks time() const noexcept { return time_; }

  void pass(ticks elapsed) noexcept {
    time_ = add_ticks(time_, elapsed);
    for (ticks& reading : readings_) reading = add_ticks(reading, elapsed);
  }

  void raise(ticks time) noexcept { time_ = greater(time_, time); }

  /// Keeps a reading for `start`.
  void note(ticks time) noexcept {
    if (readings_.size() == capacity) readings_.erase(readings_.begin());
    readings_.push_back(time);
  }

  void read(ticks time) noexcept {
    note(time);
    if (time > time_ && readings_.size() >= fewest) raise(median());
  }

  /// Starts from those of the readings so far that are between two times, or else from the first of these.
  void start(ticks from, ticks until) noexcept {
    const auto is_outside = [&](ticks reading) { return reading < from || reading > until; };
    readings_.erase(std::ranges::remove_if(readings_, is_outside).begin(), readings_.end());
    time_ = readings_.empty() ? from : median();
  }

  static void fields(auto& self, auto& io) {
    io(self.time_);
    io.length(self.readings_, capacity);
    for (auto& reading : self.readings_) io(reading);
  }

 private:
  static constexpr std::size_t capacity = 31;
  static constexpr std::size_t fewest = 3;

  ticks median() const noexcept {
    auto sorted = readings_;
    const auto middle = sorted.begin() + static_cast<std::ptrdiff_t>((sorted.size() - 1) / 2);
    std::nth_element(sorted.begin(), middle, sorted.end());
    return *middle;
  }

  ticks time_ = 0;
  boost::container::static_vector<ticks, capacity> readings_;
};

}  // namespace seriate::detail
