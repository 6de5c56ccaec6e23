#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "input/field.hpp"
#include "input/position.hpp"

namespace input {

enum class status {
  record,    ///< `values()` has the fields. All are empty for a line that the patterns pass over.
  bad_line,  ///< `problem()` has the cause. The lines after it are not affected.
  waiting,   ///< A pipe or a followed file has no whole line just now. Do other work, or `wait`.
  end,       ///< Never, under `follow`.
};

struct reader_options {
  /// Keep reading as the file grows, is rotated or is truncated. A pipe still ends when it is closed.
  bool follow = false;
  /// Hash what is read, so that `position()` can be resumed from.
  bool resumable = false;
  /// Go on from here; implies `resumable`. The bytes before it are read again, to check that they have not
  /// changed. Under `follow`, a file that was rotated meanwhile is looked for under its new name.
  std::optional<input::position> resume_at{};
};

/// Reads named fields from JSON Lines or CSV, which it tells apart by content, or from a text log. It never waits for
/// input, and allocates nothing for a good line. Views are valid until the next call of `next`.
class reader {
 public:
  /// The path "-" is standard input. Throws `error` if it can't be opened, or is not what `resume_at` was saved from.
  reader(const std::string& path, selection wanted, const reader_options& options = {});
  reader(reader&&) noexcept;
  reader& operator=(reader&&) noexcept;
  ~reader();

  /// Moves to the next record, past blank rows, titles and headers. An empty file just ends.
  /// Throws `error` if reading fails, if the file is not UTF-8 text, or if no CSV header has the required fields.
  status next();

  /// Sleeps until there may be more to read, a signal arrives or `at_most` has passed.
  void wait(std::chrono::milliseconds at_most) const;

  /// The fields, in the order asked for: valid UTF-8, unquoted and trimmed; empty if absent or null. JSON numbers and
  /// booleans come as they were written. The span itself stays the same for the life of the reader.
  [[nodiscard]] std::span<const std::string_view> values() const noexcept { return values_; }
  /// Why the line is bad, such as `no value for "time"`.
  [[nodiscard]] std::string_view problem() const noexcept;
  /// The current record or bad line as it was written, without its line end. Cut short if past `max_line_bytes`.
  [[nodiscard]] std::string_view line() const noexcept;
  /// The number of the line on which it starts, from 1.
  [[nodiscard]] std::uint64_t line_number() const noexcept;
  /// "events.csv:17"
  [[nodiscard]] std::string place() const;
  /// The path, or "standard input".
  [[nodiscard]] const std::string& name() const noexcept;
  /// The CSV header as it was written, once a record has been read. Empty for JSON Lines.
  [[nodiscard]] std::string_view header() const noexcept;

  /// A line past `max_line_bytes` is handed to `keep` in pieces as it is skipped, the last of them ending in "\n".
  /// `next` then reports it as a bad line for which `overlong()` is true.
  void on_overlong(std::function<void(std::string_view)> keep);
  [[nodiscard]] bool overlong() const noexcept;

  /// Just past the current record. Meant for each checkpoint, not for each line.
  [[nodiscard]] input::position position() const;
  /// `position().offset`, cheaply.
  [[nodiscard]] std::uint64_t offset() const noexcept;
  /// The file's size in bytes; nothing for a pipe.
  [[nodiscard]] std::optional<std::uint64_t> size() const;

 private:
  class state;
  std::unique_ptr<state> state_;
  std::span<const std::string_view> values_;
};

}  // namespace input
