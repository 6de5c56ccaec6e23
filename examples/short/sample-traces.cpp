// Tail sampling: hold each trace's spans for five seconds, and keep the traces in which something failed. Spans are
// move-only, and a cap on memory makes a burst cost early decisions instead of the process. A second buffer remembers
// the decisions for a while, so that a span which comes after its trace has left goes the same way.
#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <iostream>
#include <iterator>
#include <memory>
#include <seriate/seriate.hpp>
#include <string>
#include <vector>

using namespace std::chrono_literals;

namespace {

struct span {
  std::uint64_t trace;
  std::int64_t start;
  bool failed;
  std::unique_ptr<std::string> attributes;

  // Counted towards the cap, beside sizeof(span).
  std::size_t heap_bytes() const { return attributes ? sizeof(std::string) + attributes->capacity() : 0; }
};

struct decision {
  std::uint64_t trace;
  bool keep;
};

// Children end first, so they are reported before their parent. One trace in a hundred fails.
std::vector<span> spans_of(std::uint64_t trace) {
  std::vector<span> spans;
  for (std::int64_t start = 2; start >= 0; --start) {
    spans.push_back({trace, start, start == 1 && trace % 100 == 0, std::make_unique<std::string>(200, 'x')});
  }
  return spans;
}

}  // namespace

int main() {
  namespace evict = seriate::evict;
  constexpr std::size_t cap = 1'000'000;
  // Neither policy looks at event time, so there is no watermark, and no span is ever late.
  auto buffer = seriate::make_session_buffer<span>(&span::trace, &span::start,
                                                   evict::any_of{evict::max_wait{5s}, evict::capacity{{.bytes = cap}}});

  // It forgets a decision after a minute, or sooner if there are too many. It needs no times.
  auto decisions = seriate::make_session_buffer<decision>(
      &decision::trace, [](const decision& /*d*/) { return 0; },
      evict::any_of{evict::max_wait{1min}, evict::capacity{{.keys = 9'000}}});

  std::vector<span> kept;
  std::size_t decided_early = 0;
  const auto decide = [&](auto& trace) {
    if (trace.reason() == seriate::close_reason::capacity) ++decided_early;
    const bool keep = std::ranges::any_of(trace.events(), &span::failed);
    if (keep) std::ranges::move(trace.take(), std::back_inserter(kept));
    (void)decisions.push({trace.key(), keep});
  };
  const auto receive = [&](span s) {
    const auto earlier = decisions.events(s.trace);
    if (earlier.begin() == earlier.end()) {
      (void)buffer.push(std::move(s));
    } else if (earlier.begin()->keep) {
      kept.push_back(std::move(s));
    }
  };

  std::uint64_t traces = 0;
  std::size_t most_held = 0;
  seriate::processing_time now;  // a server would read std::chrono::steady_clock
  for (int poll = 0; poll < 200; ++poll, now += 100ms) {
    const bool burst = poll >= 100 && poll < 120;
    for (int i = 0; i < (burst ? 410 : 10); ++i) {
      for (span& s : spans_of(traces++)) receive(std::move(s));
    }
    // Ten seconds on, one more span comes for each of the first 100 traces. Only trace 0 was kept.
    for (std::uint64_t trace = 0; poll == 100 && trace < 100; ++trace) receive({trace, 3, false, nullptr});
    buffer.tick(now, decide);  // the cap is enforced here, so one poll's spans come on top of it
    decisions.tick(now, [](auto& /*forgotten*/) {});
    most_held = std::max(most_held, buffer.bytes());
  }
  buffer.flush(decide);

  std::cout << "kept " << kept.size() << " spans of " << traces << " traces\n"
            << decided_early << " traces were decided early, to hold at most " << most_held << " bytes\n";
  return std::ranges::count(kept, 0U, &span::trace) == 4 && most_held <= cap ? 0 : 1;
}
