// The events that wait for their turn, by position.
//
//     next                           next + places
//      | the ring: a place for each number | the sparse part: only the events that have come ...
//
// The ring costs O(1) for each event, but memory for each number that it spans. So it doubles only while enough of it
// is taken, and whatever lies beyond it waits in a slot, under a sorted index, until the ring comes to reach it. Memory
// then follows the number of events, whatever the window. Events that cover several numbers use the sparse part alone.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>

#include <seriate/detail/sequence/event_ring.hpp>
#include <seriate/detail/sequence/sparse_events.hpp>
#include <seriate/detail/support/heap_bytes.hpp>

namespace seriate::detail::sequence {

/// What `bytes()` counts for each held event besides its size: its share of the index, and of the holes' times.
inline constexpr std::size_t index_share = 48;
inline constexpr std::size_t bookkeeping = index_share + 16;

/// The sum of some events' `heap_bytes`, which takes no room if they have no such hook.
template <class Event>
class heap_tally {
 public:
  void add([[maybe_unused]] const Event& event) noexcept {
    if constexpr (needed) total_ += detail::heap_bytes_of_one(event);
  }
  void remove([[maybe_unused]] const Event& event) noexcept {
    if constexpr (needed) total_ -= detail::heap_bytes_of_one(event);
  }
  std::size_t total() const noexcept {
    if constexpr (needed) return total_;
    return 0;
  }

 private:
  static constexpr bool needed = has_heap_bytes_member<Event> || has_heap_bytes_function<Event>;
  [[no_unique_address]] only_if<needed, std::size_t> total_{};
};

/// After `next()` has moved, `has_sparse_work` must be false or `take_sparse` have come back null before the next
/// `hold_near`.
template <class Event, bool Counted, class Allocator>
class numbered_store : pinned {
 public:
  numbered_store(std::uint64_t window, const Allocator& allocator)
      : ring_(allocator),
        window_(static_cast<std::uint32_t>(lesser<std::uint64_t>(window, most_places))),
        sparse_(allocator) {}
  ~numbered_store() {
    if constexpr (!std::is_trivially_destructible_v<Event>) {
      for_each_in_ring([](position /*at*/, Event& event) { std::destroy_at(std::addressof(event)); });
    }
  }

  /// The allocators must be equal.
  void swap(numbered_store& other) noexcept {
    ring_.swap(other.ring_);
    sparse_.swap(other.sparse_);
    std::swap(next_, other.next_);
    std::swap(in_ring_, other.in_ring_);
    note_reach();
    other.note_reach();
    std::swap(peak_, other.peak_);
    std::swap(heap_bytes_, other.heap_bytes_);
  }

  const Allocator& allocator() const noexcept { return sparse_.allocator(); }
  std::size_t size() const noexcept { return in_ring_ + sparse_size(); }
  std::size_t bytes() const noexcept { return size() * (sizeof(Event) + bookkeeping) + heap_bytes_.total(); }

  /// The position whose turn it is.
  SERIATE_INLINE position next() const noexcept { return next_; }

  /// It must pass no event of the ring.
  SERIATE_INLINE void move_on(std::uint64_t distance) noexcept { next_ += distance; }

  /// Whether the position this far ahead is both near and in the window.
  SERIATE_INLINE bool can_hold_near(std::uint64_t ahead) const noexcept { return !Counted && ahead < quick_reach_; }

  /// How many positions, from the next one on, are near: the ring has a place for them.
  std::size_t reach() const noexcept { return ring_.places(); }

  template <class Source>
  SERIATE_INLINE bool hold_near(position at, Source&& event) {
    return ring_.add(at, [&](Event* place) SERIATE_INLINE_LAMBDA {
      detail::construct(allocator(), place, std::forward<Source>(event));
      ++in_ring_;
      heap_bytes_.add(*place);
    });
  }

