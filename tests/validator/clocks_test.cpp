// Wrong clocks and repeated lines, in the service and in the reference validator.
#include <csignal>
#include <random>
#include <set>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "harness.hpp"

namespace harness {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

class clocks : public testing::Test {
  scratch_folder folder_;
};
using repeats = clocks;
using reference = clocks;

constexpr const char* short_header = "client,time,step\n";

std::string row(const std::string& client, long second, const char* step) {
  return fmt::format("{},{},{}\n", client, 1'741'082'400 + second, step);
}

/// Every third one stops short.
std::string attempt(const std::string& site, long number, long second) {
  const std::string client = site + std::to_string(number);
  const std::string start = row(client, second, "auth") + row(client, second, "assoc");
  return number % 3 == 0 ? start : start + row(client, second, "dhcp") + row(client, second, "dns");
}

/// An attempt each second, each followed by what `more` gives.
std::string traffic(long seconds, const std::function<std::string(long)>& more = [](long) { return ""; }) {
  std::string text = short_header;
  for (long second = 0; second < seconds; ++second) text += attempt("c", second, second) + more(second);
  return text;
}

ending run(const std::string& input, const lines& flags = {"--max-delay=30s"}) {
  write_file("in", input);
  return validate(flags + lines{"in"});
}

lines of_site(const std::string& verdicts, const std::string& site) {
  lines found = sorted(split_lines(verdicts));
  std::erase_if(found, [&](const std::string& verdict) { return !field(verdict, "client").starts_with(site); });
  return found;
}

TEST_F(clocks, that_are_wrong_change_no_verdict_of_another_client) {
  const lines honest = of_site(run(traffic(3600), {}).out, "c");
  ASSERT_THAT(honest, SizeIs(3600));
  for (const long off : {240L, 600L, 3600L, 250'000'000L, -3600L, -1'741'000'000L}) {
    const auto now_and_then = [&](long second) { return second % 20 == 10 ? row("x", second + off, "dns") : ""; };
    const auto in_a_row = [&](long second) {
      std::string text;
      for (long i = 0; i < 40 && second % 3400 == 100; ++i) text += row("x", second + off + i, "auth");
      return text;
    };
    for (const std::string& input : {traffic(3600, now_and_then), traffic(3600, in_a_row)}) {
      for (const lines& mode : {lines{}, lines{"--max-delay=30s"}}) {
        EXPECT_TRUE(of_site(run(input, mode).out, "c") == honest) << off << " s off " << join_lines(mode);
      }
    }
  }
}

TEST_F(clocks, a_stray_time_does_not_make_an_attempt_look_whole) {
  const std::string cut_off = row("a", 0, "auth") + row("a", 1, "assoc");
  std::string strays;
  for (long count = 0; count < 20; ++count) {
    strays += row("x", 5'000'000'000 + count, "dns");
    for (const lines& mode : {lines{}, lines{"--max-delay=30s"}}) {
      EXPECT_THAT(fields(run((short_header + cut_off).append(strays), mode).out, {"partial"}), ElementsAre("true"))
          << count;
      EXPECT_THAT(fields(run((short_header + strays).append(cut_off), mode).out, {"partial"}), ElementsAre("true"))
          << count;
    }
  }
}

// Nothing tells a lone event after a silence from a stray, so it must leave the others as they were without it.
TEST_F(clocks, a_lone_last_event_changes_nothing_for_the_others) {
  for (const long seconds : {1, 3, 20, 400}) {
    for (const lines& mode : {lines{}, lines{"--max-delay=30s"}}) {
      const lines without = of_site(run(traffic(seconds), mode).out, "c");
      for (const long silence : {60, 600, 86'400}) {
        const std::string verdicts = run(traffic(seconds) + row("lone", seconds + silence, "auth"), mode).out;
        EXPECT_TRUE(of_site(verdicts, "c") == without) << seconds << " s, then " << silence << ' ' << join_lines(mode);
        EXPECT_THAT(of_site(verdicts, "lone"), ElementsAre(HasSubstr(R"("partial":true)")));
      }
    }
  }
}

TEST_F(clocks, a_site_an_hour_off_gets_its_verdicts_and_is_named) {
  const lines members{"client", "start", "verdict", "step"};
  for (const long off : {3600, -3600}) {
    const auto site = [&](long second) { return second % 5 == 0 ? attempt("s", second, second + off) : ""; };
    const ending held = run(traffic(9000, site), {});
    const ending streamed = run(traffic(9000, site));
    EXPECT_EQ(streamed.status, 0);
    EXPECT_TRUE(sorted(fields(streamed.out, members)) == sorted(fields(held.out, members)));
    EXPECT_TRUE(of_site(streamed.out, "c") == of_site(run(traffic(9000)).out, "c"));
    EXPECT_THAT(streamed.err, ContainsRegex(off > 0 ? "\"s[0-9]+\" is (1|59|60|61)[.0-9]* (h|min) ahead"
                                                    : "\"s[0-9]+\" is (1|59|60|61)[.0-9]* (h|min) behind"));
    EXPECT_THAT(streamed.err, Not(HasSubstr("\"c")));
  }
}

TEST_F(clocks, that_are_right_are_not_named_where_traffic_thins_out) {
  generate({"--events=60000", "--rate=2000", "--csv", "-o", "in"});
  EXPECT_THAT(validate({"in", "--max-delay=20s"}).err, AllOf(HasSubstr("Judged"), Not(HasSubstr("ahead of"))));
}

TEST_F(clocks, a_file_an_hour_fast_gets_its_verdicts_and_is_named) {
  std::string site = short_header;
  for (long second = 0; second < 2000; ++second) site += attempt("s", second, second + 3600);
  write_file("site", site);
  const ending streamed = run(traffic(2000), {"--max-delay=30s", "site"});
  EXPECT_THAT(split_lines(streamed.out), SizeIs(4000));
  EXPECT_THAT(streamed.err, HasSubstr("site ends 1 h ahead"));
}

TEST_F(repeats, of_whole_attempts_count_once_however_many_sessions_lie_between) {
  // The fast site has more sessions ahead of the stream than are remembered one by one.
  const std::string once = traffic(12'000, [](long second) {
    return (second % 4 != 0 ? attempt("fast", second, second + 86'400) : "") +
           row(std::to_string(second), second, "dns");
  });
  const lines members{"client", "start", "verdict", "step"};
  const ending twice = run(once + once);
  EXPECT_TRUE(sorted(fields(twice.out, members)) == sorted(fields(run(once, {}).out, members)));
  EXPECT_TRUE(of_site(twice.out, "c") == of_site(run(once).out, "c"));
}

TEST_F(repeats, are_told_from_a_slow_clock_also_after_a_restart) {
  const std::string first = traffic(6000);
  const lines command{"in", "--follow", "--output=out", "--checkpoint-dir=saved", "--log-interval=10ms"};
  const auto run_until = [&](const std::string& count) {
    process validator(command);
    EXPECT_TRUE(eventually([&] { return validator.err().find(count) != std::string::npos; }));
    validator.send(SIGTERM);
    return validator.wait().err;
  };
  write_file("in", first);
  run_until(": 20,000 lines");
  std::string more = attempt("c", 1, 1) + attempt("slow", 1, 1);
  for (long second = 6000; second < 6992; ++second) more += row(std::to_string(second), second, "dns");
  append_to_file("in", more);
  EXPECT_THAT(run_until(": 1,000 lines"), AllOf(HasSubstr(" 4 late"), Not(HasSubstr("possibly repeated"))));
  EXPECT_THAT(of_site(read_file("out"), "slow"), ElementsAre(split_lines(run(short_header + more, {}).out).at(1)));
}

// tests/validator/checkpoints/make says how the checkpoint came about.
TEST_F(repeats, and_fast_clocks_are_still_known_after_a_checkpoint_of_0_2_0) {
  const std::string fixture = SERIATE_SOURCE_DIR "/tests/validator/checkpoints/0.2.0/clocks";
  std::string input =
      traffic(800, [](long second) { return second % 5 == 0 ? attempt("s", second, second + 3600) : ""; });
  for (long second = 800; second < 1600; ++second) input += row(std::to_string(second), second, "dns");
  const lines members{"id", "client", "verdict", "step"};
  const lines expected = sorted(fields(run(input, {}).out, members));

  append_to_file("in", attempt("c", 1, 1));
  std::filesystem::copy(fixture, "saved");
  process validator({"--follow", "in", "--checkpoint-dir=saved", "--checkpoint-interval=10ms"});
  // Standard output may get the last outbox twice.
  const auto verdicts = [&] {
    const lines all = fields(read_file(fixture + ".out") + validator.out(), members);
    return std::set(all.begin(), all.end());
  };
  EXPECT_TRUE(eventually(
      [&] {
        return validator.has_ended() ||
               (validator.err().find("late") != std::string::npos && verdicts().size() >= expected.size());
      },
      std::chrono::seconds(30)));
  validator.send(SIGTERM);
  EXPECT_THAT(validator.wait().err, AllOf(HasSubstr("Judged 960 attempts"), HasSubstr(" 4 late")));
  EXPECT_TRUE(std::ranges::equal(verdicts(), expected));
}

TEST_F(repeats, that_are_older_than_all_that_fits_in_memory_get_ids_of_their_own) {
  const ending streamed = run(traffic(6000) + attempt("c", 1, 1), {"--max-delay=30s", "--memory-limit=2M"});
  const lines ids = fields(streamed.out, {"id"});
  EXPECT_THAT(std::set(ids.begin(), ids.end()), SizeIs(6001));
  EXPECT_THAT(streamed.err, HasSubstr(" 1 possibly repeated"));
}

TEST_F(repeats, never_swallow_an_attempt_or_take_its_id) {
  for (unsigned seed = 0; seed < 12; ++seed) {
    std::mt19937 random(seed);
    // Clients that are never silent, some on a fast clock, among few or very many others.
    const long others = seed % 2 == 0 ? 1 : 12;
    lines rows;
    const auto add = [&](const std::string& text) { rows = std::move(rows) + split_lines(text); };
    for (long second = 0; second < 2000; ++second) {
      for (long other = 0; other < others; ++other) add(row(fmt::format("c{}-{}", second, other), second, "auth"));
      for (long busy = 1; busy < 12; ++busy) {
        const long time = second + (busy % 4 == 0 ? 3600 : 0);
        if (second % (busy * 15) == 0) add(attempt("busy", busy, time));
      }
    }
    std::string repeated = short_header;
    for (std::size_t next = 0; next < rows.size(); ++next) {
      repeated += rows[next] + '\n';
      for (std::size_t copy = random() % (next + 1), more = random() % 40; copy <= next && more-- < 4; ++copy) {
        repeated += rows[copy] + '\n';
      }
    }
    const lines members{"id", "client", "start", "verdict", "step", "duration_ms"};
    const lines clean = sorted(fields(run(short_header + join_lines(rows)).out, members));
    const std::string verdicts = run(repeated).out;
    lines missing;
    std::ranges::set_difference(clean, sorted(fields(verdicts, members)), std::back_inserter(missing));
    EXPECT_THAT(missing, IsEmpty()) << seed;
    const lines ids = fields(verdicts, {"id"});
    EXPECT_EQ(std::set(ids.begin(), ids.end()).size(), ids.size()) << seed;
  }
}

TEST_F(repeats, of_what_has_been_judged_are_late_and_other_old_lines_are_still_judged) {
  const std::string copy = row("c1", 1, "auth");
  const auto old_lines = [&](long second) { return second == 1500 ? copy + row("slow", 1, "auth") : ""; };
  const ending streamed = run(traffic(1600, old_lines), {"--max-delay=30s", "--rejects=rejects"});
  EXPECT_EQ(streamed.status, 1);
  EXPECT_THAT(streamed.err, HasSubstr("in:5004: late"));
  EXPECT_EQ(read_file("rejects"), copy);
  EXPECT_THAT(fields(streamed.out, {"client"}), AllOf(SizeIs(1601), Contains("slow")));
}

ending run_reference(const lines& arguments, const std::string& input) {
  process validator(arguments, "reference-validator");
  validator.feed(input);
  validator.close_input();
  return validator.wait();
}

TEST_F(reference, gives_the_services_verdicts_also_across_restarts) {
  generate({"--events=20000", "--rate=2", "--busy-clients=4", "-o", "events"});
  const lines members{"id", "client", "ap", "start", "verdict", "step", "duration_ms", "failures"};
  const lines expected = sorted(fields(validate({"events"}).out, members));
  const ending whole = run_reference({}, read_file("events"));
  EXPECT_EQ(whole.status, 0) << whole.err;
  EXPECT_TRUE(sorted(fields(whole.out, members)) == expected);

  lines events = split_lines(read_file("events"));
  for (int second = 0; second < 4000; ++second) {
    events.push_back(fmt::format(R"({{"client":"{0}","time":{0},"step":"dns"}})", 1'741'084'200 + second));
  }
  std::string in_parts;
  for (auto next = events.begin(); next != events.end();) {
    const auto first = std::exchange(next, std::ranges::next(next, 7000, events.end()));
    in_parts += run_reference({"state"}, join_lines({first, next})).out;
  }
  EXPECT_TRUE(sorted(fields(in_parts, members)) == expected);
}

TEST_F(reference, names_bad_lines_and_refuses_a_damaged_state) {
  const std::string input = short_header + attempt("c", 1, 0) + "c2,noon,auth\n";
  const ending judged = run_reference({}, input);
  EXPECT_EQ(judged.status, 1);
  EXPECT_THAT(fields(judged.out, {"verdict"}), ElementsAre("success"));
  EXPECT_THAT(judged.err, HasSubstr(":6: not an event"));
  write_file("state", "not a snapshot");
  EXPECT_EQ(run_reference({"state"}, input).status, 2);
}

}  // namespace
}  // namespace harness
