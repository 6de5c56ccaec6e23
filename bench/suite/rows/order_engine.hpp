// reorder_buffer as an engine.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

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

}  // namespace bench
