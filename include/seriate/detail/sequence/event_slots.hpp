#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>
#include <new>
#include <utility>

#include <seriate/detail/memory/memory.hpp>

namespace seriate::detail::sequence {

/// Room for events that come and go one at a time. It grows by adding a block, so no event moves, and it starts with
/// room for two. Its user destroys the events that are left at its end.
template <class Event, class Allocator>
class event_slots : pinned {
 public:
  explicit event_slots(const Allocator& allocator) noexcept : allocator_(allocator) {}
  ~event_slots() {
    while (newest_ != nullptr) {
      block* const spent = std::exchange(newest_, newest_->older);
      detail::deallocate(allocator_, reinterpret_cast<unit*>(spent), units_for(spent->capacity - capacity()));
    }
  }

  const Allocator& allocator() const noexcept { return allocator_; }
  std::size_t capacity() const noexcept { return newest_ != nullptr ? newest_->capacity : 0; }

  /// If this throws, nothing has changed.
  template <class Source>
  SERIATE_INLINE Event* make(Source&& source) {
    if (vacant_ == nullptr) [[unlikely]] {
      make_vacancy();
    }
    void* const place = take();
    scope_exit undo([&] { give_back(place); });
    detail::construct(allocator_, static_cast<Event*>(place), std::forward<Source>(source));
    undo.dismiss();
    return static_cast<Event*>(place);
  }

  /// Moves an event out of other slots, into room that `add_room` has made.
  Event* take_over(Event* event) noexcept {
    auto* const place = static_cast<Event*>(take());
    detail::relocate(event, place);
    return place;
  }

  /// Frees the event's slot, but leaves it untouched until the next call that changes anything here. By then the caller
  /// must have destroyed the event.
  SERIATE_INLINE void retire(Event* event) noexcept {
    if (retired_ != nullptr) give_back(retired_);
    retired_ = event;
  }

  SERIATE_NOINLINE void add_room(std::size_t count) {
    unit* const memory = detail::allocate<unit>(allocator_, units_for(count));
    newest_ = ::new (static_cast<void*>(memory)) block{newest_, capacity() + count};
    // The last first, so that they are handed out in the order of their addresses.
    while (count > 0) give_back(memory + units_for(--count));
  }

  /// The allocators must be equal.
  void swap(event_slots& other) noexcept {
    std::swap(newest_, other.newest_);
    std::swap(vacant_, other.vacant_);
    std::swap(retired_, other.retired_);
  }

 private:
  /// What a slot holds while it has no event.
  struct vacancy {
    vacancy* next;
  };

  /// The head of an allocation, before its slots.
  struct block {
    block* older;
    std::size_t capacity;  // its own and that of all older ones
  };

  /// Blocks are measured in these, so that a large event does not make the head large.
  static constexpr std::size_t unit_size = (std::max)(alignof(Event), alignof(block));
  struct alignas(unit_size) unit {
    std::array<std::byte, unit_size> bytes;
  };

  static constexpr std::size_t units_in(std::size_t bytes) noexcept { return (bytes + unit_size - 1) / unit_size; }
  static constexpr std::size_t units_for(std::size_t count) noexcept {
    return units_in(sizeof(block)) + count * units_in(sizeof(Event));
  }

  SERIATE_NOINLINE void make_vacancy() {
    if (retired_ != nullptr) return give_back(std::exchange(retired_, nullptr));
    add_room((std::max)(std::size_t{2}, capacity() / 2));
  }

  SERIATE_INLINE void* take() noexcept { return std::exchange(vacant_, vacant_->next); }
  SERIATE_INLINE void give_back(void* slot) noexcept { vacant_ = ::new (slot) vacancy{vacant_}; }

  [[no_unique_address]] Allocator allocator_;
  block* newest_ = nullptr;
  vacancy* vacant_ = nullptr;
  void* retired_ = nullptr;
};

}  // namespace seriate::detail::sequence
