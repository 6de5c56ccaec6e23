#include "replay.hpp"

#include <algorithm>
#include <span>
#include <vector>

#include <seriate/seriate.hpp>

namespace seriate::compare {
namespace {

struct event {
  instant time;
  std::uint32_t key;
  std::uint32_t index;  // In the trace.
};
static_assert(sizeof(event) == replayed_event_bytes);

/// Compares what the buffer delivers with the truth.
class scorer {
 public:
  scorer(const trace& replayed, const true_sessions& truth, std::size_t event_bytes)
      : events_{replayed.events}, truth_{truth}, extra_bytes_{event_bytes - sizeof(event)} {
    waits_.reserve(events_.size());
    result_.wrong_sessions = truth.sizes.size();
  }

  void holding(std::size_t events, std::size_t bytes) {
    result_.peak_events = std::max(result_.peak_events, events);
    result_.peak_bytes = std::max(result_.peak_bytes, bytes + events * extra_bytes_);
  }

  void delivered(std::span<const event> session, instant now) {
    const std::uint32_t first = truth_.of_event[session.front().index];
    const auto belongs = [&](const event& e) { return truth_.of_event[e.index] == first; };
    if (session.size() == truth_.sizes[first] && std::ranges::all_of(session, belongs)) --result_.wrong_sessions;
    for (const event& e : session) waits_.push_back(between(events_[e.index].now, now));
  }

  outcome finish(duration delay, const seriate::stats& counted) {
    result_.delay = delay;
    result_.late = counted.late;
    result_.stragglers = counted.stragglers;
    result_.sessions = counted.sessions;
    result_.median_wait = quantile(waits_, 0.5);
    result_.percentile_99_wait = quantile(waits_, 0.99);
    return result_;
  }

 private:
  const std::vector<arrival>& events_;
  const true_sessions& truth_;
  std::size_t extra_bytes_;
  std::vector<duration> waits_;
  outcome result_;
};

/// Drives a buffer as a program would: event by event, with the trace's arrival times for a clock.
template <class Eviction>
class player {
 public:
  player(Eviction eviction, const policy& rules, duration delay, scorer* score)
      : buffer_{eviction}, mark_{{.max_delay = delay}}, rules_{rules}, score_{score} {}

  seriate::stats play(const std::vector<arrival>& events) {
    now_ = events.front().now;
    for (std::uint32_t i = 0; i < events.size(); ++i) {
      if (rules_.uses_ticks()) sleep_until(events[i].now);
      now_ = events[i].now;
      receive({events[i].time, events[i].key, i});
    }
    buffer_.flush(on_session());
    return buffer_.stats();
  }

 private:
  auto on_session() {
    return [this](auto& session) {
      if (score_ != nullptr) score_->delivered(session.events(), now_);
    };
  }

  void receive(event next) {
    if (rules_.uses_watermark()) mark_.observe(next.time);
    if (buffer_.push(next) == seriate::push_result::accepted && score_ != nullptr) {
      score_->holding(buffer_.size(), buffer_.bytes());
    }
    buffer_.advance(mark_.value(), on_session());
    if (rules_.uses_ticks()) tick(now_);
  }

  /// Wakes whenever the buffer asks to, so that time-outs fall when they are due and not at the next arrival.
  void sleep_until(instant arrival_time) {
    while (const auto asked = buffer_.next_tick()) {
      const instant alarm{asked->time_since_epoch()};
      if (alarm <= now_ || alarm >= arrival_time) break;
      tick(alarm);
    }
    tick(arrival_time);
  }

  void tick(instant now) {
    now_ = now;
    buffer_.tick(seriate::processing_time{now.time_since_epoch()}, on_session());
  }

  seriate::session_buffer<event, seriate::member<&event::key>, seriate::member<&event::time>, seriate::arrival_order,
                          Eviction>
      buffer_;
  seriate::watermark<instant> mark_;
  const policy& rules_;
  scorer* score_;
  instant now_;
};

/// A buffer's policy is part of its type. So there is one for `inactivity` alone, which is the usual case, and one with
/// every policy, in which those that were not asked for have limits that are never reached.
seriate::stats play(const trace& replayed, const policy& rules, duration delay, scorer* score) {
  namespace evict = seriate::evict;
  const evict::inactivity inactivity{rules.inactivity.value_or(duration::max())};
  if (rules == policy{.inactivity = rules.inactivity}) {
    return player{inactivity, rules, delay, score}.play(replayed.events);
  }
  const evict::any_of all{inactivity,
                          evict::max_age{rules.max_age.value_or(duration::max())},
                          evict::max_events{rules.max_events.value_or(seriate::no_limit)},
                          evict::idle{rules.idle.value_or(duration::max())},
                          evict::max_wait{rules.max_wait.value_or(duration::max())},
                          evict::capacity{{.events = rules.capacity.value_or(seriate::no_limit)}}};
  return player{all, rules, delay, score}.play(replayed.events);
}

}  // namespace

outcome replay(const trace& replayed, const true_sessions& truth, const policy& rules, duration delay,
               std::size_t event_bytes) {
  scorer score{replayed, truth, event_bytes};
  return score.finish(delay, play(replayed, rules, delay, &score));
}

double measure_throughput(const trace& replayed, const policy& rules, duration delay) {
  using clock = std::chrono::steady_clock;
  // A short trace is over before the caches are warm, so it is played several times and the best one counts.
  constexpr std::chrono::milliseconds least_total{10};
  duration best = duration::max();
  const clock::time_point began = clock::now();
  for (clock::time_point start = began; start - began < least_total;) {
    play(replayed, rules, delay, nullptr);
    const clock::time_point stop = clock::now();
    best = std::clamp<duration>(stop - start, duration{1}, best);
    start = stop;
  }
  return static_cast<double>(replayed.events.size()) / in_seconds(best);
}

}  // namespace seriate::compare
