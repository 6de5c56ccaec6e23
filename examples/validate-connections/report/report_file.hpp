#pragma once

#include <memory>

#include "program/extension.hpp"

namespace validator {

/// `--report FILE`
[[nodiscard]] std::unique_ptr<extension> make_report_extension();

}  // namespace validator
