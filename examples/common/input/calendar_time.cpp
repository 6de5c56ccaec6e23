#include "input/calendar_time.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "input/text.hpp"

namespace input {
namespace {

namespace chrono = std::chrono;

constexpr time_flaw malformed =
    "is neither an RFC 3339 time, such as 2025-03-04T10:00:00Z, nor a Unix time; --time-format reads others";

/// A day's or a month's number, or that of a month's name. Zero for anything else.
unsigned number_of(std::string_view part) {
  constexpr std::array<std::string_view, 12> months{"january",   "february", "march",    "april",
                                                    "may",       "june",     "july",     "august",
                                                    "september", "october",  "november", "december"};
  for (unsigned i = 0; i < months.size() && part.size() >= 3; ++i) {
    if (equal_in_any_case(part, months[i].substr(0, part.size()))) return i + 1;
  }
  return part.size() <= 2 ? static_cast<unsigned>(value_of(part)) : 0;
}

date_order order_of(std::string_view first, std::string_view second, bool has_points, date_order given) {
  if (!is_digit(first.front())) return date_order::month_first;
  if (!is_digit(second.front())) return date_order::day_first;
  if (given != date_order::unknown) return given;
  // Nobody writes the month first in a whole date with points.
  if (has_points || number_of(first) > 12 || number_of(first) == number_of(second)) return date_order::day_first;
  return number_of(second) > 12 ? date_order::month_first : date_order::unknown;
}

}  // namespace

std::optional<chrono::seconds> parse_offset(std::string_view text) {
  static const RE2 offset{R"((?i)(?:z|utc?|gmt)?(?:([+-])([01]?\d|2[0-3])(?::?([0-5]\d))?)?)"};
  std::array<std::string, 3> parts;
  auto& [sign, hours, minutes] = parts;
  if (text.empty() || !RE2::FullMatch(text, offset, &sign, &hours, &minutes)) return std::nullopt;
  return (chrono::hours{value_of(hours)} + chrono::minutes{value_of(minutes)}) * (sign == "-" ? -1 : 1);
}

time_flaw calendar_reader::read_surroundings(surroundings& found) const {
  static const RE2 before{R"((?i)(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,]? +)?)"
                          R"((\d+|[a-z]{3,})([-/., ]) *(\d+|[a-z]{3,})(?:[-/., ] *(\d+))?(?:T|[ ,:]+(?:at )?))"};
  // U+202F is the narrow space that browsers and Java write.
  static const RE2 after{
      R"((?i)(?:[ \x{202f}]*([ap])m)?(?: *([a-z+-]\S*))?(?: +(\d{4}))?(?: +([a-z+-]\S*))?(?: \(.*\))?)"};
  std::array<std::string, 8> parts;
  auto& [first, mark, second, third, half, zone, year, last_zone] = parts;
  if (!RE2::FullMatch(found.before, before, &first, &mark, &second, &third) ||
      !RE2::FullMatch(found.after, after, &half, &zone, &year, &last_zone) || (!third.empty() && !year.empty())) {
    return malformed;
  }
  const bool year_first = first.size() == 4 && is_digit(first.front());
  const date_order order = order_of(first, second, mark == "." && !third.empty(), order_);
  if (!third.empty()) year = year_first ? first : third;
  unsigned month = number_of(second);
  unsigned day = number_of(year_first ? third : first);
  if (!year_first && order == date_order::month_first) std::swap(month, day);
  if (month == 0 && day == 0) return malformed;
  if (year.size() == 2) return "is ambiguous: its year has only two digits; give --time-format";
  if (year.size() == 4) found.date.year = chrono::year{static_cast<int>(value_of(year))};
  found.date.day = chrono::month{month} / chrono::day{day};
  if (!found.date.day.ok() || (!year.empty() && !found.date.year)) return no_such_date;
  if (!year_first && order == date_order::unknown) {
    return "is ambiguous: the day or the month could be first; say which with --date-order dmy or mdy";
  }

  if (!half.empty()) found.half_of_day = to_lower(half.front());
  found.zone = zone.empty() ? last_zone : zone;
  found.date.offset = parse_offset(found.zone);
  if (!found.date.offset) found.date.zone = found.zone;
  return std::ranges::any_of(found.date.zone, is_digit) ? malformed : nullptr;
}

const calendar_reader::surroundings& calendar_reader::recall(std::string_view before, std::string_view after) {
  if (last_ != nullptr && last_->before == before && last_->after == after) return *last_;
  if (known_.size() == 4096) known_.clear();
  const auto [entry, is_new] = known_.try_emplace(std::string{before}.append("\n").append(after));
  if (is_new) {
    entry->second = {std::string{before}, std::string{after}};
    entry->second.flaw = read_surroundings(entry->second);
  }
  return *(last_ = &entry->second);
}

time_flaw calendar_reader::explain_missing_clock(std::string_view text) const {
  static const RE2 to_the_minute{R"((.*\D)\d\d?:\d\d([^:\d].*)?)"};
  surroundings found{std::string{text} + ' ', {}};
  const bool has_minutes = RE2::FullMatch(text, to_the_minute, &found.before, &found.after);
  if (const time_flaw flaw = read_surroundings(found)) return flaw;
  return has_minutes ? "has been rounded to the minute: it has no seconds"
                     : "has been rounded to the day: it has no time of day";
}

time_flaw calendar_reader::read(std::string_view text, calendar_time& result) {
  if (text.size() > 100) return malformed;
  const auto digit_at = [&](std::size_t i) { return i < text.size() && is_digit(text[i]); };
  std::size_t colon = text.find(':');
  // In Apache's times, the first of three colons only follows the date.
  const auto colon_at = [&](std::size_t i) { return i < text.size() && text[i] == ':'; };
  if (const std::size_t next = colon + (colon_at(colon + 2) ? 2 : 3); colon_at(next) && colon_at(next + 3))
    colon = next;
  if (!digit_at(colon - 1) || !digit_at(colon + 1) || !digit_at(colon + 2) || !digit_at(colon + 4) ||
      !digit_at(colon + 5) || !colon_at(colon + 3)) {
    return explain_missing_clock(text);
  }
  const std::size_t start = colon - (digit_at(colon - 2) ? 2 : 1);
  std::string_view rest = text.substr(colon + 6);
  const chrono::nanoseconds fraction = take_fraction(rest);
  const surroundings& around = recall(text.substr(0, start), rest);
  if (around.flaw != nullptr) return around.flaw;

  std::uint64_t hour = value_of(text.substr(start, colon - start));
  const std::uint64_t minute = value_of({&text[colon + 1], 2});
  const std::uint64_t second = value_of({&text[colon + 4], 2});
  if (around.half_of_day != 0) hour = hour == 0 || hour > 12 ? 24 : hour % 12 + (around.half_of_day == 'p' ? 12 : 0);
  if (hour > 23 || minute > 59 || second > 60) return no_such_date;
  result = around.date;
  result.up_to_seconds = text.substr(0, second == 60 ? 0 : colon + 4);
  result.after_seconds = rest;
  // Unix time has no leap second: all of one counts as the start of the next minute, which keeps the order.
  result.clock = chrono::seconds{hour * 3600 + minute * 60 + second} + (second == 60 ? 0 : 1) * fraction;
  return nullptr;
}

}  // namespace input
