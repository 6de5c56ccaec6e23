#include "judging/verdict_json.hpp"

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstdint>
#include <cstring>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace validator {
namespace {

/// Each number below Base^2 as two digits.
template <unsigned Base>
constexpr auto digit_pairs = [] {
  constexpr std::string_view digits = "0123456789abcdef";
  std::array<std::array<char, 2>, std::size_t{Base} * Base> pairs{};
  for (unsigned number = 0; number < pairs.size(); ++number)
    pairs[number] = {digits[number / Base], digits[number % Base]};
  return pairs;
}();

/// Writes into space that is known to suffice, so that no piece of a line needs a check of its own.
class pen {
 public:
  explicit pen(char* start) : at_(start) {}
  [[nodiscard]] char* position() const { return at_; }

  pen& raw(std::string_view text) {
    std::memcpy(at_, text.data(), text.size());
    at_ += text.size();
    return *this;
  }

  pen& number(std::int64_t value) {
    at_ = std::to_chars(at_, at_ + 20, value).ptr;
    return *this;
  }

  pen& two_digits(auto value) { return raw({digit_pairs<10>[static_cast<std::size_t>(value)].data(), 2}); }
  pen& hex_byte(std::uint64_t value) { return raw({digit_pairs<16>[value & 0xff].data(), 2}); }

  pen& hex(std::uint64_t value) {
#pragma GCC unroll 8
    for (int shift = 56; shift >= 0; shift -= 8) hex_byte(value >> shift);
    return *this;
  }

  /// The start is there in full, so only two clients that start in the same nanosecond could ever share an id.
  pen& id(const named_verdict& verdict) {
    hex(XXH3_64bits(verdict.client.data(), verdict.client.size()));
    return hex(static_cast<std::uint64_t>(verdict.start.time_since_epoch().count()));
  }

  pen& time(instant exact) {
    const auto milliseconds = std::chrono::floor<std::chrono::milliseconds>(exact);
    const auto day = std::chrono::floor<std::chrono::days>(milliseconds);
    const std::chrono::year_month_day date(day);
    const auto of_day = static_cast<unsigned>((milliseconds - day).count());
    const int year = static_cast<int>(date.year());
    two_digits(year / 100).two_digits(year % 100).raw("-").two_digits(static_cast<unsigned>(date.month()));
    raw("-").two_digits(static_cast<unsigned>(date.day())).raw("T").two_digits(of_day / 3'600'000);
    raw(":").two_digits(of_day / 60'000 % 60).raw(":").two_digits(of_day / 1000 % 60);
    return raw(".").two_digits(of_day % 1000 / 10).number(of_day % 10).raw("Z");
  }

  static constexpr std::size_t room_for(std::string_view text) { return 6 * text.size() + 2; }

  pen& string(std::string_view text) {
    raw("\"");
    for (const char c : text) {
      if (static_cast<unsigned char>(c) < ' ') {
        raw("\\u00").hex_byte(static_cast<unsigned char>(c));
        continue;
      }
      if (c == '"' || c == '\\') raw("\\");
      *at_++ = c;
    }
    return raw("\"");
  }

  pen& string_or_null(std::string_view text) { return text.empty() ? raw("null") : string(text); }

 private:
  char* at_;
};

/// Lets `write` use up to `room` more characters of `out`.
void append(std::string& out, std::size_t room, auto write) {
  const std::size_t before = out.size();
  out.resize(before + room);
  pen writer(out.data() + before);
  write(writer);
  out.resize(static_cast<std::size_t>(writer.position() - out.data()));
}

}  // namespace

std::array<char, 32> verdict_id(const named_verdict& verdict) {
  std::array<char, 32> text{};
  pen(text.data()).id(verdict);
  return text;
}

std::array<char, 24> format_rfc3339(instant time) {
  std::array<char, 24> text{};
  pen(text.data()).time(time);
  return text;
}

void append_json(std::string& out, const named_verdict& verdict, const step_plan& steps) {
  constexpr std::size_t room_for_the_rest = 256;
  const std::string_view step = verdict.result == outcome::success ? std::string_view() : steps.name(verdict.step);
  const std::size_t room = pen::room_for(verdict.client) + pen::room_for(verdict.ap) + pen::room_for(step);
  append(out, room + room_for_the_rest, [&](pen& line) {
    line.raw(R"({"id":")").id(verdict);
    line.raw(R"(","client":)").string(verdict.client);
    line.raw(R"(,"ap":)").string_or_null(verdict.ap);
    line.raw(R"(,"start":")").time(verdict.start);
    line.raw(R"(","verdict":")").raw(to_string(verdict.result));
    line.raw(R"(","step":)").string_or_null(step);
    line.raw(R"(,"duration_ms":)").number(verdict.length / std::chrono::milliseconds(1));
    line.raw(R"(,"failures":)").number(verdict.failures);
    line.raw(R"(,"partial":)").raw(verdict.partial ? "true}" : "false}");
  });
}

void append_json_string(std::string& out, std::string_view text) {
  append(out, pen::room_for(text), [&](pen& writer) { writer.string(text); });
}

}  // namespace validator
