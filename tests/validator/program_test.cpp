// The program as its users meet it: spellings, flags, bad lines, exit statuses, streams and signals.
#include <csignal>
#include <filesystem>
#include <thread>
#include <utility>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "harness.hpp"

namespace harness {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ContainsRegex;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

class program : public testing::Test {
  scratch_folder folder_;
};

constexpr int ten_oclock = 1'741'082'400;

std::string line(const std::string& client, int second, const std::string& step, const std::string& result = "ok") {
  return fmt::format(R"({{"client":"{}","time":{},"step":"{}","result":"{}"}})"
                     "\n",
                     client, ten_oclock + second, step, result);
}

std::string connection(const std::string& client, int second) {
  return line(client, second, "auth") + line(client, second, "assoc") + line(client, second, "dhcp") +
         line(client, second, "dns");
}

/// Lease renewals, one a second, from different clients, which move time on and give no verdict.
std::string time_passes(int from, int to) {
  std::string text;
  for (int second = from; second <= to; ++second) text += line("clock-" + std::to_string(second), second, "dhcp");
  return text;
}

TEST_F(program, writes_the_documented_line) {
  const ending run = validate({}, R"({"client":"0200.5E10.0001","time":"2025-03-04T11:00:00+01:00","step":"auth"}
{"client":"02-00-5e-10-00-01","time":"2025-03-04 10:00:00.1","step":"ASSOC","result":true}
{"client":"02005e100001","time":1741082400812,"step":"dhcp","result":"Failure"}
{"client":"2:0:5e:10:0:1","time":1741090000,"step":"dhcp"}
)");
  EXPECT_EQ(run.status, 0);
  EXPECT_EQ(run.out, R"({"id":"deaf81b5264c2b7718299137d8af4000","client":"02:00:5e:10:00:01","ap":null,)"
                     R"("start":"2025-03-04T10:00:00.000Z","verdict":"failed","step":"dhcp","duration_ms":812,)"
                     R"("failures":1,"partial":false})"
                     "\n");
  EXPECT_THAT(run.err, AllOf(HasSubstr("1 failed (100%): 1 at dhcp"), HasSubstr("1 unattached")));
}

TEST_F(program, keeps_other_names_as_text) {
  const lines names{"192.168.100.200", "Laptop", R"(a\"b\\c\u0009é)", "ff:ff:ff:ff:ff:fg", "laptop"};
  std::string input;
  for (const std::string& name : names) input = line(name, 0, "auth").append(input);
  EXPECT_EQ(fields(validate({}, input).out, {"client"}), names);
}

TEST_F(program, maps_fields_and_values) {
  write_file("log.csv",
             "Station;When;What;Code;Radio\n"
             "a;2025-03-04 11:00:00;wpa_auth;0;hall\n"
             "a;2025-03-04 11:00:01;association;0;hall\n"
             "a;2025-03-04 11:00:02;dhcp_nak;;\n"
             "b;2025-03-04 11:00:03;association;17;yard\n"
             "b;2025-03-04 11:00:04;probe;0;yard\n");
  const ending run =
      validate({"--client-field=station", "--time-field=when", "--step-field=what", "--result-field=code",
                "--ap-field=radio", "--timezone=Europe/Berlin", "--ok-value=0", "--fail-value=1,17", "--step-alias",
                "wpa_auth=auth,association=assoc", "--step-alias", "dhcp_nak=dhcp:fail", "log.csv"});
  EXPECT_EQ(run.status, 0);
  EXPECT_THAT(
      fields(run.out, {"client", "ap", "start", "verdict", "step"}),
      ElementsAre("a hall 2025-03-04T10:00:00.000Z failed dhcp", "b yard 2025-03-04T10:00:03.000Z failed assoc"));
  EXPECT_THAT(run.err, AllOf(HasSubstr("1 skipped"), HasSubstr(R"(like "probe")")));
}

TEST_F(program, reads_results_in_common_spellings) {
  for (const char* word : {"ok", "OK", "true", "TRUE", "Success", ""}) {
    EXPECT_THAT(fields(validate({"--steps=auth"}, line("a", 0, "auth", word)).out, {"verdict"}),
                ElementsAre("success"));
  }
  for (const char* word : {"fail", "FAIL", "False", "FAILURE", "failed"}) {
    EXPECT_THAT(fields(validate({"--steps=auth"}, line("a", 0, "auth", word)).out, {"verdict"}), ElementsAre("failed"));
  }
  EXPECT_THAT(validate({"--result-field=status"}, line("a", 0, "auth", "fail")).err, HasSubstr("no line has"));
}

TEST_F(program, reports_and_keeps_bad_lines_and_judges_the_rest) {
  const lines bad{R"({"client":"a","time":)", R"({"client":"a","time":"noon","step":"auth"})",
                  R"({"client":"a","time":1741082400,"step":"auth","result":"maybe"})",
                  R"({"client":")" + std::string(70'000, 'x') + R"(","time":1741082400,"step":"auth"})",
                  std::string(3 << 20, 'y')};
  write_file("in", connection("a", 0) + join_lines(bad) + connection("b", 1));
  const ending run = validate({"in", "--rejects=rejects"});
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(fields(run.out, {"client", "verdict"}), ElementsAre("a success", "b success"));
  EXPECT_TRUE(read_file("rejects") == join_lines(bad));
  for (const char* message : {"in:5: ", "in:6: .*noon", "in:7: .*maybe", "in:8: .*64 KiB", "in:9: ", "5 malformed"}) {
    EXPECT_THAT(run.err, ContainsRegex(message));
  }
}

TEST_F(program, exits_with_2_and_a_cause_when_nothing_can_be_done) {
  write_file("in", connection("a", 0));
  write_file("precious", "keep me\n");
  const std::vector<std::pair<lines, std::string>> mistakes{
      {{"absent", "--output=precious"}, "absent"},
      {{"in", "--no-such-flag"}, "--no-such-flag"},
      {{"in", "--gap=3"}, "--gap"},
      {{"in", "--max-delay=-1s"}, "--max-delay"},
      {{"in", "--memory-limit=lots"}, "--memory-limit"},
      {{"in", "--memory-limit=-5M"}, "--memory-limit"},
      {{"in", "--steps=auth,,dns"}, "no name"},
      {{"in", "--steps=auth,AUTH"}, "twice"},
      {{"in", "--steps=auth?"}, "optional"},
      {{"in", "--step-alias=x=y"}, "not among"},
      {{"in", "--ok-value=x", "--fail-value=X"}, "both"},
      {{"in", "--timezone=Mars/Olympus", "--output=precious"}, "Mars"},
      {{"in", "--time-field=when"}, "when"},
      {{"in", "--output=./in"}, "overwritten"},
      {{"in", "--output=x", "--rejects=./x"}, "same file"},
      {{"in", "--output=no/such/folder"}, "no/such/folder"},
      {{"in", "--output=/dev/full"}, "No space"},
      {{"in", "--checkpoint-interval=1s"}, "--checkpoint-dir"},
      {{"--checkpoint-dir=saved"}, "read again"}};
  for (const auto& [arguments, cause] : mistakes) {
    const ending run = validate(arguments);
    EXPECT_EQ(run.status, 2) << join_lines(arguments);
    EXPECT_THAT(run.out, IsEmpty());
    EXPECT_THAT(run.err, HasSubstr(cause));
  }
  EXPECT_EQ(read_file("in"), connection("a", 0));
  EXPECT_EQ(read_file("precious"), "keep me\n");
}

TEST_F(program, accepts_empty_input_and_gives_help) {
  const ending empty = validate({});
  EXPECT_EQ(empty.status, 0);
  EXPECT_THAT(empty.out, IsEmpty());
  const ending help = validate({"--help"});
  EXPECT_EQ(help.status, 0);
  EXPECT_THAT(help.out, HasSubstr("--max-delay"));
}

TEST_F(program, replaces_an_existing_output) {
  write_file("out", std::string(10'000, 'x'));
  EXPECT_THAT(validate({"--output=out"}, connection("a", 0)).out, IsEmpty());
  EXPECT_EQ(read_file("out"), validate({}, connection("a", 0)).out);
}

TEST_F(program, appends_to_its_output_when_it_follows) {
  for (const std::string client : {"yesterday", "today"}) {
    write_file("log", connection(client, 0));
    process validator({"--follow", "log", "--output=out", "--log-interval=10ms"});
    ASSERT_TRUE(eventually([&] { return validator.err().find("4 events held") != std::string::npos; }));
    validator.send(SIGTERM);
    EXPECT_EQ(validator.wait().status, 0);
  }
  EXPECT_THAT(fields(read_file("out"), {"client"}), ElementsAre("yesterday", "today"));
}

TEST_F(program, is_not_misled_by_a_wrong_clock) {
  write_file(
      "in", line("first", 900'000, "auth") + time_passes(0, 50) + line("stray", 900'000, "auth") + connection("a", 50));
  const ending run = validate({"in", "--max-delay=5s"});
  EXPECT_EQ(run.status, 0);
  EXPECT_THAT(fields(run.out, {"client", "verdict"}), Contains("a success"));
}

TEST_F(program, keeps_to_the_memory_limit) {
  std::string crowd;
  for (const char* step : {"auth", "assoc"}) {
    for (int client = 0; client < 20'000; ++client) crowd += line("client-" + std::to_string(client), 0, step);
  }
  write_file("in", crowd + time_passes(1, 400));

  const ending held = validate({"in", "--memory-limit=1M"});
  EXPECT_EQ(held.status, 2);
  EXPECT_THAT(held.out, IsEmpty());
  EXPECT_THAT(held.err, HasSubstr("--max-delay"));

  // An attempt that was cut in two is in doubt on both sides of the cut.
  const ending streamed = validate({"in", "--memory-limit=1M", "--max-delay=5s"});
  EXPECT_THAT(streamed.err, HasSubstr("evicted"));
  EXPECT_THAT(fields(streamed.out, {"partial"}), AllOf(SizeIs(40'000), Each("true")));
}

TEST_F(program, counts_names_and_verdicts_against_the_memory_limit) {
  // Few names, but each verdict has another pair of them than the one before.
  const auto attempts = [](int access_points) {
    std::string text = "client,time,step,ap\n";
    for (int i = 0; i < 6000; ++i)
      text += fmt::format("c,{},auth,{:x<2000}\n", ten_oclock + 1000 * i, i % access_points);
    return text;
  };
  EXPECT_THAT(split_lines(validate({"--memory-limit=4M"}, attempts(1)).out), SizeIs(6000));
  const ending held = validate({"--memory-limit=4M"}, attempts(2));
  EXPECT_EQ(held.status, 2);
  EXPECT_THAT(held.err, HasSubstr("--memory-limit"));
  EXPECT_THAT(split_lines(validate({"--memory-limit=4M", "--max-delay=1s"}, attempts(2)).out), SizeIs(6000));
  EXPECT_THAT(validate({"--memory-limit=4M", "--max-delay=100d"}, attempts(6000)).err, HasSubstr("evicted"));
}

TEST_F(program, gives_a_client_that_is_never_silent_its_verdicts_in_time) {
  process validator({"--max-delay=30s"});
  for (int second = 0; second <= 3600; second += 10) validator.feed(connection("busy", second));
  // Every attempt that started 20 minutes before the last.
  EXPECT_TRUE(eventually([&] { return split_lines(validator.out()).size() > 240; }));
  validator.close_input();
  EXPECT_THAT(fields(validator.wait().out, {"verdict"}), AllOf(SizeIs(361), Each("success")));
}

TEST_F(program, follows_a_file_through_rotation_and_truncation) {
  write_file("log", connection("first", 0) + time_passes(0, 400));
  process validator({"--follow", "log", "--log-interval=10ms"});
  const auto has_judged = [&](const char* client) {
    return eventually([&] { return validator.out().find(client) != std::string::npos; });
  };
  ASSERT_TRUE(has_judged("first"));
  std::filesystem::rename("log", "log.1");
  write_file("log", connection("rotated", 400) + time_passes(400, 900));
  ASSERT_TRUE(has_judged("rotated"));
  // What is truncated unread is lost.
  ASSERT_TRUE(eventually([&] { return validator.err().find(": 910 lines") != std::string::npos; }));
  write_file("log", connection("truncated", 900) + time_passes(900, 1200) + line("unfinished", 1200, "auth"));
  ASSERT_TRUE(eventually([&] { return validator.err().find("1,216 lines") != std::string::npos; }));

  validator.send(SIGTERM);
  const ending run = validator.wait();
  EXPECT_EQ(run.status, 0);
  EXPECT_THAT(fields(run.out, {"client", "partial"}),
              ElementsAre("first false", "rotated false", "truncated false", "unfinished true"));
  EXPECT_THAT(run.err, ContainsRegex("rate [0-9,]+/s, lag 0 bytes, watermark 2025-03-04T10:.*, [0-9]+ events held"));
}

TEST_F(program, catches_up_on_rotations_and_names_what_was_compressed_unread) {
  namespace fs = std::filesystem;
  write_file("log", connection("first", 0));
  process validator({"--follow", "log", "--log-interval=10ms"});
  const auto has_read = [&](const char* count) { return validator.err().find(count) != std::string::npos; };
  ASSERT_TRUE(eventually([&] { return has_read(": 4 lines"); }));
  validator.freeze();
  auto written = fs::last_write_time("log");
  fs::remove("log");
  for (const char* name : {"log.3.gz", "log.2.gz", "log.1", "log"}) {
    write_file(name, connection(name, 0));
    fs::last_write_time(name, std::exchange(written, written + std::chrono::seconds(1)));
  }
  validator.send(SIGCONT);
  EXPECT_TRUE(eventually([&] { return has_read(": 12 lines"); }, std::chrono::seconds(30)));
  validator.send(SIGTERM);
  const ending run = validator.wait();
  EXPECT_THAT(sorted(fields(run.out, {"client"})), ElementsAre("first", "log", "log.1"));
  EXPECT_THAT(run.err, AllOf(HasSubstr("log.2.gz was compressed"), Not(HasSubstr("log.3.gz"))));
}

TEST_F(program, reads_every_followed_file_though_one_keeps_trickling) {
  // Lines that are no events, and events from a clock that is far behind: either way that file is the furthest back.
  for (const char* step : {"beacon", "dhcp"}) {
    write_file("busy", time_passes(0, 3000));
    write_file("chatty", "");
    process validator({"--follow", "chatty", "busy", "--log-interval=10ms"});
    int written = 0;
    EXPECT_TRUE(eventually([&] {
      append_to_file("chatty", line("ap-" + std::to_string(++written), -1'000'000, step));
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      return validator.err().find(": 3,") != std::string::npos;
    }));
    EXPECT_LT(written, 2000);
  }
}

TEST_F(program, names_a_slow_clock_but_not_a_client_whose_line_came_again) {
  const std::string log = time_passes(0, 1000) + connection("resent", 1000) + time_passes(1001, 1060) +
                          line("resent", 1000, "auth") + connection("slow", 60) + time_passes(1061, 2000);
  const ending run = validate({"--max-delay=5s"}, log);
  EXPECT_THAT(run.err, testing::HasSubstr("\"slow\" is"));
  EXPECT_THAT(run.err, testing::Not(testing::HasSubstr("resent")));
}

TEST_F(program, goes_on_when_its_output_is_rotated) {
  write_file("log", "");
  process validator({"--follow", "log", "--output=out", "--checkpoint-dir=saved", "--checkpoint-interval=10ms"});
  int second = 0;
  const auto is_judged = [&](const std::string& client) {
    append_to_file("log", connection(client, second) + time_passes(second, second + 900));
    second += 900;
    return eventually([&] { return fields(read_file("out"), {"client"}) == lines{client}; }, std::chrono::seconds(30));
  };
  ASSERT_TRUE(is_judged("first"));
  write_file("out", "");
  ASSERT_TRUE(is_judged("truncated"));
  std::filesystem::rename("out", "out.1");
  EXPECT_TRUE(is_judged("renamed"));
}

TEST_F(program, gives_the_last_verdict_when_the_input_falls_silent) {
  write_file("log", line("last", 0, "auth"));
  process validator({"--follow", "log", "--gap=100ms", "--max-delay=100ms"});
  ASSERT_TRUE(eventually([&] { return !validator.out().empty(); }));
  validator.send(SIGINT);
  EXPECT_THAT(fields(validator.wait().out, {"client", "partial"}), ElementsAre("last false"));
}

TEST_F(program, judges_what_it_holds_when_interrupted) {
  process validator({"--log-interval=10ms"});
  validator.feed(connection("a", 0));
  ASSERT_TRUE(eventually([&] { return validator.err().find("4 events held") != std::string::npos; }));
  validator.send(SIGINT);
  const ending run = validator.wait();
  EXPECT_EQ(run.status, 0);
  EXPECT_THAT(fields(run.out, {"verdict"}), ElementsAre("success"));
}

TEST_F(program, ends_quietly_when_its_output_is_closed) {
  write_file("in", connection("a", 0));
  for (const lines& arguments : {lines{"in"}, lines{"in", "--follow"}}) {
    const ending run = process(arguments, "validate-connections", process::output::to_closed_pipe).wait();
    EXPECT_EQ(run.status, 0);
    EXPECT_THAT(run.err, Not(HasSubstr("pipe")));
  }
}

}  // namespace
}  // namespace harness
