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

namespace detail {

[[noreturn]] inline void refuse_damaged(const std::string& fault) {
  throw snapshot_error(snapshot_fault::damaged, "the snapshot is damaged: " + fault);
}

/// Quotes text from a snapshot, which may be of any length and hold any bytes.
inline std::string excerpt(const std::string& text) {
  constexpr std::size_t longest = 400;
  std::string shown = text.substr(0, longest);
  for (char& c : shown) {
    if (c < ' ' || c > '~') c = '?';
  }
  return text.size() > longest ? shown + "..." : shown;
}

[[noreturn]] inline void refuse_type(const std::string& found, const std::string& expected) {
  throw snapshot_error(snapshot_fault::other_type, "the snapshot is of another type: it has " + excerpt(found) +
                                                       " where this program has " + expected);
}

inline void check_version(const char* subject, unsigned found, unsigned newest) {
  if (found <= newest) return;
  throw snapshot_error(snapshot_fault::later_version, "the snapshot is from a later version: it has version " +
                                                          std::to_string(found) + " of " + subject +
                                                          ", and this program reads up to " + std::to_string(newest));
}

}  // namespace detail
}  // namespace seriate
