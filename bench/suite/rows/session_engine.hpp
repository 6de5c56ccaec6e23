// session_buffer as an engine, and the line-up that it usually faces.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "baselines/containers.hpp"
#include "baselines/map_and_heap.hpp"
#include "rows/buffer_engine.hpp"

namespace bench {

template <class Event>
constexpr auto after_gap(const workload& load) {
  return seriate::evict::inactivity{span_of<Event>{load.gap}};
}

template <class Event, class Compare, auto MakePolicy>
using session_buffer_for = seriate::session_buffer<Event, seriate::member<&Event::key>, seriate::member<&Event::time>,
                                                   Compare, decltype(MakePolicy(workload{}))>;

inline auto add_to(digest& out) {
  return [&out](auto& session) { out.add(session.events()); };
}

template <class Event = event, class Compare = seriate::arrival_order, auto MakePolicy = after_gap<Event>>
struct session_engine : buffer_engine<session_buffer_for<Event, Compare, MakePolicy>> {
  explicit session_engine(const workload& load) : session_engine::buffer_engine(MakePolicy(load)) {}

  // Returns whether more is due.
  bool advance(std::int64_t watermark, digest& out, std::size_t limit = seriate::no_limit) {
    return this->buffer.advance(as_time<Event>(watermark), add_to(out), limit).more;
  }
};

// seriate's Engine, and Baseline<containers, Arguments...> on each of the usual containers.
template <class Feed, class Engine, class Event, template <class...> class Baseline, class... Arguments>
std::vector<contender> line_up() {
  return {enter<Feed, Engine>("seriate"), enter<Feed, Baseline<textbook<Event>, Arguments...>>("textbook"),
          enter<Feed, Baseline<flat_vector<Event>, Arguments...>>("flat_vector"),
          enter<Feed, Baseline<flat_inline<Event>, Arguments...>>("flat_inline")};
}

template <class Feed, class Event = event>
std::vector<contender> plain_line_up() {
  return line_up<Feed, session_engine<Event>, Event, map_and_heap, by_time>();
}

}  // namespace bench
