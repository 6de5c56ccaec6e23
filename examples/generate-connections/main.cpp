// Writes invented, disordered Wi-Fi connection events for validate-connections, and the verdicts that they deserve.

#include <chrono>
#include <exception>
#include <fstream>
#include <iostream>
#include <string>
#include <system_error>
#include <thread>

#include "input/flags.hpp"
#include "spelling.hpp"
#include "traffic.hpp"

#ifdef SERIATE_HAS_KAFKA
#include "kafka/producer.hpp"
#endif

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

void describe_flags(CLI::App& app, options& chosen) {
  traffic::settings& settings = chosen.settings;
  const input::flags add{app};
  const auto span = [](const std::string& text) {
    return floor<std::chrono::milliseconds>(input::parse_duration(text));
  };
  app.option_defaults()->always_capture_default();
  add("--events N", settings.events, "Start no attempt after this many events")->check(CLI::NonNegativeNumber);
  add("--seed N", settings.seed, "The same seed and flags give the same traffic");
  add("--rate N", settings.new_clients_per_second, "New clients a second of event time")->check(CLI::Range(0.001, 1e6));
  add("--busy-clients N", settings.busy_clients, "Clients that never fall silent")->check(CLI::Range(0, 1'000'000));
  add("--access-points N", settings.access_points, "How many there are")->check(CLI::Range(1, 100'000'000));
  add("--max-delay DURATION", settings.max_delay, "No event arrives later than this after its time (20s)", span);
  add("--gap DURATION", settings.gap, "The validator's --gap, for which the true verdicts hold (3min)", span);
  add("--max-attempt DURATION", settings.max_attempt, "The validator's --max-attempt, likewise (10min)", span);
  add("--live", chosen.live, "Start now, not on 4 March 2025, and write each event when it arrives");

  add("--csv", chosen.spelling.csv, "Write CSV, not JSON Lines");
  add("--text-names", chosen.spelling.text_names, "Name clients device-...@example.org, not by MAC address");
  add("--unix-times", chosen.spelling.unix_times, "Write times as Unix milliseconds, not RFC 3339");

  auto* output = add("-o,--output FILE", chosen.output, "The file for the events");
  add("--truth FILE", chosen.truth, "The file for the true verdicts: the validator's lines without id and partial");
  auto* kafka = add("--kafka BROKERS", chosen.brokers, "Send the events to these brokers, keyed by client");
  kafka->excludes(output)->needs(add("--topic NAME", chosen.topic, "The Kafka topic")->needs(kafka));
  add("--kafka-config FILE", chosen.properties, "A file of librdkafka properties")->needs(kafka);
}

/// "-" is standard output.
std::ostream& open(const std::string& path, std::ofstream& file) {
  if (path != "-") file.open(path, std::ios::binary);
  if (!file) throw std::system_error{errno, std::generic_category(), "can't write " + path};
  std::ostream& out = path == "-" ? std::cout : file;
  out.exceptions(std::ios::badbit);
  return out;
}

/// `flush` throws unless all that was written has been stored.
void run(options chosen, const std::function<void(const traffic::event&)>& write, const std::function<void()>& flush) {
  std::ofstream file;
  std::ostream* truths = chosen.truth.empty() ? nullptr : &open(chosen.truth, file);
  const auto flush_both = [&] {
    flush();
    if (truths != nullptr) truths->flush();
  };
  const auto now = std::chrono::system_clock::now;
  if (chosen.live) chosen.settings.start = std::chrono::floor<std::chrono::milliseconds>(now());
  const auto on_event = [&](const traffic::event& event) {
    if (chosen.live && event.arrival > now()) {
      flush_both();
      std::this_thread::sleep_until(event.arrival);
    }
    write(event);
  };
  traffic::generate(chosen.settings, on_event, [&](const traffic::truth& truth) {
    if (truths != nullptr) *truths << chosen.spelling.line(truth) << '\n';
  });
  flush_both();
}

void write_file(const options& chosen) {
  std::ofstream file;
  std::ostream& out = open(chosen.output, file);
  if (chosen.spelling.csv) out << traffic::csv_header << '\n';
  run(chosen, [&](const auto& event) { out << chosen.spelling.line(event) << '\n'; }, [&] { out.flush(); });
}

void write_topic([[maybe_unused]] const options& chosen) {
#ifdef SERIATE_HAS_KAFKA
  const auto log = [](std::string_view text) { std::cerr << std::string{text} + '\n'; };
  const kafka::cluster cluster{chosen.brokers, kafka::read_properties(chosen.properties), log};
  kafka::producer topic{cluster, chosen.topic, std::chrono::minutes{1}};
  const auto send = [&](const auto& event) {
    topic.send(chosen.spelling.client(event.client), chosen.spelling.line(event));
  };
  run(chosen, send, [&] { topic.flush(); });
#else
  throw std::runtime_error{"this program was built without librdkafka, so it can't write to Kafka"};
#endif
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
  chosen.brokers.empty() ? write_file(chosen) : write_topic(chosen);
  return 0;
} catch (const std::ios::failure&) {
  std::perror("generate-connections: can't write");
  return 2;
} catch (const std::exception& problem) {
  std::cerr << "generate-connections: " << problem.what() << '\n';
  return 2;
}
