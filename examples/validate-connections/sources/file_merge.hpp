#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include <seriate/time.hpp>

#include "checkpoints/bookmark.hpp"
#include "program/log.hpp"
#include "program/settings.hpp"
#include "sources/input_file.hpp"
#include "state/partition.hpp"

namespace validator {

/// Decides which file to read next. Streaming, it is the one furthest behind in time, because the watermark waits for
/// that one and all that the others gave meanwhile would have to be held. Otherwise they go one after another.
class file_merge {
 public:
  file_merge(const settings& options, partition& state, const std::optional<input_cursor>& resume_at);

  /// Gives the partition some lines. False if there were none for now.
  bool read_some(seriate::processing_time now);
  /// Sleeps briefly, or until there is more to read.
  void wait() const;

  [[nodiscard]] bool ended() const { return open_.empty(); }
  /// Whether a file of known length has not been read to its end.
  [[nodiscard]] bool has_unread_file() const;
  [[nodiscard]] input_cursor cursor() const;
  [[nodiscard]] run_status status() const;

 private:
  const settings& options_;
  partition& state_;
  std::deque<input_file> files_;
  std::vector<input_file*> open_;
  std::uint64_t lines_before_;  // Read by earlier runs.
};

}  // namespace validator
