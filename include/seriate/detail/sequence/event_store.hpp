// The events that wait for their turn, by position.
//
//     next                                next + places
//      | the ring: a place for each number | the map: only the events that have come ...
//
// The ring costs O(1) for each event, but memory for each number that it spans. So it is only as large as the held
// events warrant, and whatever lies beyond it waits in an ordered map until the ring comes to reach it. Memory then
// follows the number of events, whatever the window. Events that cover several numbers use the map alone.
#pragma once

#include <map>

#include <seriate/detail/memory/memory.hpp>
#include <seriate/detail/sequence/numbering.hpp>
#include <seriate/detail/support/heap_bytes.hpp>

namespace seriate::detail::sequence {

/// What `bytes()` counts for each held event besides its size. A buffer may allocate twice what `bytes()` says.
inline constexpr std::size_t bookkeeping = 64;

/// After `move_to`, `take_far` must have returned false before the next `hold_near`. That moves into the ring whatever
/// it has come to reach, so that the ring alone can tell a duplicate.
template <class Event, bool Counted, class Allocator>
class event_store : pinned {
 public:
  explicit event_store(const Allocator& allocator) : far_(typename far_map::allocator_type(allocator)) {}
  ~event_store() {
    replace_ring({}, [](position /*at*/, Event& /*event*/) {});
  }

  /// The allocators must be equal.
  void swap(event_store& other) noexcept {
    std::swap(ring_, other.ring_);
    std::swap(held_, other.held_);
    far_.swap(other.far_);
  }

  Allocator allocator() const noexcept { return far_.get_allocator().inner; }
  std::size_t size() const noexcept { return held_.size; }
  std::size_t bytes() const noexcept { return size() * (sizeof(Event) + bookkeeping) + held_.heap_bytes; }

  /// The position whose turn it is. `move_to` must pass no event of the ring.
  position next() const noexcept { return held_.next; }
  void move_to(position at) noexcept { held_.next = at; }

  /// Whether the position this far ahead is both in the ring and in the window.
  bool is_near(std::uint64_t ahead) const noexcept { return !Counted && ahead < ring_.reach; }

  /// Returns false if the place is taken. Only the low bits of `at` count.
  template <class Source>
  SERIATE_INLINE bool hold_near(position at, Source&& event) {
    const ring copy = ring_;
    if (copy.is_taken(at)) return false;
    detail::construct(allocator(), copy.place(at), std::forward<Source>(event));
    copy.is_taken(at) = true;
    count_in(*copy.place(at));
    return true;
  }

  /// Holds the event and returns true, unless `covers(at, event)` says so of the nearest one that is not after it.
  /// If this throws, the same events are held as before.
  template <class Source>
  bool hold(position at, Source&& event, std::uint64_t window, auto covers) {
    if (!Counted && !is_in_ring(at)) fit_ring_to(at, window);
    fill_ring();
    if (is_in_ring(at)) return hold_near(at, std::forward<Source>(event));
    const auto after = far_.upper_bound(at);
    if (after != far_.begin() && covers(std::prev(after)->first, std::prev(after)->second)) return false;
    count_in(far_.emplace_hint(after, at, std::forward<Source>(event))->second);
    return true;
  }

  /// Removes the ring's events up to the first hole, and gives each to `take(at, event)`, which must move on.
  SERIATE_INLINE void take_near(auto take) {
    held_.peak = greater(held_.peak, held_.size);
    if (places() == 0) return;
    const ring copy = ring_;  // It stays in registers, whatever `take` writes.
    for (position at = next(); copy.is_taken(at); ++at) {
      copy.is_taken(at) = false;
      count_out(*copy.place(at));
      const scope_exit destroy([&] { std::destroy_at(copy.place(at)); });
      take(at, *copy.place(at));
    }
  }

  bool has_far() const noexcept { return !far_.empty(); }

  /// Does the same with the map's first event and returns true, if that starts at the next position or before.
  bool take_far(auto take) {
    if (far_.empty() || precedes(next(), far_.begin()->first)) {
      fill_ring();
      return false;
    }
    const auto node = far_.extract(far_.begin());
    count_out(node.mapped());
    take(node.key(), node.mapped());
    return true;
  }

  /// Calls `visit(at, event)` for the events that start from `from` on and before `to`, in order, while it is true.
  void scan(position from, position to, auto visit) const {
    for (position at = latest(from, next()); size() != far_.size() && is_in_ring(at) && precedes(at, to); ++at) {
      if (ring_.is_taken(at) && !visit(at, *ring_.place(at))) return;
    }
    for (auto each = far_.lower_bound(from); each != far_.end() && precedes(each->first, to); ++each) {
      if (!visit(each->first, each->second)) return;
    }
  }

  /// How far `next` should move between two calls of `trim`: enough to pay for growing again. Since it is a distance,
  /// and not a count of events, it also limits how long a large ring with few events is searched for the ends of holes.
  std::uint64_t trim_interval() const noexcept { return 1024 + places() + lesser<std::uint64_t>(15 * places(), 32768); }

