// A stream as an engine. It keeps time by itself, and so ignores the watermark.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <span>

#include <seriate/stream.hpp>

#include "harness/digest.hpp"
#include "harness/workload.hpp"

namespace bench {

// `Bare` is the engine of the buffer, and each `Collect(digest)` makes a callback.
template <class Bare, auto... Collect>
class stream_engine {
 public:
  explicit stream_engine(const workload& load) : events_(Bare(load).buffer, {.max_delay = load.max_delay}) {}

  void push(const event& e) {
    if (events_.push(e, Collect(sum_)...) != seriate::push_result::accepted) std::abort();
  }

  void push_range(std::span<const event> batch) {
    events_.push_range(batch, Collect(sum_)..., [](const event& /*late*/) { std::abort(); });
  }

  static void advance(std::int64_t /*watermark*/, digest& /*out*/) {}

  void flush(digest& out) {
    events_.flush(Collect(sum_)...);
    out = sum_;
  }

 private:
  seriate::stream<decltype(Bare::buffer)> events_;
  digest sum_;
};

}  // namespace bench
