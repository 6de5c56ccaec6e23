// Uses every part of the core, in a program that is built with -fno-exceptions and -fno-rtti.
#include <seriate/seriate.hpp>

#include <cstddef>
#include <cstdlib>
#include <string>
#include <vector>

#include "foreign_functions.hpp"

namespace foreign {

struct event {
  std::string key;
  int time;
};

}  // namespace foreign

namespace {

using foreign::event;

bool cuts_sessions() {
  namespace evict = seriate::evict;
  auto buffer = seriate::make_session_buffer<event>(
      &event::key, &event::time,
      evict::any_of{evict::inactivity{10}, evict::max_age{50}, evict::max_events{9},
                    evict::terminal{[](const event& e) { return e.time == 77; }}, evict::idle{std::chrono::hours(1)},
                    evict::max_wait{std::chrono::hours(2)}, evict::capacity{{.events = 100}}});
  std::vector<std::size_t> sizes;
  const auto note = [&](auto& session) { sizes.push_back(session.events().size()); };
  seriate::watermark<int> mark;
  mark.observe(20);
  buffer.push_range(std::vector<event>{{"a", 5}, {"a", 100}, {"a", 0}}, [](const event&) { std::abort(); });
  buffer.tick(seriate::processing_time{}, note);
  buffer.advance(mark.value(), note);
  buffer.flush(note);
  return sizes == std::vector<std::size_t>{2, 1};
}

bool orders_events() {
  auto buffer = seriate::make_reorder_buffer<event>(&event::time);
  buffer.push_range(std::vector<event>{{"c", 3}, {"a", 1}, {"b", 2}}, [](const event&) { std::abort(); });
  std::string keys;
  buffer.advance(3, [&](auto events) {
    for (const event& e : events) keys += e.key;
  });
  return keys == "ab";
}

bool fires_timers() {
  seriate::timer_wheel<char, int> wheel;
  const seriate::timer_handle cancelled = wheel.schedule(1, 'a');
  const seriate::timer_handle moved = wheel.schedule(9, 'b');
  if (!wheel.cancel(cancelled) || !wheel.reschedule(moved, 2)) return false;
  std::string fired;
  wheel.advance(3, [&](auto payloads) { fired.append(payloads.begin(), payloads.end()); });
  return fired == "b";
}

bool orders_numbers() {
  auto buffer = seriate::make_sequence_buffer<event>(&event::time, {.max_wait = std::chrono::seconds(0)});
  std::string keys;
  const auto note = [&](auto events) {
    for (const event& e : events) keys += e.key;
  };
  const auto refuse = [](const event&) { std::abort(); };
  buffer.push_range(std::vector<event>{{"d", 4}, {"a", 1}, {"b", 2}}, note, refuse);
  const auto note_gap = [&](auto /*gap*/) { keys += '-'; };
  buffer.tick({}, note, note_gap, refuse);
  return keys == "ab-d" && buffer.new_holes().empty();
}

}  // namespace

int main() {
  return cuts_sessions() && orders_events() && fires_timers() && orders_numbers() ? EXIT_SUCCESS : EXIT_FAILURE;
}
