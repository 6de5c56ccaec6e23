#pragma once

#include <stdexcept>
#include <string>

namespace seriate {

/// Why a snapshot or a checkpoint could not be saved or loaded.
enum class snapshot_fault {
  io,              ///< The stream or the file failed.
  not_a_snapshot,  ///< The input is something else.
  later_version,   ///< A later version of the format, or of a class in it.
  cut_short,       ///< The input ends before the snapshot does.
  damaged,         ///< A checksum differs, or the state is impossible.
  other_platform,  ///< Another byte order, or other sizes of the built-in types.
  other_type,      ///< Other parts, or parts with another event, key or time.
  superseded       ///< Another owner has finished a checkpoint in the folder.
};

class snapshot_error : public std::runtime_error {
 public:
  snapshot_error(snapshot_fault cause, const std::string& message) : std::runtime_error(message), cause_(cause) {}

  [[nodiscard]] snapshot_fault cause() const noexcept { return cause_; }

 private:
  snapshot_fault cause_;
};

}  // namespace seriate
