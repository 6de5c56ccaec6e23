#pragma once

#include <memory>
#include <stdexcept>

#include "program/settings.hpp"
#include "state/outbox.hpp"

namespace kafka {
struct cluster;
}

namespace validator {

/// A sink can't take an outbox now, and may later. Any other exception from a sink ends the run.
class sink_unavailable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Somewhere that verdicts or rejected lines go. All of a process's partitions share its sinks.
class sink {
 public:
  sink() = default;
  sink(const sink&) = delete;
  sink& operator=(const sink&) = delete;
  virtual ~sink() = default;

  /// For messages and checkpoints, so it has no secrets, and is the same in every run.
  [[nodiscard]] virtual std::string name() const = 0;

  /// Where the next outbox will go, for a sink that needs to know that to absorb a repeat. It is saved with the outbox.
  [[nodiscard]] virtual std::uint64_t position() { return 0; }

  /// Returns once the sink has all that it wants of `box`, which may be empty. After a crash or a failure the same
  /// outbox comes again, with the same `position`.
  virtual void publish(const outbox& box, std::uint64_t position) = 0;
};

using sink_list = std::vector<std::unique_ptr<sink>>;

// `options` must outlive the sinks.

/// Adds `--output`, or standard output if verdicts have nowhere else to go. Before them all it puts the log of rejected
/// lines and `--rejects`, so that those are known even if the verdicts' sink is down or closed.
void add_file_sinks(const settings& options, sink_list& sinks);
/// Sends each verdict under its `id`. A repeat is the same record under the same key, which compaction or a reader can
/// drop.
[[nodiscard]] std::unique_ptr<sink> make_kafka_sink(const settings& options, const kafka::cluster& cluster);
/// Inserts into a table made by clickhouse/schema.sql, whose engine absorbs repeats.
[[nodiscard]] std::unique_ptr<sink> make_clickhouse_sink(const settings& options);

}  // namespace validator
