// One-minute price bars from a fold_buffer in a stream, against a hand-written map of bars.
#include <cstdint>
#include <vector>

#include "baselines/map_of_bars.hpp"
#include "harness/waits.hpp"
#include "rows/buffer_engine.hpp"
#include "rows/stream_engine.hpp"

namespace bench {
namespace {

constexpr seriate::evict::window minute{60 * second};

// A few symbols have most of the trades: some 60 events to a bar.
constexpr workload trades{.name = "trades",
                          .events = 12'000'000,
                          .rate = 10'000,
                          .shortest = 1,
                          .longest = 1,
                          .gap = minute.size(),
                          .mean_delay = 20 * millisecond,
                          .max_delay = second,
                          .keys = key_choice::zipf,
                          .key_pool = 10'000};

// Many devices report now and then: about two events to a bar.
constexpr workload meters{.name = "meters",
                          .events = 12'000'000,
                          .rate = 10'000,
                          .shortest = 1,
                          .longest = 1,
                          .gap = minute.size(),
                          .keys = key_choice::uniform,
                          .key_pool = 300'000};

struct bar_buffer {
  explicit bar_buffer(const workload& /*load*/) {}

  seriate::fold_buffer<event, bar, seriate::member<&event::key>, seriate::member<&event::time>, seriate::arrival_order,
                       seriate::evict::window<std::int64_t>>
      buffer{minute};
};

constexpr auto add_price = [](auto& /*out*/) {
  return [](std::uint64_t /*key*/, bar& summary, const event& e) {
    summary.close = price_of(e);
    if (summary.events == 0) summary.open = summary.close;
    summary.note(summary.close);
  };
};

constexpr auto close_bar = [](auto& out) {
  return [&out](auto& window) { out.add_bar(window.key(), minute.end_of(window.first()), window.state()); };
};

template <class Digest>
using bar_stream = stream_engine<bar_buffer, Digest, add_price, close_bar>;

std::vector<row> rows() {
  const auto work = [](const workload& load) {
    return row{row_name("windows", load),
               load,
               {enter<in_batches, bar_stream<digest>>("seriate"), enter<in_batches, map_of_bars>("map_of_bars")},
               wide_goal};
  };
  const auto wait = [](const workload& load) {
    return wait_row<bar_stream<timed_digest>, map_of_bars>("waits/windows", scaled(load, 0.25));
  };
  return {work(trades), work(meters), wait(trades), wait(meters)};
}

const row_source source(rows);

}  // namespace
}  // namespace bench
