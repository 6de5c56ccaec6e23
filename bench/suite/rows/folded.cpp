// fold_buffer, which makes the same digest from a state for each key, against baselines that hold the events.
#include <cstdint>
#include <vector>

#include "rows/session_engine.hpp"
#include "rows/stream_engine.hpp"

namespace bench {
namespace {

struct running_hash {
  std::uint64_t hash = 0;
  std::uint64_t events = 0;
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

using fold_stream = stream_engine<fold_engine, fold_event, end_session>;

template <class Feed, class Engine = fold_engine>
row folded(std::string_view family, const workload& load, goal target) {
  return {row_name(family, load), load, line_up<Feed, Engine, event, map_and_heap, by_time>(), target};
}

std::vector<row> rows() {
  using namespace workloads;
  return {folded<in_batches>("folded/batch", cisco, {8}),
          folded<in_batches>("folded/batch", campus, {4}),
          folded<in_batches>("folded/batch", office, {}),
          folded<in_batches>("folded/batch", long_sessions, {}),
          folded<singly>("folded/single", campus, {}),
          folded<singly>("folded/single", office, {}),
          folded<in_turns<16>>("folded/sixteen", campus, {}),
          folded<in_batches, fold_stream>("folded/stream", campus, {}),
          folded<in_batches, fold_stream>("folded/stream", office, {}),
          folded<in_batches, fold_stream>("folded/stream", long_sessions, {})};
}

const row_source source(rows);

}  // namespace
}  // namespace bench
