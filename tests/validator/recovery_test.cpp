// Crashes, checkpoints and repeats, and that the state which they save stays small.
#include <chrono>
#include <csignal>
#include <filesystem>
#include <map>
#include <random>
#include <span>
#include <thread>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <seriate/checkpoint.hpp>

#include "checkpoints/journal.hpp"
#include "harness.hpp"
#include "program/file_handle.hpp"

namespace harness {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class recovery : public testing::Test {
  scratch_folder folder_;
};

lines resumable() { return {"events", "--output=out", "--rejects=rejects", "--checkpoint-dir=saved"}; }

lines names_in(const fs::path& folder) {
  lines names;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(folder, absent)) names.push_back(entry.path().filename());
  return sorted(names);
}

/// Generated traffic, with a malformed line and a copy every so often. Whether a copy is late or counts once must not
/// depend on where a restart falls, so its original has either just come, or was judged long ago.
void write_events(int count) {
  generate({"--events=" + std::to_string(count), "--rate=2", "--busy-clients=4", "--text-names", "-o", "clean"});
  const lines clean = split_lines(read_file("clean"));
  std::string text;
  for (std::size_t i = 0; i < clean.size(); ++i) {
    text.append(clean[i]) += '\n';
    if (i % 997 == 996) text += "{broken " + std::to_string(i) + "\n" + clean[i < 20'000 ? i : i / 2] + "\n";
  }
  write_file("events", text);
}

/// Kills run after run until one finishes or there have been enough, and returns the number of kills. Half of them come
/// at any moment, and half just after a checkpoint has appeared, while its outbox is being published.
int kill_until_finished(const lines& arguments, int most_kills, std::mt19937& random) {
  for (int kills = 0; kills < most_kills; ++kills) {
    const lines before = names_in("saved");
    process validator(arguments + lines{"--checkpoint-interval=10ms"});
    const bool at_any_moment = random() % 2 == 0;
    const auto has_saved = [&] {
      return std::ranges::any_of(names_in("saved"), [&](const std::string& name) {
        return name.starts_with("checkpoint-") && name.find('.') == std::string::npos &&
               std::ranges::count(before, name) == 0;
      });
    };
    EXPECT_TRUE(at_any_moment || eventually([&] { return validator.has_ended() || has_saved(); }));
    std::this_thread::sleep_for(std::chrono::microseconds(random() % (at_any_moment ? 25'000 : 1'500)));
    validator.send(SIGKILL);
    if (const ending run = validator.wait(); run.status != -SIGKILL) {
      EXPECT_EQ(run.status, 1) << run.err;
      return kills;
    }
  }
  EXPECT_EQ(validate(arguments).status, 1);
  return most_kills;
}

void expect_each_line_once_despite_kills(const lines& mode, int events, int least_kills) {
  write_events(events);
  const ending undisturbed = validate(mode + lines{"events", "--rejects=expected-rejects"});
  std::mt19937 random(7);
  for (int kills = 0; kills < least_kills && !testing::Test::HasFailure();) {
    fs::remove_all("saved");
    kills += kill_until_finished(resumable() + mode, least_kills, random);
    EXPECT_TRUE(sorted(split_lines(read_file("out"))) == sorted(split_lines(undisturbed.out)));
    EXPECT_TRUE(read_file("rejects") == read_file("expected-rejects"));
    // However the kills fell, the run that finishes leaves only its last head, its receipt and the files it lists.
    seriate::detail::checkpoint::posix_folder saved("saved");
    EXPECT_THAT(names_in("saved"), testing::SizeIs(2 + seriate::detail::checkpoint::reader(saved).files.size()));
  }
  // The tallies have come through too.
  const std::string summary = undisturbed.err.substr(undisturbed.err.find("Judged"));
  EXPECT_THAT(validate(resumable() + mode).err, HasSubstr(summary));
}

TEST_F(recovery, a_stream_that_is_killed_100_times_writes_each_line_once) {
  expect_each_line_once_despite_kills({"--max-delay=20s"}, 300'000, 100);
}

TEST_F(recovery, a_held_run_that_is_killed_100_times_writes_each_line_once) {
  expect_each_line_once_despite_kills({}, 60'000, 100);
}

TEST_F(recovery, a_finished_run_changes_nothing) {
  write_events(2000);
  const auto contents = [] {
    std::map<fs::path, std::pair<std::string, fs::file_time_type>> files;
    for (const fs::path& path :
         {fs::path("out"), fs::path("rejects"), "saved" / fs::path(names_in("saved").end()[-2])}) {
      files[path] = {read_file(path), fs::last_write_time(path)};
    }
    return files;
  };
  EXPECT_EQ(validate(resumable()).status, 1);
  const auto before = contents();
  EXPECT_EQ(validate(resumable()).status, 1);
  EXPECT_TRUE(contents() == before);

  EXPECT_EQ(validate({"events", "--checkpoint-dir=other"}).out, read_file("out"));
  EXPECT_THAT(validate({"events", "--checkpoint-dir=other"}).out, IsEmpty());
}

TEST_F(recovery, refuses_to_resume_from_what_has_changed) {
  write_events(2000);
  ASSERT_EQ(validate(resumable()).status, 1);
  const std::string checkpoint = "saved/" + names_in("saved").front();
  const auto expect_refusal = [](const lines& arguments, const std::string& cause) {
    const std::string before = read_file("out");
    const ending run = validate(arguments);
    EXPECT_EQ(run.status, 2) << cause;
    EXPECT_THAT(run.err, HasSubstr(cause));
    EXPECT_TRUE(read_file("out") == before) << cause;
  };
  const auto expect_refusal_of = [&](const std::string& path, const std::string& changed, const std::string& cause) {
    const std::string original = read_file(path);
    write_file(path, changed);
    expect_refusal(resumable(), cause);
    write_file(path, original);
  };
  const auto flipped = [](std::string text) { return text[text.size() / 2] ^= 1, text; };

  expect_refusal(resumable() + lines{"--gap=1min"}, "--gap was 3 min, and now is 1 min");
  expect_refusal(resumable() + lines{"--steps=auth,dns"}, "--steps");
  expect_refusal(resumable() + lines{"--timezone=+02:00"}, "--timezone");
  expect_refusal(resumable() + lines{"--max-delay=1s"}, "--max-delay");
  expect_refusal(resumable() + lines{"clean"}, "input files");
  expect_refusal({"events", "--output=elsewhere", "--rejects=rejects", "--checkpoint-dir=saved"}, "--output");
  expect_refusal_of(checkpoint, flipped(read_file(checkpoint)), "damaged");
  expect_refusal_of(checkpoint, read_file(checkpoint) + "x", "damaged");
  expect_refusal_of(checkpoint, read_file(checkpoint).substr(0, 20), "cannot resume from saved");
  expect_refusal_of(checkpoint, "", "cannot resume from saved");
  expect_refusal_of("events", flipped(read_file("events")), "changed");
  expect_refusal_of("events", read_file("events").substr(0, 1000), "events");
  expect_refusal_of("events", read_file("events") + read_file("clean"), "grown");
  expect_refusal_of("out", read_file("out").substr(0, 1000), "lost");
  expect_refusal_of("out", read_file("out") + read_file("clean"), "did not write");
  EXPECT_EQ(validate(resumable()).status, 1);
}

TEST_F(recovery, a_stopped_follower_keeps_its_attempts_open_and_a_second_one_is_refused) {
  write_file("events", "client,time,step\na,1741082400,auth\na,1741082401,assoc\n");
  const lines command = resumable() + lines{"--follow", "--log-interval=10ms", "--checkpoint-interval=10ms"};
  process first(command);
  ASSERT_TRUE(eventually([&] { return first.err().find("2 events held") != std::string::npos; }));
  const ending rival = validate(command);
  EXPECT_EQ(rival.status, 2);
  EXPECT_THAT(rival.err, HasSubstr("another process"));
  first.send(SIGTERM);
  EXPECT_EQ(first.wait().status, 0);
  EXPECT_THAT(read_file("out"), IsEmpty());

  append_to_file("events", "a,1741082402,dhcp\na,1741082403,dns\n");
  for (int second = 410; second < 800; ++second) append_to_file("events", fmt::format("b{0},1741082{0},dns\n", second));
  const process second(command);
  ASSERT_TRUE(eventually([] { return read_file("out").ends_with('\n'); }));
  EXPECT_THAT(fields(read_file("out"), {"client", "verdict"}), ElementsAre("a success"));
}

// The parameter is the release that wrote them. tests/validator/checkpoints/make says how.
class old_checkpoints : public testing::TestWithParam<std::string> {
 protected:
  static fs::path shared(const std::string& name) { return SERIATE_SOURCE_DIR "/tests/validator/checkpoints/" + name; }
  static fs::path fixture(const std::string& name) { return shared(GetParam()) / name; }

  /// Those of the events from `first` up to `last` whose text has, or has not, a first-stage step in it.
  std::string rows(std::size_t first, std::size_t last, std::optional<bool> radio = {}) const {
    std::string text;
    for (const std::string& row : std::span(events).subspan(first, last - first)) {
      if (!radio || *radio == (row.find(",auth,") != row.find(",assoc,"))) text += row + '\n';
    }
    return text;
  }

  const lines events = split_lines(read_file(shared("events.csv")));
  const std::string header = "client,time,step,result,ap\n";
  const std::string verdicts = read_file(shared("verdicts.jsonl"));
  scratch_folder folder;
};

TEST_P(old_checkpoints, of_a_held_run_resume) {
  std::string filler;
  for (int line = 0; line < 1'000'000; ++line) filler += "x,0,probe,,\n";
  for (const std::string name : {"held-midway", "held-to-the-end"}) {
    write_file("in.csv", header + rows(0, 100) + (name == "held-midway" ? filler : "") + rows(100, events.size()));
    write_file("rejects", "");
    fs::copy(fixture(name), name);
    for (const std::string& expected : {verdicts, std::string()}) {
      const ending run = validate({"in.csv", "--rejects=/proc/self/cwd/rejects", "--checkpoint-dir=" + name});
      EXPECT_EQ(run.out, expected) << run.err;
      EXPECT_THAT(run.err, HasSubstr("40 success"));
      EXPECT_EQ(read_file("rejects"), "broken,70\nbroken,270\nbroken,470\nbroken,670\n");
    }
  }
}

TEST_P(old_checkpoints, of_a_stream_resume_even_halfway_through_an_outbox) {
  std::string later;
  for (int second = 800; second < 1600; ++second)
    later += fmt::format("clock-{},{},dns,ok,\n", second, 1'741'082'400 + second);
  write_file("radio.csv", header + rows(0, events.size(), true) + later);
  write_file("gateway.csv", header + rows(0, events.size(), false) + later);
  fs::copy(fixture("streaming"), "saved");
  fs::copy(fixture("streaming.out"), "out");
  process validator({"--follow", "radio.csv", "gateway.csv", "--output=/proc/self/cwd/out", "--checkpoint-dir=saved",
                     "--checkpoint-interval=10ms"});
  EXPECT_TRUE(eventually([&] { return validator.has_ended() || split_lines(read_file("out")).size() >= 56; }, 30s));
  validator.send(SIGTERM);
  EXPECT_THAT(validator.wait().err, HasSubstr("40 success"));
  const lines members{"id", "client", "ap", "start", "verdict", "step", "duration_ms", "failures"};
  EXPECT_EQ(sorted(fields(read_file("out"), members)), sorted(fields(verdicts, members)));
}

INSTANTIATE_TEST_SUITE_P(release, old_checkpoints, testing::Values("0.1.0", "0.2.0"));

TEST_F(recovery, a_checkpoint_of_0_2_0_resumes_though_its_preset_has_been_mended_since) {
  fs::copy(SERIATE_SOURCE_DIR "/tests/validator/checkpoints/0.2.0/preset", "saved");
  std::string log = read_file(SERIATE_SOURCE_DIR "/tests/input/logs/logread.log");
  for (int second = 0; second < 900; ++second)
    log += fmt::format("{}.0 gate dhcpd: DHCPACK on 192.0.2.9 to 02:00:00:00:{:02}:{:02}\n", 1'741'088'000 + second,
                       second / 60, second % 60);
  write_file("log", log);
  process validator({"--logs=openwrt", "--follow", "log", "--checkpoint-dir=saved", "--checkpoint-interval=10ms"});
  EXPECT_TRUE(eventually([&] { return validator.has_ended() || split_lines(validator.out()).size() >= 6; }, 30s));
  validator.send(SIGTERM);
  const ending run = validator.wait();
  EXPECT_THAT(run.err, HasSubstr("resuming"));
  EXPECT_THAT(fields(run.out, {"client", "verdict"}), testing::Contains("02:00:5e:10:00:01 success"));
}

TEST_F(recovery, a_stream_resumes_with_another_delay) {
  write_events(2000);
  ASSERT_EQ(validate(resumable() + lines{"--max-delay=20s"}).status, 1);
  EXPECT_EQ(validate(resumable() + lines{"--max-delay=5min"}).status, 1);
}

class flaky_sink : public validator::sink {
 public:
  bool down = false;
  std::size_t received = 0;

  [[nodiscard]] std::string name() const override { return "the flaky sink"; }
  void publish(const validator::outbox& box, std::uint64_t /*position*/) override {
    if (down) throw validator::sink_unavailable("it is down");
    received += box.rejects().size();
  }
};

validator::settings streaming() {
  validator::settings options;
  options.max_delay = 1s;
  options.memory_limit = std::size_t{1} << 30;
  return options;
}

/// The file "out", as a Kafka worker's `--rejects`.
std::unique_ptr<validator::sink> shared_rejects() {
  validator::settings options;
  options.kafka.topic = "events";
  options.rejects = "out";
  validator::sink_list sinks;
  add_file_sinks(options, sinks);
  return std::move(sinks.at(1));
}

TEST_F(recovery, an_outbox_is_saved_first_and_offered_until_each_sink_has_it) {
  const validator::settings options = streaming();
  validator::sink_list sinks;
  const auto add_sink = [&]() -> auto& {
    return static_cast<flaky_sink&>(*sinks.emplace_back(std::make_unique<flaky_sink>()));
  };
  const flaky_sink& steady = add_sink();
  flaky_sink& flaky = add_sink();
  validator::partition state(options, options.memory_limit);
  validator::journal journal(state, sinks, options, "saved", {});
  EXPECT_FALSE(journal.recover());

  state.reject("bad", {});
  EXPECT_TRUE(journal.publish());
  EXPECT_EQ(steady.received, 0);
  flaky.down = true;
  EXPECT_FALSE(journal.settle({{{.offset = 1}}}));
  flaky.down = false;
  EXPECT_TRUE(eventually([&] { return journal.publish(); }));
  EXPECT_EQ(steady.received, 1);
  EXPECT_EQ(flaky.received, 1);

  validator::partition next_state(options, options.memory_limit);
  validator::journal successor(next_state, sinks, options, "saved", {});
  EXPECT_EQ(successor.recover()->sources.at(0).offset, 1);
  EXPECT_TRUE(successor.publish());
  EXPECT_EQ(steady.received, 2);
  ASSERT_TRUE(successor.settle({{{.offset = 2}}}));

  state.reject("never saved", {});
  EXPECT_TRUE(eventually([&] { return journal.publish() && !journal.checkpoint({{{.offset = 2}}}); }));
  EXPECT_TRUE(journal.settle({{{.offset = 2}}}));
  EXPECT_EQ(steady.received, 2);
}

TEST_F(recovery, a_shared_file_absorbs_repeats_and_torn_lines) {
  const auto box_of = [](const lines& texts) {
    validator::outbox box;
    for (const std::string& text : texts) box.add({"", "", text});
    return box;
  };
  const auto sink = shared_rejects();
  sink->publish(box_of({"a"}), sink->position());
  const std::uint64_t position = sink->position();
  append_to_file("out", "b\nhalf of");
  sink->publish(box_of({"other"}), sink->position());
  for (int repeat = 0; repeat < 2; ++repeat) sink->publish(box_of({"b", "half of it", "b", "a"}), position);
  EXPECT_THAT(split_lines(read_file("out")), ElementsAre("a", "b", "other", "b", "half of it", "a"));
}

TEST_F(recovery, a_shared_file_goes_on_while_a_frozen_writer_has_its_lock) {
  const auto sink = shared_rejects();
  auto frozen = validator::file_handle::for_appending("out");
  ASSERT_TRUE(frozen.try_lock());
  validator::outbox box;
  box.add({"", "", "a"});
  for (int round = 0; round < 3; ++round) sink->publish(box, sink->position());
  // Only the holder of the lock may cut off half a line, but the others don't wait for that, and so see their signals.
  frozen.write("half");
  EXPECT_THROW(sink->publish(box, sink->position()), validator::sink_unavailable);
  frozen.unlock();
  sink->publish(box, sink->position());
  EXPECT_EQ(read_file("out"), "a\na\na\na\n");
}

TEST_F(recovery, the_state_does_not_grow_with_the_names_seen) {
  const validator::settings options = streaming();
  validator::partition state(options, options.memory_limit);
  int next = 1'000'000;
  const auto size_after = [&](int events) {
    for (const int end = next + events; next < end; ++next) {
      const std::string name = std::to_string(next);
      const validator::instant time{std::chrono::seconds(next)};
      state.take({.event = {.client = name, .ap = name, .time = time, .steps = 1}}, {});
      if (state.outbox_is_full()) state.outbox() = {};
    }
    state.tick({});
    state.outbox() = {};
    return state.bytes_held() + state.tallies().access_points.name_bytes;
  };
  // The tallies by access point rise and fall in this period.
  constexpr int period = validator::access_point_counts::limit / 2 + 1;
  const auto early = size_after(3 * period);
  EXPECT_LT(size_after(10 * period), early + early / 2);

  const auto& counts = state.tallies().access_points;
  std::uint64_t counted = counts.rest.total();
  for (const auto& [name, verdicts] : counts.by_name) counted += verdicts.total();
  EXPECT_EQ(counted, state.tallies().verdicts.total());
}

}  // namespace
}  // namespace harness
