// What the summary and the report say is wrong: with an access point, a clock, the delay or the log.
#include <random>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "harness.hpp"

namespace harness {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::Each;
using testing::HasSubstr;
using testing::Not;
using testing::SizeIs;

class diagnosis : public testing::Test {
  scratch_folder folder_;
};

constexpr const char* full_header = "client,time,step,result,ap\n";
constexpr int first_second = 1'741'082'400;

/// An attempt each 6 s, at twenty access points in turn. One in fifty has a wrong password. From the attempt
/// `dead_from` on, nobody gets an address at ap-07, and no failure is logged for that.
std::string campus(int dead_from, unsigned seed = 1) {
  std::mt19937 random(seed);
  std::string text = full_header;
  for (int i = 0; i < 4000; ++i) {
    const bool is_dead = i % 20 == 7 && i >= dead_from;
    const bool mistypes = i % 20 != 7 && random() % 50 == 0;
    const std::string start = fmt::format("c{},{},", i, first_second + 6 * i);
    text += fmt::format("{0}assoc,ok,ap-{1:02}\n{0}auth,{2},\n", start, i % 20, mistypes ? "fail" : "ok");
    if (!is_dead && !mistypes) text += fmt::format("{0}dhcp,ok,\n{0}dns,ok,\n", start);
  }
  return text;
}

TEST_F(diagnosis, names_first_the_access_point_where_nobody_gets_an_address) {
  // One failure in one attempt is as high a share, and proves nothing.
  const ending end = validate({"--report=page"}, campus(0) + "once,1741082400,auth,fail,ap-99\n");
  const std::string page = read_file("page");
  EXPECT_EQ(page.substr(page.find("ap-"), 5), "ap-07");
  EXPECT_LT(page.find(">ap-07<"), page.find(">ap-99<"));
  for (const std::string& text : {end.err, page}) {
    EXPECT_THAT(text, AllOf(ContainsRegex("ap-07.{1,6} where 200 of 200 attempts did not connect .100%, against "
                                          "[12][.0-9]*% elsewhere., mostly at dhcp"),
                            Not(HasSubstr("stand out"))));
  }
}

TEST_F(diagnosis, says_when_that_began) {
  // The first to miss is attempt 3007, five hours and 42 s after ten.
  EXPECT_THAT(validate({"--report=page"}, campus(3000)).err, HasSubstr("It began at 2025-03-04 15:00 UTC"));
}

TEST_F(diagnosis, blames_no_access_point_for_chance) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    EXPECT_THAT(validate({}, campus(4000, seed)).err, AllOf(HasSubstr("Judged"), Not(HasSubstr("worst")))) << seed;
  }
}

TEST_F(diagnosis, lists_the_clients_that_most_often_did_not_connect) {
  std::string input = campus(4000);
  for (int hour = 0; hour < 7; ++hour)
    input += fmt::format("doorbell,{},auth,fail,ap-03\n", first_second + 3600 * hour);
  ASSERT_EQ(validate({"--report=page"}, input).status, 0);
  const std::string page = read_file("page");
  const std::string rows = page.substr(page.find("<tbody>", page.find("The clients that most often")));
  EXPECT_THAT(split_lines(rows).at(1), ContainsRegex(">doorbell<.*>ap-03<.*>7<.*>auth<"));
}

TEST_F(diagnosis, the_report_names_its_input_and_leads_with_the_access_points) {
  write_file("<b>.log", read_file(SERIATE_SOURCE_DIR "/tests/input/logs/logread.log"));
  ASSERT_EQ(validate({"--logs", "openwrt", "<b>.log", "--report", "page"}).status, 0);
  const std::string page = read_file("page");
  EXPECT_THAT(page, AllOf(HasSubstr("from &#60;b&#62;.log, 2025-03-04 10:00 to 2025-03-04 10:05 UTC"),
                          HasSubstr(">phy0-ap0<"), Not(HasSubstr("<b>"))));
  EXPECT_LT(page.find("Failures by access point"), page.find("Failures by step"));
}

