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
#include <utility>

#include <boost/container/static_vector.hpp>

#include <seriate/detail/support/hints.hpp>
#include <seriate/types/time.hpp>

namespace seriate::detail {

/// Whether the votes between a key's last two lay between them in time too.
enum class accord : std::uint8_t { unknown, agrees, disagrees };

struct vote {
  ticks time = 0;
  std::uint32_t voter = 0;   ///< A hash of its key.
  std::uint16_t serial = 0;  ///< How many votes came before it, modulo 2^16.
  bool doubted = false;      ///< It was off the line when it was cast.
  accord clock = accord::unknown;

  bool is_discordant() const noexcept { return clock == accord::disagrees; }
  bool is_suspect() const noexcept { return doubted || is_discordant(); }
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
  bool any_suspect() const noexcept { return suspects_ != 0; }

  /// The place of a voter's vote, if it has one.
  std::optional<std::size_t> find(std::uint32_t voter) const noexcept {
    if (voters_by_hash_[voter % voters_by_hash_.size()] == 0) return std::nullopt;
    for (std::size_t index = size(); index-- != 0;) {
      if (votes_[index].voter == voter) return index;
    }
    return std::nullopt;
  }

  SERIATE_INLINE void cast(const vote& next) noexcept {
    if (size() == capacity) withdraw(0);
    votes_.push_back(next);
    count(next, 1);
  }

  SERIATE_INLINE void withdraw(std::size_t index) noexcept {
    count(votes_[index], -1);
    votes_.erase(votes_.begin() + static_cast<std::ptrdiff_t>(index));
  }

  void doubt_those_after(ticks limit) noexcept {
    for (vote& each : votes_) {
      suspects_ += each.time > limit && !each.is_suspect() ? 1 : 0;
      each.doubted = each.doubted || each.time > limit;
    }
  }

  /// Ends the doubt of the votes up to `limit`, and calls `on_each(time)` for them.
  void acquit_those_until(ticks limit, auto on_each) noexcept {
    if (!any_suspect()) return;
    for (vote& each : votes_) {
      if (!each.doubted || each.time > limit) continue;
      each.doubted = false;
      suspects_ -= each.is_suspect() ? 0 : 1;
      on_each(each.time);
    }
  }

  /// A generous guess at how long a whole ballot takes, which a minority of wrong clocks can't inflate. They can't
  /// reach both of the quarters that are next to the middle, so it goes by the shorter of the two.
  ticks sure_reach() const noexcept {
    if (size() < 4) return 0;
    ladder times{};
    std::ranges::transform(votes_, times.begin(), &vote::time);
    std::ranges::sort(std::span(times).first(size()));
    const std::size_t middle = (size() - 1) / 2;
    const std::size_t quarter = size() / 4;
    const ticks span = lesser(times[middle] - times[middle - quarter], times[middle + quarter] - times[middle]);
    return stretched(span, (capacity + capacity / 4) / quarter);
  }

  /// The time that more than half of `times` have reached; 0 if there are none. It reorders them.
  static ticks middle_of(std::span<ticks> times) noexcept {
    if (times.empty()) return 0;
    std::ranges::nth_element(times, times.begin() + static_cast<std::ptrdiff_t>(times.size() / 2), std::greater{});
    return times[times.size() / 2];
  }

  /// The majority by time alone, among the votes from `from` on. There must be one. A tie goes to the earlier time.
  majority median(ticks from = 0) const noexcept {
    ladder times{};
    std::size_t count = 0;
    for (const vote& each : votes_) {
      if (each.time < from) continue;
      // An insertion with no branch on the times, which a general sort would mispredict at every vote.
      ticks next = each.time;
      for (ticks& rung : std::span(times).first(++count)) rung = greater(rung, std::exchange(next, lesser(rung, next)));
    }
    return summarize(times, count / 2 + 1);
  }

