// The event time that an event would have if it happened now, estimated from processing time.
//
// Each vote gives a *reading*: its time, plus the processing time since it came. The present is the highest that the
// majority's reading has been, so a minority of clocks can't hurry it, and a backlog does not set it back. That record
// runs a little slow, or a processing clock that gains on the events' clocks would take it ever further ahead.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>
#include <utility>

#include <seriate/detail/support/hints.hpp>
#include <seriate/detail/watermark/ballot.hpp>
#include <seriate/types/time.hpp>

namespace seriate::detail {

class present {
 public:
  ticks time() const noexcept { return greater(record_, latest_); }
  void set(ticks time) noexcept { record_ = latest_ = time; }

  /// Takes the majority's latest reading, or a time that is known to have come.
  void read(ticks time) noexcept {
    record_ = greater(this->time(), time);
    latest_ = time;
  }

  void pass(ticks elapsed) noexcept {
    constexpr ticks slow_by_one_in = 8192;  // Quartz is better than that.
    const ticks before = std::exchange(now_, add_ticks(now_, elapsed));
    record_ = add_ticks(record_, elapsed - (now_ / slow_by_one_in - before / slow_by_one_in));
    latest_ = add_ticks(latest_, elapsed);
  }

  /// Notes that the newest `count` votes have come now.
  void stamp(std::size_t count) noexcept {
    count = lesser(count, ballot::capacity);
    std::ranges::rotate(stamps_, stamps_.begin() + static_cast<std::ptrdiff_t>(count));
    std::ranges::fill(std::span(stamps_).last(count), now_);
  }

  /// How long ago the vote at `index` came.
  ticks age(const ballot& recent, std::size_t index) const noexcept {
    return sub_ticks(now_, stamps_[ballot::capacity - recent.size() + index]);
  }

  /// What more than half of the votes read. Those before `from` are left out, and those after `until` read 0.
  ticks majority_reading(const ballot& recent, ticks from, ticks until) const noexcept {
    std::array<ticks, ballot::capacity> readings{};
    std::size_t count = 0;
    for (std::size_t index = 0; index < recent.size(); ++index) {
      const ticks time = recent.votes()[index].time;
      if (time >= from) readings[count++] = time <= until ? add_ticks(time, age(recent, index)) : 0;
    }
    return ballot::middle_of(std::span(readings).first(count));
  }

  /// The time that more than half of the votes of the last `span` have reached without passing `until`.
  ticks majority_within(const ballot& recent, ticks span, ticks until) const noexcept {
    std::array<ticks, ballot::capacity> times{};
    std::size_t count = 0;
    for (std::size_t index = 0; index < recent.size(); ++index) {
      const ticks time = recent.votes()[index].time;
      if (age(recent, index) <= span) times[count++] = time <= until ? time : 0;
    }
    return ballot::middle_of(std::span(times).first(count));
  }

  static void fields(auto& self, auto& io) {
    io(self.now_, self.record_, self.latest_);
    for (auto& stamp : self.stamps_) io(stamp);
  }

 private:
  ticks now_ = 0;  // processing time so far, in units of event time
  ticks record_ = 0;
  ticks latest_ = 0;
  std::array<ticks, ballot::capacity> stamps_{};  // `now_` when each vote came, the newest last
};

}  // namespace seriate::detail
