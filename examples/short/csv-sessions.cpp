// Cuts a CSV file of events, in any order, into sessions: csv-sessions dns.csv ts client 30s
// With MAX_DELAY, sessions come out as the file is read, and memory follows the delay instead of the file's size.
#include <chrono>
#include <exception>
#include <iomanip>
#include <iostream>
#include <seriate/seriate.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "input/reader.hpp"
#include "input/time_parser.hpp"

struct event {
  std::string key;
  input::instant time;
};

int main(int argc, char** argv) try {
  const std::vector<std::string> args(argv + 1, argv + argc);
  if (args.size() != 4 && args.size() != 5) {
    std::cerr << "Usage: csv-sessions FILE TIME_COLUMN KEY_COLUMN GAP [MAX_DELAY]\n";
    return 2;
  }
  input::reader rows(args[0], {.fields = {{.name = args[1]}, {.name = args[2]}}});
  input::time_parser times;
  const auto gap = input::parse_duration(args[3]);
  const auto delay = args.size() == 5 ? input::parse_duration(args[4]) : input::instant::duration::max();

  seriate::stream stream{
      seriate::make_session_buffer<event>(&event::key, &event::time, seriate::evict::inactivity{gap}),
      {.max_delay = delay}};
  const auto print = [](auto& session) {
    const auto events = session.events();
    std::cout << std::quoted(session.key(), '"', '"') << ',' << events.size() << ','
              << input::format_duration(events.back().time - events.front().time) << '\n';
  };
  const auto skip = [&](std::string_view cause) { std::cerr << rows.place() << ": " << cause << '\n'; };

  std::cout << "key,events,duration\n";
  for (auto status = rows.next(); status != input::status::end; status = rows.next()) {
    if (status == input::status::waiting) {
      rows.wait(std::chrono::seconds(1));
    } else if (status == input::status::bad_line) {
      skip(rows.problem());
    } else if (const auto time = times.parse(rows.values()[0]); !time) {
      skip(times.problem());
    } else if (stream.push({std::string(rows.values()[1]), *time}, print) == seriate::push_result::late) {
      skip("late");
    }
  }
  stream.flush(print);

  const seriate::stats totals = stream.stats();
  std::cerr << totals.sessions << " sessions of " << totals.delivered << " events, " << totals.late << " late\n";
  return std::cout.flush() ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "csv-sessions: " << error.what() << '\n';
  return 2;
}
