// The numbers from the next one on: which are held, which are missing, and whose turn it is.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include <seriate/detail/sequence/call_state.hpp>
#include <seriate/detail/sequence/numbered_store.hpp>
#include <seriate/detail/sequence/numbering.hpp>

namespace seriate::detail::sequence {

/// `sequence_stats`, less what can be worked out.
struct counters {
  std::uint64_t delivered = 0, duplicates = 0, late = 0, too_far = 0, lost = 0, restarts = 0;
};

/// Held events that are in their turn, and that their taker must destroy. It fits in two registers.
template <class Event>
struct taken_events {
  Event* first = nullptr;
  std::uint32_t amount = 0;  ///< How many events there are or, for the one event that has a count, its overlap.
  bool more = true;          ///< False if it is sure that no others follow.
};

template <class Event, class Numbering, class Allocator>
class window {
  static constexpr bool counted = Numbering::counted;

 public:
  using range = sequence_range<typename Numbering::number_type>;

  window(const Numbering& settings, const Allocator& allocator) : numbers(settings), store_(allocator) {}

  void swap_state(window& other) noexcept {
    std::swap(state, other.state);
    std::swap(trim_at, other.trim_at);
    std::swap(counts, other.counts);
    std::swap(at_, other.at_);
    store_.swap(other.store_);
  }

  const Allocator& allocator() const noexcept { return store_.allocator(); }
  std::size_t size() const noexcept { return store_.size(); }
  std::size_t bytes() const noexcept { return store_.bytes(); }
  bool has_memory() const noexcept { return store_.has_memory(); }

  SERIATE_INLINE position next() const noexcept { return at_.next; }
  SERIATE_INLINE std::uint64_t ahead(std::uint64_t number) const noexcept { return numbers.distance(at_.next, number); }
  SERIATE_INLINE std::uint64_t behind(std::uint64_t number) const noexcept {
    return numbers.distance(number, at_.next);
  }

  /// Every number before this one is known to have been sent.
  SERIATE_INLINE position known_end() const noexcept {
    const position noted = latest(at_.known_end, at_.next);
    return !counted && precedes(noted, at_.quick_end) ? store_.end_of_last_near(noted, at_.quick_end) : noted;
  }

  /// How far `new_holes` has looked.
  position listed_end() const noexcept { return latest(at_.listed_end, at_.next); }

  /// Nothing may be held. The two distances are those of `known_end` and `listed_end`.
  void start(position first, std::uint64_t known = 0, std::uint64_t listed = 0) noexcept {
    at_.next = at_.quick_end = first;
    at_.known_end = first + known;
    at_.listed_end = first + listed;
    trim_at = static_cast<std::uint32_t>(counts.delivered);
  }

  // Holding.

  /// Events that cover several numbers may start alike, so how many there are needs a limit of its own.
  SERIATE_INLINE bool has_room_at(std::uint64_t distance) const noexcept {
    return distance < numbers.window() && (!counted || size() < numbers.window());
  }

  SERIATE_INLINE bool can_hold_quickly(std::uint64_t distance) const noexcept {
    return !counted && precedes(at_.next + distance, at_.quick_end);
  }

  /// Returns false for a duplicate. It goes by the number, which has its position's low bits and is known sooner.
  template <class Source>
  SERIATE_INLINE bool hold_quickly(std::uint64_t number, Source&& event) {
    return store_.hold_near(number, std::forward<Source>(event));
  }

  /// Returns false for a duplicate. If this throws, the same events are held as before.
  template <class Source>
  SERIATE_INLINE bool hold(position at, Source&& event, bool even_if_covered = false) {
    const position end = at + numbers.count_of(event);
    const auto covers = [this, end, even_if_covered](position held_at, const Event& held) {
      return !even_if_covered && !precedes(held_at + numbers.count_of(held), end);
    };
    end_quick_holds();
    if (!store_.hold(at_.next, at, std::forward<Source>(event), covers)) return false;
    at_.known_end = latest(at_.known_end, end);
    at_.quick_end += lesser<std::uint64_t>(at_.known_end - at_.next + quick_margin, store_.reach());
    at_.take_from = 0;
    if (counted && precedes(latest(at, at_.next), at_.listed_end)) list_through(end);
    return true;
  }

  // Moving on. After any of these, events must be taken until there are no more, before another is held.

  /// Counts as delivered some events that were never held.
  SERIATE_INLINE void pass(std::uint64_t their_numbers, std::size_t events) noexcept {
    at_.next += their_numbers;
    counts.delivered += events;
  }

  /// False if nothing is held and no trim is due. So a push in turn makes one test for both.
  SERIATE_INLINE bool needs_take() const noexcept { return counts.delivered >= at_.take_from; }
  SERIATE_INLINE bool is_trim_due() const noexcept { return until_trim() <= 0; }
  SERIATE_INLINE bool can_take_quickly() const noexcept { return store_.is_all_near() && !is_trim_due(); }

