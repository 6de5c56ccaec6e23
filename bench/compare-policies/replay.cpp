#include "replay.hpp"

#include <algorithm>
#include <span>
#include <vector>

#include <seriate/seriate.hpp>

namespace seriate::compare {
namespace {

/// A key that is nearer than this to the others may only have been held up.
constexpr std::chrono::minutes far_off{1};

/// Compares what the buffer delivers with the truth.
class scorer final : public spectator {
 public:
  scorer(const trace& replayed, const true_sessions& truth, std::size_t event_bytes)
      : events_{replayed.events},
        truth_{truth},
        extra_bytes_{event_bytes - sizeof(event)},
        on_shared_clock_(replayed.keys.size()),
        on_own_clock_(replayed.keys.size()) {
    waits_.reserve(events_.size());
    result_.wrong_sessions = truth.sizes.size();
  }

  void holding(std::size_t events, std::size_t bytes) override {
    result_.peak_events = std::max(result_.peak_events, events);
    result_.peak_bytes = std::max(result_.peak_bytes, bytes + events * extra_bytes_);
  }

  void delivered(std::span<const event> session, instant now, duration offset) override {
    const auto true_session = [&](const event& e) {
      return truth_.of_event[static_cast<std::size_t>(e.row - events_.data())];
    };
    const std::uint32_t first = true_session(session.front());
    const auto belongs = [&](const event& e) { return true_session(e) == first; };
    if (session.size() == truth_.sizes[first] && std::ranges::all_of(session, belongs)) --result_.wrong_sessions;
    for (const event& e : session) waits_.push_back(between(e.row->now, now));
    const bool is_far = offset > far_off || offset < -far_off;
    (is_far ? on_own_clock_ : on_shared_clock_)[session.front().key()] = true;
  }

  outcome finish(duration delay, const seriate::stats& counted) {
    result_.delay = delay;
    result_.late = counted.late;
    result_.stragglers = counted.stragglers;
    result_.sessions = counted.sessions;
    result_.median_wait = quantile(waits_, 0.5);
    result_.percentile_99_wait = quantile(waits_, 0.99);
    for (std::uint32_t key = 0; key < on_own_clock_.size(); ++key) {
      if (on_own_clock_[key] && !on_shared_clock_[key]) result_.own_clocks.push_back(key);
    }
    return result_;
  }

 private:
  const std::vector<arrival>& events_;
  const true_sessions& truth_;
  std::size_t extra_bytes_;
  std::vector<bool> on_shared_clock_;
  std::vector<bool> on_own_clock_;
  std::vector<duration> waits_;
  outcome result_;
};

/// A buffer's policy is part of its type. So there is one for `inactivity` alone, which is the usual case, and one with
/// every policy, in which those that were not asked for have limits that are never reached. Only a window is left out
/// unless it is asked for, since it makes a stream refuse late events.
seriate::stats play_by(const trace& replayed, const policy& rules, duration delay, scorer* score) {
  const playback how{replayed.events, delay, score};
  if (rules.own != nullptr) return rules.own->play(*rules.inactivity, how);
  const evict::inactivity inactivity{rules.inactivity.value_or(duration::max())};
  if (rules == policy{.inactivity = rules.inactivity}) return compare::play(inactivity, how);
  const auto all_and = [&](auto... more) {
    return evict::any_of{more...,
                         inactivity,
                         evict::max_age{rules.max_age.value_or(duration::max())},
                         evict::max_events{rules.max_events.value_or(seriate::no_limit)},
                         evict::idle{rules.idle.value_or(duration::max())},
                         evict::max_wait{rules.max_wait.value_or(duration::max())},
                         evict::capacity{{.events = rules.capacity.value_or(seriate::no_limit)}}};
  };
  return rules.window ? compare::play(all_and(evict::window{*rules.window}), how) : compare::play(all_and(), how);
}

}  // namespace

outcome replay(const trace& replayed, const true_sessions& truth, const policy& rules, duration delay,
               std::size_t event_bytes) {
  scorer score{replayed, truth, event_bytes};
  return score.finish(delay, play_by(replayed, rules, delay, &score));
}

double measure_throughput(const trace& replayed, const policy& rules, duration delay) {
  using clock = std::chrono::steady_clock;
  // A short trace is over before the caches are warm, so it is played several times and the best one counts.
  constexpr std::chrono::milliseconds least_total{10};
  duration best = duration::max();
  const clock::time_point began = clock::now();
  for (clock::time_point start = began; start - began < least_total;) {
    play_by(replayed, rules, delay, nullptr);
    const clock::time_point stop = clock::now();
    best = std::clamp<duration>(stop - start, duration{1}, best);
    start = stop;
  }
  return static_cast<double>(replayed.events.size()) / in_seconds(best);
}

}  // namespace seriate::compare
