// A state machine with a time-out: each request must be answered within 30 s. The time-out takes its place among the
// key's events, so the result is the same however seldom the buffer is advanced.
#include <chrono>
#include <iostream>
#include <seriate/seriate.hpp>

using namespace std::chrono_literals;

struct message {
  int request;
  std::chrono::seconds time;
  bool is_answer;
};

int main() {
  // The state is whether the request has been seen.
  auto calls =
      seriate::make_fold_buffer<message, bool>(&message::request, &message::time, seriate::evict::inactivity{1h});
  const auto step = [](int request, bool& asked, const message& m, auto& session) {
    if (!m.is_answer) {
      asked = true;
      return session.set_deadline(m.time + 30s);
    }
    if (asked)
      std::cout << "request " << request << " was answered after " << (m.time - session.first()).count() << " s\n";
    if (!asked) std::cout << "request " << request << " was answered too late\n";
    session.finish();
  };
  const auto end = [](auto& session) {
    if (session.reason() == seriate::close_reason::timed_out)
      std::cout << "request " << session.key() << " had no answer within 30 s\n";
  };

  for (const message& m : {message{1, 4s, true}, {1, 0s, false}, {2, 45s, true}, {2, 10s, false}}) {
    if (calls.push(m) == seriate::push_result::late) std::cout << "a message came too late\n";
  }
  calls.advance(1min, step, end);
}