  /// Holds the event and returns true, unless `covers(at, event)` says so of the nearest one that is not after it.
  /// If this throws, the same events are held as before.
  template <class Source>
  SERIATE_INLINE bool hold(position at, Source&& event, auto covers) {
    if constexpr (!Counted) {
      if (sparse_size() != 0) fill_ring();
      if (is_near(at - next_) || grow_to_reach(at)) return hold_near(at, std::forward<Source>(event));
    }
    const Event* const held = need_sparse().add(at, std::forward<Source>(event), covers);
    if (held == nullptr) return false;
    heap_bytes_.add(*held);
    // The ring's events may have gone since it grew, and left no room for both parts. Two events never get both.
    if (!Counted && reach() != 0 && (recent_peak() <= 2 || allocated() > budget_for(recent_peak()))) {
      sequence::unless_out_of_memory([&] { give_up_ring(); });
    }
    return true;
  }

  SERIATE_INLINE bool has_near(position at) const noexcept { return !Counted && ring_.has(at); }

  /// Whether `take_sparse` has work: an event to give, or maybe some to move into the ring.
  SERIATE_INLINE bool has_sparse_work() const noexcept {
    return sparse_size() != 0 && !precedes(next_ + (Counted ? 0 : reach()), sparse_->front_position());
  }

  /// Removes the event at `at`, which is `next()`, if `has_near(at)`, and moves on. The caller must destroy it.
  SERIATE_INLINE Event& take_near(position at) noexcept {
    Event& taken = ring_[at];
    ring_.mark_vacant(at);
    next_ = at + 1;
    --in_ring_;
    heap_bytes_.remove(taken);
    return taken;
  }

  /// Removes an event of the sparse part that starts at `next()` or before, and sets `at` to where. The caller must
  /// destroy it before anything else changes here. If there is none it gives null, and fills the ring.
  SERIATE_INLINE Event* take_sparse(position& at) noexcept {
    peak_ = static_cast<std::uint32_t>(recent_peak());
    if (sparse_size() == 0) return nullptr;
    at = sparse_->front_position();
    if (precedes(next_, at)) {
      if constexpr (!Counted) fill_ring();
      return nullptr;
    }
    Event* const taken = sparse_->take_front();
    heap_bytes_.remove(*taken);
    return taken;
  }

  /// Calls `visit(at, event)` for the events from `from` on and before `to`, in order, while it returns true.
  void scan(position from, position to, auto visit) const {
    if (in_ring_ != 0) {
      const position end = precedes(to, next_ + ring_.places()) ? to : next_ + ring_.places();
      for (position at = ring_.find(latest(from, next_), end); at != end; at = ring_.find(at + 1, end)) {
        if (!visit(at, ring_[at])) return;
      }
    }
    if (sparse_) sparse_->scan(from, [&](position at, Event& event) { return precedes(at, to) && visit(at, event); });
  }

  /// Whether to `give_up_ring` after a `scan` has passed this many positions. A large ring with few events left would
  /// make each search for the end of a hole slow.
  bool was_slow_to_scan(std::uint64_t positions) const noexcept {
    return positions > 4096 && in_ring_ != 0 && in_ring_ < reach() / 256;
  }

  /// Moves its events to the sparse part. The ring then grows again as far as the events warrant.
  void give_up_ring() {
    // If this throws, the events that have been moved must go back: nothing in the sparse part may be near.
    const scope_exit refill([&] { fill_ring(); });
    for_each_in_ring([&](position at, Event& event) {
      need_sparse().add(at, std::move(event), [](position /*at*/, const Event& /*held*/) { return false; });
      std::destroy_at(std::addressof(event));
      ring_.mark_vacant(at);
      --in_ring_;
    });
    event_ring<Event, Allocator> none(allocator());
    ring_.swap(none);
    note_reach();
  }

  /// How many events should be delivered between two calls of `trim`: enough to pay for it, and for growing again.
  std::uint64_t trim_interval() const noexcept {
    const std::uint64_t room = lesser(reach() + (sparse_ ? sparse_->capacity() : 0), most_places);
    return 1024 + room + lesser<std::uint64_t>(15 * room, 32768);
  }

  bool has_memory() const noexcept { return ring_.places() != 0 || sparse_; }

