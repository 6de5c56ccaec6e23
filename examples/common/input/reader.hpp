#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "input/csv_parser.hpp"
#include "input/json_parser.hpp"
#include "input/line_source.hpp"
#include "input/pattern_parser.hpp"

namespace input {

enum class status {
  record,    ///< `values()` has the fields. All are empty for a line that the patterns pass over.
  bad_line,  ///< `problem()` has the cause. The lines after it are not affected.
  waiting,   ///< A pipe or a followed file has no whole line just now. Do other work, or `wait`.
  end,       ///< Never, under `follow`.
};

/// Reads named fields from JSON Lines or CSV, which it tells apart by content, or from a text log. It never waits for
/// input, and allocates nothing for a good line. Views are valid until the next call of `next`.
class reader {
 public:
  /// The path "-" is standard input. Throws `error` if it can't be opened, or is not what `resume_at` was saved from.
  reader(const std::string& path, selection wanted, const reader_options& options = {});

  /// Moves to the next record, past blank rows, titles and headers. An empty file just ends.
  /// Throws `error` if reading fails, if the file is not UTF-8 text, or if no CSV header has the required fields.
  status next();

  /// Sleeps until there may be more to read, a signal arrives or `at_most` has passed.
  void wait(std::chrono::milliseconds at_most) const { lines_.wait(at_most); }

  /// The fields, in the order asked for: valid UTF-8, unquoted and trimmed; empty if absent or null. JSON numbers and
  /// booleans come as they were written. The span itself stays the same for the life of the reader.
  [[nodiscard]] std::span<const std::string_view> values() const noexcept { return picked_.values(); }
  /// Why the line is bad, such as `no value for "time"`.
  [[nodiscard]] std::string_view problem() const noexcept { return picked_.problem(); }
  /// The current record or bad line as it was written, without its line end. Cut short if past `max_line_bytes`.
  [[nodiscard]] std::string_view line() const noexcept { return line_; }
  /// The number of the line on which it starts, from 1.
  [[nodiscard]] std::uint64_t line_number() const noexcept { return line_number_; }
  /// "events.csv:17"
  [[nodiscard]] std::string place() const { return name() + ":" + std::to_string(line_number_); }
  /// The path, or "standard input".
  [[nodiscard]] const std::string& name() const noexcept { return lines_.name(); }

  /// A line past `max_line_bytes` is handed to `keep` in pieces as it is skipped, the last of them ending in "\n".
  /// `next` then reports it as a bad line.
  void on_overlong(std::function<void(std::string_view)> keep) { keep_overlong_ = std::move(keep); }

  /// Just past the current record. Meant for each checkpoint, not for each line.
  [[nodiscard]] input::position position();
  /// The file's size in bytes; nothing for a pipe.
  [[nodiscard]] std::optional<std::uint64_t> size() const { return lines_.size(); }

 private:
  static constexpr std::string_view no_header = "{";
  /// What the lines that fitted no layout were like.
  struct misfits;

  /// Looks at a file's first lines, and consumes a CSV header with any titles above it. Gives `line` once the layout is
  /// known, and otherwise what stopped it. A file that follows another may go without a header of its own.
  line_source::outcome detect_layout();
  void skip_titles();
  line_source::outcome use_no_header();
  void use_header(std::string_view line, const csv_parser::cells& header);
  line_source::outcome give_up(const misfits& seen);
  [[nodiscard]] bool is_csv() const noexcept { return layout_ != no_header; }
  [[nodiscard]] std::string_view header() const noexcept { return is_csv() ? layout_ : std::string_view{}; }

  status find_body();
  status read_line();
  status read_row_of_several_lines(std::size_t from, bool first_looks_whole);
  void take(const line_source::peeked& last, std::uint64_t count) noexcept;
  status without_line(line_source::outcome found);
  status skip_overlong();

  picked_fields picked_;
  line_source lines_;
  json_parser json_{picked_};
  csv_parser csv_{picked_};
  std::optional<pattern_parser> patterns_;
  std::string layout_;  // As in `position`.
  bool from_start_;
  bool in_body_ = false;  // Past this file's titles and header.

  std::string_view line_;
  std::uint64_t line_number_ = 0;
  std::string overlong_start_;
  std::function<void(std::string_view)> keep_overlong_;
};

}  // namespace input
