#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

namespace input {

/// Why a text is not a usable time, worded to follow that text in a message. Null if it is one.
using time_flaw = const char*;

inline constexpr time_flaw no_such_date = "is a date or a time of day that does not exist";

enum class date_order { unknown, day_first, month_first };

/// What a calendar and a clock showed.
struct calendar_time {
  std::optional<std::chrono::year> year{};
  std::chrono::month_day day{};
  std::chrono::nanoseconds clock{};              ///< Since midnight.
  std::optional<std::chrono::seconds> offset{};  ///< East of UTC, if the text gave one.
  std::string_view zone{};                       ///< An abbreviation such as EDT, if the text gave one instead.
  std::string_view up_to_seconds{};              ///< The text before the seconds, if it is known.
  std::string_view after_seconds{};              ///< The text after the seconds and their fraction.
};

/// Reads RFC 3339, and the other spellings that docs/programs/input.md lists. What surrounds the hours, minutes and
/// seconds seldom changes from line to line, so regular expressions read that once, and the result is kept.
class calendar_reader {
 public:
  explicit calendar_reader(date_order order) : order_{order} {}

  [[nodiscard]] time_flaw read(std::string_view text, calendar_time& result);

 private:
  struct surroundings {
    std::string before;
    std::string after;
    std::string zone{};
    time_flaw flaw = nullptr;
    calendar_time date{};
    char half_of_day = 0;  ///< 'a', 'p' or none.
  };

  const surroundings& recall(std::string_view before, std::string_view after);
  time_flaw read_surroundings(surroundings& found) const;
  [[nodiscard]] time_flaw explain_missing_clock(std::string_view text) const;

  date_order order_;
  std::unordered_map<std::string, surroundings> known_;
  const surroundings* last_ = nullptr;
};

/// Reads all of `text` as "Z", "UTC", "+01:00", "-0530", "GMT+1" or the like.
[[nodiscard]] std::optional<std::chrono::seconds> parse_offset(std::string_view text);

}  // namespace input
