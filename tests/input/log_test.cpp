// Text logs, and the times in them.
#include <gmock/gmock.h>

#include "input/message_parser.hpp"
#include "input/time_parser.hpp"
#include "scratch_folder.hpp"
#include "transcript.hpp"

namespace input::testing {
namespace {

using namespace std::chrono_literals;
using std::chrono::sys_days;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

constexpr instant ten = sys_days{2025y / 3 / 4} + 10h;

selection by_patterns(std::vector<std::string> patterns) { return {key_time_note().fields, std::move(patterns)}; }

transcript read_log(std::string_view text, const selection& wanted) {
  const scratch_folder folder;
  reader in{folder.write("in", text), wanted};
  return drain(in);
}

TEST(patterns, each_field_comes_from_the_first_that_gives_it) {
  const selection wanted = by_patterns({R"(^(?P<Time>\d+) )", R"(user (?P<key>\S+) left => note=bye)",
                                        R"(user (?P<key>\S+)(?: says (?P<note>.*))?)", "user => note=other"});
  EXPECT_EQ(read_log("1 user a left\r\n\n2 user b says hi \n3 noise \xFF\n{\"x\": user c\n5 user d", wanted),
            (transcript{"a|1|bye", "b|2|hi", "||", "5: no value for \"time\"", "d|5|other"}));
  EXPECT_EQ(read_log("\x1B[1;31m1\x1B[m\x1B[K user\u00A0a left", wanted), transcript{"a|1|bye"});
  message_parser messages{wanted};
  ASSERT_TRUE(messages.parse("1 user a left\n"));
  EXPECT_EQ(joined(messages.values()), "a|1|bye");
}

TEST(patterns, never_cut_a_value_at_a_byte_that_is_not_utf_8) {
  const selection wanted = by_patterns({R"(^(?P<time>\d+) (?P<key>\S+))", ".* left$ => note=bye"});
  EXPECT_EQ(read_log("1 m\xFCller\n2 müller in K\xF6ln left\n3 \xE2\x82\n", wanted),
            (transcript{"1: \"m\uFFFDller\" is not UTF-8; save the file as UTF-8", "müller|2|bye",
                        "3: \"\uFFFD\uFFFD\" is not UTF-8; save the file as UTF-8"}));
}

TEST(patterns, are_checked_before_anything_is_read) {
  EXPECT_THAT([] { read_log("", by_patterns({"(?P<key>"})); }, ThrowsMessage<error>(HasSubstr("missing )")));
  EXPECT_THAT([] { read_log("", by_patterns({"(?P<key>.)"})); }, ThrowsMessage<error>(HasSubstr("(?P<time>")));
  EXPECT_THAT([] { read_log("\x1F\x8B", by_patterns({"(?P<key>.)(?P<time>.)"})); },
              ThrowsMessage<error>(HasSubstr("zcat")));
  EXPECT_THAT([] { read_log("Mar  4 10:00:00 host sshd: hello\n", key_time_note()); },
              ThrowsMessage<error>(HasSubstr("--pattern")));
}

TEST(patterns, a_log_can_be_resumed) {
  const scratch_folder folder;
  const std::string path = folder.write("in", "a 1\nb 2\n");
  const selection wanted = by_patterns({R"((?P<key>\w) (?P<time>\d))"});
  reader first{path, wanted, {.resumable = true}};
  ASSERT_EQ(first.next(), status::record);
  reader second{path, wanted, {.resume_at = first.position()}};
  EXPECT_EQ(drain(second), transcript{"b|2|"});
}

TEST(reader, joins_fields) {
  const selection wanted{{{"Date+Time"}, {"time"}}};
  EXPECT_EQ(read_log("time,date\n10:00:00,2025-03-04\n", wanted), transcript{"2025-03-04 10:00:00|10:00:00"});
  EXPECT_EQ(read_log(R"({"date":"d","time":"t"})", wanted), transcript{"d t|t"});
  EXPECT_EQ(read_log("Date+Time,time\nx,y\n", wanted), transcript{"x|y"});
  EXPECT_THROW(read_log("day,time\nx,y\n", wanted), error);
}

TEST(reader, reads_zeek_logs_even_when_joined) {
  const std::string start = "#separator \\x09\n#path\tdns\n#open\t2025-03-04-10-00-00\n";
  EXPECT_EQ(
      read_log(start + "#fields\ttime\tkey\tnote\n#types\ttime\taddr\tstring\n1\ta\t\"x\n2\tb\t-\n#close\t2025\n" +
                   start + "#fields\tkey\tmore\ttime\n#types\taddr\tcount\ttime\nc\t-\t3\n#close\t2025\n",
               key_time_note()),
      (transcript{"a|1|\"x", "b|2|", "c|3|"}));
}

TEST(reader, lists_the_members_of_a_line_that_lacks_one) {
  EXPECT_EQ(read_log(R"({"mac":"a","time":1,"meta":{"ap":2},"tags":[3]})", key_time_note()),
            transcript{R"x(1: no value for "key" (--key-field); the line has "mac", "time", "meta.ap")x"});
}

TEST(time_parser, reads_the_times_of_well_known_logs) {
  struct sample {
    const char* log;
    const char* text;
    const char* format = "";
    std::chrono::microseconds fraction{};
  };
  for (const auto& [log, text, format, fraction] : std::initializer_list<sample>{
           {"syslog", "Mar  4 10:00:00"},
           {"journalctl", "Mar 04 10:00:00.250000", "", 250ms},
           {"ctime", "Tue Mar  4 10:00:00 2025"},
           {"date", "Tue Mar  4 10:00:00 UTC 2025"},
           {"git", "Tue Mar 4 11:00:00 2025 +0100"},
           {"RFC 2822", "Tue, 04 Mar 2025 11:00:00 +0100 (CET)"},
           {"JavaScript", "Tue Mar 04 2025 11:00:00 GMT+0100 (Central European Standard Time)"},
           {"Go", "2025-03-04 11:00:00.25 +0100 CET", "", 250ms},
           {"Apache and nginx access", "04/Mar/2025:11:00:00 +0100"},
           {"Apache error", "Tue Mar 04 10:00:00.250000 2025", "", 250ms},
           {"a colon after the date", "2025-03-04:9:00:00-01:00"},
           {"nginx error", "2025/03/04 10:00:00"},
           {"Zookeeper and Hadoop", "2025-03-04 10:00:00,250", "", 250ms},
           {"Tomcat", "04-Mar-2025 10:00:00.250", "", 250ms},
           {"HDFS", "250304 100000", "%y%m%d %H%M%S"},
           {"Spark", "25/03/04 10:00:00", "%y/%m/%d %H:%M:%S"},
           {"Android", "03-04 10:00:00.250", "%m-%d %H:%M:%S.%f", 250ms},
           {"glog", "0304 10:00:00.250000", "%m%d %H:%M:%E*S", 250ms},
           {"Blue Gene/L", "2025-03-04-10.00.00.250000", "%Y-%m-%d-%H.%M.%S.%f", 250ms},
           {"Proxifier", "03.04 10:00:00", "%m.%d %T"},
           {"ISO 8601, basic", "20250304T110000+0100", "%Y%m%dT%H%M%S%z"}}) {
    time_parser parser{{.format = format, .year = 2025}};
    EXPECT_EQ(parser.parse(text), ten + fraction) << log << ": " << parser.problem();
  }
}

TEST(time_parser, a_format_keeps_the_rules_of_zones_and_ranges) {
  time_parser berlin{{.timezone = "Europe/Berlin", .format = "%Y%m%d %H%M%S"}};
  EXPECT_EQ(berlin.parse("20250304 110000"), ten);
  EXPECT_EQ(berlin.parse("20251026 023000"), sys_days{2025y / 10 / 26} + 30min);
  for (const char* text : {"20250330 023000", "99990101 000000", "20250230 000000", "1741082400"}) {
    EXPECT_EQ(berlin.parse(text), std::nullopt) << text;
  }
  EXPECT_EQ(time_parser({.timezone = "Europe/Berlin", .format = "%s"}).parse("1741082400"), ten);
  EXPECT_THROW(time_parser({.format = "%H%M%S"}), error);
}

TEST(time_parser, is_told_whether_a_short_fraction_is_decimals_or_milliseconds) {
  const auto read_by = [](const std::string& fraction, const std::string& digits) {
    return time_parser({.format = "%d.%m.%y %T." + fraction + " %z"}).parse("04.03.25 10:00:00." + digits + " +0000");
  };
  for (const char* fraction : {"%f", "%L", "%E*f"}) {
    EXPECT_EQ(read_by(fraction, "500"), ten + 500ms);
    EXPECT_EQ(read_by(fraction, "050"), ten + 50ms);
    EXPECT_EQ(read_by(fraction, "0"), ten);
  }
  EXPECT_EQ(read_by("%f", "5"), std::nullopt);
  EXPECT_EQ(read_by("%f", "50"), std::nullopt);
  EXPECT_EQ(read_by("%L", "5"), ten + 5ms);
  EXPECT_EQ(read_by("%L", "50"), ten + 50ms);
  EXPECT_EQ(read_by("%E*f", "5"), ten + 500ms);
}

TEST(time_parser, a_log_with_no_years_may_cross_new_year_out_of_order) {
  time_parser parser{{.year = 2023}};
  EXPECT_EQ(parser.parse("Dec 31 23:59:58"), sys_days{2024y / 1 / 1} - 2s);
  EXPECT_EQ(parser.parse("Jan  1 00:00:01"), sys_days{2024y / 1 / 1} + 1s);
  EXPECT_EQ(parser.parse("Dec 31 23:59:59"), sys_days{2024y / 1 / 1} - 1s);
  EXPECT_EQ(parser.parse("Feb 29 00:00:00"), sys_days{2024y / 2 / 29});
  EXPECT_EQ(parser.parse("Sep  1 00:00:00"), sys_days{2024y / 9 / 1});
  EXPECT_EQ(time_parser({.year = 2025}).parse("Feb 29 00:00:00"), std::nullopt);

  const instant now = std::chrono::system_clock::now();
  const instant recent = time_parser{}.parse("Jul  1 00:00:00").value();
  EXPECT_TRUE(recent < now + 3 * 24h && recent > now - 366 * 24h);
}

TEST(time_parser, a_number_that_looks_like_a_date_is_no_count_of_seconds) {
  time_parser parser;
  for (const char* text : {"45720.4166666667", "45721.375", "45722", "235958", "000001", "20250304", "202503041000"}) {
    EXPECT_EQ(parser.parse(text), std::nullopt) << text;
    EXPECT_THAT(std::string{parser.problem()}, HasSubstr("--time-unit"));
  }
  // In a file that counts from the start of a run, such numbers come by and by.
  for (const int seconds : {7, 45'722, 235'958})
    EXPECT_EQ(parser.parse(std::to_string(seconds)), instant{seconds * 1s});
}

TEST(duration, is_said_as_people_say_it) {
  for (const auto& [exact, said] : {std::pair{"0", "0 s"},
                                    {"999.7ms", "1 s"},
                                    {"4.544s", "4.54 s"},
                                    {"60s", "1 min"},
                                    {"90s", "90 s"},
                                    {"670.534726s", "11.2 min"},
                                    {"36h", "36 h"},
                                    {"4492800.001s", "52 d"}}) {
    EXPECT_EQ(roughly(parse_duration(exact)), said);
  }
}

}  // namespace
}  // namespace input::testing
