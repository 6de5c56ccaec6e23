// seriate-bench-checkpoint [WORKLOAD] [sessions|ordered] [EVENTS]
//
// Runs a stream through a buffer without checkpoints, and with one for each 10 s of event time: written by a second
// thread, and by the stream's own. Then it recovers the last, beside load_file of the same state. Times are medians of
// 3 rounds. The folder is in the one for temporary files (TMPDIR).
#include <algorithm>
#include <array>
#include <cstdio>
#include <future>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include <seriate/checkpoint.hpp>

#include "common.hpp"

namespace {

using stored_event = event<true>;
using time_of = seriate::member<&stored_event::time>;

constexpr std::size_t rounds = 3;
constexpr std::size_t batch_size = 1024;
constexpr std::int64_t interval = 10 * bench::second;

std::uint64_t digest_of(const auto& events) {
  std::uint64_t sum = 0;
  for (const bench::event& each : events) sum += bench::mix(each.key ^ each.id);
  return sum;
}

struct sessions {
  explicit sessions(const bench::workload& load) : buffer(seriate::evict::inactivity{load.gap}), wait(load.max_delay) {}

  void advance(std::int64_t newest) {
    buffer.advance(newest - wait, [&](auto& session) { delivered += digest_of(session.events()); });
  }

  [[nodiscard]] std::uint64_t digest() const {
    std::uint64_t sum = delivered;
    buffer.visit([&](auto /*key*/, const auto& events, const auto& /*state*/) { sum += digest_of(events); });
    return sum;
  }

  seriate::session_buffer<stored_event, seriate::member<&stored_event::key>, time_of> buffer;
  std::int64_t wait;
  std::uint64_t delivered = 0;
};

/// It waits for the gap too, and so holds as much.
struct ordered {
  explicit ordered(const bench::workload& load) : wait(load.gap + load.max_delay) {}

  void advance(std::int64_t newest) {
    buffer.advance(newest - wait, [&](auto events) { delivered += digest_of(events); });
  }

  [[nodiscard]] std::uint64_t digest() const {
    std::uint64_t sum = delivered;
    buffer.visit([&](auto events) { sum += digest_of(events); });
    return sum;
  }

  seriate::reorder_buffer<stored_event, time_of> buffer;
  std::int64_t wait;
  std::uint64_t delivered = 0;
};

enum class writing { none, second_thread, own_thread };

struct figures {
  double seconds = 0;
  double longest_step = 0;
  double longest_batch = 0;  // A push_range and an advance.
  std::uint64_t checkpoints = 0;
  std::uint64_t bytes_written = 0;
  std::uint64_t largest_folder = 0;
  std::size_t most_held = 0;
};

std::uint64_t size_of_folder(const std::filesystem::path& folder) {
  std::uint64_t total = 0;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) total += entry.file_size();
  return total;
}

/// The time includes the wait for the last checkpoint.
template <class Engine>
figures run(Engine& engine, std::span<const stored_event> events, writing mode, const scratch_file& folder) {
  std::future<void> job;
  seriate::checkpoint_options options;
  if (mode == writing::second_thread)
    options.run_in_background = [&](auto work) { job = std::async(std::launch::async, work); };
  std::optional<seriate::checkpointer> saver;
  folder.clear();
  if (mode != writing::none) saver.emplace(folder.path(), options, engine.buffer, engine.delivered);

  figures result;
  const auto timed = [&](double& longest, auto call) {
    const double seconds = seconds_of(call);
    longest = std::max(longest, seconds);
    result.seconds += seconds;
  };
  const auto step = [&] {
    timed(result.longest_step, [&] { saver->step(); });
    // With one thread, the folder changes only during a step.
    if (mode == writing::own_thread &&
        std::exchange(result.bytes_written, saver->stats().bytes_written) != saver->stats().bytes_written) {
      result.largest_folder = std::max(result.largest_folder, size_of_folder(folder.path()));
    }
  };
  std::int64_t newest = 0;
  std::int64_t next_checkpoint = events.front().time + interval;
  for (std::size_t at = 0; at < events.size(); at += batch_size) {
    timed(result.longest_batch, [&] {
      const auto batch = events.subspan(at, std::min(batch_size, events.size() - at));
      engine.buffer.push_range(batch, [](const auto& /*late*/) { throw std::logic_error("an event is late"); });
      for (const stored_event& each : batch) newest = std::max(newest, each.time);
      engine.advance(newest);
    });
    result.most_held = std::max(result.most_held, engine.buffer.size());
    if (!saver) continue;
    if (newest >= next_checkpoint) {
      // If the disk is behind, the stream waits, so that no checkpoint is left out.
      while (saver->taken() < result.checkpoints) step();
      saver->begin();
      ++result.checkpoints;
      next_checkpoint += interval;
    }
    step();
  }
  if (!saver) return result;
  for (saver->begin(); saver->busy();) step();
  result.checkpoints = saver->finished();
  result.bytes_written = saver->stats().bytes_written;
  return result;
}

