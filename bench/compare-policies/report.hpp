#pragma once

#include <string>

#include "comparison.hpp"

namespace seriate::compare {

[[nodiscard]] std::string text_report(const comparison& result);
[[nodiscard]] std::string json_report(const comparison& result);
[[nodiscard]] std::string html_report(const comparison& result);

}  // namespace seriate::compare
