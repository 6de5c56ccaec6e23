// fold_buffer, which makes the same digest from a state for each key, against baselines that hold the events.
#include <unistd.h>

#include <cstdint>
#include <filesystem>
#include <future>
#include <string>
#include <vector>

#include <seriate/checkpoint.hpp>

#include "harness/live.hpp"
#include "rows/session_engine.hpp"
#include "rows/stream_engine.hpp"

BOOST_IS_BITWISE_SERIALIZABLE(bench::event)

namespace bench {
namespace {

struct running_hash {
  std::uint64_t hash = 0;
  std::uint64_t events = 0;

  void serialize(auto& archive, unsigned /*version*/) { archive & hash & events; }
};

auto fold_event(digest& /*out*/) {
  return [](std::uint64_t /*key*/, running_hash& state, const event& e) {
    state.hash = state.hash * 31 + e.id, ++state.events;
  };
}

auto end_session(digest& out) {
  return [&out](auto& session) {
    out.sum += mix(session.state().hash), ++out.sessions, out.events += session.state().events;
  };
}

struct fold_engine
    : buffer_engine<
          seriate::fold_buffer<event, running_hash, seriate::member<&event::key>, seriate::member<&event::time>>> {
  explicit fold_engine(const workload& load) : buffer_engine(after_gap<event>(load)) {}

  void advance(std::int64_t watermark, digest& out) { buffer.advance(watermark, fold_event(out), end_session(out)); }
};

using fold_stream = stream_engine<fold_engine, digest, fold_event, end_session>;

// What a service runs: it begins a checkpoint for every 10 s of events, and a second thread writes it. If the disk is
// behind, the stream waits, so that no checkpoint is left out.
measurement under_checkpointer(const trial& input) {
  constexpr std::int64_t interval = 10 * second;
  const auto folder = std::filesystem::temp_directory_path() / ("seriate-bench-" + std::to_string(getpid()));
  std::future<void> job;
  const meter cost;
  fold_stream engine(input.load);
  seriate::checkpointer saver(
      folder, {.run_in_background = [&](auto work) { job = std::async(std::launch::async, work); }}, engine.stream());
  std::uint64_t begun = 0;
  std::int64_t next = stream_start;
  const auto save = [&](std::int64_t watermark) {
    if (watermark >= next) {
      while (saver.taken() < begun) saver.step();
      saver.begin();
      ++begun;
      next += interval;
    }
    saver.step();
  };
  for_each_batch(input, [&](std::span<const event> batch) { engine.push_range(batch); }, save);
  digest out;
  engine.flush(out);
  saver.save();
  const measurement found = cost.stop(out);
  std::filesystem::remove_all(folder);
  return found;
}

template <class Feed, class Engine = fold_engine>
row folded(std::string_view family, const workload& load, goal target) {
  return {row_name(family, load), load, line_up<Feed, Engine, event, map_and_heap, by_time>(), target};
}

std::vector<row> rows() {
  using namespace workloads;
  row saved = folded<in_batches, fold_stream>("folded/checkpointed", campus, {});  // The baselines save nothing.
  saved.contenders.front().run = under_checkpointer;
  std::vector<row> all{folded<in_batches>("folded/batch", cisco, {}),
                       folded<in_batches>("folded/batch", campus, {}),
                       folded<in_batches>("folded/batch", office, {}),
                       folded<in_batches>("folded/batch", long_sessions, {}),
                       folded<singly>("folded/single", campus, {}),
                       folded<singly>("folded/single", office, {}),
                       folded<in_turns<16>>("folded/sixteen", campus, {}),
                       folded<in_batches, fold_stream>("folded/stream", cisco, {}),
                       folded<in_batches, fold_stream>("folded/stream", campus, {4}),
                       folded<in_batches, fold_stream>("folded/stream", office, {1.2}),
                       folded<in_batches, fold_stream>("folded/stream", long_sessions, {1.5}),
                       saved};
  add_live_rows<fold_stream, map_and_heap<flat_inline<event>>>(all, "live/folded", true);
  return all;
}

const row_source source(rows);

}  // namespace
}  // namespace bench
