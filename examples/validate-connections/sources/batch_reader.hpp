#pragma once

#include <optional>
#include <string>

#include "input/reader.hpp"
#include "parsing/event_parser.hpp"
#include "program/settings.hpp"
#include "sources/line_batch.hpp"

namespace validator {

/// Reads and parses a file's lines. It touches no partition, so another thread can run it; the alignment keeps what
/// that thread writes out of the cache lines that the first one reads.
class alignas(128) batch_reader {
 public:
  batch_reader(const std::string& path, const settings& options, const std::optional<input::position>& resume_at);
  // The reader calls back into it.
  batch_reader(const batch_reader&) = delete;
  batch_reader& operator=(const batch_reader&) = delete;
  ~batch_reader() = default;

  /// Replaces the batch's lines with the next ones, up to about `lines` of them.
  void fill(line_batch& batch, std::size_t lines);

  [[nodiscard]] file_progress progress() const { return {reader_.position(), reader_.size()}; }
  [[nodiscard]] const input::reader& reader() const { return reader_; }

 private:
  void add_record(line_batch& batch);
  void add_bad_line(line_batch& batch);

  const settings& options_;
  input::reader reader_;
  event_parser parser_;
  line_batch::line line_;
  std::string overlong_line_;
  bool overlong_line_is_cut_ = false;
};

}  // namespace validator
