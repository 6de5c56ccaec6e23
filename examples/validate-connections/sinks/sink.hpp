#pragma once

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "state/outbox.hpp"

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

}  // namespace validator
