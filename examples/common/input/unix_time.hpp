#pragma once

#include <optional>
#include <string_view>

#include "input/time_flaw.hpp"

namespace input {

/// A unit of Unix time, as the number of decimal places between it and the second.
enum class time_unit { s = 0, ms = 3, us = 6, ns = 9 };

/// Reads a number with an optional sign, fraction and exponent. With no `unit`, it takes the largest one in which the
/// number is below 10^11 seconds, which is right for all times from March 1973 on.
[[nodiscard]] time_flaw parse_unix_time(std::string_view text, std::optional<time_unit> unit, instant& result);

}  // namespace input
