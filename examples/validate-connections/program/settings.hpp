#pragma once

#include <filesystem>
#include <map>

#include "parsing/event_parser.hpp"

namespace validator {

/// For input that has no end, and so always streams.
inline constexpr duration default_max_delay = std::chrono::seconds(30);

/// Named settings, such as {"--gap", "3 min"}, that must stay the same for a checkpoint to be of use.
using fingerprint = std::map<std::string, std::string>;

struct kafka_settings {
  std::string brokers, topic, group, output_topic, config;
  std::optional<duration> outage_grace;
  bool check_keys = true;
};

/// What the command line asks for.
struct settings {
  std::vector<std::string> files;  ///< "-" is standard input. Empty if a topic is read.
  std::string input_name;          ///< For people: the files, or the topic.
  bool follow = false;
  kafka_settings kafka;
  validator::vocabulary vocabulary;
  bool has_preset = false;

  validator::rules rules;
  std::optional<bool> mac_clients;  ///< Nothing: if the steps are Wi-Fi's.
  bool shadow = false;

  std::optional<duration> max_delay;  ///< Nothing: hold the input to its end.
  std::size_t memory_limit = 0;       ///< In bytes, for the whole process.

  std::optional<std::filesystem::path> output;
  std::optional<std::filesystem::path> rejects;
  std::optional<std::filesystem::path> report;
  std::string clickhouse_url;
  std::string clickhouse_table = "connection_verdicts";
  std::optional<std::filesystem::path> checkpoint_dir;
  duration checkpoint_interval = std::chrono::seconds(1);
  duration log_interval = std::chrono::minutes(1);

  /// Whether a client that is spelled like a MAC address is one.
  [[nodiscard]] bool reads_macs() const;
  /// The settings that decide what a line means and how it is judged.
  [[nodiscard]] fingerprint rules_fingerprint() const;
};

/// Nothing if the user only asked for help or the version, which has then been printed. Throws for a mistake.
[[nodiscard]] std::optional<settings> read_command_line(int argc, const char* const* argv);

}  // namespace validator
