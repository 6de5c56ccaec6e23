#include "input/calendar_time.hpp"

#include <algorithm>
#include <array>
#include <cstdint>

#include "input/cursor.hpp"
#include "input/scan.hpp"
#include "input/text.hpp"

namespace input {
namespace {

namespace chrono = std::chrono;

bool is_letter(char c) noexcept { return to_lower(c) >= 'a' && to_lower(c) <= 'z'; }
bool is_short(const digits& number) noexcept { return number.size() == 1 || number.size() == 2; }

struct date_part {
  digits number;
  bool is_month_name = false;
};

date_part take_date_part(cursor& in) noexcept {
  if (is_digit(in.peek())) return {in.take_digits()};
  static constexpr std::array<std::string_view, 12> months{"january",   "february", "march",    "april",
                                                           "may",       "june",     "july",     "august",
                                                           "september", "october",  "november", "december"};
  const std::string_view word = in.take_while(is_letter);
  for (std::size_t i = 0; i < months.size() && word.size() >= 3; ++i) {
    if (equal_in_any_case(word, months[i].substr(0, word.size()))) return {{word.substr(0, 2), i + 1}, true};
  }
  return {};
}

/// Gives the first of the marks between two parts of a date, or zero.
char take_date_mark(cursor& in) noexcept {
  const char mark = in.peek();
  if (!in.skip('-') && !in.skip('/') && !in.skip('.') && !in.skip(',') && !in.skip(' ')) return '\0';
  in.skip(' ');
  return mark;
}

time_flaw make_date(const digits& year, const digits& month, const digits& day, chrono::local_days& result) noexcept {
  if (!is_short(month) || !is_short(day)) return time_flaw::malformed;
  if (year.size() != 4) return year.size() == 2 ? time_flaw::short_year : time_flaw::malformed;
  const chrono::year_month_day date{chrono::year{static_cast<int>(year.value)},
                                    chrono::month{static_cast<unsigned>(month.value)},
                                    chrono::day{static_cast<unsigned>(day.value)}};
  if (!date.ok()) return time_flaw::no_such_date;
  result = chrono::local_days{date};
  return time_flaw::none;
}

date_order order_of(const date_part& first, const date_part& second, char mark, date_order given) noexcept {
  if (first.is_month_name) return date_order::month_first;
  if (second.is_month_name) return date_order::day_first;
  if (given != date_order::unknown) return given;
  // Nobody writes the month first with points.
  if (mark == '.' || first.number.value > 12 || first.number.value == second.number.value) return date_order::day_first;
  return second.number.value > 12 ? date_order::month_first : date_order::unknown;
}

time_flaw take_date(cursor& in, date_order given, chrono::local_days& result) noexcept {
  const date_part first = take_date_part(in);
  const char mark = take_date_mark(in);
  const date_part second = take_date_part(in);
  if (mark == '\0' || take_date_mark(in) == '\0') return time_flaw::malformed;
  const digits third = in.take_digits();
  if (first.number.size() == 4) return make_date(first.number, second.number, third, result);

  const date_order order = order_of(first, second, mark, given);
  const time_flaw flaw = order == date_order::month_first ? make_date(third, first.number, second.number, result)
                                                          : make_date(third, second.number, first.number, result);
  return flaw == time_flaw::none && order == date_order::unknown ? time_flaw::ambiguous_date : flaw;
}

/// Passes over AM or PM, and gives the hour from 0 to 23. It gives more for an hour that there is not.
std::uint64_t take_half_of_day(cursor& in, std::uint64_t hour) noexcept {
  if (!in.skip(' ')) in.skip("\u202F");  // The narrow space that browsers and Java write.
  const bool afternoon = in.skip("pm");
  if (!afternoon && !in.skip("am")) return hour;
  return hour == 0 || hour > 12 ? 24 : hour % 12 + (afternoon ? 12 : 0);
}

time_flaw make_time(chrono::local_days date, std::uint64_t hour, std::uint64_t minute, std::uint64_t second,
                    const digits& fraction, calendar_time& result) noexcept {
  if (hour > 23 || minute > 59 || second > 60) return time_flaw::no_such_date;
  result.seconds = date + chrono::seconds{static_cast<std::int64_t>(hour * 3600 + minute * 60 + second)};
  // Unix time has no leap second: all of one counts as the start of the next minute, which keeps the order.
  result.fraction = chrono::nanoseconds{second == 60 ? 0 : static_cast<std::int64_t>(fraction.as_decimals(9))};
  return time_flaw::none;
}

time_flaw take_clock(cursor& in, chrono::local_days date, calendar_time& result) noexcept {
  const digits hour = in.take_digits();
  if (!is_short(hour) || !in.skip(':')) return time_flaw::malformed;
  const digits minute = in.take_digits();
  if (minute.size() != 2) return time_flaw::malformed;
  if (!in.skip(':')) return time_flaw::no_seconds;
  const digits second = in.take_digits();
  const bool has_point = in.skip('.') || in.skip(',');
  const digits fraction = in.take_digits();
  if (second.size() != 2 || (has_point && fraction.size() == 0)) return time_flaw::malformed;
  return make_time(date, take_half_of_day(in, hour.value), minute.value, second.value, fraction, result);
}

/// Whether `text` starts as 2025-03-04T10:00:00 does, so that each number's place is known.
bool has_rfc_3339_layout(std::string_view text) noexcept {
  constexpr std::string_view layout = "0000-00-00T00:00:00";
  if (text.size() < layout.size()) return false;
  const block start{&text.front()};
  const unsigned is_digit_at = ~start.below('0') & start.below('9' + 1);
  const unsigned is_mark_at = start.equal(block{&layout.front()}) | (start.equal(' ') & (1U << 10U));
  constexpr unsigned digit_places = 0b1101'1011'0110'1111;
  return ((is_digit_at & digit_places) | (is_mark_at & ~digit_places)) == block::all && text[16] == ':' &&
         is_digit(text[17]) && is_digit(text[18]);
}

/// The usual spelling, quickly: false for any other, and for a time with a flaw.
bool read_rfc_3339(std::string_view text, calendar_time& result) noexcept {
  if (!has_rfc_3339_layout(text)) return false;
  const auto two_at = [&](std::size_t i) { return static_cast<unsigned>((text[i] - '0') * 10 + (text[i + 1] - '0')); };
  const chrono::year_month_day date{chrono::year{static_cast<int>(two_at(0) * 100 + two_at(2))},
                                    chrono::month{two_at(5)}, chrono::day{two_at(8)}};
  cursor in{text.substr(19)};
  digits fraction;
  if (in.skip('.')) {
    fraction = in.take_digits();
    if (fraction.size() == 0) return false;
  }
  if (in.rest() == "Z") {
    result.offset = chrono::seconds{0};
  } else if (!in.done()) {
    result.offset = parse_offset(in.rest());
    if (!result.offset) return false;
  }
  return date.ok() &&
         make_time(chrono::local_days{date}, two_at(11), two_at(14), two_at(17), fraction, result) == time_flaw::none;
}

}  // namespace

std::optional<chrono::seconds> parse_offset(std::string_view text) {
  cursor in{text};
  if ((in.skip("z") || in.skip("utc") || in.skip("gmt")) && in.done()) return chrono::seconds{0};
  const bool west = in.skip('-');
  if (!west && !in.skip('+')) return std::nullopt;
  const digits first = in.take_digits();
  std::uint64_t hours = first.value;
  std::uint64_t minutes = 0;
  if (first.size() == 4) {
    hours = first.value / 100;
    minutes = first.value % 100;
  } else if (!is_short(first)) {
    return std::nullopt;
  } else if (in.skip(':')) {
    const digits second = in.take_digits();
    if (second.size() != 2) return std::nullopt;
    minutes = second.value;
  }
  if (!in.done() || hours > 23 || minutes > 59) return std::nullopt;
  const chrono::minutes offset{static_cast<int>(hours * 60 + minutes)};
  return west ? -offset : offset;
}

time_flaw parse_calendar_time(std::string_view text, date_order order, calendar_time& result) {
  if (read_rfc_3339(text, result)) return time_flaw::none;
  cursor in{text};
  chrono::local_days date;
  if (const time_flaw flaw = take_date(in, order, date); flaw != time_flaw::none) return flaw;
  if (in.done()) return time_flaw::no_clock;
  if (!in.skip('T') && !in.skip('t') &&
      in.take_while([](char c) { return c == ' ' || c == ',' || c == ':'; }).empty()) {
    return time_flaw::malformed;
  }
  if (const time_flaw flaw = take_clock(in, date, result); flaw != time_flaw::none) return flaw;
  in.skip(' ');
  result.offset = in.done() ? std::nullopt : parse_offset(in.rest());
  if (in.done() || result.offset) return time_flaw::none;
  return std::ranges::all_of(in.rest(), is_letter) ? time_flaw::unknown_zone : time_flaw::malformed;
}

}  // namespace input
