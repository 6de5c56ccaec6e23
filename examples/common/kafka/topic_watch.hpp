#pragma once

#include <future>
#include <utility>

#include "kafka/consumer.hpp"

namespace kafka {

/// Asks the cluster about a consumer's topic twice a second, on a thread of its own, to learn of *trouble*: any time at
/// which producers may have been unable to write to a partition, or at which nobody could tell.
class topic_watch {
 public:
  explicit topic_watch(consumer& member);
  ~topic_watch();

  /// Zero until the cluster has answered. Throws if the topic is compacted, for that deletes events.
  [[nodiscard]] std::size_t partition_count() const;
  /// The clock's zero if there has been none.
  [[nodiscard]] clock::time_point last_trouble(partition_id id) const;

 private:
  struct partition {
    std::optional<std::pair<int, int>> leader_and_replicas_in_sync;
    clock::time_point trouble;
  };

  void survey();
  void read_settings(int broker);

  consumer& member_;
  owned<rd_kafka_topic_t, rd_kafka_topic_destroy> topic_;
  clock::time_point next_reading_of_settings_;
  int fewest_in_sync_ = 2;  // min.insync.replicas, with its usual value for when the cluster won't tell

  mutable std::mutex results_;  // guards the next four
  std::vector<partition> partitions_;
  bool compacted_ = false;
  clock::time_point last_answer_ = clock::now();
  clock::time_point trouble_for_all_;

  std::promise<void> stop_;
  std::future<void> thread_;
};

}  // namespace kafka
