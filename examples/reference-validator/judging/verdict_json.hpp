#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "judging/steps.hpp"
#include "judging/verdict.hpp"

namespace validator {

/// The same in every run.
[[nodiscard]] std::uint64_t hash_of(std::string_view client);

/// 32 hex digits that follow from the client and the attempt's start.
[[nodiscard]] std::array<char, 32> verdict_id(const named_verdict& verdict);

/// Appends the verdict as one JSON object, with no line end.
void append_json(std::string& out, const named_verdict& verdict, const step_plan& steps);

/// "2025-03-04T10:00:00.000Z"
[[nodiscard]] std::string format_time(instant time);

}  // namespace validator
