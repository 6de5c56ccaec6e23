#pragma once

#include "program/settings.hpp"
#include "sinks/sink.hpp"

namespace validator {

/// Adds `--output`, or standard output if verdicts have nowhere else to go. Before them all it puts the log of rejected
/// lines and `--rejects`, so that those are known even if the verdicts' sink is down or closed.
void add_file_sinks(const settings& options, sink_list& sinks);

}  // namespace validator
