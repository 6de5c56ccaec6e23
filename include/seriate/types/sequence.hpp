// The values that a `sequence_buffer` takes and gives.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <seriate/types/time.hpp>

namespace seriate {

/// At least one of `first` and `max_wait` must be set.
struct sequence_options {
  /// The first number. Without it, the buffer starts from the lowest number that arrives within `max_wait`.
  std::optional<std::uint64_t> first{};
  /// How many numbers are accepted, from the next one on: at most half of all that there are. The default is 4,096, or
  /// a quarter of all numbers if that is less.
  std::optional<std::uint64_t> window{};
  /// How long `tick` waits for a hole. Without it, a hole is never given up.
  std::optional<processing_span> max_wait{};
  /// The width at which numbers wrap, from 2 up to the width of their type, which is the default.
  std::optional<unsigned> bits{};
  /// For senders that start their numbers again, as RTP's may. Events in sequence from more than 100 behind then begin
  /// a new run, once the old one has been silent for `max_wait`. Otherwise the buffer never goes back.
  bool follows_restarts = false;
};

/// What became of a pushed event. The last three leave it as it was.
enum class sequence_result : std::uint8_t {
  delivered,  ///< It was in its turn.
  held,       ///< It waits for its turn.
  duplicate,  ///< Its number is held or has been delivered.
  late,       ///< Its turn has passed: its number was given up, or is before the first or too old to tell.
  too_far     ///< It is beyond the window.
};

/// The numbers from `first` to `last`, both included. Where they wrap, `last` is the smaller.
template <class Number>
struct sequence_range {
  Number first;
  Number last;
  std::uint64_t count;

  friend bool operator==(const sequence_range&, const sequence_range&) = default;
};

enum class gap_reason : std::uint8_t {
  lost,     ///< `tick` or `flush` gave the numbers up.
  skipped,  ///< `skip_to` passed over them.
  restart   ///< The sender has begun again, at `resumes_at`. Nothing is known to be missing, so `count` is 0.
};

/// A break in the delivered numbers: `first` would have come next, and `resumes_at` does.
template <class Number>
struct sequence_gap {
  Number first;
  Number resumes_at;
  std::uint64_t count;  ///< How many numbers were given up.
  gap_reason reason;

  friend bool operator==(const sequence_gap&, const sequence_gap&) = default;
};

/// Between calls, `pushed == delivered + size() + duplicates + late + too_far`.
struct sequence_stats {
  std::uint64_t pushed = 0;
  std::uint64_t delivered = 0;
  std::uint64_t duplicates = 0;
  std::uint64_t late = 0;
  std::uint64_t too_far = 0;
  std::uint64_t lost = 0;      ///< Numbers, not events, that were lost or skipped.
  std::uint64_t restarts = 0;  ///< The sender's restarts that `tick` or `flush` found.

  friend bool operator==(const sequence_stats&, const sequence_stats&) = default;
};

/// All of a `sequence_buffer`'s state that belongs to no event. Distances are counted from `next`.
struct sequence_progress {
  /// `count` numbers that were given up, the first of them `behind` numbers ago.
  struct loss {
    std::uint64_t behind, count;
    friend bool operator==(const loss&, const loss&) = default;
  };

  /// The holes among the next `ahead` numbers have waited at least this long.
  struct wait {
    std::uint64_t ahead;
    processing_span waited;
    friend bool operator==(const wait&, const wait&) = default;
  };

  unsigned bits = 64;
  std::optional<std::uint64_t> next{};  ///< Empty until the buffer knows where to start.
  std::uint64_t known = 0;              ///< How many numbers ahead are known to have been sent.
  std::uint64_t listed = 0;             ///< How many of those `new_holes` has looked through.
  std::uint64_t remembered = 0;         ///< How many numbers back a duplicate can be told from a late event.
  std::vector<loss> losses{};           ///< Those among the remembered numbers, oldest first.
  std::vector<wait> waits{};            ///< Nearest first.
  std::optional<processing_span> strays_watched{};  ///< How long ago the present watch over the strays began.
  bool moved_since_watch = false;                   ///< Whether a newer number has become known since then.
  sequence_stats stats{};

  friend bool operator==(const sequence_progress&, const sequence_progress&) = default;
};

/// How an event is held: in the window, or as a stray, which is outside it and may be the start of a new run.
struct sequence_state {
  bool stray = false;
  std::optional<processing_span> waited{};  ///< A stray's wait, once a tick has seen it.

  friend bool operator==(const sequence_state&, const sequence_state&) = default;
};

/// Takes the place of `CountOf` where each event has one number.
struct one_number {};

}  // namespace seriate
