#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kafka/client.hpp"
#include "rig/waiting.hpp"

namespace rig {

struct message {
  std::optional<std::string> key;
  std::string value;
  std::int32_t partition = RD_KAFKA_PARTITION_UA;  ///< By default, the one that Java's clients choose for the key.
  std::int64_t timestamp_ms = 0;                   ///< By default, the present.
};

using messages = std::vector<message>;

/// A mock cluster of the test's own, or the real one at SERIATE_TEST_KAFKA. The shell commands in
/// SERIATE_TEST_KAFKA_STOP and SERIATE_TEST_KAFKA_START take a real one away and bring it back.
class broker {
 public:
  broker();

  [[nodiscard]] const std::string& address() const { return address_; }
  [[nodiscard]] bool is_mock() const { return mock_.has_value(); }
  [[nodiscard]] bool can_stop() const;
  void stop();
  void start();

  /// Gives the topic's name, which no other run has used.
  [[nodiscard]] std::string create_topic(int partitions);
  void send(const std::string& topic, const messages& batch) const;
  /// Everything that the topic holds now.
  [[nodiscard]] messages read(const std::string& topic, int partitions) const;
  /// The sum of the group's committed offsets.
  [[nodiscard]] std::int64_t committed(const std::string& group, const std::string& topic, int partitions);

  /// After this a group gives up on a member. Six seconds is the least that a real broker allows by default.
  [[nodiscard]] std::chrono::milliseconds session_timeout() const {
    return std::chrono::milliseconds{is_mock() ? 2500 : 6000};
  }

 private:
  void command(const std::string& line);

  std::optional<process> mock_;
  std::string address_;
  std::optional<kafka::client> observer_;
  std::string observed_group_;
};

}  // namespace rig
