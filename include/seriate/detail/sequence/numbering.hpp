// Sequence numbers that wrap, and the settings of a `sequence_buffer`.
#pragma once

#include <algorithm>
#include <bit>
#include <functional>

#include <seriate/detail/sort/event_order.hpp>
#include <seriate/detail/support/hints.hpp>
#include <seriate/types/sequence.hpp>

namespace seriate::detail::sequence {

/// A sequence number widened to 64 bits by counting its wraps. Its low bits are the number.
using position = std::uint64_t;

/// Positions wrap too, so they are compared by their difference.
constexpr bool precedes(position a, position b) noexcept { return static_cast<std::int64_t>(a - b) < 0; }
constexpr position latest(position a, position b) noexcept { return precedes(a, b) ? b : a; }

struct position_order {
  constexpr bool operator()(position a, position b) const noexcept { return precedes(a, b); }
};

/// No window or jump is longer, so that a sum of a few of them still compares rightly.
inline constexpr std::uint64_t longest_distance = std::uint64_t{1} << 60;
/// The most numbers that one event may cover.
inline constexpr std::uint64_t largest_count = std::uint64_t{1} << 32;

/// A signed number keeps its low bits, which are all that count.
constexpr std::uint64_t widen(integer auto number) noexcept {
  return static_cast<std::uint64_t>(number);  // NOLINT(bugprone-signed-char-misuse)
}

template <class Extractor, class Event>
concept number_extractor = std::invocable<const Extractor&, const Event&> && integer<extracted<Extractor, Event>>;

template <class Extractor, class Event>
concept count_extractor = std::same_as<Extractor, one_number> || number_extractor<Extractor, Event>;

/// How to read an event's numbers, and the checked options.
template <class Event, class NumberOf, class CountOf>
class numbering {
 public:
  using number_type = extracted<NumberOf, Event>;
  static constexpr bool counted = !std::same_as<CountOf, one_number>;

  numbering(const sequence_options& options, NumberOf number_reader, CountOf count_reader)
      : number_of_(std::move(number_reader)),
        count_of_(std::move(count_reader)),
        mask_(mask_for(options.bits.value_or(type_bits))),
        window_(options.window.value_or((std::min)(default_window, mask_ / 4 + 1))),
        first_(options.first.value_or(0)),
        max_wait_(options.max_wait.value_or(processing_span::zero())),
        has_first_(options.first.has_value()),
        is_timed_(options.max_wait.has_value()),
        follows_restarts_(options.follows_restarts) {
    require(has_first_ || is_timed_, "seriate: a sequence_buffer needs a first number, or a max_wait to find one in");
    require(window_ >= 1 && window_ <= horizon(),
            "seriate: a window must be from 1 to half of all the numbers, and at most 2^60");
    require(sequence::widen(number_at(first_)) == first_, "seriate: the first number does not fit its field");
    require(!is_negative(max_wait_), "seriate: max_wait can't be negative");
    require(is_timed_ || !follows_restarts_, "seriate: follows_restarts needs a max_wait");
  }

  std::uint64_t number_of(const Event& event) const { return sequence::widen(std::invoke(number_of_, event)); }

  std::uint64_t count_of([[maybe_unused]] const Event& event) const {
    if constexpr (counted) return sequence::widen(std::invoke(count_of_, event));
    return 1;
  }

  number_type number_at(position at) const noexcept { return static_cast<number_type>(at & mask_); }

  /// How far forward `to` is from `from`, round the wrap if need be.
  std::uint64_t distance(std::uint64_t from, std::uint64_t to) const noexcept { return (to - from) & mask_; }

  /// A number that is fewer than this many forward is ahead, and any other is behind.
  std::uint64_t horizon() const noexcept { return lesser(mask_ / 2 + 1, longest_distance); }

  /// A number that is at most this many back is an old one of this run, and never a restart.
  std::uint64_t lookback() const noexcept { return lesser(most_misorder, mask_ / 4 + 1); }

  /// Whether an event may cover this many numbers.
  bool is_usable(std::uint64_t count) const noexcept {
    return !counted || count - 1 < lesser(mask_ / 2 + 1, largest_count);
  }

  std::uint64_t window() const noexcept { return window_; }
  unsigned bits() const noexcept { return static_cast<unsigned>(std::popcount(mask_)); }
  std::optional<position> first() const noexcept { return has_first_ ? std::optional(first_) : std::nullopt; }
  bool is_timed() const noexcept { return is_timed_; }
  bool follows_restarts() const noexcept { return follows_restarts_; }
  std::uint64_t max_wait() const noexcept { return static_cast<std::uint64_t>(max_wait_.count()); }

 private:
  static constexpr unsigned type_bits = 8 * sizeof(number_type);
  static constexpr std::uint64_t default_window = 4096;
  static constexpr std::uint64_t most_misorder = 100;  // MAX_MISORDER in RFC 3550, A.1

  static std::uint64_t mask_for(unsigned bits) {
    require(bits >= 2 && bits <= type_bits, "seriate: bits must be from 2 to the width of the number's type");
    return ~std::uint64_t{0} >> (64 - bits);
  }

  [[no_unique_address]] NumberOf number_of_;
  [[no_unique_address]] CountOf count_of_;
  std::uint64_t mask_;
  std::uint64_t window_;
  position first_;
  processing_span max_wait_;
  bool has_first_;
  bool is_timed_;
  bool follows_restarts_;
};

}  // namespace seriate::detail::sequence
