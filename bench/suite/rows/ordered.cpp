// reorder_buffer, against a heap and two sorters.
#include <vector>

#include "baselines/heaps.hpp"
#include "baselines/impatience_sort.hpp"
#include "baselines/pdqsort_buffer.hpp"
#include "rows/order_engine.hpp"

namespace bench {
namespace {

template <class Feed, class Compare = seriate::arrival_order, class Order = by_time>
std::vector<contender> sorters() {
  return {enter<Feed, order_engine<Compare>>("seriate"), enter<Feed, binary_heap<Order>>("binary_heap"),
          enter<Feed, impatience_sort<Order>>("impatience"), enter<Feed, pdqsort_buffer<Order>>("pdqsort")};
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
          {"ordered/batch/comparator", ties, sorters<in_batches, by_step, by_time_and_step>(), wide_goal},
          single(campus, over_heap(2)),
          single(office, {}),
          single(nearly_ordered, {})};
}

const row_source source(rows);

}  // namespace
}  // namespace bench
