// The flags that say how to read the input, which every program that reads some shares.
#pragma once

#include <CLI/CLI.hpp>
#include <string>
#include <vector>

#include "input/presets.hpp"
#include "input/time_parser.hpp"

namespace input {

inline void add_reading_flags(CLI::App& app, time_options& times, std::vector<std::string>& patterns) {
  const auto add = [&](const char* name, const char* kind, auto& value, const char* help) {
    return app.add_option(name, value, help)->type_name(kind)->allow_extra_args(false);
  };
  app.add_option("--logs", "Read a known kind of log: openwrt, meraki, or a file of flags")->type_name("NAME");
  add("--pattern", "REGEX", patterns, "Read a text log, whose fields are named groups: (?P<time>\\S+)");
  add("--time-format", "FORMAT", times.format, "How times are written, as for strptime: '%y%m%d %H%M%S'");
  add("--year", "YEAR", times.year, "Of the first line, if times have none; else the file's date gives it")
      ->check(CLI::Range(1678, 2261).description(""));
  add("--timezone", "ZONE", times.timezone, "Of times with no offset: Europe/Berlin, +02:00 or local (UTC)");
  add("--time-unit", "UNIT", times.time_unit, "Of Unix times: s, ms, us or ns; else their size gives it");
  add("--date-order", "ORDER", times.date_order, "Of dates such as 03/04/2025: dmy or mdy");
}

/// After parsing, adds the flags that `--logs` stands for. The command line's own win, and its patterns come first.
/// Gives those that this program does not have.
inline std::vector<std::string> apply_preset(CLI::App& app) {
  std::vector<std::string> unknown;
  if (app.count("--logs") == 0) return unknown;
  const std::vector<CLI::Option*> given = app.parse_order();
  for (const auto& [flag, value] : read_preset(app["--logs"]->as<std::string>())) {
    CLI::Option* option = app.get_option_no_throw(flag);
    if (option == nullptr) {
      unknown.push_back(flag);
    } else if (flag == "--pattern" || std::ranges::count(given, option) == 0) {
      option->add_result(value)->run_callback();
    }
  }
  return unknown;
}

}  // namespace input
