#include "judging/verdict.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include <fmt/compile.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

namespace validator {
namespace {

char* write_time(char* out, instant exact) {
  const auto time = std::chrono::floor<std::chrono::milliseconds>(exact);
  const auto day = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date(day);
  const std::chrono::hh_mm_ss clock(time - day);
  const auto write = [&](auto value, int digits, char after) {
    auto rest = static_cast<unsigned>(value);
    for (int at = digits; at-- > 0; rest /= 10) out[at] = static_cast<char>('0' + rest % 10);
    out += digits;
    *out++ = after;
  };
  write(static_cast<int>(date.year()), 4, '-'), write(date.month(), 2, '-'), write(date.day(), 2, 'T');
  write(clock.hours().count(), 2, ':'), write(clock.minutes().count(), 2, ':'), write(clock.seconds().count(), 2, '.');
  write(clock.subseconds().count(), 3, 'Z');
  return out;
}

char* write_string_or_null(char* out, std::string_view text) {
  if (text.empty()) return fmt::format_to(out, FMT_COMPILE("null"));
  *out++ = '"';
  // Few names need an escape, and a loop with no branch finds that out quickly.
  unsigned char escapes = 0;
  for (const char c : text) escapes |= (static_cast<unsigned char>(c) < ' ') | (c == '"') | (c == '\\');
  if (escapes == 0) out = std::ranges::copy(std::exchange(text, {}), out).out;
  for (const char c : text) {
    if (static_cast<unsigned char>(c) < ' ') {
      out = fmt::format_to(out, "\\u{:04x}", int{c});
      continue;
    }
    if (c == '"' || c == '\\') *out++ = '\\';
    *out++ = c;
  }
  *out++ = '"';
  return out;
}

}  // namespace

std::uint64_t hash_of(std::string_view client) { return XXH3_64bits(client.data(), client.size()); }

// The start is there in full, so only two clients that start in the same nanosecond could ever share an id.
std::array<char, 32> verdict_id(const named_verdict& verdict) {
  const std::array halves{hash_of(verdict.client) + (verdict.salted ? verdict.salt + 1ULL : 0),
                          static_cast<std::uint64_t>(verdict.start.time_since_epoch().count()) + 0ULL};
  std::array<char, 32> id{};
#pragma GCC unroll 32
  for (std::size_t at = 0; at < id.size(); ++at)
    id[at] = "0123456789abcdef"[halves[at / 16] >> (60 - at % 16 * 4) & 15];
  return id;
}

void append_json(std::string& out, const named_verdict& verdict, const step_plan& steps) {
  const std::string_view step = verdict.result == outcome::success ? std::string_view() : steps.name(verdict.step);
  // Room for the longest that it can be, so that no piece needs a check of its own.
  const std::size_t before = out.size();
  out.resize(before + 256 + 6 * (verdict.client.size() + verdict.ap.size() + step.size()));
  const auto id = verdict_id(verdict);
  char* at =
      fmt::format_to(&out[before], FMT_COMPILE(R"({{"id":"{}","client":)"), std::string_view(id.data(), id.size()));
  at = fmt::format_to(write_string_or_null(at, verdict.client), FMT_COMPILE(R"(,"ap":)"));
  at = fmt::format_to(write_string_or_null(at, verdict.ap), FMT_COMPILE(R"(,"start":")"));
  at = fmt::format_to(write_time(at, verdict.start), FMT_COMPILE(R"(","verdict":"{}","step":)"),
                      to_string(verdict.result));
  at = fmt::format_to(write_string_or_null(at, step), FMT_COMPILE(R"(,"duration_ms":{},"failures":{},"partial":{}}})"),
                      verdict.length / std::chrono::milliseconds(1), verdict.failures, verdict.partial);
  out.resize(static_cast<std::size_t>(at - out.data()));
}

std::string format_time(instant time) {
  std::array<char, 24> text{};
  return {text.data(), write_time(text.data(), time)};
}

}  // namespace validator
