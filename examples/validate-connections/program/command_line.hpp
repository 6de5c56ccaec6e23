#pragma once

#include <optional>
#include <vector>

#include "program/extension.hpp"
#include "program/settings.hpp"

namespace validator {

/// Nothing if the user only asked for help or the version, which has then been printed. Throws for a mistake.
[[nodiscard]] std::optional<settings> read_command_line(int argc, const char* const* argv,
                                                        const std::vector<flag>& more_flags);

}  // namespace validator
