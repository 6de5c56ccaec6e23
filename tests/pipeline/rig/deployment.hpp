#pragma once

#include <list>
#include <string>

#include "rig/broker.hpp"

namespace rig {

/// The librdkafka that a program runs with: the one that it was built with, or the newer one that real/run fetches.
enum class librdkafka { built_with, newer };

/// Starts the validator. Outside real/run there is no newer librdkafka, and it gets the other.
[[nodiscard]] process validator_with(librdkafka version, const lines& arguments);

/// A topic, and a group of workers that share a folder of checkpoints, a file of verdicts and a file of rejects.
class deployment {
 public:
  struct plan {
    int partitions = 1;
    lines flags{};             ///< For every worker.
    std::string properties{};  ///< For every worker's librdkafka.
    std::string topic = broker::new_name();
    topic_options options{};
  };

  /// If the test fails, the workers' logs are printed.
  explicit deployment(plan wanted);
  deployment(const deployment&) = delete;
  deployment& operator=(const deployment&) = delete;
  ~deployment();

  process& add_worker(const lines& more_flags = {}, librdkafka version = librdkafka::built_with);
  void send(const messages& batch) const { cluster.send(topic, batch); }

  /// As the workers report it to the group.
  [[nodiscard]] bool all_is_saved() { return cluster.has_committed_all(group, topic, plan_.partitions); }
  void wait_until_all_is_saved();
  /// Waits for that and for so many verdicts, and stops the workers that still run. Throws unless they end with 0.
  void finish(std::size_t verdict_count);

  [[nodiscard]] static lines verdicts() { return sorted(split_lines(read_file("verdicts"))); }
  [[nodiscard]] static std::string rejects() { return read_file("rejects"); }
  [[nodiscard]] std::string checkpoints_of(int partition) const;

  broker cluster;
  const std::string topic;
  std::string group = topic + "-workers";
  std::string address = cluster.address();  ///< What new workers connect to.

 private:
  struct member {
    member(librdkafka version, const lines& arguments) : program{validator_with(version, arguments)} {}
    process program;
  };

  plan plan_;
  std::list<member> workers_;
};

}  // namespace rig
