#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "input/file.hpp"

namespace input {

struct rotated_file {
  std::string path;
  file_status status;
};

/// The files beside `path` that it was rotated to, such as events.csv.1 and events.csv-20250304, oldest first.
/// With `compressed`, it is instead those such as events.csv.2.gz.
[[nodiscard]] std::vector<rotated_file> rotated_files(const std::string& path, bool compressed = false);

/// Reads a log as it grows, through both kinds of rotation: renaming it, and copying and then truncating it.
class follower {
 public:
  explicit follower(std::string path) : path_{std::move(path)} {}

  /// Reads from `current`, which is `offset` bytes in. Gives nothing if there is no more just now, and 0 once there
  /// never will be. If the file was truncated and has a copy, the copy takes its place.
  [[nodiscard]] std::optional<std::size_t> read(file& current, std::uint64_t offset, std::span<char> into);

  /// The file that comes after one that has ended; nothing while it is being rotated itself.
  [[nodiscard]] std::optional<file> successor(const file& ended);

 private:
  bool switch_to_copy(file& current, std::uint64_t offset) const;
  [[nodiscard]] bool was_replaced(const file& current) const;

  std::string path_;
  std::string last_read_;  // The size alone would miss a file that was truncated and has grown again.
  std::chrono::nanoseconds last_modified_{};
  std::uint64_t previous_inode_ = 0;
};

}  // namespace input
