#pragma once

namespace seriate {

/// What became of a pushed event. A late event has not been moved from.
enum class push_result { accepted, late };

}  // namespace seriate
