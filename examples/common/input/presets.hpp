#pragma once

#include <string>
#include <utility>
#include <vector>

namespace input {

/// The flags and values of a file in logs/, which the build has put into the program, or of the file at a path.
/// Throws `error` if there is neither.
[[nodiscard]] std::vector<std::pair<std::string, std::string>> read_preset(const std::string& name);

}  // namespace input
