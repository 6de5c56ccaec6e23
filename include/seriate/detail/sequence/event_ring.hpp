#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>

#include <seriate/detail/memory/memory.hpp>
#include <seriate/detail/sequence/numbering.hpp>

namespace seriate::detail::sequence {

/// A place for each of the next few positions, a power of two of them, and a bit for each place that says whether it is
/// taken. Events with consecutive numbers are neighbours, and so leave in one span. Its user destroys the events.
template <class Event, class Allocator>
class event_ring : pinned {
 public:
  explicit event_ring(const Allocator& allocator) noexcept : allocator_(allocator) {}

  event_ring(std::size_t places, const Allocator& allocator) : event_ring(allocator) {
    last_ = static_cast<std::uint32_t>(places - 1);
    events_ = detail::allocate<Event>(allocator_, places);
    words_ = detail::allocate<word>(allocator_, word_count());
    std::uninitialized_fill_n(words_, word_count(), 0);
  }

  ~event_ring() {
    detail::deallocate(allocator_, events_, places());
    detail::deallocate(allocator_, words_, word_count());
  }

  std::size_t places() const noexcept { return std::uint32_t{last_ + 1}; }

  /// Constructs the event at this position with `construct(Event*)`, unless there is one. Only its low bits count.
  SERIATE_INLINE bool add(position at, auto construct) {
    const std::size_t index = index_of(at);
    word& bits = words_[index / word_bits];
    const word before = bits;
    if ((before >> index % word_bits & 1) != 0) return false;
    construct(events_ + index);
    bits = before | word{1} << index % word_bits;
    return true;
  }

  Event& operator[](position at) const noexcept { return events_[index_of(at)]; }

  /// Marks as vacant the events from `at` on, up to a hole or the end of a word of bits, and returns them.
  SERIATE_INLINE std::span<Event> take_from(position at) noexcept {
    const std::size_t index = index_of(at);
    word& bits = words_[index / word_bits];
    const word from_here = bits >> index % word_bits;
    bits ^= (from_here & ~(from_here + 1)) << index % word_bits;
    return {events_ + index, static_cast<std::size_t>(std::countr_one(from_here))};
  }

  bool starts_word(position at) const noexcept { return index_of(at) % word_bits == 0; }
  void mark_vacant(position at) noexcept { words_[index_of(at) / word_bits] ^= word{1} << index_of(at) % word_bits; }

  /// The first position from `at` on that has an event, or `end` if that comes sooner.
  position find(position at, position end) const noexcept {
    while (precedes(at, end)) {
      const std::size_t index = index_of(at);
      if (const word from_here = words_[index / word_bits] >> index % word_bits; from_here != 0) {
        at += static_cast<unsigned>(std::countr_zero(from_here));
        break;
      }
      at += lesser(word_bits - index % word_bits, places() - index);
    }
    return precedes(at, end) ? at : end;
  }

  /// One past the last position before `end` that has an event, or `from` if none from there on has.
  position end_of_last(position from, position end) const noexcept {
    while (precedes(from, end)) {
      const std::size_t index = index_of(end - 1);
      if (const word up_to_here = words_[index / word_bits] << (word_bits - 1 - index % word_bits); up_to_here != 0) {
        end -= static_cast<unsigned>(std::countl_zero(up_to_here));
        break;
      }
      end -= index % word_bits + 1;
    }
    return latest(from, end);
  }

  /// The allocators must be equal.
  void swap(event_ring& other) noexcept {
    std::swap(events_, other.events_);
    std::swap(words_, other.words_);
    std::swap(last_, other.last_);
  }

 private:
  using word = std::uint64_t;
  static constexpr std::size_t word_bits = 64;

  SERIATE_INLINE std::size_t index_of(position at) const noexcept { return static_cast<std::uint32_t>(at) & last_; }
  std::size_t word_count() const noexcept { return last_ / word_bits + 1; }

  [[no_unique_address]] Allocator allocator_;
  Event* events_ = nullptr;
  word* words_ = nullptr;
  std::uint32_t last_ = ~std::uint32_t{0};  // one less than the number of places
};

}  // namespace seriate::detail::sequence
