#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "kafka/client.hpp"

namespace kafka {

using partition_id = std::int32_t;
using offset = std::int64_t;

/// A member of a consumer group, which reads one topic. It deals with the group; each partition's messages come through
/// a `partition_queue`. It never goes by committed offsets, and never skips to another offset when one is gone.
class consumer {
 public:
  /// By default, fetching pauses for a partition whose queue has this many. Each partition has a queue, so it is far
  /// less than librdkafka's default.
  static constexpr std::size_t prefetched_messages = 10'000;

  struct listener {
    /// Makes the partition's queue, and says where to read from; nothing means the earliest offset.
    /// The member will hold at most `most` partitions for as long as it has this one.
    std::function<std::optional<offset>(partition_id, std::size_t most)> assigned;
    std::function<void(partition_id)> revoked;
  };

  consumer(cluster cluster, std::string topic, const std::string& group);
  consumer(const consumer&) = delete;
  consumer& operator=(const consumer&) = delete;
  /// Leaves the group if it can within a few seconds, without calling the listener. Its queues must be gone.
  ~consumer();

  /// Asks for the topic, and joins the group. False if no broker answers within a second or so: try again.
  /// Throws if the topic does not exist or the cluster refuses the client.
  [[nodiscard]] bool join(listener changes);

  /// Calls the listener if the group has changed, and passes on what it throws. Call it at least once a minute.
  void poll(std::chrono::milliseconds patience);

  [[nodiscard]] const kafka::client& handle() const { return *client_; }
  [[nodiscard]] const std::string& topic() const { return topic_; }
  /// As of the last change in the group.
  [[nodiscard]] std::size_t partition_count() const { return partition_count_; }
  /// When `poll` last learned that no broker could be reached.
  [[nodiscard]] std::optional<std::chrono::steady_clock::time_point> last_outage() const { return last_outage_; }

 private:
  static void set_callbacks(rd_kafka_conf_t* conf);
  bool count_partitions();
  void on_error(rd_kafka_resp_err_t code, const char* reason);
  void on_rebalance(bool assigned, rd_kafka_topic_partition_list_t& partitions) noexcept;
  void tell_listener(bool assigned, bool incremental, rd_kafka_topic_partition_list_t& partitions);

  std::string topic_;
  listener listener_;
  std::size_t partition_count_ = 0;
  std::optional<std::chrono::steady_clock::time_point> last_outage_;
  std::exception_ptr failure_;  // it can't be thrown through librdkafka's frames
  std::unique_ptr<kafka::client> client_;
};

using partition_list = owned<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy>;

[[nodiscard]] partition_list list_of(const std::string& topic, partition_id partition, offset position);

}  // namespace kafka