  /// Frees the ring if it has been too large ever since the last call, or `at_once` if it is so now. It grows again as
  /// far as the events warrant. If this throws, the same events are held as before.
  void trim(bool at_once) {
    const std::size_t peak = greater(at_once ? 0 : held_.peak, held_.size);
    held_.peak = held_.size;
    if (bytes_with(far_.size()) > allowance(peak)) drop_ring();
  }

 private:
  using far_map =
      std::multimap<position, Event, position_order, aligning_allocator<std::pair<const position, Event>, Allocator>>;

  /// It has a power of two of places, so a position's low bits say which is its own. A byte for each says whether it is
  /// taken. Those bytes follow the places, where they stay in the cache though the events may not.
  struct ring {
    Event* place(position at) const noexcept { return events + (at & mask); }
    bool& is_taken(position at) const noexcept { return reinterpret_cast<bool*>(events + mask + 1)[at & mask]; }
    void fill(position at, Event& event) const noexcept {
      std::construct_at(place(at), std::move(event));
      is_taken(at) = true;
    }

    Event* events = nullptr;
    std::uint32_t mask = 0;
    std::uint32_t reach = 0;  // The number of places, or the window if that is less.
  };

  /// A node of the map has three pointers, a colour and a position.
  static constexpr std::size_t node_bytes = sizeof(Event) + 40;

  /// What the ring and the map together may take, if at most `peak` events have been held of late. It leaves 32 bytes
  /// an event for the times of the holes. A buffer with two events gets less, so that a program can have very many.
  static std::size_t allowance(std::size_t peak) noexcept {
    return peak == 1 || peak == 2 ? 2 * node_bytes : peak * (2 * (sizeof(Event) + bookkeeping) - 32);
  }

  /// A ring is allocated in these, so that the flags of a small one take little room.
  struct alignas(Event) unit {};
  static std::size_t units_for(std::size_t count) noexcept {
    return (count * (sizeof(Event) + 1) + sizeof(unit) - 1) / sizeof(unit);
  }
  std::size_t bytes_with(std::size_t nodes) const noexcept {
    return places() * (sizeof(Event) + 1) + nodes * node_bytes;
  }
  std::size_t places() const noexcept { return Counted || ring_.events == nullptr ? 0 : std::size_t{ring_.mask} + 1; }
  bool is_in_ring(position at) const noexcept { return at - next() < places(); }

  void count_in(const Event& event) noexcept {
    ++held_.size;
    held_.heap_bytes += detail::heap_bytes_of_one(event);
  }

  void count_out(const Event& event) noexcept {
    --held_.size;
    held_.heap_bytes -= detail::heap_bytes_of_one(event);
  }

  /// For an event beyond the ring. The ring grows if it can then span all that is held. Otherwise the event goes to the
  /// map, and the ring is dropped unless there is memory for both. A new ring leaves an eighth of the allowance free,
  /// so many events must come before it is dropped, and they pay for the moves.
  void fit_ring_to(position at, std::uint64_t window) {
    const auto peak = greater<std::size_t>(held_.peak, size() + 1);
    const std::uint64_t count = std::bit_ceil((far_.empty() ? at : latest(at, far_.rbegin()->first)) + 1 - next());
    if (count <= lesser<std::uint64_t>(allowance(peak - peak / 8) / (sizeof(Event) + 1), INT32_MAX)) {
      const auto mask = static_cast<std::uint32_t>(count - 1);
      const auto reach = static_cast<std::uint32_t>(lesser(count, window));
      const ring larger{reinterpret_cast<Event*>(detail::allocate<unit>(allocator(), units_for(mask + 1))), mask,
                        reach};
      std::uninitialized_fill_n(&larger.is_taken(0), count, false);
      replace_ring(larger, [&](position each, Event& event) { larger.fill(each, event); });
    } else if (bytes_with(far_.size() + 1) > allowance(peak)) {
      drop_ring();
    }
  }

  /// Calls `move_out(at, event)` for each of the old ring's events, and then destroys it.
  void replace_ring(ring other, auto move_out) {
    for (position at = next(); is_in_ring(at); ++at) {
      if (!ring_.is_taken(at)) continue;
      move_out(at, *ring_.place(at));
      std::destroy_at(ring_.place(at));
      ring_.is_taken(at) = false;
    }
    detail::deallocate(allocator(), reinterpret_cast<unit*>(ring_.events), units_for(places()));
    ring_ = other;
  }

  /// Moves into the ring whatever it now reaches.
  void fill_ring() noexcept {
    for (; !far_.empty() && is_in_ring(far_.begin()->first); far_.erase(far_.begin())) {
      ring_.fill(far_.begin()->first, far_.begin()->second);
    }
  }

  void drop_ring() {
    const scope_exit move_back_if_interrupted([this] { fill_ring(); });
    replace_ring({}, [this](position at, Event& event) { far_.emplace(at, std::move(event)); });
  }

  ring ring_;
  struct {
    position next;
    std::uint32_t size;
    std::uint32_t peak;  // The greatest size since the last trim, unless the present one is greater.
    std::size_t heap_bytes;
  } held_{};
  far_map far_;
};

}  // namespace seriate::detail::sequence