  /// Gives back the memory that has not been needed since the last call. If this throws, the events are all still held.
  void trim() {
    const std::size_t needed = recent_peak();
    peak_ = static_cast<std::uint32_t>(size());
    const std::size_t budget = needed == 0 ? 0 : budget_for(needed);
    if (ring_bytes(ring_.places()) > budget) give_up_ring();
    if (sparse_size() == 0 && (reach() != 0 || allocated() > budget)) sparse_.reset();
    if (sparse_ && allocated() > budget) sparse_->compact();
  }

  /// Call it before a run of `take_near`, or the ring may seem larger than is needed.
  SERIATE_INLINE void note_peak() noexcept { peak_ = greater(peak_, in_ring_); }
  void forget_peak() noexcept { peak_ = 0; }

 private:
  static constexpr std::size_t least_places = 4;
  static constexpr std::size_t most_places = std::size_t{1} << 30;
  /// So much is not worth the work of giving it back.
  static constexpr std::size_t small_bytes = 1024;

  static constexpr std::size_t ring_bytes(std::size_t places) noexcept {
    return event_ring<Event, Allocator>::bytes_for(places);
  }
  static constexpr std::size_t budget_for(std::size_t events) noexcept {
    return 2 * events * (sizeof(Event) + index_share) + small_bytes;
  }
  std::size_t allocated() const noexcept { return ring_bytes(reach()) + sparse_bytes(); }
  std::size_t recent_peak() const noexcept { return greater<std::size_t>(peak_, size()); }
  bool is_near(std::uint64_t ahead) const noexcept { return ahead < reach(); }
  std::size_t sparse_bytes() const noexcept { return sparse_ ? sparse_->allocated() : 0; }
  SERIATE_INLINE std::size_t sparse_size() const noexcept { return sparse_ ? sparse_->size() : 0; }
  auto& need_sparse() { return sparse_.get(allocator()); }

  void note_reach() noexcept { quick_reach_ = lesser(static_cast<std::uint32_t>(reach()), window_); }

  void for_each_in_ring(auto visit) {
    const position end = next_ + ring_.places();
    for (position at = ring_.find(next_, end); at != end; at = ring_.find(at + 1, end)) visit(at, ring_[at]);
  }

  /// Moves into the ring whatever it now reaches.
  SERIATE_NOINLINE void fill_ring() noexcept {
    while (sparse_size() != 0 && is_near(sparse_->front_position() - next_)) {
      const position at = sparse_->front_position();
      ring_.add(at, [&](Event* place) { detail::relocate(sparse_->take_front(), place); });
      ++in_ring_;
    }
  }

  bool deserves_ring(std::size_t places, position at) const noexcept {
    if (ring_bytes(places) + sparse_bytes() > budget_for(recent_peak()) - small_bytes / 2) return false;
    if (places != least_places) return recent_peak() >= 2 && in_ring_ >= places / 8 && places <= most_places;
    // For the first two events, the ring is the smaller part only if its spare places are small.
    if (size() == 0) return at - next_ < places && sizeof(Event) <= index_share;
    return size() >= 2 && sparse_->front_position() - next_ < places;
  }

  SERIATE_NOINLINE bool grow_to_reach(position at) {
    while (!is_near(at - next_)) {
      const std::size_t places = greater(least_places, 2 * ring_.places());
      if (!deserves_ring(places, at)) return false;
      event_ring<Event, Allocator> larger(places, allocator());
      for_each_in_ring([&](position each, Event& event) {
        larger.add(each, [&](Event* place) { detail::relocate(std::addressof(event), place); });
      });
      ring_.swap(larger);
      note_reach();
      if (size() == 0) sparse_.reset();
      fill_ring();
    }
    return true;
  }

  [[no_unique_address]] event_ring<Event, Allocator> ring_;
  position next_ = 0;
  std::uint32_t in_ring_ = 0;
  std::uint32_t peak_ = 0;
  std::uint32_t quick_reach_ = 0;  // the lesser of `reach()` and `window_`
  std::uint32_t window_;           // cut to the largest ring
  on_demand<sparse_events<Event, Allocator>, Allocator> sparse_;
  [[no_unique_address]] heap_tally<Event> heap_bytes_;
};

}  // namespace seriate::detail::sequence
