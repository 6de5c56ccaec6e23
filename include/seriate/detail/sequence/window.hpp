// The numbers from the next one on: which are held, which are missing, and whose turn it is.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include <seriate/detail/sequence/call_state.hpp>
#include <seriate/detail/sequence/numbered_store.hpp>
#include <seriate/detail/sequence/numbering.hpp>

namespace seriate::detail::sequence {

/// `sequence_stats`, less what can be worked out.
struct counters {
  std::uint64_t duplicates = 0, late = 0, too_far = 0, lost = 0, restarts = 0;
};

/// A held event that is in its turn, and that its taker must destroy.
template <class Event>
struct taken_event {
  Event* event = nullptr;
  std::uint64_t overlap = 0;
};

template <class Event, class Numbering, class Allocator>
class window {
  static constexpr bool counted = Numbering::counted;

 public:
  using range = sequence_range<typename Numbering::number_type>;

  window(const Numbering& settings, const Allocator& allocator)
      : numbers(settings), store_(settings.window(), allocator) {}

  void swap_state(window& other) noexcept {
    std::swap(state, other.state);
    std::swap(counts, other.counts);
    std::swap(at_, other.at_);
    store_.swap(other.store_);
  }

  const Allocator& allocator() const noexcept { return store_.allocator(); }
  std::size_t size() const noexcept { return store_.size(); }
  std::size_t bytes() const noexcept { return store_.bytes(); }
  bool has_memory() const noexcept { return store_.has_memory(); }

  SERIATE_INLINE position next() const noexcept { return store_.next(); }
  SERIATE_INLINE std::uint64_t ahead(std::uint64_t number) const noexcept { return numbers.distance(next(), number); }
  SERIATE_INLINE std::uint64_t behind(std::uint64_t number) const noexcept { return numbers.distance(number, next()); }

  /// Every number before this one is known to have been sent.
  SERIATE_INLINE position known_end() const noexcept { return latest(at_.known_end, next()); }

  /// How far `new_holes` has looked.
  position listed_end() const noexcept { return latest(at_.listed_end, next()); }

  /// Nothing may be held. The two distances are those of `known_end` and `listed_end`.
  void start(position first, std::uint64_t known = 0, std::uint64_t listed = 0) noexcept {
    leap(first - next());
    at_.known_end = first + known;
    at_.listed_end = first + listed;
    at_.trim_at = first;
  }

  std::uint64_t delivered() const noexcept { return next() - at_.leapt; }
  void restore_delivered(std::uint64_t count) noexcept { at_.leapt = next() - count; }

  // Holding.

  /// Events that cover several numbers may start alike, so how many there are needs a limit of its own.
  SERIATE_INLINE bool has_room_at(std::uint64_t distance) const noexcept {
    return distance < numbers.window() && (!counted || size() < numbers.window());
  }

  SERIATE_INLINE bool can_hold_quickly(std::uint64_t distance) const noexcept { return store_.can_hold_near(distance); }

  /// Returns false for a duplicate. It goes by the number, which has its position's low bits and is known sooner.
  template <class Source>
  SERIATE_INLINE bool hold_quickly(std::uint64_t number, std::uint64_t distance, Source&& event) {
    const position end = next() + distance + 1;
    if (!store_.hold_near(number, std::forward<Source>(event))) return false;
    at_.known_end = detail::opaque(latest(at_.known_end, end));
    return true;
  }

  /// Returns false for a duplicate. If this throws, the same events are held as before.
  template <class Source>
  SERIATE_INLINE bool hold(position at, Source&& event, bool even_if_covered = false) {
    const position end = at + numbers.count_of(event);
    const auto covers = [this, end, even_if_covered](position held_at, const Event& held) {
      return !even_if_covered && !precedes(held_at + numbers.count_of(held), end);
    };
    if (!store_.hold(at, std::forward<Source>(event), covers)) return false;
    at_.known_end = latest(at_.known_end, end);
    if (counted && precedes(latest(at, next()), at_.listed_end)) list_through(end);
    return true;
  }

  // Moving on. After any of these, events must be taken until there are no more, before another is held.

  /// Counts as delivered some events that were never held.
  SERIATE_INLINE void pass([[maybe_unused]] std::uint64_t their_numbers, std::size_t events) noexcept {
    store_.move_on(events);
    if constexpr (counted) leap(their_numbers - events);
  }

  SERIATE_INLINE bool is_trim_due() const noexcept { return !precedes(next(), at_.trim_at); }

  SERIATE_INLINE void note_peak() noexcept { store_.note_peak(); }

