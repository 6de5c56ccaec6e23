// Judges invented Wi-Fi traffic twice with the reference validator's rules: whole sessions from a session_buffer, and
// one event at a time in a fold_buffer. It fails unless both give the verdicts that the traffic was scripted to have.
//
//   seriate-bench-judging [EVENTS [NEW_CLIENTS_A_SECOND]]
#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include <fmt/format.h>
#include <seriate/fold_buffer.hpp>
#include <seriate/session_buffer.hpp>

#include "judging/judge.hpp"
#include "traffic.hpp"

namespace {

using namespace std::chrono_literals;
using validator::attempt;
using validator::duration;
using validator::instant;
using seconds = std::chrono::duration<double>;

constexpr auto delay = 5s;
constexpr std::size_t batch_size = 256;

struct event {
  instant time;
  std::uint64_t client;
  std::uint32_t ap;
  validator::step_index step;
  bool ok;
};

struct workload {
  validator::rules rules;
  std::vector<event> events;
  std::vector<instant> arrivals;
  std::vector<std::string> access_points;

  [[nodiscard]] validator::step_event named(const event& e) const {
    return {e.time, e.step, e.ok, access_points[e.ap]};
  }
};

/// Client, start, access point, verdict, length and failures.
using finding = std::tuple<std::uint64_t, instant, std::string_view, std::string_view, duration, unsigned>;

/// Counts what a buffer has allocated.
class meter : public std::pmr::memory_resource {
 public:
  std::size_t peak = 0;

 private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    peak = std::max(peak, held_ += bytes);
    return std::pmr::new_delete_resource()->allocate(bytes, alignment);
  }
  void do_deallocate(void* memory, std::size_t bytes, std::size_t alignment) override {
    held_ -= bytes;
    std::pmr::new_delete_resource()->deallocate(memory, bytes, alignment);
  }
  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  std::size_t held_ = 0;
};

/// One way's run over the workload. Its clock is the arrival of the last event pushed.
class trial {
 public:
  explicit trial(const workload& given) : given_(given) {
    findings_.reserve(given.events.size());
    waits_.reserve(given.events.size());
  }

  [[nodiscard]] std::pmr::polymorphic_allocator<event> allocator() { return &memory_; }

  /// What `judge` calls for each of this client's attempts.
  [[nodiscard]] auto recorder(std::uint64_t client) {
    return [this, client](const attempt& over) {
      const validator::verdict judged = over.conclude(given_.rules.steps);
      findings_.emplace_back(client, judged.start, over.ap, to_string(judged.result), judged.length, judged.failures);
      if (over.succeeded && !flushing_) waits_.push_back(now_ - over.latest);
    };
  }

  void finish(validator::judge& state, std::uint64_t client) {
    if (const auto open = state.finish(given_.rules, recorder(client))) recorder(client)(*open);
  }

  void run(auto& buffer, const auto&... callbacks) {
    const auto started = std::chrono::steady_clock::now();
    for (std::size_t next = 0; next < given_.events.size();) {
      const auto batch = std::span(given_.events).subspan(next, std::min(batch_size, given_.events.size() - next));
      buffer.push_range(batch, [](const event&) { throw std::logic_error("an event was late"); });
      next += batch.size();
      now_ = given_.arrivals[next - 1];
      buffer.advance(now_ - delay, callbacks...);
    }
    flushing_ = true;
    buffer.flush(callbacks...);
    took_ = std::chrono::steady_clock::now() - started;
  }

  /// Prints its row, and says whether its verdicts are the true ones.
  bool report(std::string_view name, const std::vector<finding>& truths) {
    std::ranges::sort(findings_);
    std::ranges::sort(waits_);
    if (waits_.empty()) throw std::runtime_error("no success came before the end; give more events");
    fmt::print("{:<16} {:>10.1f} s {:>10.1f} s {:>9.1f} MB {:>9.0f} ns {:>10}\n", name,
               seconds(waits_[waits_.size() / 2]).count(), seconds(waits_.back()).count(),
               static_cast<double>(memory_.peak) / 1e6,
               static_cast<double>(took_.count()) / static_cast<double>(given_.events.size()),
               findings_ == truths ? "true" : "WRONG");
    return findings_ == truths;
  }

 private:
  const workload& given_;
  meter memory_;
  std::vector<finding> findings_;
  std::vector<duration> waits_;
  instant now_;
  bool flushing_ = false;
  duration took_{};
};

constexpr seriate::member<&event::client> client_of;
constexpr seriate::member<&event::time> time_of;

bool by_sessions(const workload& given, const std::vector<finding>& truths) {
  trial way(given);
  auto buffer = seriate::make_session_buffer<event>(client_of, time_of, validator::tie_order{},
                                                    seriate::evict::inactivity{given.rules.gap}, way.allocator());
  way.run(buffer, [&](const auto& session) {
    validator::judge state;
    for (const event& each : session.events()) state.take(given.rules, given.named(each), way.recorder(session.key()));
    way.finish(state, session.key());
  });
  return way.report("session_buffer", truths);
}

bool by_folding(const workload& given, const std::vector<finding>& truths) {
  trial way(given);
  auto buffer = seriate::make_fold_buffer<event, validator::judge>(
      client_of, time_of, validator::tie_order{}, seriate::evict::inactivity{given.rules.gap}, way.allocator());
  const auto on_event = [&](std::uint64_t client, validator::judge& state, const event& each, auto& session) {
    state.take(given.rules, given.named(each), way.recorder(client));
    if (state.is_idle()) session.finish();  // There is nothing to remember, so the client need not be held.
  };
  way.run(buffer, on_event, [&](const auto& session) { way.finish(session.state(), session.key()); });
  return way.report("fold_buffer", truths);
}

}  // namespace

int main(int argc, char** argv) try {
  const traffic::settings settings{.events = argc > 1 ? std::stoull(argv[1]) : 6'000'000,
                                   .new_clients_per_second = argc > 2 ? std::stod(argv[2]) : 2000,
                                   .max_delay = delay};
  workload given;
  for (unsigned ap = 0; ap < settings.access_points; ++ap) given.access_points.push_back(fmt::format("ap-{}", ap));
  std::vector<finding> truths;
  traffic::generate(
      settings,
      [&](const traffic::event& e) {
        given.events.push_back({e.time, e.client, e.access_point, static_cast<validator::step_index>(e.step), e.ok});
        given.arrivals.emplace_back(e.arrival);
      },
      [&](const traffic::truth& t) {
        truths.emplace_back(t.client, t.start, given.access_points[t.access_point], t.verdict, t.duration, t.failures);
      });
  std::ranges::sort(truths);

  fmt::print("{} events, {} attempts. The wait is from a success's last event to its verdict.\n", given.events.size(),
             truths.size());
  fmt::print("{:<16} {:>12} {:>12} {:>12} {:>12} {:>10}\n", "", "median wait", "longest", "peak memory", "an event",
             "verdicts");
  const bool sessions_are_true = by_sessions(given, truths);
  return by_folding(given, truths) && sessions_are_true ? 0 : 1;
} catch (const std::exception& error) {
  fmt::print(stderr, "seriate-bench-judging: {}\n", error.what());
  return 2;
}