  /// The usual case, which calls nothing and mostly needs no second call.
  SERIATE_INLINE taken_events<Event> take_quickly() noexcept {
    const std::span<Event> events = store_.take_near(at_.next);
    pass(events.size(), events.size());
    if (store_.reach() <= quick_margin) at_.quick_end = at_.next + store_.reach();
    if (store_.near_size() == 0) note_empty();
    return {events.data(), static_cast<std::uint32_t>(events.size()), store_.may_go_on_at(at_.next)};
  }

  SERIATE_INLINE taken_events<Event> take() {
    position at = 0;
    for (std::span<Event> events; !(events = store_.take_in_turn(at_.next, at)).empty();) {
      const std::uint64_t overlap = at_.next - at;
      const std::uint64_t count = counted ? numbers.count_of(events.front()) : events.size();
      if (count > overlap) {
        pass(count - overlap, events.size());
        const bool more = !counted || size() == 0 || is_trim_due() || store_.has_in_turn(at_.next);
        return {events.data(), static_cast<std::uint32_t>(counted ? overlap : count), more};
      }
      // Other events have covered all its numbers since it came.
      ++counts.duplicates;
      std::destroy_at(events.data());
    }
    if (size() == 0) note_empty();
    return {};
  }

  /// The first held position, or `limit` if that comes sooner.
  position end_of_hole(position limit) {
    store_.scan(at_.next, at_.next, limit, [&](position at, const Event& /*event*/) {
      limit = at;
      return false;
    });
    after_scan(limit - at_.next);
    return limit;
  }

  void give_up_to(position end) noexcept {
    counts.lost += end - at_.next;
    at_.next = end;
    catch_up();
  }

  // Holes.

  /// Notes that the numbers before this one have been sent.
  void expect_before(std::uint64_t number) noexcept {
    if (ahead(number) < numbers.horizon()) at_.known_end = latest(known_end(), at_.next + ahead(number));
  }

  std::vector<range> holes() const { return holes_from(at_.next); }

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
    store_.scan(at_.next, at_.next - longest_distance, known_end(), [&](position /*at*/, Event& event) {
      visit(event);
      return true;
    });
  }

  // Memory.

  void forget_peak() noexcept { store_.forget_peak(); }

  /// Gives back what has not been needed since the last call.
  void trim() {
    catch_up();
    sequence::unless_out_of_memory([this] { store_.trim(at_.next); });
    trim_at = static_cast<std::uint32_t>(counts.delivered + store_.trim_interval());
    if (size() == 0) note_empty();
  }

  [[no_unique_address]] Numbering numbers;
  call_state state;
  std::uint32_t trim_at = 0;  ///< The low bits of the count of delivered events at which to give memory back.
  counters counts;

 private:
  /// A quick hold does not note how far the known numbers reach, so `known_end` has to search this many positions.
  static constexpr std::uint64_t quick_margin = 256;

  struct cursor {
    position next = 0;
    position known_end = 0;       ///< It may lag behind `next`, and behind the events before `quick_end`.
    position listed_end = 0;      ///< It may lag behind `next`.
    position quick_end = 0;       ///< The ring reaches the positions before it. It lags while nothing is held.
    std::uint64_t take_from = 0;  ///< The count of delivered events at which to trim, or 0 while an event is held.
  };

  SERIATE_INLINE std::int32_t until_trim() const noexcept {
    return static_cast<std::int32_t>(trim_at - static_cast<std::uint32_t>(counts.delivered));
  }

  SERIATE_INLINE void note_empty() noexcept {
    at_.quick_end = at_.next;
    at_.take_from = counts.delivered + static_cast<std::uint64_t>((std::max)(until_trim(), std::int32_t{0}));
  }

  /// This must come before anything that may shrink the ring.
  SERIATE_INLINE void end_quick_holds() noexcept {
    at_.known_end = known_end();
    at_.quick_end = at_.next;
  }

  /// Keeps the positions that lag from falling so far behind that they would compare as ahead.
  void catch_up() noexcept {
    end_quick_holds();
    at_.listed_end = listed_end();
  }

  /// `new_holes` looks only at the events that start from `listed_end` on, so none may lie across it.
  void list_through(position end) {
    store_.scan(at_.next, at_.listed_end, at_.known_end, [&](position at, const Event& event) {
      if (!precedes(at, end)) return false;
      end = latest(end, at + numbers.count_of(event));
      return true;
    });
    at_.listed_end = latest(at_.listed_end, end);
  }

  void after_scan(std::uint64_t positions) {
    if (!store_.was_slow_to_scan(positions)) return;
    end_quick_holds();
    store_.give_up_ring(at_.next);
  }

  std::vector<range> holes_from(position missing) const {
    std::vector<range> found;
    const auto reach = [&](position end) {
      if (!precedes(missing, end)) return;
      found.push_back({numbers.number_at(missing), numbers.number_at(end - 1), end - missing});
    };
    // After an exception, an event that overlaps may still be held though it starts before the next number.
    const position first_event = missing == at_.next ? missing - longest_distance : missing;
    const position end = known_end();
    store_.scan(at_.next, first_event, end, [&](position at, const Event& event) {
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
