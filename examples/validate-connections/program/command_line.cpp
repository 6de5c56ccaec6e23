#include <fstream>

#include <fmt/ranges.h>
#include <unistd.h>

#include "input/flags.hpp"
#include "program/settings.hpp"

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

duration read_interval(const std::string& text) {
  const duration interval = input::parse_duration(text);
  if (interval < std::chrono::milliseconds(10)) throw std::invalid_argument("it must be at least 10ms");
  return interval;
}

std::filesystem::path read_path(const std::string& text) {
  if (text.empty()) throw std::invalid_argument("the name is empty");
  return text;
}

void add_input_flags(input::flags& add, settings& options) {
  vocabulary& words = options.vocabulary;
  add.group("Input");
  add("--client-field NAME", words.client_field, "The field with the client: a MAC address or any text (client)");
  add("--time-field NAME", words.time_field, "The field with the time: RFC 3339, or a Unix time (time)");
  add("--step-field NAME", words.step_field, "The field with the step (step)");
  add("--result-field NAME", words.result_field, "The field with the result; if absent, ok (result)");
  add("--ap-field NAME", words.ap_field, "The field with the access point, if any (ap)");
  add("--ok-value WORD", words.ok_values, "Results that mean ok, besides ok, true and success")->delimiter(',');
  add("--fail-value WORD", words.fail_values, "Results that mean fail, besides fail and false")->delimiter(',');
  add("--step-alias WORD=STEP", words.step_aliases,
      "Other words for steps; WORD=STEP:fail gives the result too, and WORD=STEP+STEP meets both")
      ->delimiter(',');
  add("--end-step WORD", words.end_steps, "Words in the step field that end an attempt")->delimiter(',');
  add("--mac-clients on|off", options.mac_clients, "Read clients as MAC addresses; on if a step is assoc or dhcp");
  add("--shift FILE=DURATION", words.shifts, "Add this to a file's times: 2s if its clock is slow, -2s if fast");
  add("--file-ap FILE=NAME", words.file_aps, "The access point of a file's lines that name none");
  add.for_reading(words.times, words.patterns);
}

void add_other_flags(input::flags& add, settings& options) {
  const auto span = input::parse_duration;
  add.group("Judging");
  add("--steps STEPS", options.rules.steps,
      "Commas separate stages, + joins steps of either order, ? marks an optional one (auth+assoc,dhcp,dns)",
      [](const std::string& text) { return step_plan(text); });
  add("--gap DURATION", options.rules.gap, "A longer silence ends an attempt (3min)", span);
  add("--max-attempt DURATION", options.rules.max_attempt,
      "No attempt lasts longer (10min; if --gap is that long, a gap for each step)", span);
  add("--shadow", options.shadow, "Also judge in arrival order, and say what sorting prevented");

  add.group("Waiting");
  add("--max-delay DURATION", options.max_delay,
      "Stream, waiting this long for events out of order; otherwise input is held to its end", span);
  add("-f,--follow", options.follow, "Keep reading as files grow or are rotated; --max-delay defaults to 30s");
  add("--memory-limit SIZE", options.memory_limit, "Such as 512M or 4G; by default half the machine's memory")
      ->transform(CLI::AsSizeValue(false).description(""));

  add.group("Output");
  add("-o,--output FILE", options.output, "Write the verdicts here; --follow appends them", read_path);
  add("--rejects FILE", options.rejects, "Keep malformed and late lines here", read_path);
  add("--report FILE", options.report, "Write an HTML page; a run with no end renews it each --log-interval",
      read_path);
  add("--checkpoint-dir DIR", options.checkpoint_dir, "Save the state here, to resume after a crash", read_path);
  add("--checkpoint-interval DURATION", options.checkpoint_interval, "How often to save and publish (1s)",
      read_interval)
      ->needs("--checkpoint-dir");
  add("--log-interval DURATION", options.log_interval, "How often to log the progress (1min)", read_interval);

  add.group("Kafka");
  kafka_settings& kafka = options.kafka;
  add("--kafka BROKERS", kafka.brokers, "host:port of one or more brokers, with commas between");
  add("--topic NAME", kafka.topic, "Read events from this topic, which is keyed by client");
  add("--group NAME", kafka.group, "The consumer group, whose workers share the partitions");
  add("--output-topic NAME", kafka.output_topic, "Send verdicts to this topic");
  add("--kafka-config FILE", kafka.config, "librdkafka's properties as name=value lines: TLS, SASL, ...");
  add("--outage-grace DURATION", kafka.outage_grace,
      "After an outage, how long producers have to send their backlog (--max-delay)", span);
  add("--key-check on|off", kafka.check_keys, "Stop if the topic is not keyed by client (on)");

  add.group("ClickHouse");
  add("--clickhouse URL", options.clickhouse_url,
      "Insert verdicts here, such as http://localhost:8123, as CLICKHOUSE_USER with CLICKHOUSE_PASSWORD");
  add("--clickhouse-table NAME", options.clickhouse_table, "TABLE or DATABASE.TABLE (connection_verdicts)");
}