  /// False if it is sure that nothing is held and no trim is due.
  SERIATE_INLINE bool may_need_release() const noexcept {
    return (counted ? size() != 0 : precedes(next(), at_.known_end)) || is_trim_due();
  }

  SERIATE_INLINE bool has_near(position at) const noexcept { return store_.has_near(at); }
  SERIATE_INLINE Event& take_near(position at) noexcept { return store_.take_near(at); }

  /// Whether `take` or `trim` has work.
  SERIATE_INLINE bool has_slow_work() const noexcept { return is_trim_due() || store_.has_sparse_work(); }

  /// Takes an event that is in its turn and not in the ring, if there is one.
  SERIATE_INLINE taken_event<Event> take() {
    position at = 0;
    while (Event* const event = store_.take_sparse(at)) {
      const std::uint64_t overlap = next() - at;
      if (const std::uint64_t count = numbers.count_of(*event); count > overlap) {
        pass(count - overlap, 1);
        return {event, overlap};
      }
      // Other events have covered all its numbers since it came.
      ++counts.duplicates;
      std::destroy_at(event);
    }
    return {};
  }

  /// The first held position, or `limit` if that comes sooner.
  position end_of_hole(position limit) {
    store_.scan(next(), limit, [&](position at, const Event& /*event*/) {
      limit = at;
      return false;
    });
    after_scan(limit - next());
    return limit;
  }

  void give_up_to(position end) noexcept {
    counts.lost += end - next();
    leap(end - next());
    catch_up();
  }

  // Holes.

  /// Notes that the numbers before this one have been sent.
  void expect_before(std::uint64_t number) noexcept {
    if (ahead(number) < numbers.horizon()) at_.known_end = latest(known_end(), next() + ahead(number));
  }

  std::vector<range> holes() const { return holes_from(next()); }

  SERIATE_INLINE std::vector<range> new_holes() {
    const position end = known_end();
    if (!precedes(listed_end(), end)) return {};
    std::vector<range> found = holes_from(listed_end());
    after_scan(end - listed_end());
    at_.listed_end = end;
    return found;
  }

  /// Calls `visit(event)` for each held event, in order.
  void for_each(auto visit) const {
    store_.scan(next() - longest_distance, known_end(), [&](position /*at*/, Event& event) {
      visit(event);
      return true;
    });
  }

  // Memory.

  void forget_peak() noexcept { store_.forget_peak(); }

  /// Gives back what has not been needed since the last call.
  void trim() {
    catch_up();
    sequence::unless_out_of_memory([this] { store_.trim(); });
    at_.trim_at = next() + store_.trim_interval();
  }

  [[no_unique_address]] Numbering numbers;
  call_state state;
  counters counts;

 private:
  struct cursor {
    position known_end = 0;   ///< It may lag behind `next`.
    position listed_end = 0;  ///< It may lag behind `next`.
    position trim_at = 0;     ///< Where to give memory back. It counts events, so it leaps with `next`.
    std::uint64_t leapt = 0;  ///< By how much `next` exceeds the count of delivered events.
  };

  /// Moves on without counting a delivery.
  SERIATE_INLINE void leap(std::uint64_t distance) noexcept {
    store_.move_on(distance);
    at_.trim_at += distance;
    at_.leapt += distance;
  }

  /// Keeps the positions that lag from falling so far behind that they would compare as ahead.
  void catch_up() noexcept {
    at_.known_end = known_end();
    at_.listed_end = listed_end();
  }

  /// `new_holes` looks only at the events that start from `listed_end` on, so none may lie across it.
  void list_through(position end) {
    store_.scan(at_.listed_end, at_.known_end, [&](position at, const Event& event) {
      if (!precedes(at, end)) return false;
      end = latest(end, at + numbers.count_of(event));
      return true;
    });
    at_.listed_end = latest(at_.listed_end, end);
  }

  void after_scan(std::uint64_t positions) {
    if (store_.was_slow_to_scan(positions)) store_.give_up_ring();
  }

  std::vector<range> holes_from(position missing) const {
    std::vector<range> found;
    const auto reach = [&](position end) {
      if (!precedes(missing, end)) return;
      found.push_back({numbers.number_at(missing), numbers.number_at(end - 1), end - missing});
    };
    // After an exception, an event that overlaps may still be held though it starts before the next number.
    const position first_event = missing == next() ? missing - longest_distance : missing;
    const position end = known_end();
    store_.scan(first_event, end, [&](position at, const Event& event) {
      reach(at);
      missing = latest(missing, at + numbers.count_of(event));
      return true;
    });
    reach(end);
    return found;
  }

  cursor at_;
  numbered_store<Event, counted, Allocator> store_;
};

}  // namespace seriate::detail::sequence
