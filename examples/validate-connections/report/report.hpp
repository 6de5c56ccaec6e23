#pragma once

#include <string>

#include "program/settings.hpp"
#include "state/tallies.hpp"

namespace validator {

/// One self-contained HTML page.
[[nodiscard]] std::string render_report(const settings& options, const tallies& totals);

}  // namespace validator
