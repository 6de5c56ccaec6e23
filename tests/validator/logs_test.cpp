// The logs that people have, and files that are easy to misread.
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
           {"<29>1 2025-03-04T10:00:00Z attic hostapd - - - ", "attic 2025-03-04T10:00:00.000Z"},
           {"97 <29>1 2025-03-04T10:00:00Z attic hostapd 512 - [meta x=\"1\"] ", "attic 2025-03-04T10:00:00.000Z"},
           {"Tue Mar  4 10:00:00 2025 daemon.notice hostapd[512]: ", "wlan0 2025-03-04T10:00:00.000Z"},
           {"Mar  4 10:00:00 192.0.2.7 hostapd: ", "192.0.2.7 2025-03-04T10:00:00.000Z"},
           {"Mar  4 10:00:00 attic 02005e000001,U6-Lite-6.6.77: hostapd[9]: ", "attic 2025-03-04T10:00:00.000Z"},
           {"Mar  4 10:00:00 <daemon.notice> attic hostapd: ", "attic 2025-03-04T10:00:00.000Z"},
           {"Mar  4 2025 10:00:00 attic hostapd: ", "attic 2025-03-04T10:00:00.000Z"},
           {"syslog.1:Mar  4 10:00:00 attic hostapd: ", "attic 2025-03-04T10:00:00.000Z"},
           {"2025-03-04 10:00:00\tDaemon.Notice\tattic\thostapd: ", "attic 2025-03-04T10:00:00.000Z"},
           {"2025-03-04T11:00:00+0100 attic hostapd[512]: ", "attic 2025-03-04T10:00:00.000Z"},
           {"Tue 2025-03-04 10:00:00 UTC attic hostapd[512]: ", "attic 2025-03-04T10:00:00.000Z"},
           {"1741082400.250000 attic hostapd[512]: ", "attic 2025-03-04T10:00:00.250Z"},
           {"1741082400.250000: ", "wlan0 2025-03-04T10:00:00.250Z"}}) {
    EXPECT_THAT(verdicts_of({"--logs", "openwrt", "--year", "2025"}, {"ap", "start"},
                            fmt::format("{}wlan0: AP-STA-CONNECTED 02:00:5e:10:00:01\n", prefix)),
                ElementsAre(expected))
        << prefix;
  }
  const ending end = validate({"--logs", "openwrt"}, "wlan0: AP-STA-CONNECTED 02:00:5e:10:00:01\n");
  EXPECT_THAT(end.err, HasSubstr(R"(no value for "time")"));
}

