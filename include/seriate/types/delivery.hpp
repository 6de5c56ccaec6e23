#pragma once

#include <cstddef>

namespace seriate {

/// The default of every limit.
inline constexpr std::size_t no_limit = static_cast<std::size_t>(-1);

/// What became of a pushed event. A late event has not been moved from.
enum class push_result { accepted, late };

/// What a delivering call did.
struct delivery {
  std::size_t count = 0;  ///< Sessions, events or payloads delivered.
  bool more = false;      ///< The call stopped at its limit, and the same call would deliver more.

  friend bool operator==(const delivery&, const delivery&) = default;
};

}  // namespace seriate
