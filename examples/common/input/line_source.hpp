#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "input/field.hpp"
#include "input/file.hpp"
#include "input/position.hpp"
#include "input/rotation.hpp"

struct XXH3_state_s;

namespace input {

struct reader_options {
  /// Keep reading as the file grows, is rotated or is truncated. A pipe still ends when it is closed.
  bool follow = false;
  /// Hash what is read, so that `position()` can be resumed from.
  bool resumable = false;
  /// Go on from here; implies `resumable`. The bytes before it are read again, to check that they have not
  /// changed. Under `follow`, a file that was rotated meanwhile is looked for under its new name.
  std::optional<input::position> resume_at{};
};

/// Cuts a file into lines. The caller peeks at as many as it needs to, and then consumes them.
class line_source {
 public:
  enum class outcome {
    line,
    overlong,  ///< It ends more than `max_line_bytes` past what has been consumed.
    waiting,
    end,  ///< Of this file. Under `follow` there is a `next_file`.
  };

  struct peeked {
    line_source::outcome outcome;
    std::string_view text{};  ///< Padded, with no line end, and valid until the next `peek`.
    std::size_t next = 0;     ///< Where the following line starts, counted from what has been consumed.
  };

  line_source(const std::string& path, const reader_options& options);

  /// The line that starts `from` bytes past what has been consumed.
  [[nodiscard]] peeked peek(std::size_t from = 0) {
    const std::size_t start = begin_ + from;
    const std::size_t stop = find_line_end(start);
    return stop == end_ ? read_on(from) : cut(start, stop, stop + 1);
  }

  /// The lines up to `next`, which an earlier `peek` gave, as one text.
  [[nodiscard]] std::string_view joined(const peeked& last) const noexcept {
    return {buffer_.data() + begin_, last.text.data() + last.text.size()};
  }

  /// From the start of a line that `peek` gave to the end of what has been read.
  [[nodiscard]] std::string_view ahead(std::string_view line) const noexcept {
    return {std::to_address(line.begin()), &buffer_[end_]};
  }

  void consume(std::size_t next, std::uint64_t lines) noexcept {
    begin_ += next;
    lines_ += lines;
  }

  /// Consumes some more of an overlong line, handing it to `keep` if there is one. True once all of it is gone.
  [[nodiscard]] bool skip_line(const std::function<void(std::string_view)>& keep);
  [[nodiscard]] bool skipping() const noexcept { return skipped_from_.has_value(); }

  [[nodiscard]] bool follows() const noexcept { return follower_.has_value(); }
  /// Goes on to the file that replaced this one, if it is there yet.
  [[nodiscard]] bool next_file();
  void wait(std::chrono::milliseconds at_most) const;

  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  [[nodiscard]] std::uint64_t lines() const noexcept { return lines_; }
  [[nodiscard]] std::uint64_t offset() const noexcept { return buffer_offset_ + begin_; }
  [[nodiscard]] std::optional<std::uint64_t> size() const;
  /// All but its layout.
  [[nodiscard]] input::position position();

 private:
  [[nodiscard]] std::size_t find_line_end(std::size_t start) const noexcept {
    const void* found = std::memchr(buffer_.data() + start, line_end_, end_ - start);
    return found == nullptr ? end_ : static_cast<std::size_t>(static_cast<const char*>(found) - buffer_.data());
  }

  [[nodiscard]] peeked cut(std::size_t start, std::size_t stop, std::size_t next) const noexcept {
    if (stop > start && buffer_[stop - 1] == '\r') --stop;
    return {stop - begin_ > max_line_bytes ? outcome::overlong : outcome::line,
            {buffer_.data() + start, stop - start},
            next - begin_};
  }

  peeked read_on(std::size_t from);
  bool fill();
  void hash_consumed();
  void learn_line_end();
  void start(file opened);
  void resume(const std::string& path, const input::position& target);
  bool skip_to(const input::position& target);

  file file_;
  std::string name_;
  std::optional<follower> follower_;
  std::unique_ptr<XXH3_state_s, void (*)(XXH3_state_s*)> hash_;  // Of all that has been consumed, if it is resumable.

  std::vector<char> buffer_;
  std::uint64_t buffer_offset_ = 0;  // Of the buffer's first byte, in the file.
  std::size_t hashed_ = 0;           // hashed_ <= begin_ <= end_
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::uint64_t lines_ = 0;
  char line_end_ = '\n';
  bool line_end_known_ = false;
  bool ended_ = false;
  std::optional<input::position> skipped_from_;
};

}  // namespace input
