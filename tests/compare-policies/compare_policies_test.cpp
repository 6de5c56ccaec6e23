#include <gmock/gmock.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <random>
#include <set>
#include <sstream>

#include "../input/scratch_folder.hpp"
#include "comparison.hpp"
#include "html/format.hpp"
#include "input/field.hpp"
#include "line_chart.hpp"
#include "sessions.hpp"
#include "wording.hpp"

namespace seriate::compare {
namespace {

using namespace std::chrono_literals;
using input::testing::scratch_folder;
using ::testing::HasSubstr;
using ::testing::Not;

trace trace_of(std::string_view text, const trace_format& format = {}) {
  const scratch_folder folder;
  std::ostringstream log;
  return read_trace(folder.write("trace.csv", text), format, log);
}

outcome outcome_of(const trace& replayed, const char* rules, duration delay) {
  return replay(replayed, sorted_trace{replayed}.cut({.inactivity = 10s}), parse_policy(rules, 10s), delay,
                replayed_event_bytes);
}

// With a gap of 10 s the sessions are a{0,8}, b{5}, b{30} and b{60}. Event a@8 is 22 s behind.
constexpr std::string_view small = "key,time\na,0\nb,5\nb,30\na,8\nb,60\n";

TEST(replay, scores_wrong_sessions_and_waits) {
  const trace replayed = trace_of(small);
  const outcome hasty = outcome_of(replayed, "inactivity", 0s);
  EXPECT_EQ(hasty.sessions, 5);
  EXPECT_EQ(hasty.wrong_sessions, 1);
  EXPECT_EQ(outcome_of(replayed, "inactivity", 22s).wrong_sessions, 0);

  // Nothing is due before the trace ends, at 60 s.
  const outcome patient = outcome_of(replayed, "inactivity", 1h);
  EXPECT_EQ(patient.peak_events, 5);
  EXPECT_EQ(patient.median_wait, 30s);
  EXPECT_EQ(patient.percentile_99_wait, 60s);
}

TEST(replay, applies_each_policy) {
  const trace replayed = trace_of("key,time\na,0\na,4\na,8\na,12\nb,100\n");
  EXPECT_EQ(outcome_of(replayed, "inactivity", 0s).sessions, 2);
  EXPECT_EQ(outcome_of(replayed, "inactivity+max_age:5s", 0s).sessions, 3);
  EXPECT_EQ(outcome_of(replayed, "inactivity+max_events:1", 0s).sessions, 5);
  EXPECT_EQ(outcome_of(replayed, "inactivity+capacity:2", 0s).peak_events, 3);
  EXPECT_EQ(outcome_of(replayed, "max_wait:5s", 0s).percentile_99_wait, 5s);
  // The time-out falls at 22 s, not at the next arrival.
  EXPECT_EQ(outcome_of(replayed, "idle", 0s).percentile_99_wait, 22s);
  EXPECT_EQ(outcome_of(replayed, "idle", 0s).wrong_sessions, 0);
}

TEST(replay, idle_goes_wrong_as_a_naive_model_does) {
  const trace replayed = generate_trace(20'000, 3);
  const auto cut = [&](auto clock, duration longest_pause) {
    std::map<std::uint32_t, std::multimap<instant, std::size_t>> by_key;
    for (std::size_t i = 0; i < replayed.events.size(); ++i)
      by_key[replayed.events[i].key].emplace(replayed.events[i].*clock, i);
    std::set<std::set<std::size_t>> sessions;
    for (const auto& [key, events] : by_key) {
      std::set<std::size_t> open;
      for (auto it = events.begin(); it != events.end(); ++it) {
        open.insert(it->second);
        const auto next = std::next(it);
        if (next == events.end() || next->first - it->first > longest_pause) sessions.insert(std::exchange(open, {}));
      }
    }
    return sessions;
  };
  const auto by_arrival = cut(&arrival::now, 1s - 1ns);
  const auto wrong =
      std::ranges::count_if(cut(&arrival::time, 10s), [&](const auto& s) { return !by_arrival.contains(s); });
  EXPECT_GT(wrong, 0);
  EXPECT_EQ(outcome_of(replayed, "idle:1s", 0s).wrong_sessions, wrong);
}

TEST(comparison, names_the_smallest_delay) {
  const trace replayed = trace_of(small);
  const auto smallest = [&](request asked) -> std::optional<duration> {
    asked.gap = 10s;
    const policy_outcomes tried = compare_policies(replayed, asked).policies.front();
    return tried.first_on_target ? std::optional{tried.by_delay[*tried.first_on_target].delay} : std::nullopt;
  };
  const duration found = smallest({}).value();
  EXPECT_LE(found, 22s);
  EXPECT_EQ(smallest({.delays = {found * 9 / 10, found}}), found);
  EXPECT_EQ(smallest({.target = 0.25}), 0s);
  EXPECT_EQ(smallest({.delays = {1min, 0s, 25s}}), 25s);
  EXPECT_EQ(smallest({.delays = {1s}}), std::nullopt);
}

TEST(comparison, takes_the_gap_from_a_policy) {
  const comparison result = compare_policies(trace_of(small), {.policies = {"idle", "inactivity:25s"}});
  EXPECT_EQ(result.sessions, 3);
  EXPECT_EQ(to_string(result.policies[0].rules), "idle:25s");
}

TEST(comparison, scores_windows_against_windows) {
  // In windows of 20 s the answer is a{0,8}, b{5}, b{30} and b{60}.
  const comparison result = compare_policies(trace_of(small), {.policies = {"window:20s"}});
  EXPECT_EQ(describe_truth(result), "Holding everything gives 4 sessions in windows of 20 s.");
  EXPECT_EQ(result.policies[0].by_delay.back().wrong_sessions, 0);
  EXPECT_EQ(compare_policies(trace_of(small), {.policies = {"window:1h"}}).sessions, 2);
  EXPECT_EQ(compare_policies(trace_of(small), {.policies = {"window:1min+inactivity:7s"}}).sessions, 5);
  EXPECT_THROW(std::ignore = compare_policies(trace_of(small), {.policies = {"window:1min", "idle"}}), input::error);
  EXPECT_THROW(std::ignore = parse_policy("window:0", 1s), input::error);
}

TEST(advice, finds_the_delay_that_windows_need) {
  const policy_outcomes tried = compare_policies(generate_trace(20'000, 1), {.policies = {"window:5s"}}).policies[0];
  EXPECT_GT(tried.by_delay.front().wrong_sessions, 0);
  EXPECT_GT(tried.by_delay.front().late, 0) << "a window that has ended takes no more";
  EXPECT_EQ(tried.by_delay.back().wrong_sessions, 0);
}

TEST(trace, is_put_in_arrival_order) {
  const trace replayed = trace_of("key,time,got\na,1,9\na,2,3\nb,0,4\n", {.arrival_field = "got"});
  const disorder found = describe_disorder(replayed);
  EXPECT_EQ(found.out_of_order, 2);
  EXPECT_EQ(found.out_of_order_within_key, 1);
  EXPECT_EQ(found.furthest, 2s);
}

TEST(trace, a_stray_time_does_not_stop_the_clock) {
  std::string text = "key,time\nwrong,2000000000\n";
  for (int second = 0; second < 200; ++second) text += std::to_string(second / 5) + "," + std::to_string(second) + "\n";
  const trace replayed = trace_of(text);
  EXPECT_EQ(replayed.events.back().now, instant{199s});
  EXPECT_EQ(outcome_of(replayed, "inactivity", 0s).wrong_sessions, 0);
}

TEST(trace, may_span_all_of_time) {
  const comparison result = compare_policies(trace_of("key,time\na,9200000000\na,-9200000000\na,9200000000\n"), {});
  EXPECT_EQ(result.disorder.furthest, duration::max());
}

/// 1,500 sessions of six events, up to 3 s apart, which take up to 2 s to arrive. A stall holds up a minute of them.
struct rough_trace {
  double (*offset_of)(int key) = [](int) { return 0.0; };
  double between_sessions = 0.5;
  bool stalls = false;

  /// For `inactivity`, at a gap of 5 s.
  [[nodiscard]] outcome advice(const std::string& arrival_field) const {
    std::mt19937 random{1};
    const auto up_to = [&](double most) { return most * static_cast<double>(random() % 1000) / 1000; };
    std::multimap<double, std::string> rows;
    double start = 0;
    for (int session = 0; session < 1500; ++session) {
      double time = start += up_to(2 * between_sessions);
      for (int key = session % 500, left = 6; left > 0; --left, time += up_to(3)) {
        double got = time + up_to(2);
        if (stalls && got > 300 && got < 360) got = 360 + got / 1e6;
        rows.emplace(got, std::to_string(key).append(",").append(std::to_string(1.7e9 + time + offset_of(key))));
      }
    }
    std::string text = "key,time,got\n";
    for (const auto& [got, row] : rows) text.append(row).append(",").append(std::to_string(1.7e9 + got)) += '\n';
    const policy_outcomes tried = compare_policies(trace_of(text, {.arrival_field = arrival_field}),
                                                   {.gap = 5s, .policies = {"inactivity"}, .target = 0.005})
                                      .policies[0];
    return tried.by_delay.at(tried.first_on_target.value());
  }
};

TEST(advice, is_not_swayed_by_wrong_clocks_or_sparse_traffic) {
  const std::vector<std::pair<rough_trace, std::size_t>> traces_and_wrong_clocks{
      {{}, 0},
      {{.between_sessions = 900}, 0},
      {{[](int key) { return key % 50 == 7 ? 240.0 : 0; }}, 10},
      {{[](int key) { return key % 10 == 3 ? 3e7 : 0; }}, 50},
      {{[](int key) { return key % 10 == 0 ? -1.7e9 + 5 : 0; }}, 50},
      {{[](int key) { return key * 7919 % 7200 * 1.0; }}, 500}};
  for (const auto& [rough, wrong_clocks] : traces_and_wrong_clocks) {
    for (const char* arrival_field : {"", "got"}) {
      SCOPED_TRACE(std::to_string(wrong_clocks) + arrival_field);
      const outcome advised = rough.advice(arrival_field);
      EXPECT_LE(advised.delay, 5s);
      EXPECT_LE(advised.percentile_99_wait, 1min);
      EXPECT_EQ(advised.late, 0);
      EXPECT_LE(advised.own_clocks.size(), wrong_clocks);
      // Where no majority of clocks agrees, the stream can't be sure which are wrong.
      if (wrong_clocks < 250) {
        EXPECT_GE(advised.own_clocks.size(), wrong_clocks * 8 / 10);
      }
    }
  }
}

TEST(advice, outlasts_a_stall) {
  const outcome advised = rough_trace{.stalls = true}.advice("got");
  EXPECT_GE(advised.delay, 30s);
  EXPECT_LE(advised.delay, 65s);
}

TEST(advice, sees_the_disorder_in_a_quiet_trace) {
  std::mt19937 random{1};
  std::string text = "key,time\n";
  for (unsigned i = 0; i < 2000; ++i) {
    text.append(std::to_string(random() % 4)).append(",");
    text.append(std::to_string(1'700'000'000 + i * 420 - random() % 3000)) += '\n';
  }
  const policy_outcomes tried =
      compare_policies(trace_of(text), {.gap = 10min, .policies = {"inactivity"}}).policies[0];
  const duration advised = tried.by_delay.at(tried.first_on_target.value()).delay;
  EXPECT_GE(advised, 20min);
  EXPECT_LE(advised, 50min);
}

TEST(line_chart, has_a_place_for_any_value_and_keeps_text_as_text) {
  for (const double value : {0.0, 1e-9, 1.0, 2.0, 5.0, 1e18}) {
    html::page page{""};
    add(page, {"<b>",
               {"<b>", html::format_share},
               {"", html::format_share, {1, 2}},
               {{"<b>", {{value, value, "<b>"}, {0, value}}}}});
    const std::string drawn = page.str().substr(page.str().find("<figure>"));
    EXPECT_THAT(drawn, Not(::testing::ContainsRegex("nan|inf|='-|<b>"))) << value;
  }
}

TEST(flags, are_checked) {
  EXPECT_EQ(to_string(parse_policy("max-events=5+inactivity", 90s)), "inactivity:90s+max_events:5");
  for (const char* text : {"", "lru", "max_age", "max_events:0", "capacity:1e3", "idle:5", "idle+"}) {
    EXPECT_THROW(std::ignore = parse_policy(text, 1s), input::error) << text;
  }
  EXPECT_DOUBLE_EQ(parse_share("0.5%"), 0.005);
  EXPECT_DOUBLE_EQ(parse_share("0.5"), 0.5);
  for (const char* text : {"", "%", "1", "101%", "-1%", "nan", "0.1x"}) {
    EXPECT_THROW(std::ignore = parse_share(text), input::error) << text;
  }
}

class real_traces : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(folder)) GTEST_SKIP() << "The real traces are not beside the project.";
  }

  trace expect_disorder(const char* name, const trace_format& format, std::size_t events, std::size_t out_of_order,
                        duration furthest) {
    std::ostringstream log;
    trace replayed = read_trace(folder + name, format, log);
    EXPECT_EQ(log.str(), "");
    EXPECT_EQ(replayed.events.size(), events);
    EXPECT_EQ(describe_disorder(replayed).out_of_order, out_of_order);
    EXPECT_EQ(describe_disorder(replayed).furthest, furthest);
    return replayed;
  }

  std::string folder = SERIATE_SOURCE_DIR "/../shared/traces/";
};

TEST_F(real_traces, mobile_devices_have_the_published_disorder) {
  for (const char* arrival_field : {"", "S.Message.received.time.ms", "S.Message.received.time"}) {
    const trace_format format{"S.Device.ID", "S.Client.Detection.Time", arrival_field};
    expect_disorder("d-1.csv", format, 9600, 1544, 4544ms);
    expect_disorder("d-2.csv", format, 10800, 3666, 3457ms);
  }
}

TEST_F(real_traces, dns_has_the_known_sessions) {
  const trace replayed = expect_disorder("zeek-dns.csv", {"client", "ts"}, 53615, 13003, 670'534'726us);
  EXPECT_EQ(replayed.keys.size(), 77);
  for (const auto& [gap, sessions] : {std::pair{1s, 4542U}, {30s, 516U}, {180s, 106U}}) {
    const true_sessions truth = sorted_trace{replayed}.cut({.inactivity = gap});
    const outcome found = replay(replayed, truth, {.inactivity = gap}, 670'534'726us, replayed_event_bytes);
    EXPECT_EQ(truth.sizes.size(), sessions);
    EXPECT_EQ(found.sessions, sessions);
    EXPECT_EQ(found.wrong_sessions, 0);
  }
}

class program : public ::testing::Test {
 protected:
  /// Runs it in the folder, after the shell commands in `before`, and gives its exit status.
  int run(const std::string& arguments, const std::string& before = "", const char* name = "compare-policies") {
    const std::string command =
        "cd '" + folder.path("") + "' && " + before + "'" SERIATE_BIN_DIR "/" + name + "' " + arguments + " >out 2>err";
    const int status = std::system(command.c_str());
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }

  std::string contents(const std::string& name) {
    std::ostringstream text;
    text << std::ifstream{folder.path(name)}.rdbuf();
    return text.str();
  }

  scratch_folder folder;
};

TEST_F(program, prints_a_table_or_json) {
  folder.write("t.csv", small);
  EXPECT_EQ(run("--gap 10s t.csv"), 0);
  EXPECT_THAT(contents("out"),
              ::testing::ContainsRegex("smallest delay that meets the target of 0.1% wrong sessions is [1-9]"));
  EXPECT_EQ(run("--json --gap 10s --delay 0,25s --policy inactivity -", "cat t.csv | "), 0);
  for (const char* part :
       {"\n  \"events\": 5,", "\n  \"out_of_order\": 1,", "\"smallest_delay_s\": 25,", "\"wrong_share\": 0.25,"}) {
    EXPECT_THAT(contents("out"), HasSubstr(part));
  }
  EXPECT_EQ(run("--json --generate 500"), 0);
  EXPECT_THAT(contents("out"), HasSubstr("\"events\": 500,"));
}

TEST_F(program, reads_logs_and_the_files_of_other_programs) {
  EXPECT_EQ(run("--json --logs openwrt " SERIATE_SOURCE_DIR "/tests/input/logs/logread.log"), 0);
  EXPECT_THAT(contents("out"), HasSubstr("\"events\": 24,\n  \"keys\": 5,"));
  folder.write("t.csv", "key,Date,Time\na,250304,235959\na,250305,000000\n");
  EXPECT_EQ(run("t.csv"), 2);
  EXPECT_EQ(run("t.csv --time-field Date+Time --time-format '%y%m%d %H%M%S'"), 0);
  EXPECT_THAT(contents("out"), HasSubstr("2 (over 1 s)"));
}

TEST_F(program, tries_a_policy_of_the_users_own) {
  // The second visitor goes on after the checkout, so one of the two visits is cut short.
  folder.write("t.csv", "key,time,page\na,1,home\na,2,checkout\nb,3,checkout\nb,4,receipt\n");
  EXPECT_EQ(run("t.csv --gap 10s --label-field page", "", "compare-own-policy"), 0);
  EXPECT_THAT(contents("out"), HasSubstr("With inactivity:10s, the smallest delay"));
  EXPECT_THAT(contents("out"), ::testing::ContainsRegex("until_checkout misses .* 50% are wrong"));
  EXPECT_EQ(run("t.csv --label-field pgae", "", "compare-own-policy"), 2);
}

TEST_F(program, writes_a_page_and_never_over_the_trace) {
  folder.write("<i>.csv", small);
  EXPECT_EQ(run("'<i>.csv' --html page.html"), 0);
  EXPECT_THAT(contents("page.html"),
              ::testing::AllOf(HasSubstr("<polyline"), Not(HasSubstr("<i>")), Not(HasSubstr("://"))));
  EXPECT_EQ(run("--html '<i>.csv'"), 0);
  EXPECT_THAT(contents("out"), ::testing::StartsWith("<!DOCTYPE html>"));
  EXPECT_EQ(run("'<i>.csv' --html './<i>.csv'"), 2);
  EXPECT_EQ(contents("<i>.csv"), small);
}

TEST_F(program, exits_with_1_for_bad_lines_and_2_for_no_result) {
  folder.write("t.csv", "key,time\na,1\nb,1.74E+12\n");
  EXPECT_EQ(run("t.csv"), 1);
  EXPECT_THAT(contents("err"), HasSubstr("t.csv:3: time \"1.74E+12\" has been rounded"));
  EXPECT_EQ(run("t.csv --time-field ts"), 2);
  EXPECT_THAT(contents("err"), HasSubstr("no column \"ts\" (--time-field)"));
  EXPECT_EQ(run("t.csv --delay 5"), 2);
  EXPECT_THAT(contents("err"), HasSubstr("--delay: \"5\" is not a duration"));
  EXPECT_EQ(run("t.csv --html no/such/folder.html"), 2);
  EXPECT_EQ(run("/dev/null"), 2);
}

TEST_F(program, refuses_huge_and_deep_lines_within_a_cap_on_memory_and_time) {
  const std::string good = R"({"key":"a","time":1})"
                           "\n";
  folder.write("start", good + R"({"x":)" + std::string(400'000, '[') + std::string(400'000, ']') + "}\n");
  folder.write("end", '\n' + good);
  EXPECT_EQ(
      run("--json -", "ulimit -v 100000 && ulimit -t 20 && { cat start; head -c 300000000 /dev/zero; cat end; } | "),
      1);
  EXPECT_EQ(contents("err"),
            "standard input:2: nested more than 64 levels deep\nstandard input:3: longer than the limit of 1 MiB\n");
  EXPECT_THAT(contents("out"), HasSubstr("\"events\": 2,"));
}

}  // namespace
}  // namespace seriate::compare
