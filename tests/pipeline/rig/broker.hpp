#pragma once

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
  std::int64_t timestamp_ms = 0;                   ///< By default, now.
};

using messages = std::vector<message>;

/// What a topic has on real brokers, beyond its partitions.
struct topic_options {
  kafka::properties settings{};
  std::vector<std::vector<std::int32_t>> replicas{};  ///< For each partition, leader first. By default, all three.
};

/// A mock cluster of the test's own; or, under real/run, the three Apache Kafka brokers that all tests share.
class broker {
 public:
  [[nodiscard]] static bool is_real();
  /// A name that no other test uses.
  [[nodiscard]] static std::string new_name();

  broker();

  [[nodiscard]] const std::string& address() const { return address_; }
  /// Takes all brokers away at once, and brings them back.
  void stop();
  void start();

  /// Gives the topic's name, once each partition has a leader.
  std::string create_topic(int partitions, const std::string& name = new_name(), const topic_options& options = {});
  void send(const std::string& topic, const messages& batch) const;
  /// Everything that the topic holds now.
  [[nodiscard]] messages read(const std::string& topic, int partitions) const;
  /// Whether the group has committed the end of each partition.
  [[nodiscard]] bool has_committed_all(const std::string& group, const std::string& topic, int partitions);

  /// Only for the mock: while hidden, a topic is reported as unknown.
  void hide_topic(const std::string& topic, bool hidden);

  // Only for real brokers.

  /// `action` is "stop", "kill" or "start", and `id` is 1, 2 or 3.
  static void control(const std::string& action, int id);
  /// Waits until each partition has a leader, and all of its replicas are in sync.
  void wait_until_whole(const std::string& topic) const;
  void delete_topic(const std::string& topic) const;
  /// Of partition 0, as retention does.
  void delete_messages_before(const std::string& topic, std::int64_t offset) const;
  /// The user who logs in may still see that the topic exists, and may neither read nor write it.
  void take_rights_away(const std::string& topic) const;

 private:
  void command(const std::string& line);

  std::optional<process> mock_;
  std::string address_;
  std::optional<kafka::client> observer_;
  std::string observed_group_;
};

/// Sends messages in a transaction, which stays open until it is ended.
class transaction {
 public:
  transaction(const broker& cluster, const std::string& topic, const messages& batch);

  void commit() const;
  void abort() const;

 private:
  bool failed_ = false;
  kafka::client producer_;
};

}  // namespace rig
