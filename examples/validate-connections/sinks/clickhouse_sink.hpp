#pragma once

#include "judging/steps.hpp"
#include "sinks/sink.hpp"

namespace validator {

/// Inserts the verdicts' JSON lines into a table made by clickhouse/schema.sql, whose engine absorbs repeats.
/// The user and password are in the URL, or in CLICKHOUSE_USER and CLICKHOUSE_PASSWORD. `steps` must outlive the sink.
[[nodiscard]] std::unique_ptr<sink> make_clickhouse_sink(const std::string& url, const std::string& table,
                                                         const step_plan& steps);

}  // namespace validator
