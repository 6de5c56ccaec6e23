// reorder_buffer as an engine, and the line-up that it usually faces.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "baselines/heaps.hpp"
#include "baselines/impatience_sort.hpp"
#include "baselines/pdqsort_buffer.hpp"
#include "rows/buffer_engine.hpp"

namespace bench {

template <class Compare = seriate::arrival_order>
struct order_engine : buffer_engine<seriate::reorder_buffer<event, seriate::member<&event::time>, Compare>> {
  explicit order_engine(const workload& /*load*/) {}

  // Returns whether more is due.
  bool advance(std::int64_t watermark, digest& out, std::size_t limit = seriate::no_limit) {
    return this->buffer.advance(watermark, [&](std::span<event> batch) { out.extend(batch); }, limit).more;
  }
};

template <class Feed, class Engine = order_engine<>, class Order = by_time>
std::vector<contender> sorters() {
  return {enter<Feed, Engine>("seriate"), enter<Feed, binary_heap<Order>>("binary_heap"),
          enter<Feed, impatience_sort<Order>>("impatience"), enter<Feed, pdqsort_buffer<Order>>("pdqsort")};
}

}  // namespace bench
