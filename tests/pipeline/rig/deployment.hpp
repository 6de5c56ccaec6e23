#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <string>

#include "rig/broker.hpp"
#include "rig/waiting.hpp"

namespace rig {

/// A topic, and a group of workers that share a folder of checkpoints, a file of verdicts and a file of rejects.
class deployment {
 public:
  /// `flags` and `properties` go to every worker. If an exception ends the test, their logs are printed.
  explicit deployment(int partitions, lines flags = {}, const std::string& properties = {});
  deployment(const deployment&) = delete;
  deployment& operator=(const deployment&) = delete;
  ~deployment();

  process& add_worker(const lines& more_flags = {});
  /// At a moment when it has no lock on the shared files, which would hold the others up.
  void freeze(const process& worker) const;
  void send(const messages& batch);

  /// The sum of the offsets that workers have saved, as they report it to the group.
  [[nodiscard]] std::int64_t saved() { return cluster.committed(group, topic, partitions_); }
  [[nodiscard]] std::int64_t sent() const { return sent_; }
  void wait_until_all_is_saved();
  /// Waits for that too, and stops the workers that still run. Throws unless each of them ends with status 0.
  void finish();

  [[nodiscard]] lines verdicts() const;  ///< Sorted.
  [[nodiscard]] std::string rejects() const { return read_file("rejects"); }
  [[nodiscard]] std::string logs() const;
  [[nodiscard]] std::string checkpoints_of(int partition) const;

  broker cluster;
  const std::string topic;
  std::string group = topic + "-workers";

 private:
  int partitions_;
  lines flags_;
  std::int64_t sent_ = 0;
  std::list<process> workers_;
};

}  // namespace rig
