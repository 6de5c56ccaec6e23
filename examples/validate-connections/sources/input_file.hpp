#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>

#include <seriate/time.hpp>

#include "program/conveyor.hpp"
#include "program/settings.hpp"
#include "sources/batch_reader.hpp"
#include "state/partition.hpp"

namespace validator {

/// A file, a pipe or standard input, as one of a partition's sources. Of a file that is complete, a second thread reads
/// and parses the next lines while the partition takes these.
class input_file {
 public:
  input_file(const std::string& path, std::size_t source, const settings& options,
             const std::optional<input::position>& resume_at);

  /// Gives the partition the next batch of lines. False if there were none, for now or for good.
  bool read_some(partition& state, seriate::processing_time now);
  /// Throws if there is more to read, in a file that an earlier run has read to its end.
  void expect_end();

  /// Sleeps until a file that has had nothing to give may have more.
  void wait(std::chrono::milliseconds at_most) const { reader_.reader().wait(at_most); }

  /// As of the last line that the partition has taken.
  [[nodiscard]] const file_progress& progress() const { return progress_; }
  [[nodiscard]] std::size_t source() const { return source_; }
  /// Since when it has had nothing to give, if so.
  [[nodiscard]] std::optional<seriate::processing_time> waiting_since() const { return waiting_since_; }

 private:
  const line_batch& next_batch();
  instant ceiling_for(instant time, instant machine_time);

  const settings& options_;
  std::size_t source_;
  batch_reader reader_;
  std::string name_;
  file_progress progress_;
  bool live_;  // Its end, if it has one, is not written yet.
  bool reads_ahead_;
  instant previous_time_ = instant::min();
  std::optional<seriate::processing_time> waiting_since_;
  line_batch batch_;
  std::optional<conveyor<line_batch>> ahead_;  // It is last, so that its thread ends before the reader does.
};

}  // namespace validator
