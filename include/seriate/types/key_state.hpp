#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include <seriate/types/time.hpp>

namespace seriate {

/// Where a key's own clock stands, in a `stream`. The numbers mean something only to the stream.
using key_clock_state = std::array<std::uint64_t, 5>;

/// What a buffer knows of a key beside its events. Spans are as of the last `tick`; they are empty where no
/// tick has stamped the arrival yet, or no policy needs them.
struct key_state {
  bool had_stragglers = false;
  bool evicting = false;                    ///< Its eviction for capacity has begun, and was interrupted.
  std::optional<processing_span> waited{};  ///< Since its first arrival.
  std::optional<processing_span> idle{};    ///< Since its last arrival.
  std::optional<key_clock_state> clock{};

  friend bool operator==(const key_state&, const key_state&) = default;
};

}  // namespace seriate