template <class Engine>
void compare(const bench::workload& load) {
  std::vector<stored_event> events;
  events.reserve(load.events);
  for (const bench::event& each : bench::generate(load, 1)) events.push_back({each});
  const auto count = static_cast<double>(events.size());
  const std::size_t warm_bytes = events.size() * sizeof(stored_event);
  std::printf("%zu events of %zu bytes\n", events.size(), sizeof(stored_event));
  std::printf("%-16s %9s %10s %12s %13s %14s\n", "written by", "ns/event", "throughput", "checkpoints", "longest step",
              "longest batch");
  std::fflush(stdout);

  const scratch_file folder;
  const scratch_file snapshot;
  std::optional<Engine> engine;
  constexpr std::array modes{std::pair("nobody", writing::none), std::pair("a second thread", writing::second_thread),
                             std::pair("the stream's own", writing::own_thread)};
  std::array<std::vector<figures>, modes.size()> results;
  for (std::size_t round = 0; round < rounds * modes.size(); ++round) {
    engine.emplace(load);
    if (round == 0) warm_free_memory(warm_bytes);
    results[round % modes.size()].push_back(run(*engine, events, modes[round % modes.size()].second, folder));
  }
  const figures last = results.back().back();
  for (std::size_t mode = 0; mode < modes.size(); ++mode) {
    const auto median = [&](std::size_t of, double figures::* figure) {
      std::ranges::sort(results[of], {}, figure);
      return results[of][rounds / 2].*figure;
    };
    const double seconds = median(mode, &figures::seconds);
    std::printf("%-16s %9.1f %10.2f %12.0f %10.2f ms %11.2f ms\n", modes[mode].first, seconds * 1e9 / count,
                median(0, &figures::seconds) / seconds, static_cast<double>(results[mode][0].checkpoints),
                median(mode, &figures::longest_step) * 1e3, median(mode, &figures::longest_batch) * 1e3);
  }

  seriate::save_file(snapshot.path(), engine->buffer, engine->delivered);
  // The snapshot is of the last state, which may not be the largest.
  const double snapshot_size = static_cast<double>(std::filesystem::file_size(snapshot.path())) *
                               static_cast<double>(last.most_held) / static_cast<double>(engine->buffer.size());
  std::printf("bytes written: %.2f times those of the events\n",
              static_cast<double>(last.bytes_written) / (count * sizeof(stored_event)));
  std::printf("largest folder: %.2f times a snapshot of the %zu events held at most (%.0f MB)\n",
              static_cast<double>(last.largest_folder) / snapshot_size, last.most_held, snapshot_size / 1e6);

  const std::uint64_t digest = engine->digest();
  std::optional<seriate::checkpointer> recovered;
  const auto time_to = [&](auto load_parts) {
    std::array<double, rounds> times{};
    for (double& seconds : times) {
      recovered.reset();
      engine.emplace(load);
      warm_free_memory(warm_bytes);
      seconds = seconds_of(load_parts);
      if (engine->digest() != digest) throw std::logic_error("what was loaded is not what was saved");
    }
    std::ranges::sort(times);
    return times[rounds / 2];
  };
  const double loading = time_to([&] { seriate::load_file(snapshot.path(), engine->buffer, engine->delivered); });
  const double recovery = time_to([&] { recovered.emplace(folder.path(), engine->buffer, engine->delivered); });
  std::printf("recovery: %.2f s, %.2f times load_file's %.2f s\n", recovery, recovery / loading, loading);
}

bench::workload workload_named(const std::string& name) {
  using namespace bench::workloads;
  for (const bench::workload& each : {cisco, campus, typical, long_sessions, disordered_tens, returning, zipf}) {
    if (each.name == name) return each;
  }
  throw std::invalid_argument("the workloads are cisco, campus, typical, long, disordered-tens, returning and zipf");
}

}  // namespace

int main(int argc, char** argv) try {
  bench::workload load = workload_named(argc > 1 ? argv[1] : "cisco");
  const std::string buffer = argc > 2 ? argv[2] : "sessions";
  if (argc > 3) load.events = std::stoul(argv[3]);
  if (load.events == 0 || (buffer != "sessions" && buffer != "ordered")) {
    throw std::invalid_argument("usage: seriate-bench-checkpoint [WORKLOAD] [sessions|ordered] [EVENTS]");
  }
  buffer == "sessions" ? compare<sessions>(load) : compare<ordered>(load);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
