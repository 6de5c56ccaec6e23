#pragma once

#include <chrono>
#include <cstddef>
#include <future>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kafka/consumer.hpp"

namespace kafka {

struct message {
  kafka::offset offset;
  std::string_view key;  ///< Empty if there is none.
  std::string_view value;
  std::optional<std::chrono::sys_time<std::chrono::milliseconds>> timestamp;
};

/// The next message to read has been deleted, or lies beyond the partition's end.
class offset_gone : public error {
 public:
  using error::error;
};

/// One partition's messages, apart from the others'. librdkafka fetches only a bounded way ahead for each queue, so not
/// reading one holds its partition back while the member stays in the group.
class partition_queue {
 public:
  /// Make it when the partition is assigned, before fetching starts.
  partition_queue(const consumer& member, partition_id partition);
  partition_queue(const partition_queue&) = delete;
  partition_queue& operator=(const partition_queue&) = delete;
  ~partition_queue();

  /// Some of the messages that have been fetched, without waiting. They are valid until the next call.
  /// Throws rather than skip any.
  [[nodiscard]] std::span<const message> read();

  /// Just past what has been read. Nothing until the earliest offset is known.
  [[nodiscard]] std::optional<offset> position() const { return position_; }
  /// Says where the assignment starts.
  void start_at(std::optional<offset> position) { position_ = position; }
  /// Moves a partition that is being fetched. False if librdkafka can't do that just now.
  [[nodiscard]] bool seek(std::optional<offset> position);

  /// Tells the group the position, for tools that watch the lag. Nothing depends on its arriving.
  void commit() const;

  /// Asks the partition's leader where the partition ends; nothing if it does not say within a few seconds.
  /// The future must not outlive the consumer.
  [[nodiscard]] std::future<std::optional<offset>> ask_for_end() const;

  /// "events-3"
  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  void release_batch() noexcept;
  void handle_notice(const rd_kafka_message_t& notice);

  const consumer& member_;
  partition_id partition_;
  std::string name_;
  owned<rd_kafka_queue_t, rd_kafka_queue_destroy> queue_;
  std::optional<offset> position_;
  std::vector<rd_kafka_message_t*> batch_;
  std::vector<message> messages_;
};

}  // namespace kafka
