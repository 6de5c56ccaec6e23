#pragma once

#include "kafka/client.hpp"
#include "sources/source.hpp"

namespace validator {

struct kafka_input {
  kafka::cluster cluster;
  std::string topic;
  std::string group;
  duration outage_grace{};  ///< How long producers have, after an outage, to send their backlog.
  bool check_keys = true;
};

/// A worker in a consumer group. It judges whichever partitions the group gives it, until it is told to stop.
[[nodiscard]] run_result read_topic(const run_context& context, const kafka_input& input);

}  // namespace validator
