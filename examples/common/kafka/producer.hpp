#pragma once

#include "kafka/client.hpp"

namespace kafka {

/// The cluster has not taken a message, and may if it is sent again.
class unavailable : public error {
 public:
  using error::error;
};

/// Writes keyed messages to a topic, each to the partition that Java's clients would choose.
class producer {
 public:
  /// A message that the cluster has not taken after `patience` has failed.
  producer(cluster cluster, const std::string& topic, std::chrono::milliseconds patience);

  /// Waits while the queue is full. If an earlier message has failed, it may throw as `flush` does.
  void send(std::string_view key, std::string_view value);

  /// Returns when all that was sent is stored. Otherwise it throws `error`; or `unavailable`, and then none of it is
  /// still queued.
  void flush();

 private:
  rd_kafka_resp_err_t failure_ = RD_KAFKA_RESP_ERR_NO_ERROR;
  std::string doing_;
  client client_;
  owned<rd_kafka_topic_t, rd_kafka_topic_destroy> topic_;
};

}  // namespace kafka
