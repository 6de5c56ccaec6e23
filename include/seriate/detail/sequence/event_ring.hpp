#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <utility>

#include <seriate/detail/memory/memory.hpp>
#include <seriate/detail/sequence/numbering.hpp>

namespace seriate::detail::sequence {

/// A place for each of the next few positions, a power of two of them, and a flag for each place that says whether it
/// is taken. Its user destroys the events.
///
/// A flag is a byte, because the processor finds the end of a short run sooner by testing bytes than by counting bits.
/// The flags follow the places in one allocation.
template <class Event, class Allocator>
class event_ring : pinned {
 public:
  explicit event_ring(const Allocator& allocator) noexcept : allocator_(allocator) {}

  event_ring(std::size_t places, const Allocator& allocator)
      : allocator_(allocator),
        events_(reinterpret_cast<Event*>(detail::allocate<unit>(allocator_, units_for(places)))),
        taken_(reinterpret_cast<bool*>(events_ + places)),
        places_(static_cast<std::uint32_t>(places)),
        mask_(places_ - 1) {
    std::uninitialized_fill_n(taken_, places, false);
  }

  ~event_ring() { detail::deallocate(allocator_, reinterpret_cast<unit*>(events_), units_for(places_)); }

  static constexpr std::size_t bytes_for(std::size_t places) noexcept { return places * (sizeof(Event) + 1); }
  SERIATE_INLINE std::size_t places() const noexcept { return places_; }

  /// Constructs the event at this position with `construct(Event*)`, unless there is one. Only its low bits count.
  SERIATE_INLINE bool add(position at, auto construct) {
    const std::size_t index = index_of(at);
    bool& is_taken = taken_[index];
    if (is_taken) return false;
    construct(events_ + index);
    is_taken = true;
    return true;
  }

  SERIATE_INLINE Event& operator[](position at) const noexcept { return events_[index_of(at)]; }

  SERIATE_INLINE bool has(position at) const noexcept { return taken_[index_of(at)]; }
  SERIATE_INLINE void mark_vacant(position at) noexcept { taken_[index_of(at)] = false; }

  /// The first position from `at` on that has an event, or `end` if that comes sooner.
  position find(position at, position end) const noexcept {
    while (precedes(at, end) && !has(at)) {
      const bool* const from = taken_ + index_of(at);
      const auto count = static_cast<std::size_t>(lesser<std::uint64_t>(end - at, places_ - index_of(at)));
      const auto* const found = static_cast<const bool*>(std::memchr(from, 1, count));
      at += found == nullptr ? count : static_cast<std::size_t>(found - from);
    }
    return precedes(at, end) ? at : end;
  }

  /// The allocators must be equal.
  void swap(event_ring& other) noexcept {
    std::swap(events_, other.events_);
    std::swap(taken_, other.taken_);
    std::swap(places_, other.places_);
    std::swap(mask_, other.mask_);
  }

 private:
  static_assert(sizeof(bool) == 1);

  /// The allocation is measured in these, so that the flags of large events take no whole place.
  struct alignas(Event) unit {
    std::array<std::byte, alignof(Event)> bytes;
  };

  static constexpr std::size_t units_for(std::size_t places) noexcept {
    return (bytes_for(places) + sizeof(unit) - 1) / sizeof(unit);
  }
  SERIATE_INLINE std::size_t index_of(position at) const noexcept { return static_cast<std::uint32_t>(at) & mask_; }

  /// The one flag of a ring with no places, so that `has` needs no other test. It is never written.
  static constexpr bool never_taken = false;

  [[no_unique_address]] Allocator allocator_;
  Event* events_ = nullptr;
  bool* taken_ = const_cast<bool*>(&never_taken);
  std::uint32_t places_ = 0;
  std::uint32_t mask_ = 0;
};

}  // namespace seriate::detail::sequence