void require(bool condition, const std::string& message) {
  if (!condition) throw std::invalid_argument(message);
}

void check_kafka(const settings& options) {
  const kafka_settings& kafka = options.kafka;
  require(kafka.topic.empty() == kafka.group.empty(), "--topic and --group need each other");
  if (kafka.brokers.empty()) {
    require((kafka.topic + kafka.output_topic + kafka.config).empty(),
            "--topic, --output-topic and --kafka-config need --kafka");
    return;
  }
  require(!kafka.topic.empty() || !kafka.output_topic.empty(), "--kafka needs --topic and --group, or --output-topic");
  require(kafka.topic != kafka.output_topic, "--output-topic must not be the topic that is read");
  require(kafka.brokers.find('@') == std::string::npos,
          "--kafka takes no user or password: put them in --kafka-config");
  require(kafka.topic.empty() || (options.files.empty() && !options.follow),
          "--topic can't be read together with files");
}

/// Throws, before any file is made or changed, if an input is missing or an output would destroy another file in use.
void check_paths(const settings& options) {
  namespace fs = std::filesystem;
  require(std::ranges::count(options.files, "-") <= 1, "standard input is named twice");
  for (const auto* for_files : {&options.vocabulary.shifts, &options.vocabulary.file_aps}) {
    for (const std::string& each : *for_files) {
      require(std::ranges::any_of(options.files, [&](const std::string& name) { return each.starts_with(name + '='); }),
              each + " must start with the name of an input file, as it is given, and =");
    }
  }
  std::error_code cause;
  std::vector<fs::path> in_use;
  for (const std::string& name : options.files) {
    in_use.emplace_back(name == "-" ? "/dev/stdin" : name);
    if (name != "-" && !fs::exists(fs::status(name, cause))) throw std::system_error(cause, "cannot read " + name);
  }
  for (const auto& output : {options.output, options.rejects, options.report}) {
    if (!output || fs::is_other(*output, cause)) continue;  // Devices such as /dev/null can be shared.
    for (const fs::path& other : in_use) {
      const bool same = fs::equivalent(*output, other, cause) ||
                        fs::weakly_canonical(fs::absolute(*output)) == fs::weakly_canonical(fs::absolute(other), cause);
      require(!same,
              fmt::format("{} would be overwritten: it is the same file as {}", output->string(), other.string()));
    }
    in_use.push_back(*output);
  }
}

}  // namespace

std::optional<settings> read_command_line(int argc, const char* const* argv) {
  settings options;
  options.memory_limit = machine_memory() / 2;

  CLI::App app(description, "validate-connections");
  app.footer(footer);
  app.get_formatter()->column_width(38);
  app.set_version_flag("--version", "validate-connections " SERIATE_PROJECT_VERSION);
  app.add_option("FILE", options.files, "Files of events; - or none means standard input")->type_name("");
  input::flags add{app};
  add_input_flags(add, options);
  add_other_flags(add, options);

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
  require(options.memory_limit != 0, "--memory-limit must be more than 0");
  require(!options.follow || !options.vocabulary.times.year, "--follow takes the year from the clock, not from --year");
  check_kafka(options);
  options.has_preset = app.count("--logs") != 0;
  const std::string& topic = options.kafka.topic;
  options.input_name = options.files.empty() ? "standard input" : fmt::to_string(fmt::join(options.files, ", "));
  if (!topic.empty()) options.input_name = "the topic " + topic;
  options.vocabulary.prepare_for(options.files);
  if (topic.empty() && options.files.empty()) options.files = {"-"};
  if ((options.follow || !topic.empty()) && !options.max_delay) options.max_delay = default_max_delay;
  if (options.output == "-") options.output.reset();
  check_paths(options);
  return options;
}

}  // namespace validator
