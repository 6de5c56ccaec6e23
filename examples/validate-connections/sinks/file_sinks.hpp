#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string_view>

#include "judging/steps.hpp"
#include "program/settings.hpp"
#include "sinks/sink.hpp"

namespace validator {

/// Takes any number of whole lines.
using line_writer = std::function<void(std::string_view)>;
/// Turns an outbox into lines, the same each time.
using line_format = std::function<void(const outbox&, const line_writer&)>;

/// One JSON object for each verdict. `steps` must outlive it.
[[nodiscard]] line_format verdict_lines(const step_plan& steps);
/// Each rejected line as it was read.
[[nodiscard]] line_format rejected_lines();

enum class file_use {
  /// One partition writes it, from its beginning. A repeat is absorbed by cutting the file back.
  exclusive,
  /// Any partition of any process appends to it. A repeat is absorbed by leaving out the lines that are there.
  shared,
};

/// A pipe or a device is written to as standard output is, whatever `use` says.
[[nodiscard]] std::unique_ptr<sink> make_file_sink(const std::filesystem::path& path, line_format format, file_use use,
                                                   const settings& options);

/// It can't take anything back, so after a crash it may repeat the lines of one outbox.
[[nodiscard]] std::unique_ptr<sink> make_standard_output_sink(line_format format);

/// Tells the user the place and cause of each rejected line, short of a flood.
[[nodiscard]] std::unique_ptr<sink> make_reject_log();

}  // namespace validator
