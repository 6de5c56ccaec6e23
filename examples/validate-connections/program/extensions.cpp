#include "program/extension.hpp"

namespace validator {

std::vector<std::unique_ptr<extension>> make_extensions() { return {}; }

}  // namespace validator
