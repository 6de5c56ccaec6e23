#pragma once

#include <CLI/CLI.hpp>

#include "input/pattern_parser.hpp"
#include "input/time_parser.hpp"

namespace input {

/// Adds flags to a program. Each is named with its kind of value, if it takes one, as in "--gap DURATION".
struct flags {
  CLI::App& app;

  /// The flags that follow are listed under this heading.
  void group(const char* heading) const { app.option_defaults()->group(heading); }

  template <class Value>
  CLI::Option* operator()(const std::string& usage, Value& value, const std::string& help) const {
    const std::size_t space = usage.find(' ');
    if constexpr (std::is_same_v<Value, bool>) {
      if (space == std::string::npos) return app.add_flag(usage, value, help);
    }
    return app.add_option(usage.substr(0, space), value, help)
        ->type_name(usage.substr(space + 1))
        ->allow_extra_args(false);
  }

  /// `read` turns the flag's text into its value, or refuses it by throwing.
  CLI::Option* operator()(const std::string& usage, auto& value, const std::string& help, auto read) const {
    const std::string name = usage.substr(0, usage.find(' '));
    const auto assign = [name, &value, read](const std::string& text) {
      try {
        value = read(text);
      } catch (const std::exception& error) {
        throw CLI::ValidationError(name, error.what());
      }
    };
    return app.add_option_function<std::string>(name, assign, help)->type_name(usage.substr(name.size() + 1));
  }

  /// The flags that say how to read the input, which every program that reads some shares.
  void for_reading(time_options& times, std::vector<std::string>& patterns) const {
    const flags& add = *this;
    app.add_option("--logs", "Read a known kind of log: openwrt, meraki, or a file of flags")->type_name("NAME");
    add("--pattern REGEX", patterns, "Read a text log, whose fields are named groups: (?P<time>\\S+)");
    add("--time-format FORMAT", times.format, "How times are written, as for strptime: '%y%m%d %H%M%S'");
    add("--year YEAR", times.year, "Of the first line, if times have none; else the file's date gives it")
        ->check(CLI::Range(1678, 2261).description(""));
    add("--timezone ZONE", times.timezone, "Of times with no offset: Europe/Berlin, +02:00 or local (UTC)");
    add("--time-unit UNIT", times.time_unit, "Of Unix times: s, ms, us or ns; else their size gives it");
    add("--date-order ORDER", times.date_order, "Of dates such as 03/04/2025: dmy or mdy");
  }
};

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
