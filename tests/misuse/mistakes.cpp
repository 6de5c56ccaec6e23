// The usual mistakes. Each is compiled on its own, and must give one error that matches the text after its name.
// With none defined, the file compiles.
#include <seriate/seriate.hpp>

#include <chrono>
#include <memory>
#include <span>
#include <string>
#include <tuple>
#include <vector>

using namespace std::chrono_literals;
namespace evict = seriate::evict;

struct address {
  int value;
};

struct event {
  std::string key;
  std::chrono::sys_seconds time;
  int sequence;
  double seconds;
  address from;
  std::unique_ptr<int> payload;
};

namespace {

/// Goes on as a real program would, so that an error which sets off others would show.
void use(auto buffer) {
  static_cast<void>(buffer.push(event{}));
  buffer.flush([](auto&& /*delivered*/) {});
}

void use_sessions(auto... arguments) { use(seriate::make_session_buffer<event>(arguments...)); }

}  // namespace

int main() {
  constexpr evict::inactivity gap{3min};
  [[maybe_unused]] auto sessions = seriate::make_session_buffer<event>(&event::key, &event::time, gap);
  [[maybe_unused]] auto ordered = seriate::make_reorder_buffer<event>(&event::time);

#if defined(key_of_another_type)  // seriate: KeyOf must take
  use_sessions(&address::value, &event::time, gap);
#elif defined(key_without_equality)           // seriate: keys need an operator==
  use_sessions(&event::from, &event::time, gap);
#elif defined(key_without_hash)               // seriate: .*[Hh]ash
  struct port {
    bool operator==(const port&) const = default;
  };
  use_sessions([](const event&) { return port{}; }, &event::time, gap);
#elif defined(key_of_references)              // seriate: a key outlives its event
  use_sessions([](const event& e) { return std::tie(e.key, e.sequence); }, &event::time, gap);
#elif defined(extractors_swapped)             // seriate: TimeOf must take
  use_sessions(&event::time, &event::key, gap);
#elif defined(floating_point_time)            // seriate: TimeOf must take
  use(seriate::make_reorder_buffer<event>(&event::seconds));
#elif defined(floating_point_watermark)       // seriate: a watermark's time must be
  seriate::watermark<double> mark;
#elif defined(stream_without_on_late)         // seriate: a stream's call ends with
  seriate::stream(std::move(ordered)).push_range(std::vector<event>{}, [](auto) {});
#elif defined(stream_callback_takes_span)     // seriate: the callback can't be called
  seriate::stream(std::move(sessions)).flush([](std::span<const event>) {});
#elif defined(comparator_of_one_event)        // seriate: Compare must take two
  use_sessions(&event::key, &event::time, [](const event& e) { return e.sequence; }, gap);
#elif defined(number_for_chrono_time)         // seriate: a span must be a whole number
  use_sessions(&event::key, &event::time, evict::inactivity{180});
#elif defined(duration_for_integer_time)      // seriate: a span must be a whole number
  use_sessions(&event::key, &event::sequence, gap);
#elif defined(span_finer_than_time)           // seriate: a span must be a whole number
  use_sessions(&event::key, &event::time, evict::any_of{gap, evict::max_age{1500ms}});
#elif defined(window_finer_than_time)         // seriate: a span must be a whole number
  use_sessions(&event::key, &event::time, evict::window{1500ms});
#elif defined(floating_point_gap)             // seriate: a span must be a whole number
  use_sessions(&event::key, &event::time, evict::inactivity{1.5s});
#elif defined(floating_point_window)          // seriate: a span must be a whole number
  use_sessions(&event::key, &event::time, evict::window{1.5s});
#elif defined(new_gap_finer_than_the_old)     // seriate: a span must be a whole number
  sessions.set_eviction(evict::inactivity{1500ms});
#elif defined(number_for_processing_time)     // seriate: a span must be a whole number
  use_sessions(&event::key, &event::time, evict::idle{30});
#elif defined(floating_point_wait)            // seriate: a span must be a whole number
  use_sessions(&event::key, &event::time, evict::max_wait{0.5s});
#elif defined(delay_finer_than_time)          // conver.*duration
  seriate::watermark<std::chrono::sys_seconds>::options_type options{.max_delay = 1500ms};
#elif defined(stream_delay_finer_than_time)   // seriate: a span must be a whole number
  seriate::stream all{std::move(ordered), {.max_delay = 500ms}};
#elif defined(stream_jump_of_floating_point)  // seriate: a span must be a whole number
  seriate::stream all(std::move(sessions), {.max_delay = 5s, .max_jump = 1.5min});
#elif defined(stream_delay_without_unit)      // seriate: a span must be a whole number
  seriate::stream<decltype(sessions)> all(std::move(sessions), {.max_delay = 5, .refuses_late = true});
#elif defined(watermark_delay_finer)          // seriate: a span must be a whole number
  seriate::watermark<std::chrono::sys_seconds> mark({.max_delay = 1500ms});
#elif defined(span_for_policy)                // seriate: an eviction policy must
  use_sessions(&event::key, &event::time, 3min);
#elif defined(allocator_before_hash)          // seriate: this factory has too many arguments
  use_sessions(&event::key, &event::time, gap, std::allocator<int>(), seriate::key_hash{});
#elif defined(hook_not_const)                 // seriate: an eviction policy must
  struct policy {
    bool is_last(const event&) { return true; }
  };
  use_sessions(&event::key, &event::time, evict::any_of{gap, policy{}});
#elif defined(predicate_of_another_type)      // seriate: an eviction policy must
  use_sessions(&event::key, &event::time, evict::any_of{gap, evict::terminal{[](address) { return true; }}});
#elif defined(session_callback_takes_span)    // seriate: the callback can't be called
  sessions.advance({}, [](std::span<const event>) {});
#elif defined(ordered_callback_takes_event)   // seriate: the callback can't be called
  ordered.flush([](event&) {});
#elif defined(timer_callback_takes_payload)   // seriate: the callback can't be called
  seriate::timer_wheel<int, int>().advance(0, [](int) {});
#elif defined(in_order_callback_takes_span)   // seriate: advance_in_order's callback must take
  seriate::timer_wheel<int, int>().advance_in_order(0, [](std::span<int>) {});
#elif defined(ordered_without_extractor)      // seriate: this functor is a pointer
  use(decltype(ordered){});
#elif defined(copying_move_only_events)       // seriate: these events can't be copied
  std::vector<event> events;
  sessions.push_range(events, [](const event&) {});
#elif defined(range_of_another_type)          // seriate: the range's elements must be
  ordered.push_range(std::vector<int>{}, [](auto&&) {});
#elif defined(sessions_without_extractors)    // seriate: this functor is a pointer
  seriate::session_buffer<event, std::string event::*, seriate::member<&event::time>> other(gap);
#elif defined(move_that_may_throw)            // seriate: moving an event must not throw
  struct copied {
    const std::string name;
    int time;
  };
  static_cast<void>(seriate::make_session_buffer<copied>(&copied::name, &copied::time, evict::inactivity{1}).push({}));
#elif defined(two_byte_limits)                // seriate: only one policy may limit
  use_sessions(&event::key, &event::time, evict::any_of{evict::max_bytes{10}, evict::max_bytes{20}});
#elif defined(fold_callback_without_state)    // seriate: on_event must take
  seriate::make_fold_buffer<event, int>(&event::key, &event::time, gap).flush([](event&) {}, [](auto&) {});
#elif defined(sequence_without_extractor)     // seriate: this functor is a pointer
  seriate::sequence_buffer<event, int event::*> feed({.first = 0});
#elif defined(sequence_of_strings)            // seriate: NumberOf must take
  static_cast<void>(seriate::make_sequence_buffer<event>(&event::key, {.first = 0}).push(event{}, [](auto) {}));
#elif defined(sequence_callback_for_event)    // seriate: on_events must take
  static_cast<void>(seriate::make_sequence_buffer<event>(&event::sequence, {.first = 0}).push({}, [](event&) {}));
#elif defined(sequence_copying_move_only)     // seriate: this event can't be copied
  const event only{};
  static_cast<void>(seriate::make_sequence_buffer<event>(&event::sequence, {.first = 0}).push(only, [](auto) {}));
#endif
}
