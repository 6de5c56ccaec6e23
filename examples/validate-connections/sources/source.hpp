// A source reads lines into partitions, and keeps a journal for each. It runs until the input ends or `stop_signal()`
// is set. An exception ends the program with its message and status 2.
#pragma once

#include "sinks/sink.hpp"
#include "state/tallies.hpp"

namespace validator {

struct run_result {
  validator::tallies tallies;
  bool finite = false;     ///< The input had an end, so rejected lines make the exit status 1.
  bool cut_short = false;  ///< A signal came before that end, or before all verdicts were out.
};

/// Reads `settings::files` as one partition.
[[nodiscard]] run_result read_files(const settings& options, const sink_list& sinks);
/// Works in a consumer group, and judges whichever partitions that gives it.
[[nodiscard]] run_result read_topic(const settings& options, const sink_list& sinks, const kafka::cluster& cluster);

}  // namespace validator
