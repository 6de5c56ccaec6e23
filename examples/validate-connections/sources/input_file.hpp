#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include <seriate/time.hpp>

#include "input/reader.hpp"
#include "parsing/event_parser.hpp"
#include "program/settings.hpp"
#include "state/partition.hpp"

namespace validator {

/// A file, a pipe or standard input, as one of a partition's sources.
class input_file {
 public:
  input_file(const std::string& path, std::size_t source, const settings& options,
             const std::optional<input::position>& resume_at);
  // The reader calls back into it.
  input_file(const input_file&) = delete;
  input_file& operator=(const input_file&) = delete;
  ~input_file() = default;

  /// Gives the partition the next few hundred lines. False if there were none, for now or for good.
  bool read_some(partition& state, seriate::processing_time now);
  /// Throws if there is more to read, in a file that an earlier run has read to its end.
  void expect_end();

  [[nodiscard]] const input::reader& reader() const { return reader_; }
  [[nodiscard]] std::size_t source() const { return source_; }
  /// Since when it has had nothing to give, if so.
  [[nodiscard]] std::optional<seriate::processing_time> waiting_since() const { return waiting_since_; }

 private:
  [[nodiscard]] origin current_line() const;
  void take_record(partition& state, instant machine_time);
  void take_bad_line(partition& state);

  const settings& options_;
  std::size_t source_;
  input::reader reader_;
  event_parser parser_;
  bool live_;  // Its end, if it has one, is not written yet.
  instant previous_time_ = instant::min();
  std::optional<seriate::processing_time> waiting_since_;
  std::string overlong_line_;
  bool overlong_line_is_cut_ = false;
};

}  // namespace validator
