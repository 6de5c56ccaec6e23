// Whether the verdicts are right: known cases, the naive model, and generated traffic.
#include <algorithm>
#include <map>
#include <random>
#include <set>
#include <sstream>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "harness.hpp"
#include "html/format.hpp"
#include "model.hpp"

namespace harness {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class verdicts : public testing::Test {
  scratch_folder folder_;
};

/// "auth@0 dhcp!@1" as CSV; `!` marks a failure, and "auth@0/hall" names an access point.
std::string script(const std::string& events) {
  std::string csv = "client,time,step,result,ap\n";
  std::istringstream words(events);
  for (std::string word; words >> word;) {
    const std::size_t slash = (word += word.find('/') == std::string::npos ? "/" : "").find('/');
    const std::size_t time = word.find('@') + 1;
    csv += fmt::format("c,{},{},{},{}\n", word.substr(time, slash - time), word.substr(0, word.find_first_of("!@")),
                       word.find('!') == std::string::npos ? "ok" : "fail", word.substr(slash + 1));
  }
  return csv;
}

lines judged(const std::string& events, const lines& flags = {}, const lines& members = {"verdict", "step"}) {
  return fields(validate(flags + lines{"--time-unit", "s"}, script(events)).out, members);
}

TEST_F(verdicts, of_the_known_cases_hold_for_any_shuffle) {
  const std::map<std::string, std::string> expected{{"01-cached-lease-same-second", "success null 0 0"},
                                                    {"02-wrong-psk-then-right", "success null 4 29000"},
                                                    {"03-eap-failure", "failed auth 1 3000"},
                                                    {"04-never-associates", "failed assoc 2 1000"},
                                                    {"05-dhcp-offers-unanswered", "incomplete dhcp 0 0"},
                                                    {"07-dns-servfail", "failed dns 2 7000"},
                                                    {"09-late-and-duplicated", "success null 0 3000"},
                                                    {"12-meraki-fail-then-dns-before-dhcp", "out_of_order dns 1 21300"},
                                                    {"13-real-wpa-capture", "success null 0 2959"}};
  std::mt19937 random(1);
  for (const auto& [name, verdict] : expected) {
    const std::string path = SERIATE_SOURCE_DIR "/tests/validator/cases/" + name + ".csv";
    const ending first = validate({path});
    EXPECT_EQ(first.status, 0) << name;
    EXPECT_THAT(fields(first.out, {"verdict", "step", "failures", "duration_ms"}), ElementsAre(verdict)) << name;
    lines rows = split_lines(read_file(path));
    for (int round = 0; round < 10; ++round) {
      std::shuffle(rows.begin() + 1, rows.end(), random);
      EXPECT_EQ(validate({}, join_lines(rows)).out, first.out) << join_lines(rows);
    }
  }
}

TEST_F(verdicts, follow_the_rules) {
  EXPECT_THAT(judged("auth@0 assoc@0 dhcp@2 dns@1"), ElementsAre("out_of_order dns"));
  EXPECT_THAT(judged("auth@0 assoc@0 auth@12 dhcp@13 dns@14"), ElementsAre("success null"));
  EXPECT_THAT(judged("auth@0 assoc@0 auth!@0"), ElementsAre("failed auth"));
  EXPECT_THAT(judged("auth@0 assoc@0 dhcp!@1 auth@30 assoc@30 dhcp@31 dns@32"),
              ElementsAre("failed dhcp", "success null"));
  EXPECT_THAT(judged("assoc@0 dhcp@1 auth@5 assoc@5 dhcp@6 dns@7"), ElementsAre("incomplete auth", "success null"));
  EXPECT_THAT(judged("auth@0 assoc@0 dns@1", {"--steps", "auth+assoc, dhcp?, dns"}), ElementsAre("success null"));
  EXPECT_THAT(judged("auth@0 assoc@0 dhcp@1.000000002 dns@1.000000001"), ElementsAre("out_of_order dns"));
}

TEST_F(verdicts, blame_the_access_point_that_failed) {
  const lines blame{"ap", "verdict"};
  EXPECT_THAT(judged("auth!@0/west auth@2/east assoc@2/east dhcp@3 dns@4", {}, blame),
              ElementsAre("west failed", "east success"));
  EXPECT_THAT(judged("auth@0/west assoc@0/west auth!@9/east", {}, blame),
              ElementsAre("west incomplete", "east failed"));
  EXPECT_THAT(judged("auth!@0/west auth@2 assoc@2/west dhcp@3/gateway dns@4", {}, blame), ElementsAre("west success"));
}

TEST_F(verdicts, end_at_an_ending_step) {
  const lines flags{"--end-step=bye,kicked", "--step-alias=kicked=auth:fail"};
  const auto ended = [&](const char* events) { return judged(events, flags, {"verdict", "step", "partial"}); };
  EXPECT_THAT(ended("auth@0 assoc@0 bye@1 dhcp@2 dns@3"), ElementsAre("incomplete dhcp false"));
  EXPECT_THAT(ended("assoc@0 kicked@1 auth@2 assoc@2 dhcp@3 dns@4"),
              ElementsAre("failed auth false", "success null false"));
  // In the same second it ends the old attempt and not the new one, and the old one's last events still count.
  EXPECT_THAT(ended("auth@0 bye@5 auth@5 assoc@5 dhcp@6 dns@7"),
              ElementsAre("incomplete assoc false", "success null false"));
  EXPECT_THAT(ended("auth@0 assoc@0 dhcp@1 bye@2 dns@2"), ElementsAre("success null false"));
  EXPECT_THAT(ended("auth@0/east assoc@0/east bye@1/west dhcp@2 dns@3"), ElementsAre("success null false"));
}

TEST_F(verdicts, let_one_event_meet_two_steps) {
  const lines flags{"--step-alias=joined=auth+assoc,online=dhcp+dns"};
  EXPECT_THAT(judged("joined@0 online@1", flags), ElementsAre("success null"));
  EXPECT_THAT(judged("joined@0 online!@1", flags, {"verdict", "step", "failures"}), ElementsAre("failed dhcp 1"));
}

TEST_F(verdicts, count_a_wrong_password_though_association_was_all_that_is_required) {
  EXPECT_THAT(judged("auth@0 assoc@0 auth!@1", {"--steps=auth+assoc"}), ElementsAre("failed auth"));
  EXPECT_THAT(judged("assoc@0 auth!@1 assoc@9 auth@10 assoc@60", {"--steps=assoc,auth?"}),
              ElementsAre("failed auth", "success null", "success null"));
  EXPECT_THAT(judged("login@0 login!@1", {"--steps=login"}), ElementsAre("success null", "failed login"));
}

TEST_F(verdicts, take_clients_for_mac_addresses_only_with_wifi_steps_or_a_flag) {
  const std::string orders = "client,time,step\n123456789012,1741082400,auth\n1234-5678-9012,1741082460,auth\n";
  const auto clients = [&](const lines& flags) { return fields(validate(flags, orders).out, {"client"}); };
  EXPECT_THAT(clients({}), ElementsAre("12:34:56:78:90:12"));
  EXPECT_THAT(clients({"--steps=auth,pay", "--mac-clients=on"}), ElementsAre("12:34:56:78:90:12"));
  EXPECT_THAT(clients({"--steps=auth,pay"}), ElementsAre("123456789012", "1234-5678-9012"));
  EXPECT_THAT(clients({"--mac-clients=off"}), ElementsAre("123456789012", "1234-5678-9012"));
}

TEST_F(verdicts, end_only_past_the_time_limits) {
  EXPECT_THAT(judged("auth@0 assoc@0 dhcp@180 dns@181"), ElementsAre("success null"));
  EXPECT_THAT(judged("auth@0 assoc@0 dhcp@180.000000001 dns@181"), ElementsAre("incomplete dhcp"));
  EXPECT_THAT(judged("auth@0 assoc@150 dhcp@300 dhcp@450 dns@600"), ElementsAre("success null"));
  EXPECT_THAT(judged("auth@0 assoc@150 dhcp@300 dhcp@450 dns@601"), ElementsAre("incomplete dns"));
  // The limit counts from the attempt's start, and not from the client's first event.
  EXPECT_THAT(judged("dns@0 dns@170 dns@340 auth@510 assoc@599 dhcp@601 dns@700"), ElementsAre("success null"));
}

TEST_F(verdicts, are_partial_only_if_the_input_ended_before_the_attempt) {
  EXPECT_THAT(judged("auth!@0 auth!@500", {}, {"partial"}), ElementsAre("false", "true"));
  EXPECT_THAT(judged("auth@0 assoc@0 dhcp@0 dns@0", {}, {"partial"}), ElementsAre("false"));
}

TEST_F(verdicts, span_all_of_time) {
  const lines far_apart{"client,time,step", "c,2261-01-01T00:00:00Z,auth", "c,1679-01-01T00:00:00.0019Z,auth"};
  EXPECT_THAT(fields(validate({}, join_lines(far_apart)).out, {"start"}),
              ElementsAre("1679-01-01T00:00:00.001Z", "2261-01-01T00:00:00.000Z"));
}

struct scenario {
  model::rules rules;
  lines flags;
  std::vector<model::event> events;  // In arrival order.
};

constexpr std::int64_t longest_delay = 7;

/// Few clients, few steps and coarse times, so that every tie and every limit is met often.
scenario make_scenario(unsigned seed) {
  std::mt19937 random(seed);
  const auto below = [&](std::size_t bound) { return random() % bound; };
  const auto up_to = [&](std::int64_t most) { return static_cast<std::int64_t>(random()) % (most + 1); };
  scenario made{{{}, up_to(8), up_to(25)}, {}, {}};

  std::string plan;
  const std::size_t step_count = 1 + below(5);
  const std::size_t surely_required = below(step_count);
  for (int stage = 0; made.rules.steps.size() < step_count;) {
    const std::size_t index = made.rules.steps.size();
    const bool new_stage = index != 0 && below(3) != 0;
    stage += new_stage ? 1 : 0;
    const auto& step = made.rules.steps.emplace_back(
        model::step{"s" + std::to_string(index), stage, index == surely_required || below(4) != 0});
    plan += fmt::format("{}{}{}", new_stage ? "," : "+", step.name, step.required ? "" : "?");
  }
  made.flags = {"--time-unit=s",
                "--end-step=bye",
                "--mac-clients=on",
                "--steps=" + plan.substr(1),
                fmt::format("--gap={}s", made.rules.gap),
                fmt::format("--max-attempt={}s", made.rules.max_attempt)};

  const lines clients{"02:00:5e:10:00:01", "02:00:5e:10:00:02", "laptop", "a-name-too-long-to-be-kept-inline"};
  const bool is_log = seed % 5 < 2;  // Only a log names radios. Roles come with them.
  if (is_log) {
    made.flags.emplace_back(
        R"(--pattern=^(?P<client>.*),(?P<time>\d+),(?P<step>.*),(?P<result>.*),(?P<ap>\w*)/?(?P<radio>.*))");
  }
  const lines access_points = is_log ? lines{"", "west/1", "west/2", "east/1"} : lines{"", "west", "", "east"};
  std::multimap<std::int64_t, model::event> arrivals;
  for (std::int64_t time = 0; arrivals.size() < 1500; time += below(3) == 0 ? up_to(3) : 0) {
    const bool ends = seed % 2 == 0 && below(10) == 0;
    model::event event{clients[below(1 + below(4))], time, ends ? model::ending : static_cast<int>(below(step_count)),
                       ends || below(5) != 0, access_points[below(seed % 3 + 2)]};
    if (is_log && event.ok && !ends && below(2) == 0) event.role = static_cast<model::role>(1 + below(2));
    arrivals.emplace(time + up_to(longest_delay), event);
  }
  for (const auto& [arrival, event] : arrivals) made.events.push_back(event);
  return made;
}

std::string to_csv(const scenario& given) {
  const lines oks{"ok", "started", "renewed"};
  std::string csv = "client,time,step,result,ap\n";
  for (const model::event& e : given.events) {
    const std::string step = e.step == model::ending ? "bye" : "s" + std::to_string(e.step);
    csv += fmt::format("{},{},{},{},{}\n", e.client, e.time, step,
                       e.ok ? oks.at(static_cast<std::size_t>(e.role)) : "fail", e.ap);
  }
  return csv;
}

void expect_count(const std::string& summary, std::size_t count, const std::string& label) {
  if (count != 0) {
    EXPECT_THAT(summary, HasSubstr(fmt::format(" {} {}", html::format_count(count), label)));
  }
}

TEST_F(verdicts, agree_with_the_naive_model_held_or_streaming) {
  const lines members{"start", "client", "ap", "verdict", "step", "duration_ms", "failures", "partial"};
  for (unsigned seed = 0; seed < 120; ++seed) {
    SCOPED_TRACE(seed);
    const scenario given = make_scenario(seed);
    const model::findings expected = model::judge(given.events, given.rules);

    const ending held = validate(given.flags, to_csv(given));
    ASSERT_EQ(fields(held.out, members), expected.verdicts);
    const lines ids = fields(held.out, {"id"});
    EXPECT_EQ(std::set(ids.begin(), ids.end()).size(), ids.size());

    const ending streamed = validate(given.flags + lines{fmt::format("--max-delay={}s", longest_delay)}, to_csv(given));
    ASSERT_EQ(sorted(split_lines(streamed.out)), sorted(split_lines(held.out)));
    for (const ending& run : {held, streamed}) {
      EXPECT_EQ(run.status, 0);
      expect_count(run.err, expected.duplicates, "duplicated");
      expect_count(run.err, expected.unattached, "unattached");
    }
  }
}

TEST_F(verdicts, on_generated_traffic_are_the_true_ones_held_or_streaming) {
  const lines members{"client", "ap", "start", "verdict", "step", "duration_ms", "failures"};
  for (const lines& spelling : {lines{}, lines{"--csv", "--text-names", "--unix-times"}}) {
    generate(spelling + lines{"--events=60000", "--rate=2", "--busy-clients=8", "-o", "events", "--truth=truth"});
    const ending held = validate({"events", "--shadow"});
    EXPECT_EQ(sorted(fields(held.out, members)), sorted(fields(read_file("truth"), members)));

    const ending streamed = validate({"events", "--shadow", "--max-delay=20s", "--memory-limit=2M"});
    EXPECT_EQ(streamed.status, 0);
    EXPECT_THAT(streamed.err, Not(HasSubstr("evicted")));
    EXPECT_EQ(sorted(split_lines(streamed.out)), sorted(split_lines(held.out)));
    EXPECT_EQ(split_lines(streamed.err).back(), split_lines(held.err).back());
  }
}

TEST_F(verdicts, of_several_files_are_merged_by_time) {
  generate({"--events=60000", "--rate=2", "-o", "events"});
  std::map<bool, lines> by_device;
  for (const std::string& line : split_lines(read_file("events"))) {
    by_device[field(line, "step").starts_with('a')].push_back(line);
  }
  write_file("radio", join_lines(by_device[true]));
  write_file("gateway", join_lines(by_device[false]));
  write_file("empty", "");

  const ending held = validate({"events"});
  EXPECT_EQ(validate({"gateway", "empty", "radio"}).out, held.out);
  // There is too little memory to read one after the other.
  const ending streamed = validate({"gateway", "empty", "radio", "--max-delay=20s", "--memory-limit=1M"});
  EXPECT_EQ(streamed.status, 0);
  EXPECT_EQ(sorted(split_lines(streamed.out)), sorted(split_lines(held.out)));
}

TEST_F(verdicts, in_arrival_order_are_compared_by_shadow) {
  const auto prevented = [](const std::string& events) {
    return split_lines(validate({"--shadow", "--time-unit=s"}, script(events)).err).back();
  };
  EXPECT_THAT(prevented("auth@0 assoc@0 dhcp@2 dns@1"), HasSubstr("1 false success and 0 false failures"));
  EXPECT_THAT(prevented("dhcp@1 dns@2 auth@0 assoc@0"), HasSubstr("0 false successes and 1 false failure"));
  EXPECT_THAT(prevented("auth@0 assoc@0 dns@2 dhcp@1 dns@3"), HasSubstr("0 false successes and 0 false failures"));
  EXPECT_THAT(prevented("assoc@1 auth@0 dhcp@2 dns@3"), HasSubstr("0 false successes and 0 false failures"));

  const ending sample =
      validate({"--shadow", SERIATE_SOURCE_DIR "/examples/validate-connections/samples/sample.jsonl"});
  EXPECT_EQ(sample.status, 0);
  EXPECT_THAT(sample.err, HasSubstr("1 false success and 2 false failures"));
}

}  // namespace
}  // namespace harness
