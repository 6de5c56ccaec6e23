#pragma once

#include <exception>
#include <map>
#include <span>

#include "kafka/client.hpp"

namespace kafka {

using partition_id = std::int32_t;
using offset = std::int64_t;

/// A member of a consumer group, which reads one topic. It deals with the group; each partition's messages come through
/// a `partition_queue`. It never goes by committed offsets.
class consumer {
 public:
  /// By default, fetching pauses for a partition whose queue has this many. Each partition has a queue, so it is far
  /// less than librdkafka's default.
  static constexpr std::size_t prefetched_messages = 10'000;
  /// How long a broker may take to answer a question.
  static constexpr int patience_ms = 3000;

  /// Hears of partitions that are assigned or revoked. It makes the queue of each assigned one, and sets its offset.
  using listener = std::function<void(bool assigned, std::span<rd_kafka_topic_partition_t>)>;

  consumer(cluster cluster, std::string topic, const std::string& group);
  /// Leaves the group if it can within a few seconds, without calling the listener. Its queues must be gone.
  ~consumer();

  void join(listener changes);
  /// Calls the listener if the group has changed, and passes on what it throws. Throws if the cluster refuses this
  /// client. Call it at least once a minute.
  void poll(std::chrono::milliseconds patience);

  /// The note that came with the committed offset of the first partition that has one, or else an empty one. Nothing if
  /// the group does not say within a few seconds. Any thread may call this and `commit`.
  [[nodiscard]] std::optional<std::string> committed_note(std::size_t partition_count) const;
  /// Tells the group some positions, without waiting for an answer.
  void commit(const std::map<partition_id, offset>& positions, const std::string& note) const;

  [[nodiscard]] client& handle() const { return *client_; }
  [[nodiscard]] const std::string& topic() const { return topic_; }

 private:
  /// What `on_rebalance` uses. It lives as long as the client does.
  struct hooks {
    listener changes;
    std::exception_ptr failure;  // it can't be thrown through librdkafka's frames
  };

  static void on_rebalance(rd_kafka_t* member, rd_kafka_resp_err_t change, rd_kafka_topic_partition_list_t* partitions,
                           void* opaque) noexcept;

  std::string topic_;
  std::string doing_;
  std::unique_ptr<hooks> hooks_ = std::make_unique<hooks>();
  std::unique_ptr<client> client_;
};

using partition_list = owned<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy>;

[[nodiscard]] partition_list list_of(const std::string& topic, partition_id partition, offset position);

}  // namespace kafka
