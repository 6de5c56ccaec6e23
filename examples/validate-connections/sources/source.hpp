#pragma once

#include <functional>

#include "program/settings.hpp"
#include "sinks/sink.hpp"
#include "state/tallies.hpp"

namespace validator {

/// What a source works with.
struct run_context {
  const settings& options;
  const sink_list& sinks;
  /// A run that has no end calls this each `log_interval`, with the tallies so far.
  std::function<void(const tallies&)> on_progress;
};

struct run_result {
  validator::tallies tallies;
  bool finite = false;     ///< The input had an end, so rejected lines make the exit status 1.
  bool cut_short = false;  ///< A signal came before that end, or before all verdicts were out.
};

/// Reads lines into partitions, and keeps a journal for each.
class source {
 public:
  source() = default;
  source(const source&) = delete;
  source& operator=(const source&) = delete;
  virtual ~source() = default;

  /// Runs until the input ends or `stop_signal()` is set. An exception ends the program with its message and status 2.
  [[nodiscard]] virtual run_result run(const run_context& context) = 0;
};

}  // namespace validator
