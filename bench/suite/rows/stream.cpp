// The same work through a stream or a view, which keeps time by itself. The baselines are still handed their watermark.
#include <span>
#include <vector>

#include <seriate/views.hpp>

#include "harness/waits.hpp"
#include "rows/order_engine.hpp"
#include "rows/session_engine.hpp"
#include "rows/stream_engine.hpp"

namespace bench {
namespace {

constexpr auto extend = [](auto& out) { return [&out](std::span<event> batch) { out.extend(batch); }; };

using session_stream = stream_engine<session_engine<>, digest, add_to>;
using ordered_stream = stream_engine<order_engine<>, digest, extend>;
using timed_stream = stream_engine<order_engine<>, timed_digest, extend>;

template <class Feed>
row keyed_row(const char* name, const workload& load, goal target = {}) {
  return {name, load, line_up<Feed, session_stream, event, map_and_heap, by_time>(), target};
}

measurement view_sessions(const trial& input) {
  const meter cost;
  digest out;
  const auto sessions = seriate::views::sessions(seriate::member<&event::key>{}, seriate::member<&event::time>{},
                                                 after_gap<event>(input.load), {.max_delay = input.load.max_delay});
  for (const auto& session : input.events | sessions) out.add(session.events());
  return cost.stop(out);
}

measurement view_in_order(const trial& input) {
  const meter cost;
  digest out;
  const auto in_order = seriate::views::reorder(seriate::member<&event::time>{}, {.max_delay = input.load.max_delay});
  for (const event& e : input.events | in_order) out.extend({&e, 1});
  return cost.stop(out);
}

// A view reads one event at a time, and takes the place of the stream in such a row.
row view_row(row single, const char* name, measurement (*view)(const trial&)) {
  single.name = name;
  single.contenders.front().run = view;
  return single;
}

std::vector<row> rows() {
  using namespace workloads;
  const auto ordered_singly = [](const char* name, const workload& load, goal target = {}) {
    return row{name, load, sorters<singly, ordered_stream>(), target};
  };
  std::vector<row> all{keyed_row<in_batches>("stream/batch/cisco", cisco),
                       keyed_row<in_batches>("stream/batch/campus", campus, {5}),
                       keyed_row<in_batches>("stream/batch/office", office, {2}),
                       keyed_row<in_batches>("stream/batch/long", long_sessions),
                       keyed_row<singly>("stream/single/campus", campus, {3.5}),
                       keyed_row<singly>("stream/single/office", office, {1.6}),
                       keyed_row<in_turns<16>>("stream/sixteen/office", office),
                       keyed_row<with_stragglers<in_batches, 24>>("stream/batch/stragglers", typical),
                       {"stream/ordered/batch/campus", campus, sorters<in_batches, ordered_stream>()},
                       ordered_singly("stream/ordered/single/campus", campus),
                       ordered_singly("stream/ordered/single/office", office, {1.2}),
                       view_row(keyed_row<singly>("", campus), "views/sessions/campus", view_sessions),
                       view_row(keyed_row<singly>("", office), "views/sessions/office", view_sessions),
                       view_row(ordered_singly("", campus), "views/reorder/campus", view_in_order),
                       wait_row<timed_stream, binary_heap<>>("waits/ordered", scaled(campus, 0.25)),
                       wait_row<timed_stream, binary_heap<>>("waits/ordered", scaled(office, 0.01))};
  add_live_rows<session_stream, map_and_heap<flat_inline<event>>>(all, "live/sessions", true);
  add_live_rows<ordered_stream, binary_heap<>>(all, "live/ordered", false);
  return all;
}

const row_source source(rows);

}  // namespace
}  // namespace bench
