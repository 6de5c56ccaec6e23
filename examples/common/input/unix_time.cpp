#include "input/unix_time.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>

#include "input/cursor.hpp"

namespace input {
namespace {

time_unit unit_by_size(std::uint64_t count) noexcept {
  if (count < power_of_ten(11)) return time_unit::s;
  if (count < power_of_ten(14)) return time_unit::ms;
  return count < power_of_ten(17) ? time_unit::us : time_unit::ns;
}

/// A spreadsheet keeps 2025-03-04 10:00 as 45720.41667 days. These are the years 2009 to 2036.
bool could_be_serial_date(const digits& whole, const digits& fraction) noexcept {
  return whole.value >= 40'000 && whole.value < 50'000 && fraction.size() >= 5;
}

inline time_flaw convert(bool negative, const digits& whole, const digits& fraction, std::optional<time_unit> unit,
                         instant& result) noexcept {
  if (!unit && could_be_serial_date(whole, fraction)) return time_flaw::serial_date;
  if (whole.size() > digits::max_exact) return time_flaw::out_of_range;
  const auto places = 9 - static_cast<std::size_t>(unit ? *unit : unit_by_size(whole.value));
  if (whole.value >= power_of_ten(digits::max_exact - places)) return time_flaw::out_of_range;
  const std::uint64_t size = whole.value * power_of_ten(places) + fraction.as_decimals(places);

  constexpr std::uint64_t second = 1'000'000'000;
  const std::int64_t sign = negative ? -1 : 1;
  return make_instant(sign * static_cast<std::int64_t>(size / second),
                      std::chrono::nanoseconds{sign * static_cast<std::int64_t>(size % second)}, result);
}

/// `in` is past the E. A number whose digits stop short of its ones, such as 1.74E+12, has lost the rest.
time_flaw convert_scientific(cursor in, bool negative, digits whole, digits fraction, std::optional<time_unit> unit,
                             instant& result) {
  const bool shrinks = in.skip('-');
  if (!shrinks) in.skip('+');
  const digits exponent = in.take_digits();
  if (exponent.size() == 0 || exponent.size() > 3 || !in.done()) return time_flaw::malformed;
  if (!shrinks && exponent.value > fraction.size()) return time_flaw::rounded;

  std::string all(shrinks ? exponent.value : 0, '0');
  all.append(whole.text).append(fraction.text);
  const std::size_t point = whole.size() + (shrinks ? 0 : exponent.value);
  const std::string_view text = all;
  return convert(negative, cursor{text.substr(0, point)}.take_digits(), cursor{text.substr(point)}.take_digits(), unit,
                 result);
}

/// As in 1,741,082,400 or 1.741.082.400,5, with spaces of any kind or apostrophes too.
bool has_grouped_digits(std::string_view text) noexcept {
  cursor in{text};
  const std::size_t first = in.take_digits().size();
  const auto is_mark = [](char c) { return c == ',' || c == '.' || c == ' ' || c == '\'' || (c & 0x80) != 0; };
  return first <= 3 && !in.take_while(is_mark).empty() && in.take_digits().size() == 3;
}

}  // namespace

time_flaw parse_unix_time(std::string_view text, std::optional<time_unit> unit, instant& result) {
  cursor in{text};
  const bool negative = in.skip('-');
  const digits whole = in.take_digits();
  if (whole.size() == 0) return time_flaw::malformed;
  const bool comma = in.skip(',');
  const digits fraction = comma || in.skip('.') ? in.take_digits() : digits{};

  if (in.done() && !comma) return convert(negative, whole, fraction, unit, result);
  if (in.skip("e")) return convert_scientific(in, negative, whole, fraction, unit, result);
  if (has_grouped_digits(text.substr(negative ? 1 : 0))) return time_flaw::grouped;
  return in.done() ? convert(negative, whole, fraction, unit, result) : time_flaw::malformed;
}

}  // namespace input
