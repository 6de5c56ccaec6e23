// A stream as an engine. It keeps time by itself, and so ignores the watermark.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <span>

#include <seriate/stream.hpp>

#include "harness/digest.hpp"
#include "harness/workload.hpp"

namespace bench {

// `Bare` is the engine of the buffer. Each of `Collect` makes a callback, given the `Digest`.
template <class Bare, class Digest, auto... Collect>
class stream_engine {
 public:
  explicit stream_engine(const workload& load, std::size_t sources = 0)
      : events_(Bare(load).buffer, {.max_delay = load.max_delay, .time_unit = std::chrono::microseconds(1)}) {
    while (events_.source_count() < sources) events_.add_source();
  }

  auto& stream() { return events_; }
  Digest& output() { return sum_; }

  void push(const event& e) { expect_accepted(events_.push(e, Collect(sum_)...)); }
  void push(std::size_t source, const event& e) { expect_accepted(events_.push(id_of(source), e, Collect(sum_)...)); }

  void push_range(std::span<const event> batch) {
    events_.push_range(batch, Collect(sum_)..., [](const event& /*late*/) { std::abort(); });
  }

  void caught_up() { events_.caught_up(); }
  void caught_up(std::size_t source) { events_.caught_up(id_of(source)); }
  void tick(std::int64_t now) {
    events_.tick(seriate::processing_time(std::chrono::microseconds(now)), Collect(sum_)...);
  }

  static void advance(std::int64_t /*watermark*/, digest& /*out*/) {}

  void flush(digest& out) {
    events_.flush(Collect(sum_)...);
    out = sum_;
  }

 private:
  static seriate::source_id id_of(std::size_t source) { return static_cast<seriate::source_id>(source); }
  static void expect_accepted(seriate::push_result result) {
    if (result != seriate::push_result::accepted) std::abort();
  }

  seriate::stream<decltype(Bare::buffer)> events_;
  Digest sum_;
};

}  // namespace bench
