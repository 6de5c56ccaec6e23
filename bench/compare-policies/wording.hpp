#pragma once

// What the text and the HTML reports both say.

#include <string>
#include <vector>

#include "comparison.hpp"
#include "html/page.hpp"

namespace seriate::compare {

using input::roughly;

/// For a span that the reader may copy into a flag: "2.7 min", "670.534726 s".
[[nodiscard]] std::string exactly(duration span);

[[nodiscard]] std::vector<html::figure> describe_trace(const comparison& result);
[[nodiscard]] std::string describe_truth(const comparison& result);
/// A row for each policy and delay. Each policy's first on target is highlighted.
[[nodiscard]] html::table tabulate(const comparison& result);
/// The smallest delay that meets the target, or that none does.
[[nodiscard]] std::string advise(const comparison& result, const policy_outcomes& tried);
/// What the columns mean.
[[nodiscard]] std::vector<std::string> explain_columns(const comparison& result);

}  // namespace seriate::compare
