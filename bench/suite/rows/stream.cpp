// The same sessions through a stream, which keeps time by itself. The baselines are still handed their watermark.
#include <cstdlib>
#include <span>
#include <vector>

#include "rows/session_engine.hpp"

namespace bench {
namespace {

class stream_engine {
 public:
  explicit stream_engine(const workload& load)
      : events_(buffer(after_gap<event>(load)), {.max_delay = load.max_delay}) {}

  void push(const event& e) {
    if (events_.push(e, add_to(sum_)) != seriate::push_result::accepted) std::abort();
  }

  void push_range(std::span<const event> batch) {
    events_.push_range(batch, add_to(sum_), [](const event& /*late*/) { std::abort(); });
  }

  static void advance(std::int64_t /*watermark*/, digest& /*out*/) {}

  void flush(digest& out) {
    events_.flush(add_to(sum_));
    out = sum_;
  }

 private:
  using buffer = session_buffer_for<event, seriate::arrival_order, after_gap<event>>;

  seriate::stream<buffer> events_;
  digest sum_;
};

template <class Feed>
row stream_row(const char* name, const workload& load, goal target) {
  return {row_name(name, load), load, line_up<Feed, stream_engine, event, map_and_heap, by_time>(), target};
}

std::vector<row> rows() {
  using namespace workloads;
  return {stream_row<in_batches>("stream/batch", campus, {4}), stream_row<in_batches>("stream/batch", office, {2}),
          stream_row<singly>("stream/single", campus, {3.5}), stream_row<singly>("stream/single", office, {1.6})};
}

const row_source source(rows);

}  // namespace
}  // namespace bench
