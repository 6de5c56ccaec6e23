#pragma once

#include <cstddef>
#include <memory_resource>
#include <optional>
#include <string>
#include <vector>

#include "input/reader.hpp"
#include "program/relay.hpp"
#include "state/partition.hpp"

namespace validator {

/// A file, a pipe or standard input, as one of a partition's sources. Of a file that is complete, a second thread reads
/// and parses the next lines while the partition takes these.
class input_file {
 public:
  input_file(const settings& options, std::size_t index, const std::optional<input::position>& resume_at);

  /// Gives the partition the next lines. False if there were none, for now or for good.
  bool read_some(partition& state, seriate::processing_time now);
  /// Throws if there is more to read, in a file that an earlier run has read to its end.
  void expect_end();
  /// Sleeps briefly, or until there is more to read.
  void wait() const { reader_.wait(std::chrono::milliseconds(20)); }

  const std::size_t source;
  std::string name;
  input::position position;           ///< Just past the last line that the partition has taken.
  std::optional<std::uint64_t> size;  ///< Nothing for a pipe.
  instant line = instant::min();      ///< Its newest believed time.
  /// When it ran dry. Lines that trickle in don't renew that, unless their times run faster than the clock.
  std::optional<seriate::processing_time> dry_since;

 private:
  /// A copy of some consecutive lines, parsed.
  struct batch {
    struct entry {
      parsed_line parsed;
      std::uint64_t number = 0;
      std::string_view text;  ///< Empty unless it is skipped, or `--rejects` may need it.
    };

    std::vector<entry> lines;
    std::vector<char> room;  ///< For the texts, unless they are unusually long.
    std::optional<std::pmr::monotonic_buffer_resource> texts;
    input::status stopped_at{};
    input::position position;
    std::optional<std::uint64_t> size;
  };

  bool fill(batch& into);

  const settings& options_;
  instant line_when_dry_;
  input::reader reader_;
  event_parser parser_;
  std::string overlong_line_;
  const bool reads_ahead_;
  relay<batch> batches_;  // It is last, so that its thread ends before the reader does.
};

}  // namespace validator