TEST_F(diagnosis, names_a_slow_gateway_and_the_shift_that_mends_it) {
  std::string radio = full_header;
  std::string gateway = full_header;
  for (int i = 0; i < 50; ++i) {
    radio += fmt::format("c{0},{1},assoc,ok,hall\nc{0},{1}.1,auth,ok,hall\n", i, first_second + 60 * i);
    gateway += fmt::format("c{0},{1}.4,dhcp,ok,\nc{0},{1}.5,dns,ok,\n", i, first_second + 60 * i - 1);
  }
  write_file("radio", radio);
  write_file("gateway", gateway);
  for (const lines& command : {lines{"radio", "gateway"}, lines{"radio", "gateway", "--max-delay=5s"}}) {
    EXPECT_THAT(validate(command).err, AllOf(HasSubstr("50 incomplete attempts lack a step that came just before them"),
                                             HasSubstr("try --shift gateway=1s")));
    for (const char* shift : {"--shift=gateway=1s", "--shift=radio=-1s"}) {
      const ending mended = validate(command + lines{shift});
      EXPECT_THAT(fields(mended.out, {"verdict"}), AllOf(SizeIs(50), Each("success")));
      EXPECT_THAT(mended.err, Not(HasSubstr("--shift")));
    }
  }
}

TEST_F(diagnosis, of_too_short_a_delay_names_one_that_does_and_blames_no_clock) {
  generate({"--events=200000", "--csv", "-o", "in"});
  const lines held = sorted(split_lines(validate({"in"}).out));
  for (const char* delay : {"--max-delay=0s", "--max-delay=2s"}) {
    const std::string summary = validate({"in", delay}).err;
    EXPECT_THAT(summary, AllOf(HasSubstr("came later than --max-delay"), Not(HasSubstr("The clock of"))));
    const std::size_t start = summary.rfind("--max-delay ") + 12;
    const ending again = validate({"in", "--max-delay", summary.substr(start, summary.find(" would do") - start)});
    EXPECT_THAT(again.err, Not(HasSubstr("came later")));
    EXPECT_TRUE(sorted(split_lines(again.out)) == held);
  }
}

TEST_F(diagnosis, shows_the_commonest_kinds_of_skipped_line) {
  std::string log = "Mar  4 10:00:00 attic hostapd: wlan0: AP-STA-CONNECTED 02:00:5e:10:00:01\n";
  for (int i = 10; i < 40; ++i) {
    log += fmt::format("Mar  4 10:00:{0} attic dnsmasq-dhcp[{0}]: DHCPOFFER(br0) 192.0.2.{0} 02:00:5e:10:00:{0}\n", i);
    if (i % 3 == 0) log += fmt::format("Mar  4 10:00:{0} attic dropbear[{0}]: Child connection from 192.0.2.{0}\n", i);
  }
  const ending end = validate({"--logs=openwrt"}, log);
  EXPECT_EQ(end.status, 0);
  EXPECT_THAT(end.err, ContainsRegex("40 skipped[^\n]*\n *30 [^\n]*DHCPOFFER[^\n]*\n *10 [^\n]*Child connection"));
  EXPECT_THAT(end.err, Not(HasSubstr("--"))) << "a preset leaves no flag to suggest";
}

TEST_F(diagnosis, of_a_log_in_which_no_line_fits_is_an_error_that_shows_a_line) {
  const ending end =
      validate({"--logs=meraki"}, "Mar  4 10:00:00 pi hostapd: wlan0: AP-STA-CONNECTED 02:00:5e:10:00:01\n");
  EXPECT_EQ(end.status, 2);
  EXPECT_THAT(end.err, AllOf(HasSubstr("AP-STA-CONNECTED"), HasSubstr("nothing was judged"), Not(HasSubstr("--"))));
}

}  // namespace
}  // namespace harness
