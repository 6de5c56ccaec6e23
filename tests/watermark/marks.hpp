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
inline constexpr int round_size = 32;

inline seriate::processing_time at(seriate::processing_span since_boot) { return seriate::processing_time(since_boot); }

/// A hundred events a second up to `time`, and enough to be believed whatever came before. Rounds trail the newest
/// event, so the source also says how far it has come, for a delay of 5 s.
inline void insist(clock_mark& mark, source_id source, instant time) {
  for (int i = 1200; i >= 0; --i) mark.observe(source, time - i * 10ms);
  mark.reached(source, time - 5s);
}

/// The default options with a delay of 5 s, and sources that have reached these times.
inline clock_mark mark_at(const std::vector<instant>& times) {
  clock_mark mark{{.max_delay = 5s}};
  for (std::size_t i = 0; i < times.size(); ++i) mark.add_source();
  for (source_id source = 0; source < times.size(); ++source) insist(mark, source, times[source]);
  return mark;
}

/// Says that the only source has caught up, and ticks.
inline void catch_up(clock_mark& mark, seriate::processing_span now) {
  mark.caught_up();
  mark.tick(at(now));
}

/// One source that has had an event each second while live. The last was at noon, and at processing time 1 min.
inline clock_mark live_mark() {
  clock_mark mark{{.max_delay = 5s}};
  for (auto now = 0s; now <= 1min; ++now) {
    mark.observe(noon - 1min + now);
    catch_up(mark, now);
  }
  return mark;
}

}  // namespace marks
