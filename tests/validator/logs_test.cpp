// The logs that people have, files that are easy to misread, and the report.
#include <fcntl.h>
#include <sys/stat.h>

#include <array>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "harness.hpp"
#include "state/histogram.hpp"

namespace harness {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class logs : public testing::Test {
  scratch_folder folder_;
};

const std::string samples = SERIATE_SOURCE_DIR "/tests/input/logs/";

lines verdicts_of(const lines& arguments, const lines& names, std::string_view input = "") {
  const ending end = validate(arguments, input);
  EXPECT_EQ(end.status, 0) << end.err;
  return fields(end.out, names);
}

TEST_F(logs, openwrt_as_logread_prints_it) {
  EXPECT_THAT(verdicts_of({"--logs", "openwrt", samples + "logread.log"}, {"client", "ap", "verdict", "step"}),
              ElementsAre("02:00:5e:10:00:01 phy0-ap0 success null", "02:00:5e:10:00:02 phy1-ap0 failed auth",
                          "02:00:5e:10:00:02 phy1-ap0 success null", "02:00:5e:10:00:03 phy0-ap0 failed dhcp",
                          "02:00:5e:10:00:04 phy1-ap1 failed auth", "02:00:5e:10:00:05 phy0-ap0 failed assoc"));
}

TEST_F(logs, openwrt_under_each_prefix) {
  for (const auto& [prefix, expected] : std::initializer_list<std::pair<const char*, const char*>>{
           {"Tue Mar  4 10:00:00 2025 [1741082400.250] daemon.notice hostapd: ", "wlan0 2025-03-04T10:00:00.250Z"},
           {"[Mar 4, 2025, 11:00:00 AM GMT+1] daemon.notice: hostapd: ", "wlan0 2025-03-04T10:00:00.000Z"},
           {"Mar  4 10:00:00 attic hostapd: ", "attic 2025-03-04T10:00:00.000Z"},
           {"Mar 04 10:00:00 attic hostapd[512]: ", "attic 2025-03-04T10:00:00.000Z"},
           {"Mar  4 10:00:00 attic daemon.notice hostapd: ", "attic 2025-03-04T10:00:00.000Z"},
           {"<29>Mar  4 10:00:00 attic hostapd: ", "attic 2025-03-04T10:00:00.000Z"},
           {"2025-03-04T11:00:00.250000+01:00 attic hostapd: ", "attic 2025-03-04T10:00:00.250Z"},
           {"<29>1 2025-03-04T10:00:00Z attic hostapd - - - ", "attic 2025-03-04T10:00:00.000Z"}}) {
    EXPECT_THAT(verdicts_of({"--logs", "openwrt", "--year", "2025"}, {"ap", "start"},
                            fmt::format("{}wlan0: AP-STA-CONNECTED 02:00:5e:10:00:01\n", prefix)),
                ElementsAre(expected))
        << prefix;
  }
  const ending end = validate({"--logs", "openwrt"}, "wlan0: AP-STA-CONNECTED 02:00:5e:10:00:01\n");
  EXPECT_THAT(end.err, HasSubstr(R"(no value for "time")"));
}

TEST_F(logs, meraki_with_and_without_a_gateway) {
  const lines command{"--logs", "meraki", samples + "meraki.log"};
  const lines names{"client", "ap", "verdict", "step"};
  EXPECT_THAT(verdicts_of(command, names),
              ElementsAre("02:00:5e:10:00:01 lobby success null", "02:00:5e:10:00:02 cafe failed auth",
                          "1003 cafe failed auth", "02:00:5e:10:00:04 lobby success null"));
  EXPECT_EQ(verdicts_of(command + lines{"--steps", "assoc+auth,dhcp"}, names).back(),
            "02:00:5e:10:00:04 lobby failed dhcp");
}

TEST_F(logs, a_preset_may_be_a_file) {
  write_file("shop.flags",
             "# Orders\r\n--steps order,pay\r\n--pattern ^(?P<time>\\d+) (?P<client>\\w+) (?P<step>\\w+)\r\n");
  EXPECT_THAT(verdicts_of({"--logs", "shop.flags"}, {"verdict"}, "1 a order\n2 a pay\n"), ElementsAre("success"));
  write_file("wrong.flags", "--stpes order\n");
  EXPECT_THAT(validate({"--logs", "wrong.flags"}).err, HasSubstr("--stpes"));
  EXPECT_THAT(validate({"--logs", "unifi"}).err, HasSubstr("is not openwrt, meraki or a file"));
}

TEST_F(logs, an_attempt_may_cross_new_year_and_files) {
  write_file("messages.1", "Dec 31 23:59:59 attic hostapd: wlan0: STA 02:00:5e:10:00:01 IEEE 802.11: associated\n");
  write_file("messages",
             "Jan  1 00:00:00 attic hostapd: wlan0: AP-STA-CONNECTED 02:00:5e:10:00:01\n"
             "Jan  1 00:00:01 gate dnsmasq-dhcp[1]: DHCPACK(lan) 192.0.2.9 02:00:5e:10:00:01\n");
  const std::array<timespec, 2> january_2021{{{1'610'000'000, 0}, {1'610'000'000, 0}}};
  for (const char* name : {"messages.1", "messages"}) ::utimensat(AT_FDCWD, name, january_2021.data(), 0);
  const lines command{"--logs", "openwrt", "messages.1", "messages"};
  const lines names{"start", "verdict", "duration_ms"};
  EXPECT_THAT(verdicts_of(command, names), ElementsAre("2020-12-31T23:59:59.000Z success 2000"));
  EXPECT_THAT(verdicts_of(command + lines{"--year", "2015"}, names),
              ElementsAre("2015-12-31T23:59:59.000Z success 2000"));
}

TEST_F(logs, a_flag_must_name_a_field_that_some_file_has) {
  write_file("a.csv", "client,time,step,status\na,1,auth,ok\n");
  write_file("b.jsonl", R"({"client":"a","time":2,"step":"assoc","meta":{"radio":5}})");
  for (const lines& files : {lines{"a.csv"}, lines{"b.jsonl"}, lines{"a.csv", "b.jsonl"}}) {
    const ending end = validate(files + lines{"--result-field", "staus"});
    EXPECT_EQ(end.status, 2);
    EXPECT_EQ(end.out, "");
    EXPECT_THAT(end.err, AllOf(HasSubstr(R"(no line has "staus" (--result-field))"), HasSubstr(R"("time", "step")")));
  }
  EXPECT_EQ(validate({"a.csv", "b.jsonl", "--result-field", "status", "--ap-field", "meta.radio"}).status, 0);
}

TEST_F(logs, a_failure_under_another_name_is_no_success) {
  for (const char* input :
       {"client,time,step,status\na,1,auth,Failed\n", R"({"client":"a","time":1,"step":"auth","status":"Failed"})"}) {
    const ending end = validate({"--steps", "auth"}, input);
    EXPECT_EQ(end.out, "");
    EXPECT_THAT(end.err, AllOf(HasSubstr(R"("status" is "Failed")"), HasSubstr("--result-field")));
    EXPECT_THAT(verdicts_of({"--steps", "auth", "--result-field", "status"}, {"verdict"}, input),
                ElementsAre("failed"));
    EXPECT_THAT(verdicts_of({"--steps", "auth", "--result-field", ""}, {"verdict"}, input), ElementsAre("success"));
  }
  EXPECT_THAT(verdicts_of({"--steps", "auth"}, {"verdict"}, "before,client,time,step,result\nfailed,a,1,auth,\n"),
              ElementsAre("success"));
}

TEST_F(logs, attempts_may_take_months) {
  std::string input = "client,time,step\n";
  for (const int days : {50, 52, 334}) input += fmt::format("{0},0,order\n{0},{1},pay\n", days, days * 86'400);
  const ending end = validate({"--steps", "order,pay", "--gap", "365d"}, input);
  EXPECT_THAT(end.err, testing::ContainsRegex("3 success .* within 52(\\.[0-9])? d\n"));
}

TEST(histogram, has_every_percentile_within_two_in_a_hundred) {
  std::vector<validator::duration> spans;
  validator::histogram counted;
  for (validator::duration span = 1ns; span < 24h * 365 * 200; span += span / 7 + 1ns)
    counted.add(spans.emplace_back(span));
  for (std::size_t i = 0; i < spans.size(); ++i) {
    const auto found = counted.quantile((static_cast<double>(i) + 0.5) / static_cast<double>(spans.size()));
    EXPECT_LE(std::chrono::abs(found - spans[i]), spans[i] / 50) << i;
  }
}

TEST_F(logs, the_report_names_its_input_and_leads_with_the_failing_access_points) {
  write_file("<b>.log", read_file(samples + "logread.log"));
  ASSERT_EQ(validate({"--logs", "openwrt", "<b>.log", "--report", "page"}).status, 0);
  const std::string page = read_file("page");
  EXPECT_THAT(page, AllOf(HasSubstr("from &#60;b&#62;.log, 2025-03-04 10:00 to 2025-03-04 10:05 UTC"),
                          HasSubstr("The worst access point is phy0-ap0, where 2 of 3 attempts failed"),
                          Not(HasSubstr("<b>"))));
  EXPECT_LT(page.find("Failures by access point"), page.find("Failures by step"));
}

}  // namespace
}  // namespace harness
