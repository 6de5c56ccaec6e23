// The times of a source's recent events, and the time that most of them have reached.
//
// Each is a *vote*. A minority of wrong clocks can't move the majority's time past the newest right one, nor hold it
// before the oldest. Where events have keys, a key has one vote, however many events it sends.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include <boost/container/static_vector.hpp>

#include <seriate/detail/support/hints.hpp>
#include <seriate/time.hpp>

namespace seriate::detail {

struct vote {
  ticks time = 0;
  std::uint32_t voter = 0;   ///< A hash of its key.
  std::uint16_t serial = 0;  ///< How many votes came before it, modulo 2^16.
  bool doubted = false;      ///< It was a jump when it was cast.
  bool discordant = false;   ///< Its key's clock disagrees with those of the keys around it.
};

struct majority {
  ticks time;   ///< More than half of the votes are at or after this.
  ticks span;   ///< How long those took to come, less the newest quarter and the widest gap, which may be strays'.
  ticks reach;  ///< How long a whole ballot would take at that rate.
};

class ballot {
 public:
  /// By chance, 17 of 32 unrelated times are in order about once in a million.
  static constexpr std::size_t capacity = 32;
  static constexpr std::size_t quorum = capacity / 2 + 1;

  /// Oldest first.
  std::span<const vote> votes() const noexcept { return {votes_.data(), votes_.size()}; }
  std::size_t size() const noexcept { return votes_.size(); }

  void cast(const vote& next) noexcept {
    if (size() == capacity) withdraw(0);
    votes_.push_back(next);
  }

  void withdraw(std::size_t index) noexcept { votes_.erase(votes_.begin() + static_cast<std::ptrdiff_t>(index)); }

  /// The greatest time that is no later than `limit`, among the newest `count` votes; or 0.
  ticks newest_within(ticks limit, std::size_t count = capacity) const noexcept {
    ticks newest = 0;
    for (const vote& each : votes().last(lesser(count, size()))) {
      newest = greater(newest, each.time <= limit ? each.time : 0);
    }
    return newest;
  }

  /// The majority by time alone. There must be a vote. Of two middle ones it is the earlier, unless only that is before
  /// `unset`.
  majority median(ticks unset = 0) const noexcept {
    ladder times{};
    std::ranges::transform(votes_, times.begin(), &vote::time);
    std::ranges::sort(std::span(times).first(size()), std::greater{});
    const std::size_t half = size() / 2;
    const bool takes_later = size() % 2 == 0 && times[half] < unset && times[half - 1] >= unset;
    return summarize(times, takes_later ? half : half + 1);
  }

  /// The newest `quorum` votes, if they make a *chain*: none is discordant, and none came after one that is more than
  /// `tolerance` later. Right clocks make a chain however sparse their events are, and unrelated clocks don't.
  std::optional<majority> newest_chain(ticks tolerance) const noexcept {
    if (size() < quorum) return std::nullopt;
    ladder starts{};
    ticks start = last_tick;
    bool broken = false;
    for (std::size_t length = 0; length < quorum; ++length) {
      const vote& next = votes_[size() - 1 - length];
      broken |= next.discordant | (sub_ticks(next.time, tolerance) > start);
      starts[length] = start = lesser(start, next.time);
    }
    if (broken) return std::nullopt;
    return summarize(starts, quorum);
  }

  /// Of all chains of `quorum` votes, with any others between them, the one that starts latest.
  std::optional<majority> any_chain(ticks tolerance) const noexcept {
    if (const auto found = newest_chain(tolerance)) return found;
    ladder starts{};  // starts[n] is the latest start of a chain of n + 1 of the votes seen so far
    std::size_t longest = 0;
    for (std::size_t index = size(); index-- != 0;) {
      if (votes_[index].discordant) continue;
      const ticks time = votes_[index].time;
      std::size_t reach = lesser(longest, quorum - 1);
      while (reach != 0 && sub_ticks(time, tolerance) > starts[reach - 1]) --reach;
      longest = greater(longest, reach + 1);
      for (; reach != 0; --reach) starts[reach] = greater(starts[reach], lesser(starts[reach - 1], time));
      starts[0] = greater(starts[0], time);
    }
    if (longest < quorum) return std::nullopt;
    return summarize(starts, quorum);
  }

  static void fields(auto& self, auto& io) {
    io.length(self.votes_, capacity);
    for (auto& each : self.votes_) io(each.time, each.voter, each.serial, each.doubted, each.discordant);
  }

 private:
  /// Times that never increase.
  using ladder = std::array<ticks, capacity>;

  static majority summarize(const ladder& times, std::size_t count) noexcept {
    const std::size_t top = count / 4;
    ticks widest = 0;
    for (std::size_t rung = top + 1; rung < count; ++rung) widest = greater(widest, times[rung - 1] - times[rung]);
    const ticks span = times[top] - times[count - 1] - widest;
    const ticks factor = capacity / (greater<std::size_t>(count - top, 6) - 2) + 1;  // The span has two gaps fewer.
    return {.time = times[count - 1], .span = span, .reach = span > last_tick / factor ? last_tick : span * factor};
  }

  boost::container::static_vector<vote, capacity> votes_;
};

}  // namespace seriate::detail
