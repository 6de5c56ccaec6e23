// How the process deals with its operator: signals in, and standard error out.
#pragma once

#include <optional>

#include <seriate/types/time.hpp>

#include "judging/verdict.hpp"

namespace validator {

/// From now on the first SIGINT or SIGTERM asks for a clean end, and a later one ends the process at once. A closed
/// pipe becomes an error of `write`.
void catch_stop_signals();
/// The signal that asked for the end, or 0.
[[nodiscard]] int stop_signal();

/// Writes "validate-connections: " and the message as one line.
void log(std::string_view message);

/// Writes text as it is, in the place of the progress line if there is one.
void write_to_log(std::string_view text);

/// How a run is getting on.
struct run_status {
  std::uint64_t lines = 0;              ///< Read by this process so far.
  std::optional<std::uint64_t> lag{};   ///< Still to be read, in `lag_unit`s.
  std::string_view lag_unit = "bytes";  ///< Or "messages".
  std::optional<double> share_read{};   ///< Of input that has an end.
  std::optional<instant> watermark{};   ///< The lowest of the partitions'.
  std::size_t events_held = 0;
};

/// Reports on a long run: a line each `--log-interval`, and on a terminal also one that is redrawn in place.
class progress_log {
 public:
  explicit progress_log(duration interval);
  progress_log(const progress_log&) = delete;
  progress_log& operator=(const progress_log&) = delete;
  ~progress_log();

  [[nodiscard]] bool due(seriate::processing_time now) const;
  /// True once in each interval.
  bool show(seriate::processing_time now, const run_status& status);

 private:
  duration interval_;
  bool on_terminal_;
  seriate::processing_time last_logged_;
  seriate::processing_time next_drawing_;
  std::uint64_t lines_logged_ = 0;
};

}  // namespace validator
