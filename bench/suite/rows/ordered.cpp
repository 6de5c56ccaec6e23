// reorder_buffer, against a heap and two sorters.
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "baselines/heaps.hpp"
#include "rows/order_engine.hpp"

namespace bench {
namespace {

// Holds the whole stream, and then takes it out.
struct all_at_once {
  template <class Engine>
  static measurement run(const trial& input) {
    const meter cost;
    Engine engine(input.load);
    digest out;
    push_all(engine, input.events);
    if constexpr (requires { engine.buffer; }) {
      engine.buffer.flush([&](std::span<event> batch) { out.extend(batch); });
    } else {
      drain(engine, out);
    }
    return cost.stop(out);
  }
};

// No watermark: a size limit alone releases events. No event is overtaken by that many.
constexpr std::size_t most_held = 50'000;

struct limited_buffer : order_engine<> {
  explicit limited_buffer(const workload& load) : order_engine(load) {
    buffer.set_limit(seriate::size_limit{most_held});
  }
  void advance(std::int64_t watermark, digest& out) {
    order_engine::advance(watermark == end_of_time ? watermark : 0, out);
  }
};

struct limited_heap : binary_heap<> {
  using binary_heap::binary_heap;
  void advance(std::int64_t watermark, digest& out) { keep_newest(watermark == end_of_time ? 0 : most_held, out); }
};

template <class Feed>
std::vector<contender> limited() {
  return {enter<Feed, limited_buffer>("seriate"), enter<Feed, limited_heap>("binary_heap")};
}

goal over_heap(double ratio) { return {.ratio = ratio, .against = "binary_heap"}; }

std::vector<row> rows() {
  using namespace workloads;
  const auto batch = [](const workload& load, goal target) {
    return row{row_name("ordered/batch", load), load, sorters<in_batches>(), target};
  };
  const auto single = [](const workload& load, goal target) {
    return row{row_name("ordered/single", load), load, sorters<singly>(), target};
  };
  // This buffer holds only the delay's worth of events, so a fifth of the stream is already a steady state.
  workload short_cisco = cisco;
  short_cisco.events /= 5;
  return {batch(short_cisco, wide_goal),
          batch(campus, over_heap(4)),
          batch(office, over_heap(3)),
          batch(long_sessions, over_heap(4)),
          batch(nearly_ordered, wide_goal),
          batch(disordered, wide_goal),
          batch(ties, wide_goal),
          {"ordered/batch/comparator", ties, sorters<in_batches, order_engine<by_step>, by_time_and_step>(), wide_goal},
          single(campus, over_heap(2)),
          single(office, {}),
          single(nearly_ordered, {}),
          single(ties, {}),
          {"ordered/sixteen/campus", campus, sorters<in_turns<16>>()},
          {"ordered/sixteen/office", office, sorters<in_turns<16>>()},
          {"ordered/sixteen/nearly-ordered", nearly_ordered, sorters<in_turns<16>>()},
          {"ordered/batch/stragglers", nearly_ordered, sorters<with_stragglers<in_batches>>()},
          {"ordered/single/stragglers", nearly_ordered, sorters<with_stragglers<singly>>()},
          {"ordered/single/many-small", typical, sorters<in_turns<1, 1'000>>()},
          {"ordered/batch/size-limit", typical, limited<in_batches>()},
          {"ordered/single/size-limit", typical, limited<singly>()},
          {"ordered/flush/disordered", disordered, sorters<all_at_once>()}};
}

const row_source source(rows);

}  // namespace
}  // namespace bench
