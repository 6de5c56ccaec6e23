// Events that fit no run of numbers yet: all that come before the start is known, and those outside the window.
//
// One stray proves nothing, since it may be damaged or very old. But when the sender has leapt ahead after an outage,
// or has restarted, the old run falls silent and the strays form a run of their own.
#pragma once

#include <seriate/detail/sequence/event_store.hpp>
#include <seriate/detail/sequence/hole_clock.hpp>

namespace seriate::detail::sequence {

struct stray_key {
  std::uint64_t first;  // The number, without the bits above its width.
  std::uint64_t count = 0;
  mutable std::optional<reading> seen{};  // When a watch first began or ended with the stray held.

  bool operator<(const stray_key& other) const { return std::pair(first, count) < std::pair(other.first, other.count); }
};

/// The strays, in the order of their numbers. Since those wrap, the last is followed by the first.
template <class Event, class Allocator>
struct strays {
  using map = std::map<stray_key, Event, std::less<>, aligning_allocator<std::pair<const stray_key, Event>, Allocator>>;
  using iterator = typename map::iterator;

  // These four need at least one stray.

  iterator wrapped(iterator at) noexcept { return at == held.end() ? held.begin() : at; }
  iterator from(std::uint64_t number) noexcept { return wrapped(held.lower_bound(stray_key{number})); }
  iterator before(iterator at) noexcept { return std::prev(at == held.begin() ? held.end() : at); }

  /// How many numbers are missing between `number` and the stray before `at`.
  std::uint64_t gap_before(const auto& numbers, iterator at, std::uint64_t number) noexcept {
    return sub_ticks(numbers.distance(before(at)->first.first, number), before(at)->first.count);
  }

  /// Calls `visit(iterator)` for each stray from `number` on, once round. It may remove that stray.
  void for_each_from(std::uint64_t number, auto visit) {
    auto at = held.lower_bound(stray_key{number});
    for (std::size_t left = held.size(); left > 0; --left) {
      at = wrapped(at);
      visit(at++);
    }
  }

  /// Numbers that wrap have no lowest, so the one after the widest gap stands in for it.
  std::uint64_t lowest(const auto& numbers) noexcept {
    std::pair<std::uint64_t, std::uint64_t> widest;  // The gap, and the number after it.
    for_each_from(0, [&](iterator at) {
      widest = (std::max)(widest, {gap_before(numbers, at, at->first.first), at->first.first});
    });
    return widest.second;
  }

  map held;
  // The strays are watched for one `max_wait` at a time, to see whether the old run goes on.
  position watched_end;                    ///< How far the old run reached when the watch was set.
  std::optional<reading> watched_since{};  ///< Empty until the next tick.
  bool is_resting = false;                 ///< The last review found nothing to do, and no stray has come since.
};

}  // namespace seriate::detail::sequence
