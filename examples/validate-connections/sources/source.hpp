// A source reads lines into partitions, and keeps a journal for each. It runs until the input ends or `stop_signal()`
// is set. An exception ends the program with its message and status 2.
#pragma once

#include <functional>

#include "program/settings.hpp"
#include "sinks/sink.hpp"
#include "state/tallies.hpp"

namespace validator {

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

/// Reads `settings::files` as one partition.
[[nodiscard]] run_result read_files(const run_context& context);

}  // namespace validator
