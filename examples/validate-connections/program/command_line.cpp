#include "program/command_line.hpp"

#include <algorithm>
#include <fstream>
#include <stdexcept>
#include <string>

#include <fmt/ranges.h>
#include <unistd.h>
#include <CLI/CLI.hpp>

#include "input/flags.hpp"

namespace validator {
namespace {

constexpr const char* description =
    "Reads Wi-Fi connection events that arrive out of order, as JSON Lines, CSV or a log, and judges each attempt to "
    "connect.\n"
    "One JSON line for each attempt goes to standard output, and a summary to standard error.";
constexpr const char* footer =
    "A DURATION has a unit: 250ms, 30s, 3min, 1h30m.\n"
    "Exit status: 0 if every line was judged, 1 if some were malformed or late, 2 if nothing could be done.";

/// In a container, the machine is the container.
std::size_t machine_memory() {
  auto bytes = static_cast<std::size_t>(::sysconf(_SC_PHYS_PAGES)) * static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  if (std::size_t allowed = 0; std::ifstream("/sys/fs/cgroup/memory.max") >> allowed) bytes = std::min(bytes, allowed);
  return bytes;
}

/// A flag whose text `read` turns into its value, or refuses by throwing.
template <class Value, class Read>
CLI::Option* add_parsed(CLI::App& app, const std::string& name, Value& value, Read read, const std::string& help) {
  const auto assign = [name, &value, read](const std::string& text) {
    try {
      value = read(text);
    } catch (const std::exception& error) {
      throw CLI::ValidationError(name, error.what());
    }
  };
  return app.add_option_function<std::string>(name, assign, help);
}

duration read_interval(const std::string& text) {
  const duration interval = input::parse_duration(text);
  if (interval < std::chrono::milliseconds(10)) throw std::invalid_argument("it must be at least 10ms");
  return interval;
}

std::filesystem::path read_path(const std::string& text) {
  if (text.empty()) throw std::invalid_argument("the name is empty");
  return text;
}

void add_input_flags(CLI::App& app, settings& options) {
  app.option_defaults()->group("Input");
  vocabulary& words = options.vocabulary;
  const auto add_word = [&](const char* name, const char* kind, std::string& value, const char* help) {
    app.add_option(name, value, help)->type_name(kind)->capture_default_str();
  };
  const auto add_words = [&](const char* name, const char* kind, std::vector<std::string>& values, const char* help) {
    app.add_option(name, values, help)->type_name(kind)->delimiter(',')->allow_extra_args(false);
  };
  add_word("--client-field", "NAME", words.client_field, "The field with the client: a MAC address or any text");
  add_word("--time-field", "NAME", words.time_field, "The field with the time: RFC 3339, or a Unix time");
  add_word("--step-field", "NAME", words.step_field, "The field with the step");
  add_word("--result-field", "NAME", words.result_field, "The field with the result; if absent, ok");
  add_word("--ap-field", "NAME", words.ap_field, "The field with the access point, if any");
  add_words("--ok-value", "WORD", words.ok_values, "Results that mean ok, besides ok, true and success");
  add_words("--fail-value", "WORD", words.fail_values, "Results that mean fail, besides fail, false and failure");
  add_words("--step-alias", "WORD=STEP", words.step_aliases,
            "Other words for steps; WORD=STEP:fail gives the result too, and WORD=STEP+STEP meets both");
  add_words("--end-step", "WORD", words.end_steps, "Words in the step field that end an attempt, such as disassoc");
  app.add_option("--mac-clients", options.mac_clients, "Read clients as MAC addresses; on if a step is assoc or dhcp")
      ->type_name("on|off");
  input::add_reading_flags(app, words.times, words.patterns);
}

void add_judging_flags(CLI::App& app, settings& options) {
  app.option_defaults()->group("Judging");
  add_parsed(
      app, "--steps", options.rules.steps, [](const std::string& text) { return step_plan(text); },
      "Commas separate stages, + joins steps of either order, ? marks an optional one")
      ->type_name("STEPS")
      ->default_str(options.rules.steps.text());
  add_parsed(app, "--gap", options.rules.gap, input::parse_duration, "A longer silence ends an attempt")
      ->type_name("DURATION")
      ->default_str("3min");
  add_parsed(app, "--max-attempt", options.rules.max_attempt, input::parse_duration,
             "No attempt lasts longer (10min; if --gap is that long, a gap for each step)")
      ->type_name("DURATION");
  app.add_flag("--shadow", options.shadow, "Also judge in arrival order, and say what sorting prevented");
}

void add_waiting_flags(CLI::App& app, settings& options) {
  app.option_defaults()->group("Waiting");
  add_parsed(app, "--max-delay", options.max_delay, input::parse_duration,
             "Stream, waiting this long for events out of order; otherwise input is held to its end")
      ->type_name("DURATION");
  app.add_flag("-f,--follow", options.follow, "Keep reading as files grow or are rotated; --max-delay defaults to 30s");
  app.add_option("--memory-limit", options.memory_limit, "Such as 512M or 4G; by default half the machine's memory")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->type_name("SIZE");
}

void add_output_flags(CLI::App& app, settings& options) {
  app.option_defaults()->group("Output");
  add_parsed(app, "-o,--output", options.output, read_path, "Write the verdicts here")->type_name("FILE");
  add_parsed(app, "--rejects", options.rejects, read_path, "Keep malformed and late lines here")->type_name("FILE");
  add_parsed(app, "--checkpoint-dir", options.checkpoint_dir, read_path,
             "Save the state here, so that the same command resumes after a crash")
      ->type_name("DIR");
  add_parsed(app, "--checkpoint-interval", options.checkpoint_interval, read_interval, "How often to save and publish")
      ->type_name("DURATION")
      ->default_str("10s")
      ->needs("--checkpoint-dir");
  add_parsed(app, "--log-interval", options.log_interval, read_interval,
             "How often to log the rate, lag, watermark and events held")
      ->type_name("DURATION")
      ->default_str("1min");
}

}  // namespace

std::optional<settings> read_command_line(int argc, const char* const* argv, const std::vector<flag>& more_flags) {
  settings options;
  options.memory_limit = machine_memory() / 2;

  CLI::App app(description, "validate-connections");
  app.footer(footer);
  app.get_formatter()->column_width(38);
  app.set_version_flag("--version", "validate-connections " SERIATE_PROJECT_VERSION);
  app.add_option("FILE", options.files, "Files of events; - or none means standard input")->type_name("");
  add_input_flags(app, options);
  add_judging_flags(app, options);
  add_waiting_flags(app, options);
  add_output_flags(app, options);
  for (const flag& more : more_flags) {
    app.add_option(more.name, *more.value, more.help)
        ->group(more.group)
        ->type_name(more.value_name)
        ->capture_default_str();
  }

  try {
    app.parse(argc, argv);
    if (const auto unknown = input::apply_preset(app); !unknown.empty()) throw CLI::ExtrasError(unknown);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& mistake) {
    throw std::invalid_argument(std::string(mistake.what()) + " (--help lists the flags)");
  }
  if (rules& chosen = options.rules; app.count("--max-attempt") == 0 && chosen.gap >= chosen.max_attempt) {
    const auto steps = static_cast<duration::rep>(chosen.steps.size());
    chosen.max_attempt = std::min(chosen.gap, duration::max() / steps) * steps;
  }
  if (options.memory_limit == 0) throw std::invalid_argument("--memory-limit must be more than 0");
  if (options.follow && options.vocabulary.times.year)
    throw std::invalid_argument("--follow takes the year from the clock, not from --year");
  options.input_name = options.files.empty() ? "standard input" : fmt::to_string(fmt::join(options.files, ", "));
  options.vocabulary.prepare_for(options.files);
  if (options.follow && !options.max_delay) options.max_delay = default_max_delay;
  if (options.output == "-") options.output.reset();
  return options;
}

}  // namespace validator
