#pragma once

#include <cstdint>

namespace seriate::detail {

/// The small number that names a key's record, or a timer's.
using record_id = std::uint32_t;
inline constexpr record_id no_record = ~record_id{0};

}  // namespace seriate::detail
