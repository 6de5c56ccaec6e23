#pragma once

#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>

#include <seriate/detail/sequence/event_slots.hpp>
#include <seriate/detail/sequence/sparse_index.hpp>

namespace seriate::detail::sequence {

/// Events in the order of their positions, however far apart those are. Each stays in its slot while the index shifts.
template <class Event, class Allocator>
class sparse_events : pinned {
 public:
  explicit sparse_events(const Allocator& allocator) : slots_(allocator), index_(allocator) {}
  ~sparse_events() {
    if constexpr (!std::is_trivially_destructible_v<Event>) for_each([](Event* event) { std::destroy_at(event); });
  }

  std::size_t size() const noexcept { return index_.size(); }
  std::size_t capacity() const noexcept { return slots_.capacity(); }
  position front_position() const noexcept { return index_.front().at; }

  /// At most about this many bytes: the index's chunks are at least half full.
  std::size_t allocated() const noexcept { return capacity() * greater(sizeof(Event), sizeof(void*)) + size() * 36; }

  /// Returns the held event, or null if `covers(at, event)` says so of the nearest one that is not after it.
  /// If this throws, the same events are held as before.
  template <class Source>
  SERIATE_INLINE Event* add(position at, Source&& source, auto covers) {
    const auto place = index_.make_room(at);
    if (place.previous != nullptr && covers(place.previous->at, *place.previous->event)) return nullptr;
    Event* const event = slots_.make(std::forward<Source>(source));
    index_.insert(place, at, event);
    return event;
  }

  /// Removes the first event, which the caller must destroy before anything else changes here.
  SERIATE_INLINE Event* take_front() noexcept {
    Event* const event = index_.front().event;
    index_.pop_front();
    slots_.retire(event);
    return event;
  }

  /// Calls `visit(at, event)` for the events from `from` on, while it returns true.
  void scan(position from, auto visit) {
    index_.scan(from, [&](position at, Event* event) { return visit(at, *event); });
  }

  /// Leaves no vacant slots. If this throws, nothing has changed.
  void compact() {
    if (capacity() == size()) return;
    event_slots<Event, Allocator> tight(slots_.allocator());
    tight.add_room(size());
    for_each([&](Event*& event) { event = tight.take_over(event); });
    slots_.swap(tight);
  }

 private:
  void for_each(auto visit) {
    if (size() == 0) return;
    index_.scan(front_position(), [&](position /*at*/, Event*& event) {
      visit(event);
      return true;
    });
  }

  event_slots<Event, Allocator> slots_;
  sparse_index<Event, Allocator> index_;
};

}  // namespace seriate::detail::sequence