  /// The time that more than `count` of the votes have reached without passing `limit`; 0 if there is none.
  ticks reached_by(std::size_t count, ticks limit = last_tick) const noexcept {
    ladder times{};
    std::ranges::transform(votes_, times.begin(), [&](const vote& each) { return each.time <= limit ? each.time : 0; });
    std::ranges::nth_element(times, times.begin() + static_cast<std::ptrdiff_t>(count), std::greater{});
    return times[count];
  }

  ticks median_within(ticks limit) const noexcept { return reached_by(size() / 2, limit); }

  /// The newest `quorum` votes, if none is discordant and none came after one that is more than `disorder` later. This
  /// is quick, but the oldest of them may be a slow clock's.
  std::optional<majority> newest_in_order(ticks disorder) const noexcept {
    if (size() < quorum) return std::nullopt;
    const std::span<const vote> newest = votes().last(quorum);
    if (any_suspect() && std::ranges::any_of(newest, &vote::is_discordant)) return std::nullopt;
    ladder starts;  // NOLINT(*-member-init): the loop sets all that is read
    ticks start = last_tick;
    ticks worst = 0;
    for (std::size_t length = 0; length < quorum; ++length) {
      const ticks time = newest[quorum - 1 - length].time;
      starts[length] = start = lesser(start, time);
      worst = greater(worst, time - start);
    }
    if (worst > disorder) return std::nullopt;
    return summarize(starts, quorum);
  }

  /// A *chain* is `quorum` votes, with any others between them, of which none is discordant and none came after one
  /// that is more than `tolerance` later. Right clocks make one however sparse their events are, and unrelated clocks
  /// don't. This is the one that starts latest.
  std::optional<majority> best_chain(ticks tolerance) const noexcept {
    if (size() < quorum) return std::nullopt;
    ladder starts{};  // starts[n] is the latest start of a chain of n + 1 of the votes seen so far
    std::size_t longest = 0;
    for (std::size_t index = size(); index-- != 0;) {
      if (votes_[index].is_discordant()) continue;
      const ticks time = votes_[index].time;
      std::size_t length = lesser(longest, quorum - 1);
      while (length != 0 && sub_ticks(time, tolerance) > starts[length - 1]) --length;
      longest = greater(longest, length + 1);
      for (; length != 0; --length) starts[length] = greater(starts[length], lesser(starts[length - 1], time));
      starts[0] = greater(starts[0], time);
    }
    if (longest < quorum) return std::nullopt;
    return summarize(starts, size() / 2 + 1);
  }

  static void fields(auto& self, auto& io) {
    io.length(self.votes_, capacity);
    for (auto& each : self.votes_) io(each.time, each.voter, each.serial, each.doubted, each.clock);
    if constexpr (requires { self.suspects_ = 0; }) {
      self.suspects_ = 0;
      self.voters_by_hash_ = {};
      for (const vote& each : self.votes_) self.count(each, 1);
    }
  }

 private:
  /// Times that never increase.
  using ladder = std::array<ticks, capacity>;

  SERIATE_INLINE static ticks stretched(ticks span, ticks factor) noexcept {
    return span > last_tick / factor ? last_tick : span * factor;
  }

  SERIATE_INLINE static majority summarize(const ladder& times, std::size_t count) noexcept {
    const std::size_t top = count / 4;
    ticks widest = 0;
    for (std::size_t rung = top + 1; rung < count; ++rung) widest = greater(widest, times[rung - 1] - times[rung]);
    const ticks span = times[top] - times[count - 1] - widest;
    const ticks factor = capacity / (greater<std::size_t>(count - top, 6) - 2) + 1;  // The span has two gaps fewer.
    return {.time = times[count - 1], .span = span, .reach = stretched(span, factor)};
  }

  SERIATE_INLINE void count(const vote& counted, int change) noexcept {
    suspects_ += counted.is_suspect() ? change : 0;
    std::uint8_t& voters = voters_by_hash_[counted.voter % voters_by_hash_.size()];
    voters = static_cast<std::uint8_t>(voters + change);
  }

  boost::container::static_vector<vote, capacity> votes_;
  // These spare the usual vote a search.
  int suspects_ = 0;
  std::array<std::uint8_t, 256> voters_by_hash_{};
};

}  // namespace seriate::detail
