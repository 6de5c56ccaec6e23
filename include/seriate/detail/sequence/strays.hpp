// Events that fit no run of numbers yet: all that come before the start is known, and those far outside the window.
//
// One stray proves nothing, since it may be damaged or very old. But when the sender has restarted, or has leapt ahead
// after an outage, the old run falls silent and the strays form a run of their own. So they are watched for one
// `max_wait` at a time, and then adopted or handed back.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iterator>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <utility>

#include <seriate/detail/memory/memory.hpp>
#include <seriate/detail/sequence/numbered_store.hpp>
#include <seriate/detail/sequence/stopwatch.hpp>

namespace seriate::detail::sequence {

template <class Event, class Numbering, class Allocator>
class strays : pinned {
 public:
  struct stray {
    template <class Source>
    stray(const Allocator& allocator, Source&& source) {
      detail::construct(allocator, std::addressof(room.value), std::forward<Source>(source));
    }
    stray(const stray&) = delete;
    stray& operator=(const stray&) = delete;
    ~stray() { std::destroy_at(std::addressof(room.value)); }

    uninitialized<Event> room;
    stopwatch::reading seen = 0;
    stray* earlier_unstamped = nullptr;  // the first of those that no tick has seen points to itself
  };

  /// What the owner has seen of the old run.
  struct watch_state {
    std::optional<stopwatch::reading> began{};  ///< Empty until the next tick.
    position known_end = 0;                     ///< How far the old run reached when the watch was set.
    bool resting = false;                       ///< The last review found nothing to do, and no stray has come since.
    bool adopted = false;                       ///< The strays are being moved into the window.
  };

  strays(position known_end, const Allocator& allocator)
      : watch{.known_end = known_end}, held_(typename tree::allocator_type(allocator)) {}

  std::size_t size() const noexcept { return held_.size(); }
  std::size_t bytes() const noexcept { return size() * (sizeof(Event) + bookkeeping) + heap_bytes_.total(); }
  bool has_unstamped() const noexcept { return unstamped_ != nullptr; }

  /// Returns false if an event with the same numbers is held. If this throws, nothing has changed.
  template <class Source>
  bool add(const Numbering& numbers, Source&& event, std::optional<stopwatch::reading> seen = {}) {
    const key where{numbers.distance(0, numbers.number_of(event)), numbers.count_of(event)};
    const auto [added, is_new] =
        held_.try_emplace(where, Allocator(held_.get_allocator()), std::forward<Source>(event));
    if (!is_new) return false;
    stray& entry = added->second;
    heap_bytes_.add(entry.room.value);
    watch.resting = false;
    entry.seen = seen.value_or(0);
    if (!seen) entry.earlier_unstamped = unstamped_ != nullptr ? unstamped_ : &entry;
    if (!seen) unstamped_ = &entry;
    return true;
  }

  /// Gives the present time to the strays that have none, and to the watch.
  void stamp() noexcept {
    while (unstamped_ != nullptr) {
      stray& entry = *unstamped_;
      entry.seen = clock.now();
      stray* const earlier = std::exchange(entry.earlier_unstamped, nullptr);
      unstamped_ = earlier != &entry ? earlier : nullptr;
    }
    if (!watch.began) watch.began = clock.now();
  }

  /// The first number of the largest group of strays that each lie within a window of the one before. With
  /// `needs_proof`, only a group counts in which two are close, as those of a run are and damaged numbers seldom are.
  std::optional<std::uint64_t> start_of_run(const Numbering& numbers, bool needs_proof) const {
    struct group {
      std::uint64_t first = 0;
      std::size_t size = 0;
      bool proven = false;
    } best, present;
    auto at = after_widest_gap(numbers);
    for (std::size_t left = size(); left > 0; --left, at = following(at)) {
      const std::uint64_t gap = gap_before(numbers, at);
      if (present.size == 0 || gap >= numbers.window()) present = {.first = at->first.first};
      present.proven = present.proven || !needs_proof || (present.size != 0 && gap < close_gap);
      ++present.size;
      if (present.proven && present.size > best.size) best = present;
    }
    return best.size != 0 ? std::optional(best.first) : std::nullopt;
  }

  /// Calls `visit(event, seen, leave)` for each stray, in the order of their numbers from `from` on and round the wrap.
  /// After `leave()` the stray is no longer held, though it lives until `visit` ends. All must be stamped.
  void for_each_from(std::uint64_t from, auto visit) {
    auto at = held_.lower_bound({from, 0});
    for (std::size_t left = size(); left > 0; --left) {
      if (at == held_.end()) at = held_.begin();
      const auto present = at++;
      Event& event = present->second.room.value;
      // Reckoned first, since `visit` may move from the event.
      heap_tally<Event> without = heap_bytes_;
      without.remove(event);
      std::optional<typename tree::node_type> gone;  // libc++ can't assign a node whose allocator can't be assigned
      visit(event, present->second.seen, [&] {
        gone.emplace(held_.extract(present));
        heap_bytes_ = without;
      });
    }
  }

  /// Calls `visit(event, state)` for each.
  void for_each(auto visit) {
    for (auto& [where, entry] : held_) {
      sequence_state state{.stray = true};
      if (entry.earlier_unstamped == nullptr) state.waited = clock.span_since(entry.seen);
      visit(entry.room.value, state);
    }
  }

  stopwatch clock;
  watch_state watch;

 private:
  using key = std::pair<std::uint64_t, std::uint64_t>;  // the first number, and the count
  using tree = std::map<key, stray, std::less<>, rebound<Allocator, std::pair<const key, stray>>>;
  using iterator = typename tree::const_iterator;

  /// A run that has just begun may have lost a few events already.
  static constexpr std::uint64_t close_gap = 16;

  iterator following(iterator at) const noexcept { return ++at == held_.end() ? held_.begin() : at; }

  /// How many numbers are missing between a stray and the one before it, round the wrap.
  std::uint64_t gap_before(const Numbering& numbers, iterator at) const noexcept {
    const auto [first, count] = std::prev(at == held_.begin() ? held_.end() : at)->first;
    const std::uint64_t distance = numbers.distance(first, at->first.first);
    return distance - lesser(distance, count);
  }

  /// Numbers that wrap have no lowest, so the one after the widest gap stands in for it.
  iterator after_widest_gap(const Numbering& numbers) const noexcept {
    auto widest = held_.begin();
    for (auto at = held_.begin(); at != held_.end(); ++at) {
      if (gap_before(numbers, at) > gap_before(numbers, widest)) widest = at;
    }
    return widest;
  }

  tree held_;
  stray* unstamped_ = nullptr;
  [[no_unique_address]] heap_tally<Event> heap_bytes_;
};

}  // namespace seriate::detail::sequence
