#pragma once

#include <chrono>
#include <optional>
#include <string_view>

#include "input/time_flaw.hpp"

namespace input {

enum class date_order { unknown, day_first, month_first };

/// What a calendar and a clock showed.
struct calendar_time {
  std::chrono::local_seconds seconds;
  std::chrono::nanoseconds fraction{};
  std::optional<std::chrono::seconds> offset;  ///< East of UTC, if the text gave one.
};

/// Reads a date, a time of day and an optional offset: RFC 3339, and the spellings that docs/input.md lists.
[[nodiscard]] time_flaw parse_calendar_time(std::string_view text, date_order order, calendar_time& result);

/// Reads all of `text` as "Z", "UTC", "+01:00", "-0530", "GMT+1" or the like.
[[nodiscard]] std::optional<std::chrono::seconds> parse_offset(std::string_view text);

}  // namespace input
