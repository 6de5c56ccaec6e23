#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory_resource>
#include <optional>
#include <string_view>
#include <vector>

#include "input/reader.hpp"
#include "parsing/event_parser.hpp"

namespace validator {

/// How far a file has been read.
struct file_progress {
  input::position position;
  std::optional<std::uint64_t> size;  ///< Nothing for a pipe.
};

/// Some consecutive lines of a file, parsed. It owns all that their views point to, so the reader may go on.
class line_batch {
 public:
  struct line {
    parsed_line parsed;
    std::uint64_t number = 0;
    std::string_view text;  ///< Empty if no `--rejects` file can need it.
  };

  /// It is full at this many lines, or when they are so long that they fill the room for usual ones.
  explicit line_batch(std::size_t most_lines)
      : most_lines_(most_lines), room_(most_lines * usual_line_bytes), texts_(room_.data(), room_.size()) {}

  [[nodiscard]] bool full() const { return lines.size() == most_lines_ || text_bytes_ >= room_.size(); }

  /// A copy that lasts until `clear`.
  std::string_view keep(std::string_view text) {
    if (text.empty()) return {};
    text_bytes_ += text.size();
    return {static_cast<char*>(std::memcpy(texts_.allocate(text.size(), 1), text.data(), text.size())), text.size()};
  }

  void clear() {
    lines.clear();
    texts_.release();
    text_bytes_ = 0;
  }

  std::vector<line> lines;
  input::status stopped_at = input::status::record;  ///< `waiting` or `end`, unless it filled up first.
  file_progress progress;                            ///< Just past its last line.

 private:
  static constexpr std::size_t usual_line_bytes = 128;

  std::size_t most_lines_;
  std::size_t text_bytes_ = 0;
  std::vector<char> room_;
  std::pmr::monotonic_buffer_resource texts_;
};

}  // namespace validator
