#include "input/unix_time.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <string>

#include "input/digits.hpp"

namespace input {
namespace {

namespace chrono = std::chrono;

constexpr time_flaw out_of_range = "is outside the years 1678 to 2261; if it is a Unix time, check --time-unit";

/// Whether a number is more likely to be a date or a time of day than a count.
time_flaw other_reading(std::string_view whole) {
  // A spreadsheet keeps 2025-03-04 10:00 as 45720.41667 days. These are the years 2009 to 2036.
  static const RE2 days{R"(4\d{4})"};
  static const RE2 run_together{
      R"(([01]\d|2[0-3])[0-5]\d[0-5]\d|20\d\d(0[1-9]|1[0-2])[0-3]\d([0-2]\d[0-5]\d(\d\d)?)?)"};
  if (RE2::FullMatch(whole, days)) {
    return "is ambiguous: if it is a spreadsheet's count of days, export it as a date; if not, give --time-unit";
  }
  if (!RE2::FullMatch(whole, run_together)) return nullptr;
  return "is ambiguous: if it is a date or a time of day with no separators, give --time-format; if not, --time-unit";
}

}  // namespace

time_flaw make_instant(chrono::seconds seconds, chrono::nanoseconds fraction, instant& result) {
  using namespace std::chrono_literals;
  const chrono::sys_seconds whole{seconds};
  if (whole < chrono::sys_days{1678y / 1 / 1} || whole >= chrono::sys_days{2262y / 1 / 1}) return out_of_range;
  result = whole + fraction;
  return nullptr;
}

time_flaw unix_time_reader::convert(bool negative, std::string_view whole, std::string_view fraction, instant& result) {
  if (!places_ && !counts_time_) {
    if (const time_flaw flaw = other_reading(whole)) return flaw;
    counts_time_ = true;
  }
  while (whole.starts_with('0')) whole.remove_prefix(1);
  const std::size_t places = places_.value_or(9 - 3 * ((std::clamp<std::size_t>(whole.size(), 9, 18) - 9) / 3));
  if (whole.size() + places > 19) return out_of_range;
  const auto size = chrono::duration<std::uint64_t, std::nano>{append_digits(value_of(whole), fraction, places)};
  const auto seconds = chrono::duration_cast<chrono::seconds>(size);
  const int sign = negative ? -1 : 1;
  return make_instant(sign * seconds, sign * chrono::nanoseconds{size - seconds}, result);
}

std::optional<time_flaw> unix_time_reader::read(std::string_view text, instant& result) {
  const bool negative = text.starts_with('-');
  if (negative) text.remove_prefix(1);
  std::string_view rest = text;
  const std::string_view whole = take_digits(rest);
  const bool comma = rest.starts_with(',');
  if (comma || rest.starts_with('.')) rest.remove_prefix(1);
  const std::string_view fraction = take_digits(rest);
  if (whole.empty() || rest.starts_with('-') || rest.find(':') != std::string_view::npos) return std::nullopt;
  if (rest.empty() && (!comma || whole.size() > 3 || fraction.size() != 3)) {
    return convert(negative, whole, fraction, result);
  }

  static const RE2 scientific{R"([eE]([+-]?\d{1,3}))"};
  if (int exponent = 0; RE2::FullMatch(rest, scientific, &exponent)) {
    // A number whose digits stop short of its ones, such as 1.74E+12, has lost the rest.
    if (exponent > std::ssize(fraction)) {
      return "has been rounded, as a spreadsheet does with long numbers; export it again with all its digits";
    }
    const std::string all =
        std::string(static_cast<std::size_t>(std::max(-exponent, 0)), '0').append(whole).append(fraction);
    const std::size_t point = whole.size() + static_cast<std::size_t>(std::max(exponent, 0));
    return convert(negative, all.substr(0, point), all.substr(point), result);
  }
  static const RE2 grouped{R"(\d{1,3}[,.'’\pZ]+\d{3}(\D.*)?)"};
  if (!RE2::FullMatch(text, grouped)) return std::nullopt;
  return "seems to have thousands separators, which are ambiguous; export it again without them";
}

}  // namespace input
