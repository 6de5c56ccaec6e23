#pragma once

#include <string>

#include "program/settings.hpp"
#include "state/tallies.hpp"

namespace validator {

/// A few lines for people: what was read, what the verdicts were, and anything that puts them in doubt.
[[nodiscard]] std::string summarize(const tallies& totals, const settings& options);

}  // namespace validator
