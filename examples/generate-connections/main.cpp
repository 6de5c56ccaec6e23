// Writes invented, disordered Wi-Fi connection events for validate-connections, and the verdicts that they deserve.

#include <CLI/CLI.hpp>
#include <chrono>
#include <exception>
#include <iostream>
#include <string>
#include <thread>

#include "input/time_parser.hpp"
#include "output.hpp"
#include "spelling.hpp"
#include "traffic.hpp"

namespace {

struct options {
  traffic::settings settings;
  traffic::spelling spelling;
  bool live = false;
  std::string output = "-";
  std::string truth;
  std::string brokers;
  std::string topic;
  std::string properties;
};

void add_span(CLI::App& app, const std::string& flag, std::chrono::milliseconds& span, const std::string& help) {
  const auto read = [&span](const std::string& text) {
    span = std::chrono::floor<std::chrono::milliseconds>(input::parse_duration(text));
  };
  app.add_option_function<std::string>(flag, read, help)->type_name("SPAN")->default_str(input::format_duration(span));
}

void describe_flags(CLI::App& app, options& chosen) {
  traffic::settings& settings = chosen.settings;
  app.option_defaults()->always_capture_default();
  app.add_option("--events", settings.events, "Start no attempt after this many events")->check(CLI::NonNegativeNumber);
  app.add_option("--seed", settings.seed, "The same seed and flags give the same traffic");
  app.add_option("--rate", settings.new_clients_per_second, "New clients in a second of event time")
      ->check(CLI::Range(0.001, 1e6));
  app.add_option("--busy-clients", settings.busy_clients, "Clients that never fall silent")
      ->check(CLI::Range(0, 1'000'000));
  app.add_option("--access-points", settings.access_points, "How many there are")->check(CLI::Range(1, 100'000'000));
  add_span(app, "--max-delay", settings.max_delay, "No event arrives later than this after its time");
  add_span(app, "--gap", settings.gap, "The validator's --gap, for which the true verdicts hold");
  add_span(app, "--max-attempt", settings.max_attempt, "The validator's --max-attempt, likewise");
  app.add_flag("--live", chosen.live, "Start at the present time, and write each event when it arrives");

  app.add_flag("--csv", chosen.spelling.csv, "Write CSV, not JSON Lines");
  app.add_flag("--text-names", chosen.spelling.text_names, "Name clients device-...@example.org, not by MAC address");
  app.add_flag("--unix-times", chosen.spelling.unix_times, "Write times as Unix milliseconds, not RFC 3339");

  auto* output = app.add_option("-o,--output", chosen.output, "The file for the events");
  app.add_option("--truth", chosen.truth, "The file for the true verdicts, as JSON Lines");
  auto* kafka = app.add_option("--kafka", chosen.brokers, "Send the events to these brokers, keyed by client");
  kafka->excludes(output)->needs(app.add_option("--topic", chosen.topic, "The Kafka topic")->needs(kafka));
  app.add_option("--kafka-config", chosen.properties, "A file of librdkafka properties")->needs(kafka);
}

void run(options chosen) {
  const auto& spelling = chosen.spelling;
  const bool to_kafka = !chosen.brokers.empty();
  const auto events = to_kafka ? traffic::open_topic(chosen.brokers, chosen.topic, chosen.properties)
                               : traffic::open_file(chosen.output);
  const auto truths = chosen.truth.empty() ? nullptr : traffic::open_file(chosen.truth);
  if (spelling.csv && !to_kafka) events->write({}, traffic::csv_header);
  if (chosen.live)
    chosen.settings.start = std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now());

  const auto write_event = [&](const traffic::event& event) {
    if (chosen.live && event.arrival > std::chrono::system_clock::now()) {
      events->flush();
      if (truths) truths->flush();
      std::this_thread::sleep_until(event.arrival);
    }
    events->write(to_kafka ? spelling.client(event.client) : "", spelling.line(event));
  };
  const auto write_truth = [&](const traffic::truth& truth) {
    if (truths) truths->write({}, spelling.line(truth));
  };
  traffic::generate(chosen.settings, write_event, write_truth);
  events->flush();
  if (truths) truths->flush();
}

}  // namespace

int main(int argc, char** argv) try {
  CLI::App app{"Writes invented, disordered Wi-Fi connection events, and the verdicts that they deserve."};
  options chosen;
  describe_flags(app, chosen);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& problem) {
    return app.exit(problem) == 0 ? 0 : 2;
  }
  run(chosen);
  return 0;
} catch (const std::exception& problem) {
  std::cerr << "generate-connections: " << problem.what() << '\n';
  return 2;
}
