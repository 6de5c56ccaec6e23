#pragma once

#include <cstdlib>
#include <seriate/seriate.hpp>
#include <utility>

#include "harness/feed.hpp"

namespace bench {

// The pushing half of an engine that wraps one of seriate's buffers. No workload has late events.
template <class Buffer>
struct buffer_engine {
  Buffer buffer;

  buffer_engine() = default;
  explicit buffer_engine(const auto& policy) : buffer(policy) {}

  template <class Event>
  void push(Event&& e) {
    if (buffer.push(std::forward<Event>(e)) != seriate::push_result::accepted) std::abort();
  }

  void push_range(auto batch) {
    buffer.push_range(batch, [](auto&& /*late*/) { std::abort(); });
  }

  void shrink_to_fit() { buffer.shrink_to_fit(); }
};

}  // namespace bench
