#pragma once

#include <chrono>
#include <cstdint>

#include "input/time_parser.hpp"

namespace input {

/// Why a text is not a usable time.
enum class time_flaw {
  none,
  malformed,
  out_of_range,
  rounded,
  grouped,
  serial_date,
  no_such_date,
  ambiguous_date,
  short_year,
  no_clock,
  no_seconds,
  unknown_zone,
  skipped_hour,
  repeated_hour,
};

/// Sets `result` to `seconds` and `fraction` past the epoch, if that is within the years 1678 to 2261.
inline time_flaw make_instant(std::int64_t seconds, std::chrono::nanoseconds fraction, instant& result) noexcept {
  using namespace std::chrono;
  const sys_seconds whole{std::chrono::seconds{seconds}};
  if (whole < sys_days{1678y / 1 / 1} || whole >= sys_days{2262y / 1 / 1}) return time_flaw::out_of_range;
  result = whole + fraction;
  return time_flaw::none;
}

}  // namespace input
