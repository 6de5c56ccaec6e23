#include <CLI/CLI.hpp>
#include <cerrno>
#include <exception>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <new>
#include <string>
#include <system_error>
#include <utility>

#include "comparison.hpp"
#include "input/field.hpp"
#include "input/flags.hpp"
#include "report.hpp"
#include "trace.hpp"

namespace seriate::compare {
namespace {

constexpr int had_bad_lines = 1;
constexpr int could_not_run = 2;

struct settings {
  std::string path;
  trace_format format;
  std::size_t generated_events = 200'000;
  std::uint64_t seed = 1;
  compare::request request;
  bool json = false;
  bool html = false;
  std::string html_path;
};

/// Adds a flag that hands each of its values to `take`, whose complaints then name the flag.
CLI::Option* add_parsed(CLI::App& app, const std::string& names, const std::string& help, auto take) {
  const auto take_all = [take, flag = names.substr(0, names.find(','))](const std::vector<std::string>& values) {
    try {
      for (const std::string& value : values) take(value);
    } catch (const input::error& failure) {
      throw CLI::ValidationError{flag, failure.what()};
    }
  };
  return app.add_option_function<std::vector<std::string>>(names, take_all, help)->allow_extra_args(false);
}

void add_trace_flags(CLI::App& app, settings& chosen) {
  trace_format& format = chosen.format;
  auto* file = app.add_option("FILE", chosen.path,
                              "CSV, JSON Lines or a log; - is standard input. With none, a trace is generated");
  app.add_option("--key-field", format.key_field, "The column or member with the key")->capture_default_str();
  app.add_option("--time-field", format.time_field, "The one with the event's time")->capture_default_str();
  app.add_option("--arrival-field", format.arrival_field,
                 "The one with its arrival time; else rows are in arrival order");
  if (!chosen.request.own.empty())
    app.add_option("--label-field", format.label_field, "The one that event::label() gives");
  input::flags{app}.for_reading(format.times, format.patterns);
  app.add_option("--generate", chosen.generated_events, "The number of events to generate")
      ->capture_default_str()
      ->check(CLI::Range(1, 1'000'000'000).description(""))
      ->excludes(file);
  app.add_option("--seed", chosen.seed, "Of the generated trace")->capture_default_str()->excludes(file);
}

void add_request_flags(CLI::App& app, request& request) {
  add_parsed(app, "--gap", "The pause that ends a session, such as 30s", [&](const std::string& text) {
    if (request.gap) throw input::error{"give it once"};
    request.gap = input::parse_duration(text);
  })->type_name("DURATION");
  add_parsed(app, "--delay,--max-delay", "The delays to try, such as 0,500ms,5s",
             [&](const std::string& text) { request.delays.push_back(input::parse_duration(text)); })
      ->type_name("DURATION,")
      ->delimiter(',');
  add_parsed(app, "--policy",
             "The policies to try: inactivity[:DURATION], window:DURATION, max_age:DURATION, max_events:N, "
             "idle[:DURATION], max_wait:DURATION or capacity:N, or several joined with +",
             [&](const std::string& text) {
               std::ignore = parse_policy(text, std::nullopt);  // Fail before a long trace is read.
               request.policies.push_back(text);
             })
      ->type_name("POLICY,")
      ->delimiter(',');
  add_parsed(app, "--target", "The share of sessions that may be wrong; 0.1% by default", [&](const std::string& text) {
    request.target = parse_share(text);
  })->type_name("SHARE");
  app.add_option("--event-bytes", request.event_bytes, "The size of your events, for the memory figures")
      ->capture_default_str()
      ->check(CLI::Range(replayed_event_bytes, std::size_t{1} << 30U).description(""));
}

/// Settles what the flags alone leave open.
void find_paths(const CLI::App& app, settings& chosen) {
  chosen.html = app.count("--html") > 0;
  // In `--html trace.csv`, the name is the trace's: it must not be overwritten.
  const std::filesystem::path extension = std::filesystem::path{chosen.html_path}.extension();
  if (chosen.path.empty() && extension != ".html" && extension != ".htm") std::swap(chosen.path, chosen.html_path);
  if (std::error_code absent; std::filesystem::equivalent(chosen.path, chosen.html_path, absent)) {
    throw input::error{"--html would overwrite the trace"};
  }
  if (chosen.path.empty() && app.count("--key-field") + app.count("--time-field") + app.count("--pattern") > 0)
    chosen.path = '-';
}

void write(const std::string& report, const std::string& path) {
  const bool to_file = !path.empty() && path != "-";
  std::ofstream file;
  if (to_file) file.open(path, std::ios::binary);
  if (!((to_file ? file : std::cout) << report << std::flush)) {
    throw std::system_error{errno, std::generic_category(), "cannot write " + (to_file ? path : "the report")};
  }
}

int compare_and_report(const settings& chosen) {
  const trace replayed = chosen.path.empty() ? generate_trace(chosen.generated_events, chosen.seed)
                                             : read_trace(chosen.path, chosen.format, std::cerr);
  const comparison result = compare_policies(replayed, chosen.request);
  if (chosen.html) write(html_report(result), chosen.html_path);
  if (chosen.json) write(json_report(result), {});
  if (!chosen.html && !chosen.json) write(text_report(result), {});
  return result.bad_lines > 0 ? had_bad_lines : 0;
}

}  // namespace

int run(int argc, const char* const* argv, std::vector<own_policy> own) try {
  CLI::App app{"Replays a trace under several delays and eviction policies, and says what each costs and gets wrong.",
               "compare-policies"};
  app.footer("The gap, the delays and the policies are taken from the trace unless you give them.");
  app.set_version_flag("--version", SERIATE_PROJECT_VERSION);
  settings chosen;
  chosen.request.own = std::move(own);
  add_trace_flags(app, chosen);
  add_request_flags(app, chosen.request);
  auto* json = app.add_flag("--json", chosen.json, "Print JSON");
  app.add_option("--html", chosen.html_path, "Write a page with charts, to this file or to standard output")
      ->expected(0, 1)
      ->type_name("[PAGE.html]")
      ->excludes(json);
  try {
    app.parse(argc, argv);
    input::apply_preset(app);  // It may have flags that only the validator knows.
  } catch (const CLI::ParseError& failure) {
    return app.exit(failure) == 0 ? 0 : could_not_run;
  }
  if (app.count("--logs") > 0 && app.count("--key-field") == 0) chosen.format.key_field = "client";
  find_paths(app, chosen);
  if (chosen.path.empty() && app.count("--generate") == 0) std::cerr << "No FILE was given, so a trace is generated.\n";
  return compare_and_report(chosen);
} catch (const std::bad_alloc&) {
  std::cerr << "compare-policies: the trace does not fit in memory; give it a part, such as head -n 10000000\n";
  return could_not_run;
} catch (const std::exception& failure) {
  std::cerr << "compare-policies: " << failure.what() << '\n';
  return could_not_run;
}

}  // namespace seriate::compare