/// What `--logs openwrt` makes of some messages. Each starts with its second and its sender, and has MAC for the
/// client.
lines judged_messages(const lines& messages, const lines& flags = {}) {
  std::string log;
  for (std::string each : messages) {
    each.replace(each.find("MAC"), 3, "02:00:5e:10:00:01");
    const std::size_t space = each.find(' ');
    log += fmt::format("{:.3f} attic{}\n", 1'741'082'400 + std::stod(each), each.substr(space));
  }
  return verdicts_of(flags + lines{"--logs", "openwrt"}, {"verdict", "step"}, log);
}

const std::string dhcp_ack = "dnsmasq-dhcp[1]: DHCPACK(br-lan) 192.0.2.9 MAC laptop";

TEST_F(logs, debians_hostapd_shows_a_login_by_its_first_handshake) {
  const std::string station = "hostapd[700]: wlan0: STA MAC ";
  const std::string handshake = station + "WPA: pairwise key handshake completed (RSN)";
  const lines login{"0 " + station + "IEEE 802.11: associated", "0.1 " + handshake,
                    "0.2 " + station + "RADIUS: starting accounting session 0123456789ABCDEF"};
  const lines later{"60 " + handshake, "600 " + handshake, "1200 " + station + "IEEE 802.11: disassociated"};
  EXPECT_THAT(judged_messages(login + lines{"2 " + dhcp_ack} + later), ElementsAre("success null"));
  EXPECT_THAT(judged_messages(login + later, {"--steps=assoc+auth"}), ElementsAre("success null"));
  EXPECT_THAT(judged_messages({login[0], "4 " + station + "IEEE 802.11: disassociated"}),
              ElementsAre("incomplete auth"));
}

TEST_F(logs, a_change_of_band_is_one_attempt_whenever_the_old_radio_says_so) {
  for (const std::string second : {"0", "0.01", "0.04", "0.05"}) {
    EXPECT_THAT(judged_messages({"0 hostapd: phy0-ap0: STA MAC IEEE 802.11: associated (aid 1)",
                                 second + " hostapd: phy1-ap0: AP-STA-DISCONNECTED MAC",
                                 "0.04 hostapd: phy0-ap0: AP-STA-CONNECTED MAC auth_alg=open", "0.4 " + dhcp_ack}),
                ElementsAre("success null"))
        << second;
  }
}

TEST_F(logs, a_client_that_never_associates_is_seen) {
  for (const auto& [message, verdict] : std::initializer_list<std::pair<std::string, const char*>>{
           {"STA MAC IEEE 802.11: did not acknowledge authentication response", "failed assoc"},
           {"STA MAC IEEE 802.11: Station tried to associate with unknown SSID 'guest'", "failed assoc"},
           {"STA MAC IEEE 802.11: No WPA/RSN IE in association request", "failed assoc"},
           {"STA MAC IEEE 802.11: Could not add STA to kernel driver", "failed assoc"},
           {"Station MAC not allowed to authenticate", "failed assoc"},
           {"SAE: MAC indicates support for SAE H2E, but did not use it", "failed assoc"},
           {"CTRL-EVENT-SAE-UNKNOWN-PASSWORD-IDENTIFIER MAC", "failed auth"},
           {"AP-STA-POSSIBLE-PSK-MISMATCH MAC", "failed auth"},
           {"STA MAC IEEE 802.11: start SAE authentication (RX commit, status=0 (SUCCESS))", "incomplete assoc"},
           {"STA MAC IEEE 802.11: authenticated", "incomplete assoc"}}) {
    EXPECT_THAT(judged_messages({"0 hostapd: wlan0: " + message,
                                 "9 hostapd: wlan0: STA MAC IEEE 802.11: deauthenticated due to inactivity"}),
                ElementsAre(verdict))
        << message;
  }
}

TEST_F(logs, isc_dhcpd_and_dnsmasq) {
  for (const auto& [message, verdict] : std::initializer_list<std::pair<std::string, const char*>>{
           {"dhcpd[9]: DHCPACK on 192.0.2.9 to MAC (laptop) via eth0", "success null"},
           {"dhcpd[9]: DHCPNAK on 192.0.2.9 to MAC via eth0", "failed dhcp"},
           {"dhcpd[9]: DHCPDECLINE of 192.0.2.9 from MAC via eth0: abandoned", "failed dhcp"},
           {"dhcpd[9]: DHCPDISCOVER from MAC via eth0: network 192.0.2.0/24: no free leases", "failed dhcp"},
           {"dhcpd[9]: DHCPDISCOVER from MAC (laptop) via 192.0.2.1: unknown network segment", "failed dhcp"},
           {"dhcpd[9]: DHCPOFFER on 192.0.2.9 to MAC via eth0", "incomplete dhcp"},
           {"dnsmasq-dhcp[9]: DHCPDECLINE(br0) 192.0.2.9 MAC", "failed dhcp"},
           {"dnsmasq-dhcp[9]: DHCPDISCOVER(br0) 192.0.2.9 MAC no address available", "failed dhcp"}}) {
    EXPECT_THAT(judged_messages({"0 hostapd: wlan0: STA MAC IEEE 802.11: associated",
                                 "0 hostapd: wlan0: AP-STA-CONNECTED MAC", "1 " + message}),
                ElementsAre(verdict))
        << message;
  }
}

TEST_F(logs, a_flag_names_the_access_point_of_a_file_whose_lines_name_none) {
  write_file("one", "Tue Mar  4 10:00:00 2025 daemon.notice hostapd: wlan0: AP-STA-CONNECTED 02:00:5e:10:00:01\n");
  write_file("two",
             "Tue Mar  4 10:00:01 2025 daemon.notice hostapd: wlan0: AP-STA-CONNECTED 02:00:5e:10:00:02\n"
             "2025-03-04T10:00:02Z yard hostapd: wlan0: AP-STA-CONNECTED 02:00:5e:10:00:03\n");
  EXPECT_THAT(verdicts_of({"--logs=openwrt", "one", "two", "--file-ap", "two=hall"}, {"ap"}),
              ElementsAre("wlan0", "hall", "yard"));
  EXPECT_THAT(validate({"one", "--file-ap", "two=hall"}).err, HasSubstr("must start with the name of an input file"));
}

TEST_F(logs, local_times_are_read_by_the_zones_name_or_by_the_order_of_the_lines) {
  EXPECT_THAT(verdicts_of({"--logs=openwrt", "--timezone=America/New_York"}, {"start"},
                          "[Jun 27, 2025, 11:46:41 PM EDT] daemon.info: hostapd: wlan0: AP-STA-CONNECTED "
                          "02:00:5e:10:00:01\n"),
              ElementsAre("2025-06-28T03:46:41.000Z"));
  std::string log = "client,time,step\n";
  for (const char* time : {"01:50", "02:10", "02:50", "02:10", "02:50", "03:10"})
    log += fmt::format("c,2025-10-26 {}:00,auth\n", time);
  lines starts = verdicts_of({"--timezone=Europe/Berlin"}, {"start"}, log);
  for (std::string& start : starts) start = start.substr(11, 5);
  EXPECT_THAT(starts, ElementsAre("23:50", "00:10", "00:50", "01:10", "01:50", "02:10"));
}

TEST_F(logs, names_in_another_encoding_are_refused_and_never_merged) {
  const ending end = validate({"--steps=auth", R"(--pattern=^(?P<time>\d+) (?P<step>\w+) (?P<client>\S+))"},
                              "1741082400 auth m\xFCller\n1741082401 auth m\366bius\n1741082402 auth m\n");
  EXPECT_THAT(fields(end.out, {"client", "start"}), ElementsAre("m 2025-03-04T10:00:02.000Z"));
  EXPECT_THAT(end.err, AllOf(HasSubstr("is not UTF-8"), HasSubstr("2 malformed")));
}

TEST_F(logs, meraki_logs_one_802_1x_login_twice) {
  std::string log;
  for (const char* event : {"00.1 hall events type=association", "00.8 hall events type=8021x_eap_success",
                            "00.9 hall events type=8021x_auth", "50.0 hall events type=wpa_auth"}) {
    log += fmt::format("<134>1 17410824{} radio='1' vap='3' client_mac='02:00:5E:10:00:01' aid='111'\n", event);
  }
  EXPECT_THAT(verdicts_of({"--logs=meraki"}, {"ap", "verdict", "duration_ms"}, log), ElementsAre("hall success 700"));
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

}  // namespace
}  // namespace harness
