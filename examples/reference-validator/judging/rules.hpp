#pragma once

#include <chrono>

#include "judging/record.hpp"
#include "judging/steps.hpp"

namespace validator {

/// Everything besides the events that a verdict depends on.
struct rules {
  step_plan steps{};
  duration gap = std::chrono::minutes(3);           ///< A longer silence ends an attempt.
  duration max_attempt = std::chrono::minutes(10);  ///< So does this much time since its start.
};

}  // namespace validator
