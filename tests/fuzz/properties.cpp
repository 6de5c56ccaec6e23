#include "properties.hpp"

#include <cctz/time_zone.h>
#include <simdjson.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <optional>
#include <sstream>
#include <string>

#include "../input/scratch_folder.hpp"
#include "../input/transcript.hpp"
#include "input/message_parser.hpp"
#include "input/reader.hpp"
#include "input/text.hpp"
#include "input/time_parser.hpp"

namespace input::testing {
namespace {

void require(bool holds, const char* property) {
  if (holds) return;
  std::cerr << "It does not hold that " << property << '\n';
  std::abort();
}

std::string outcome(message_parser& parser, std::string_view message) {
  return parser.parse(message) ? joined(parser.values()) : std::string{parser.problem()};
}

void check_validity(const std::string& line) {
  message_parser ours{selection{}};
  simdjson::dom::parser theirs;
  const simdjson::error_code verdict = theirs.parse(line).error();
  if (ours.parse(line)) {
    // simdjson refuses numbers that fit no machine type; they are valid JSON.
    require(verdict == simdjson::SUCCESS || verdict == simdjson::NUMBER_ERROR, "what is accepted is JSON");
  } else {
    require(verdict != simdjson::SUCCESS || ours.problem().starts_with("nested"), "JSON is accepted");
  }
}

void check_values(const reader& in) {
  require(!in.values()[0].empty() && !in.values()[1].empty(), "required fields have values");
  for (const std::string_view value : in.values()) require(is_utf8(value) && value == trim(value), "values are clean");
}

}  // namespace

void check_json(std::string_view text) {
  const selection fields{{{"key", false}, {"time", false}, {"a.b", false}}};
  message_parser seasoned{fields};
  std::istringstream lines{std::string{text}};
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with('{')) continue;
    message_parser fresh{fields};
    require(outcome(seasoned, line) == outcome(fresh, line), "earlier lines make no difference");
    check_validity(line);
  }
}

void check_reader(std::string_view text) {
  message_parser messages{key_time_note()};
  require(is_utf8(outcome(messages, text)), "a message gives UTF-8");

  static const scratch_folder folder;
  const std::string path = folder.write("in", text);
  reader in{path, key_time_note(), {.resumable = true}};
  std::optional<position> middle;
  transcript rest;
  std::uint64_t line = 0;
  try {
    for (status found = in.next(); found != status::end; found = in.next()) {
      require(std::exchange(line, in.line_number()) < in.line_number(), "lines come in order");
      require(text.find(in.line()) != std::string_view::npos, "a line is given as it was written");
      if (found == status::record) check_values(in);
      if (middle) rest.push_back(entry(in, found));
      if (!middle && in.position().offset >= text.size() / 2) middle = in.position();
    }
  } catch (const error&) {
    require(line == 0 || text.find("#fields") != std::string_view::npos, "a file is refused only at a header");
    return;
  }
  require(in.position().offset == text.size(), "all is read");
  if (!middle) return;
  reader resumed{path, key_time_note(), {.resume_at = middle}};
  require(drain(resumed) == rest, "resuming changes nothing");
}

void check_times(std::string_view text) {
  static time_parser zoned{{.timezone = "America/New_York", .time_unit = "us", .date_order = "mdy"}};
  require(zoned.parse(text) || is_utf8(zoned.problem()), "a message is UTF-8");

  static time_parser plain;
  const std::optional<instant> ours = plain.parse(text);
  instant theirs;
  const bool year_first = trim(text).find('-') == 4 && std::ranges::all_of(trim(text).substr(0, 4), is_digit);
  if (ours && year_first && cctz::parse("%Y-%m-%dT%H:%M:%E*S%Ez", std::string{text}, cctz::utc_time_zone(), &theirs)) {
    require(*ours == theirs, "cctz reads the same time");
  }

  std::chrono::nanoseconds span{};
  try {
    span = parse_duration(text);
  } catch (const error&) {
    return;
  }
  require(parse_duration(format_duration(span)) == span, "a duration is written exactly");
}

}  // namespace input::testing
