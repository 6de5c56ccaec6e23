#pragma once

#include "judging/steps.hpp"
#include "kafka/client.hpp"
#include "sinks/sink.hpp"

namespace validator {

/// Sends each verdict's JSON line under its `id`. A repeat is the same record under the same key, which compaction or a
/// reader can drop. `steps` must outlive the sink.
[[nodiscard]] std::unique_ptr<sink> make_kafka_sink(kafka::cluster cluster, std::string topic, const step_plan& steps);

}  // namespace validator
