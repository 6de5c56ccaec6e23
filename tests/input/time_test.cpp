#include <gmock/gmock.h>

#include <array>
#include <ctime>
#include <random>
#include <vector>

#include "input/field.hpp"
#include "input/time_parser.hpp"

namespace input {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;

constexpr instant ten = instant{1'741'082'400s};  // 2025-03-04T10:00:00Z

void expect_time(std::string_view text, instant expected, const time_options& options = {}) {
  time_parser parser{options};
  const std::optional<instant> found = parser.parse(text);
  ASSERT_TRUE(found) << parser.problem();
  EXPECT_EQ(found->time_since_epoch().count(), expected.time_since_epoch().count()) << text;
}

void expect_refusal(std::string_view text, const char* cause, const time_options& options = {}) {
  time_parser parser{options};
  EXPECT_FALSE(parser.parse(text)) << text;
  EXPECT_THAT(std::string{parser.problem()}, HasSubstr(cause));
}

TEST(time_parser, reads_each_spelling) {
  for (const char* text : {"2025-03-04T10:00:00Z",
                           "2025-03-04t10:00:00z",
                           " 2025-03-04 10:00:00 ",
                           "2025-03-04T15:30:00+05:30",
                           "2025-03-04T11:00:00.000+0100",
                           "2025-03-04 05:00:00-05",
                           "2025-03-04 10:00:00 UTC",
                           "2025/3/4 10:00:00",
                           "04.03.2025 10:00:00",
                           "4 Mar 2025 10:00:00 GMT",
                           "04/Mar/2025:10:00:00 +0000",
                           "March 4, 2025, 10:00:00 AM",
                           "2025-03-04 12:00:00\u202FPM GMT+2",
                           "2025-03-04 12:00:00 am -10:00",
                           "1741082400",
                           "1741082400000",
                           "1741082400000000",
                           "1741082400000000000",
                           "1741082400.0",
                           "1.741082400E+09",
                           "17410824000e-1"}) {
    expect_time(text, ten);
  }
}

TEST(time_parser, reads_a_time_alike_whatever_came_before) {
  const time_options options{.timezone = "Europe/Berlin", .year = 2025};
  time_parser parser{options};
  std::mt19937 random{1};
  const auto one_of = [&](std::initializer_list<const char*> texts) {
    return std::data(texts)[random() % texts.size()];
  };
  std::string start;
  for (int round = 0; round < 3000; ++round) {
    if (round % 50 == 0)
      start = one_of({"2025-03-04T10:00:", "2025-03-30 01:59:", "2025-03-30 02:00:", "Mar  4 9:59:"});
    const std::string text = start + one_of({"00", "07", "59", "60", "61", "5", "5x", "123"}) +
                             one_of({"", "", ".5", ",123456789012", ".", ":10"}) +
                             one_of({"", "", "Z", "z", " ", "+02:00", " PM", " am", " 2024"});
    EXPECT_EQ(parser.parse(text), time_parser{options}.parse(text)) << text;
  }
}

TEST(time_parser, keeps_fractions_to_the_nanosecond) {
  for (const char* text :
       {"2025-03-04T10:00:00.123456789Z", "2025-03-04 10:00:00,123456789", "1741082400.123456789",
        "2025-03-04T10:00:00.1234567899999999999999999Z", "1741082400,123456789", "1741082400123.456789",
        "1741082400123456.7899", "1741082400123456789", "1.741082400123456789e9"}) {
    expect_time(text, ten + 123'456'789ns);
  }
  expect_time("-1.5", instant{-1500ms});
  expect_time("1969-12-31T23:59:58.5Z", instant{-1500ms});
  expect_time("2016-12-31T23:59:60.5Z", instant{1'483'228'800s});
}

TEST(time_parser, takes_the_unit_from_the_size_unless_told) {
  expect_time("0", instant{});
  expect_time("100000000000", instant{100'000'000s});
  expect_time("1500", instant{1500ms}, {.time_unit = "ms"});
  expect_time("1500", instant{1500us}, {.time_unit = "µs"});
  expect_refusal("1741082400000", "outside the years", {.time_unit = "s"});
  for (const char* text : {"99999999999", "9999999999999999999", "18446744073709551617", "-9223372036854775808",
                           "0001-01-01T00:00:00Z", "9999-12-31T23:59:59Z"}) {
    expect_refusal(text, "outside the years");
  }
}

TEST(time_parser, uses_the_zone_only_without_an_offset) {
  const time_options berlin{.timezone = "Europe/Berlin"};
  expect_time("2025-03-04 11:00:00", ten, berlin);
  expect_time("2025-04-04 12:00:00", ten + 31 * 24h, berlin);
  expect_time("2025-03-04T10:00:00Z", ten, berlin);
  expect_time("2025-03-04 06:30:00", ten, {.timezone = "-03:30"});
  expect_refusal("2025-03-30 02:30:00", "went forward", berlin);
  expect_refusal("2025-10-26 02:30:00", "ambiguous", berlin);
  EXPECT_THROW(time_parser({.timezone = "Europe/Atlantis"}), error);
  EXPECT_THROW(time_parser({.time_unit = "days"}), error);
  EXPECT_THROW(time_parser({.date_order = "ydm"}), error);
}

TEST(time_parser, takes_an_abbreviation_that_the_zone_uses) {
  const time_options new_york{.timezone = "America/New_York"};
  const instant change = std::chrono::sys_days{2025y / 11 / 2} + 6h;
  expect_time("Mar 4, 2025, 5:00:00 AM EST", ten, new_york);
  expect_time("Sun Nov  2 01:30:00 EDT 2025", change - 30min, new_york);
  expect_time("2025-11-02 01:30:00 est", change + 30min, new_york);
  for (const char* text : {"2025-03-04 10:00:00 EDT", "2025-03-04 10:00:00 CET"})
    expect_refusal(text, "abbreviation", new_york);
}

TEST(time_parser, tells_the_hour_that_comes_twice_by_the_order_of_the_lines) {
  const instant change = std::chrono::sys_days{2025y / 10 / 26} + 1h;
  using line = std::pair<const char*, std::chrono::seconds>;
  const std::vector<line> sparse{{"01:50:00", -70min}, {"02:30:00", -30min}, {"02:10:00", 10min}, {"02:50:00", 50min}};
  const std::vector<line> disordered{{"01:59:59", -3601s}, {"02:59:58", -2s},  {"02:00:01", 1s},
                                     {"02:59:59", -1s},    {"02:00:02", 2s},   {"02:40:00", 40min},
                                     {"03:00:01", 3601s},  {"02:59:59", 3599s}};
  for (const auto& log : {sparse, disordered}) {
    time_parser parser{{.timezone = "Europe/Berlin"}};
    for (const auto& [clock, since_change] : log) {
      EXPECT_EQ(parser.parse(std::string{"2025-10-26 "} + clock), change + since_change) << clock;
    }
  }
}

TEST(time_parser, never_guesses_the_order_of_a_date) {
  expect_refusal("03/04/2025 10:00:00", "--date-order");
  expect_refusal("03/04/2025", "ambiguous");
  expect_refusal("03/04/25 10:00:00", "ambiguous");
  expect_time("03/04/2025 10:00:00", ten, {.date_order = "mdy"});
  expect_time("04/03/2025 10:00:00", ten, {.date_order = "dmy"});
  expect_time("03/14/2025 10:00:00", ten + 10 * 24h);
  expect_time("14/03/2025 10:00:00", ten + 10 * 24h);
  expect_refusal("14/03/2025 10:00:00", "does not exist", {.date_order = "mdy"});
}

TEST(time_parser, names_what_is_wrong) {
  for (const char* text : {"1.74E+12", "1,74108E+09", "2025-03-04 10:00", "2025-03-04"})
    expect_refusal(text, "rounded");
  for (const char* text : {"1,741,082,400", "1.741.082.400,5", "1\u00A0741", "1,234"})
    expect_refusal(text, "thousands");
  for (const char* text :
       {"2025-02-29T10:00:00Z", "2025-13-04T10:00:00Z", "2025-03-04T24:00:00Z", "2025-03-04 13:00:00 PM"}) {
    expect_refusal(text, "does not exist");
  }
  expect_refusal("45720.41667", "spreadsheet");
  expect_time("45720.41667", instant{45'720'416'670us}, {.time_unit = "s"});
  expect_refusal("2025-03-04 10:00:00 CST", "abbreviation");
  for (const char* text : {"", "NaN", "12abc", "-", "2025-03-04T10:00:00.Z", "2025-03-04T10:00:00+25:00", "10:00:00",
                           "2025-03-04T10:0x:00Z"}) {
    expect_refusal(text, "neither");
  }
  expect_refusal("\x1B[31m", R"("\x1b[31m")");
}

TEST(time_parser, agrees_with_the_c_library) {
  std::mt19937_64 random{1};
  time_parser parser;
  std::time_t seconds = 0;
  for (int i = 0; i < 20'000; ++i) {
    // Runs of nearby times, as in a log.
    seconds =
        i % 10 == 0 ? std::uniform_int_distribution<std::time_t>{-9'000'000'000, 9'000'000'000}(random) : seconds + 17;
    std::tm parts{};
    std::array<char, 32> text{};
    std::strftime(text.data(), text.size(), "%FT%TZ", ::gmtime_r(&seconds, &parts));
    ASSERT_EQ(parser.parse(text.data()), instant{std::chrono::seconds{seconds}}) << text.data();
    ASSERT_EQ(parser.parse(std::to_string(seconds)), instant{std::chrono::seconds{seconds}}) << seconds;
  }
}

TEST(duration, is_read_exactly) {
  EXPECT_EQ(parse_duration("0"), 0s);
  EXPECT_EQ(parse_duration("10ms"), 10ms);
  EXPECT_EQ(parse_duration("670.534726 s"), 670'534'726us);
  EXPECT_EQ(parse_duration("1h30m"), 90min);
  EXPECT_EQ(parse_duration(".5min"), 30s);
  for (const char* text : {"", "30", "s", "-1s", "1 fortnight", "0.5ns", "300000d", "100000d 100000d", "1s5"}) {
    EXPECT_THROW(std::ignore = parse_duration(text), error) << text;
  }
}

TEST(duration, is_written_exactly) {
  for (const char* text :
       {"0 s", "7 ns", "1.5 µs", "250 ms", "4.544 s", "90 s", "3 min", "25 h", "2 d", "9223372036.854775807 s"}) {
    EXPECT_EQ(format_duration(parse_duration(text)), text);
  }
}

}  // namespace
}  // namespace input
