#pragma once

#include "program/settings.hpp"
#include "state/tallies.hpp"

namespace validator {

/// Throws if `--report` can't be written, so that a wrong path shows now and not after hours of work.
void check_report(const settings& options);
/// Does nothing without `--report`.
void write_report(const settings& options, const tallies& totals);

}  // namespace validator
