#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <utility>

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

}  // namespace

nanoseconds parse_duration(std::string_view text) {
  static const RE2 term{R"((\d*)(?:\.(\d*))? ?([^\d .]+) ?)"};
  text = trim(text);
  const auto refusal = [&](std::string_view cause) { return error{fmt::format("{} {}", quote(text), cause)}; };
  if (text.starts_with('-')) throw refusal("is negative");
  nanoseconds sum{};
  for (re2::StringPiece rest{text}; text != "0" && (!rest.empty() || text.empty());) {
    std::array<std::string, 3> parts;
    auto& [whole, fraction, name] = parts;
    RE2::Consume(&rest, term, &whole, &fraction, &name);
    const auto* found = std::ranges::find(units, name, &unit::name);
    if ((whole.empty() && fraction.empty()) || found == units.end()) {
      throw refusal("is not a duration; write a number and a unit, such as 250ms, 30s, 3min or 1h");
    }
    // Adds so many of a length, for the whole number and then for each decimal.
    const auto add = [&](std::uint64_t count, nanoseconds length) {
      if (std::cmp_greater(count, (nanoseconds::max() - sum) / length)) throw refusal("is too long a duration");
      sum += length * static_cast<std::int64_t>(count);
    };
    nanoseconds place = found->length;
    add(whole.size() > 19 ? UINT64_MAX : value_of(whole), place);
    for (const char digit : fraction.erase(fraction.find_last_not_of('0') + 1)) {
      if (place.count() % 10 != 0) throw refusal("has more decimals than can be kept");
      add(static_cast<std::uint64_t>(digit - '0'), place /= 10);
    }
  }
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
    // People say 90 s and 36 h, but 1.5 s.
    if (std::abs(count) >= (length > 1s ? 2 : 0.9995) || span == length) return fmt::format("{:.3g} {}", count, name);
  }
  return "0 s";
}

}  // namespace input
