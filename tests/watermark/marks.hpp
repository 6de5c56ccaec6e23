// Watermarks that have already reached a time, for the tests to go on from.
#pragma once

#include <chrono>
#include <cstddef>
#include <vector>

#include <seriate/watermark.hpp>

namespace marks {

using namespace std::chrono_literals;
using seriate::observe_result;
using seriate::source_id;
using seriate::source_status;
using instant = std::chrono::sys_time<std::chrono::milliseconds>;
using clock_mark = seriate::watermark<instant>;

inline constexpr instant noon = std::chrono::sys_days(2025y / 3 / 4) + 12h;
inline constexpr instant lowest = instant::min();
inline constexpr int quorum = 32;

inline seriate::processing_time at(seriate::processing_span since_boot) { return seriate::processing_time(since_boot); }

/// A hundred events a second up to `time`, and enough to be believed whatever came before.
inline void insist(clock_mark& mark, source_id source, instant time) {
  for (int i = 1200; i >= 0; --i) mark.observe(source, time - i * 10ms);
}

/// The default options with a delay of 5 s, and sources that have reached these times.
inline clock_mark mark_at(const std::vector<instant>& times) {
  clock_mark mark{{.max_delay = 5s}};
  for (std::size_t i = 0; i < times.size(); ++i) mark.add_source();
  for (source_id source = 0; source < times.size(); ++source) insist(mark, source, times[source]);
  return mark;
}

}  // namespace marks
