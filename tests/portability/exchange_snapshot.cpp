// exchange-snapshot OWN [OTHER...]: saves a known state as OWN, and checks that each OTHER, which a build with another
// compiler or Boost saved, holds the same.
#include <seriate/seriate.hpp>
#include <seriate/snapshot.hpp>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <iostream>
#include <map>
#include <span>
#include <string>
#include <vector>

#include <boost/serialization/map.hpp>
#include <boost/serialization/string.hpp>
#include <boost/serialization/vector.hpp>
#include <boost/version.hpp>

#include "foreign_functions.hpp"

namespace foreign {

using instant = std::chrono::sys_time<std::chrono::milliseconds>;

struct event {
  std::string key;
  instant time;
  std::vector<int> readings;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & key & time & readings;
  }
};

}  // namespace foreign

namespace {

using namespace std::chrono_literals;
using foreign::event;
using foreign::instant;

std::string describe(std::span<const event> events) {
  std::string text;
  for (const event& e : events) {
    text += e.key + '@' + std::to_string(e.time.time_since_epoch().count());
    for (const int reading : e.readings) text += ',' + std::to_string(reading);
    text += ' ';
  }
  return text;
}

struct state {
  using time_of = seriate::member<&event::time>;
  using gap = seriate::evict::inactivity<instant::duration>;

  seriate::session_buffer<event, seriate::member<&event::key>, time_of> sessions{gap{2s}};
  seriate::reorder_buffer<event, time_of> ordered;
  seriate::timer_wheel<int, instant> timers;
  seriate::watermark<instant> mark{{.max_delay = 5s}};
  std::map<std::string, int> offsets;

  void fill() {
    for (int i = 0; i < 200; ++i) {
      const event e{.key = "key" + std::to_string(i % 7), .time = instant(i * 37 % 101 * 300ms), .readings = {i, -i}};
      if (sessions.push(e) == seriate::push_result::late || ordered.push(e) == seriate::push_result::late) std::abort();
      static_cast<void>(timers.schedule(e.time, i));
      mark.observe(e.time);
      offsets[e.key] = i;
    }
  }

  /// Empties the parts into lines that don't depend on the orders that the library leaves open.
  std::vector<std::string> drain() {
    std::vector<std::string> lines{std::to_string(mark.value().time_since_epoch().count()), ""};
    ordered.flush([&](std::span<const event> events) { lines.back() += describe(events); });
    sessions.flush([&](auto& session) { lines.push_back(describe(session.events())); });
    timers.advance(instant(20s), [&](std::span<const int> payloads) {
      for (const int payload : payloads) lines.push_back(std::to_string(payload));
    });
    for (const auto& [key, offset] : offsets) lines.push_back(key + '=' + std::to_string(offset));
    std::ranges::sort(lines);
    return lines;
  }
};

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2) return EXIT_FAILURE;
  state own;
  own.fill();
  seriate::save_file(argv[1], own.sessions, own.ordered, own.timers, own.mark, own.offsets);
  const std::vector<std::string> expected = own.drain();

  for (const char* path : std::span(argv + 2, argv + argc)) {
    state other;
    seriate::load_file(path, other.sessions, other.ordered, other.timers, other.mark, other.offsets);
    const bool same = other.drain() == expected;
    std::cout << "Boost " << BOOST_LIB_VERSION << " loads " << path << (same ? ": the same\n" : ": DIFFERENT\n");
    if (!same) return EXIT_FAILURE;
  }
}
