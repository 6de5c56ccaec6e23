#include "spelling.hpp"

#include <fmt/compile.h>

#include <array>

#include "judging/verdict.hpp"

namespace traffic {
namespace {

constexpr std::array<std::string_view, 4> step_names{"auth", "assoc", "dhcp", "dns"};
constexpr std::array<std::string_view, 6> buildings{"library", "canteen", "lab", "hall", "office", "dorm"};

std::string_view name_of(step step) { return step_names.at(static_cast<std::size_t>(step)); }

std::string access_point(std::uint32_t number) {
  return fmt::format(FMT_COMPILE("{}-{}"), buildings.at(number % buildings.size()), number / buildings.size() + 1);
}

}  // namespace

std::string spelling::client(std::uint64_t number) const {
  // An odd multiplier scatters the numbers, and gives no two of the first 2^40 the same name.
  const std::uint64_t bits = (number + 1) * 0x9e37'79b9'7f4a'7c15 & 0xff'ffff'ffff;
  if (text_names) return fmt::format(FMT_COMPILE("device-{:010x}@example.org"), bits);
  return fmt::format(FMT_COMPILE("02:{:02x}:{:02x}:{:02x}:{:02x}:{:02x}"), bits >> 32U, bits >> 24U & 255U,
                     bits >> 16U & 255U, bits >> 8U & 255U, bits & 255U);
}

std::string spelling::line(const event& event) const {
  const std::string time =
      unix_times ? fmt::to_string(event.time.time_since_epoch().count()) : validator::format_time(event.time);
  return fmt::format(
      fmt::runtime(csv ? "{0},{1},{2},{3},{4}"
                       : R"({{"client":"{0}","time":{5}{1}{5},"step":"{2}","result":"{3}","ap":"{4}"}})"),
      client(event.client), time, name_of(event.step), event.ok ? "ok" : "fail", access_point(event.access_point),
      unix_times ? "" : "\"");
}

std::string spelling::line(const truth& truth) const {
  return fmt::format(
      R"({{"client":"{}","ap":"{}","start":"{}","verdict":"{}","step":{},"duration_ms":{},"failures":{}}})",
      client(truth.client), access_point(truth.access_point), validator::format_time(truth.start), truth.verdict,
      truth.step ? fmt::format(R"("{}")", name_of(*truth.step)) : "null", truth.duration.count(), truth.failures);
}

}  // namespace traffic
