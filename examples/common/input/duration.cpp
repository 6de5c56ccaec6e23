#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>

#include "input/cursor.hpp"
#include "input/field.hpp"
#include "input/text.hpp"
#include "input/time_parser.hpp"

namespace input {
namespace {

using namespace std::chrono_literals;
using std::chrono::nanoseconds;

struct unit {
  std::string_view name;
  nanoseconds length;
};

// Longest first, and each length's usual name first.
constexpr std::array<unit, 10> units{{{"d", 24h},
                                      {"h", 1h},
                                      {"min", 1min},
                                      {"m", 1min},
                                      {"s", 1s},
                                      {"sec", 1s},
                                      {"ms", 1ms},
                                      {"µs", 1us},
                                      {"us", 1us},
                                      {"ns", 1ns}}};

[[noreturn]] void refuse(std::string_view text, std::string_view cause) {
  throw error{quote(text) + " " + std::string{cause}};
}

/// Reads one number and its unit. With the sum so far it must fit `room`.
nanoseconds take_term(cursor& in, std::string_view text, nanoseconds room) {
  const digits whole = in.take_digits();
  const digits fraction = in.skip('.') ? in.take_digits() : digits{};
  in.skip(' ');
  const std::string_view name = in.take_while([](char c) { return !is_digit(c) && c != ' ' && c != '.'; });
  in.skip(' ');
  const auto* found = std::ranges::find(units, name, &unit::name);
  if (whole.size() + fraction.size() == 0 || found == units.end()) {
    refuse(text, "is not a duration; write a number and a unit, such as 250ms, 30s, 3min or 1h");
  }

  nanoseconds part{};
  nanoseconds place = found->length;
  for (const char digit : fraction.text) {
    place = place.count() % 10 == 0 ? place / 10 : 0ns;
    if (place == 0ns && digit != '0') refuse(text, "has more decimals than can be kept");
    part += place * (digit - '0');
  }
  if (whole.size() > digits::max_exact || part > room ||
      whole.value > static_cast<std::uint64_t>((room - part) / found->length)) {
    refuse(text, "is too long a duration");
  }
  return found->length * static_cast<std::int64_t>(whole.value) + part;
}

}  // namespace

nanoseconds parse_duration(std::string_view text) {
  text = trim(text);
  if (text == "0") return 0ns;
  if (text.starts_with('-')) refuse(text, "is negative");
  cursor in{text};
  nanoseconds sum{};
  do {
    sum += take_term(in, text, nanoseconds::max() - sum);
  } while (!in.done());
  return sum;
}

std::string format_duration(nanoseconds span) {
  if (span == 0ns) return "0 s";
  const auto count = static_cast<std::uint64_t>(span.count());
  const std::uint64_t size = span < 0ns ? 0 - count : count;
  const auto length_of = [](const unit& u) { return static_cast<std::uint64_t>(u.length.count()); };
  // Only the decimal units take a fraction.
  const unit& best = *std::ranges::find_if(
      units, [&](const unit& u) { return size >= length_of(u) && (u.length <= 1s || size % length_of(u) == 0); });

  std::string text(span < 0ns ? 1 : 0, '-');
  text += std::to_string(size / length_of(best));
  if (const std::uint64_t rest = size % length_of(best); rest != 0) {
    text += '.';
    text += std::to_string(length_of(best) + rest).substr(1);
    text.erase(text.find_last_not_of('0') + 1);
  }
  return text + " " + std::string{best.name};
}

std::string roughly(nanoseconds span) {
  for (const auto& [name, length] : units) {
    const double count = static_cast<double>(span.count()) / static_cast<double>(length.count());
    if (std::abs(count) >= 999.5) return fmt::format("{:.0f} {}", count, name);
    if (std::abs(count) >= 0.9995) return fmt::format("{:.3g} {}", count, name);
  }
  return "0 s";
}

}  // namespace input
