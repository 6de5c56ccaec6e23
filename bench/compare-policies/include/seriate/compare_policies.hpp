// The program compare-policies, with eviction policies of your own beside the library's. Link seriate::compare.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <seriate/session_buffer.hpp>
#include <seriate/stream.hpp>

namespace seriate::compare {

using duration = std::chrono::nanoseconds;
using instant = std::chrono::sys_time<duration>;

/// A row of the trace.
struct arrival {
  instant time;  ///< When the event happened.
  instant now;   ///< When it arrived. This never goes back.
  std::uint32_t key = 0;
  std::uint32_t row = 0;  ///< Orders events that arrived together.
  const std::string* label = nullptr;
};

/// What a policy's hooks are given.
struct event {
  instant time;
  const arrival* row;

  /// Keys are numbered from zero.
  [[nodiscard]] std::uint32_t key() const noexcept { return row->key; }
  /// The value of `--label-field`, or nothing.
  [[nodiscard]] std::string_view label() const noexcept {
    return row->label == nullptr ? std::string_view{} : *row->label;
  }
};

/// Hears what happens in a replay.
class spectator {
 public:
  virtual ~spectator() = default;
  virtual void holding(std::size_t events, std::size_t bytes) = 0;
  /// `offset` is how far the stream takes the key's clock to be ahead.
  virtual void delivered(std::span<const event> session, instant now, duration offset) = 0;
};

struct playback {
  std::span<const arrival> rows;  ///< At least one.
  duration delay;
  compare::spectator* spectator;  ///< Null when only the speed counts.
};

/// Drives a stream as a live program would: event by event, waking whenever the stream asks to. The trace's arrival
/// times are the clock.
template <evict::policy<event, instant> Policy>
stats play(Policy policy, const playback& how) {
  stream live{make_session_buffer<event>(&event::key, &event::time, std::move(policy)), {.max_delay = how.delay}};
  instant now = how.rows.front().now;
  const auto on_session = [&](auto& session) {
    if (how.spectator == nullptr) return;
    how.spectator->delivered(session.events(), now, live.clock_offset(session.key()).value_or(duration{}));
  };
  const auto tick_at = [&](instant time) {
    now = time;
    live.tick(processing_time{time.time_since_epoch()}, on_session);
  };
  for (const arrival& next : how.rows) {
    for (auto alarm = live.next_tick(); alarm; alarm = live.next_tick()) {
      const instant time{alarm->time_since_epoch()};
      if (time <= now || time >= next.now) break;
      tick_at(time);
    }
    tick_at(next.now);
    const std::size_t held = how.spectator == nullptr ? 0 : live.size();
    if (live.push(event{next.time, &next}, on_session) == push_result::accepted && how.spectator != nullptr) {
      how.spectator->holding(held + 1, live.bytes());
    }
    live.caught_up();
    tick_at(next.now);
  }
  live.flush(on_session);
  return live.stats();
}

/// A policy of your own, which `make` builds from the gap that ends a session.
struct own_policy {
  own_policy(std::string title, std::invocable<duration> auto make)
      : name{std::move(title)},
        play{[make](duration gap, const playback& how) { return compare::play(make(gap), how); }} {}

  std::string name;
  std::function<stats(duration gap, const playback&)> play;
};

/// All of the program, which also tries each of `own` at each delay. Gives its exit status.
int run(int argc, const char* const* argv, std::vector<own_policy> own = {});

}  // namespace seriate::compare
