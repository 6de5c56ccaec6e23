// Reads Wi-Fi connection events that arrive out of order, and prints a verdict on each attempt to connect.
//
//   reference-validator [STATE] < events.jsonl
//
// With STATE it goes on from that file, if there is one, and at the end saves there what is still undecided.
// The rules are in judging/. examples/validate-connections is the same program grown into a service.
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <iostream>
#include <optional>
#include <string>

#include <seriate/seriate.hpp>
#include <seriate/snapshot.hpp>

#include "input/reader.hpp"
#include "input/time_parser.hpp"
#include "judging/judge.hpp"

namespace {

using namespace std::chrono_literals;
using namespace validator;

struct logged_event {
  std::string client;
  instant time;
  step_index step = 0;
  bool ok = true;
  std::string ap;

  // NOLINTNEXTLINE(google-explicit-constructor): the rules take a view of it
  operator step_event() const { return {time, step, ok, ap}; }
  void serialize(auto& archive, unsigned /*version*/) { archive & client & time & step & ok & ap; }
};

/// The event on the reader's line, such as {"client":"ann","time":"2025-03-04T10:00:00Z","step":"dns","result":"ok"}.
std::optional<logged_event> parse(const input::reader& line, const rules& by, input::time_parser& times) {
  const auto values = line.values();
  const auto time = times.parse(values[1]);
  const auto step = by.steps.find(values[2]);
  const bool ok = values[3].empty() || values[3] == "ok";
  if (!time || !step || (!ok && values[3] != "fail")) return std::nullopt;
  return logged_event{std::string(values[0]), *time, *step, ok, std::string(values[4])};
}

/// Prints the verdicts on a session: one client's events, in order, up to a silence or a time limit.
void print_verdicts(auto& session, const rules& by, std::uint64_t session_number) {
  // A client that is never silent is cut at `max_attempt`. The attempt that this cuts through comes again, whole.
  if (session.reason() == seriate::close_reason::max_age) session.keep_last(undecided(by, session.events()));

  const auto print = [&](const attempt& over, bool cut_off = false) {
    named_verdict judged{over.conclude(by.steps), session.key(), over.ap, static_cast<std::uint32_t>(session_number)};
    judged.partial = judged.result != outcome::success && (cut_off || session.had_stragglers());
    judged.salted = session.had_stragglers();  // They may be copies of events that have a verdict already.
    std::string json;
    append_json(json, judged, by.steps);
    std::cout << json << '\n';
  };
  judge client;
  for (const logged_event& event : session.take()) client.take(by, event, print);
  if (const auto open = client.finish(by, print)) print(*open, session.reason() == seriate::close_reason::flush);
}

}  // namespace

int main(int argc, char** argv) try {
  const rules by;
  const seriate::evict::any_of limits{seriate::evict::inactivity{by.gap}, seriate::evict::max_age{by.max_attempt}};
  seriate::stream events{
      seriate::make_session_buffer<logged_event>(&logged_event::client, &logged_event::time, tie_order{}, limits),
      {.max_delay = 30s}};
  std::uint64_t sessions = 0;
  const auto on_session = [&](auto& session) { print_verdicts(session, by, ++sessions); };

  const char* const state = argc > 1 ? argv[1] : nullptr;
  if (state != nullptr && std::filesystem::exists(state)) seriate::load_file(state, events, sessions);

  input::reader lines("-", {{{"client"}, {"time"}, {"step"}, {"result", false}, {"ap", false}}});
  input::time_parser times;
  int status = 0;
  for (input::status found{}; (found = lines.next()) != input::status::end;) {
    if (found == input::status::waiting) {  // While the input is silent, the clock brings the last verdicts out.
      events.caught_up();
      events.tick(seriate::processing_time::clock::now(), on_session);
      std::cout.flush();
      lines.wait(100ms);
      continue;
    }
    const auto event = found == input::status::record ? parse(lines, by, times) : std::nullopt;
    if (event && events.push(*event, on_session) == seriate::push_result::accepted) continue;
    std::cerr << lines.place() << (event ? ": late\n" : ": not an event\n");
    status = 1;
  }

  if (state == nullptr) {
    events.flush(on_session);
  } else if (events.poll(on_session); std::cout.flush()) {  // Once saved, what was printed will not come again.
    seriate::save_file(state, events, sessions);
  }
  return std::cout.flush() ? status : 2;
} catch (const std::exception& error) {
  std::cerr << "reference-validator: " << error.what() << '\n';
  return 2;
}
