#pragma once

#include <array>
#include <string>
#include <string_view>

#include "judging/steps.hpp"
#include "state/outbox.hpp"

namespace validator {

/// 32 hex digits that follow from the client and the attempt's start.
[[nodiscard]] std::array<char, 32> verdict_id(const named_verdict& verdict);

/// Appends the verdict as one JSON object, with no line end.
void append_json(std::string& out, const named_verdict& verdict, const step_plan& steps);

/// "2025-03-04T10:00:00.000Z"
[[nodiscard]] std::array<char, 24> format_rfc3339(instant time);

/// Appends UTF-8 text as a JSON string, quotes included.
void append_json_string(std::string& out, std::string_view text);

}  // namespace validator
