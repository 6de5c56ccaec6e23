#include "spelling.hpp"

#include <fmt/format.h>

#include <array>
#include <chrono>
#include <concepts>

namespace traffic {
namespace {

constexpr std::array<std::string_view, 4> step_names{"auth", "assoc", "dhcp", "dns"};
constexpr std::array<std::string_view, 6> buildings{"library", "canteen", "lab", "hall", "office", "dorm"};

std::string_view name_of(step step) { return step_names.at(static_cast<std::size_t>(step)); }

/// Fills `out` from `end` backwards with the last digits of a number.
template <unsigned Base>
void put_digits(std::string& out, std::size_t end, std::size_t count, std::uint64_t number) {
  constexpr std::string_view digits = "0123456789abcdef";
  for (; count > 0; --count, number /= Base) out[--end] = digits[number % Base];
}

void write_number(std::string& out, std::integral auto number) {
  const fmt::format_int text{number};
  out.append(text.data(), text.size());
}

void write_rfc3339(std::string& out, instant time) {
  const auto day = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date{day};
  const auto ms = static_cast<std::uint64_t>((time - day).count());
  const std::size_t at = out.size();
  out += "0000-00-00T00:00:00.000Z";
  put_digits<10>(out, at + 4, 4, static_cast<unsigned>(int{date.year()}));
  put_digits<10>(out, at + 7, 2, unsigned{date.month()});
  put_digits<10>(out, at + 10, 2, unsigned{date.day()});
  put_digits<10>(out, at + 13, 2, ms / 3'600'000);
  put_digits<10>(out, at + 16, 2, ms / 60'000 % 60);
  put_digits<10>(out, at + 19, 2, ms / 1000 % 60);
  put_digits<10>(out, at + 23, 3, ms);
}

void write_access_point(std::string& out, std::uint32_t number) {
  out += buildings.at(number % buildings.size());
  out += '-';
  write_number(out, (number / buildings.size()) + 1);
}

}  // namespace

void spelling::write_client(std::string& out, std::uint64_t client) const {
  // An odd multiplier scatters the numbers, and gives no two of the first 2^40 the same name.
  const std::uint64_t scattered = (client + 1) * 0x9e37'79b9'7f4a'7c15;
  const std::size_t at = out.size();
  if (text_names) {
    out += "device-0000000000@example.org";
    put_digits<16>(out, at + 17, 10, scattered);
  } else {
    out += "02:00:00:00:00:00";
    for (std::size_t byte = 0; byte < 5; ++byte) put_digits<16>(out, at + 17 - (3 * byte), 2, scattered >> (8 * byte));
  }
}

void spelling::write(std::string& out, const event& event) const {
  const auto punctuate = [&](std::string_view in_json, std::string_view in_csv) { out += csv ? in_csv : in_json; };
  punctuate(R"({"client":")", "");
  write_client(out, event.client);
  punctuate(R"(","time":)", ",");
  if (unix_times) {
    write_number(out, event.time.time_since_epoch().count());
  } else {
    punctuate("\"", "");
    write_rfc3339(out, event.time);
    punctuate("\"", "");
  }
  punctuate(R"(,"step":")", ",");
  out += name_of(event.step);
  punctuate(R"(","result":")", ",");
  out += event.ok ? "ok" : "fail";
  punctuate(R"(","ap":")", ",");
  write_access_point(out, event.access_point);
  punctuate(R"("})", "");
}

void spelling::write(std::string& out, const truth& truth) const {
  out += R"({"client":")";
  write_client(out, truth.client);
  out += R"(","ap":")";
  write_access_point(out, truth.access_point);
  out += R"(","start":")";
  write_rfc3339(out, truth.start);
  out += fmt::format(R"(","verdict":"{}","step":{},"duration_ms":{},"failures":{}}})", truth.verdict,
                     truth.step ? fmt::format(R"("{}")", name_of(*truth.step)) : "null", truth.duration.count(),
                     truth.failures);
}

}  // namespace traffic
