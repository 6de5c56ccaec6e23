#pragma once

#include "program/settings.hpp"

namespace validator {

/// Throws, before any file is made or changed, if an input is missing or one output would destroy another or an input.
void check_paths(const settings& options);

}  // namespace validator
