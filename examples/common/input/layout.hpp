#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "input/csv_parser.hpp"
#include "input/line_source.hpp"
#include "input/picked_fields.hpp"

namespace input {

/// Whether a file is CSV, and under which header. JSON Lines and text logs have none.
class layout {
 public:
  layout(picked_fields& picked, csv_parser& csv) : picked_{picked}, csv_{csv} {}

  /// Looks at a file's first lines, and consumes a CSV header with any titles above it. Gives `line` once the layout is
  /// known, and otherwise what stopped it. A file that follows another may go without a header of its own.
  /// Throws `error` if the file is neither.
  [[nodiscard]] line_source::outcome detect(line_source& lines);

  [[nodiscard]] bool is_csv() const noexcept { return text_ != no_header; }
  [[nodiscard]] std::string_view header() const noexcept { return is_csv() ? text_ : std::string_view{}; }

  /// For `position`.
  [[nodiscard]] const std::string& saved() const noexcept { return text_; }
  void restore(const std::string& saved, const line_source& lines);

 private:
  static constexpr std::string_view no_header = "{";

  /// What the lines that fitted no layout were like.
  struct misfits;

  void skip_titles(line_source& lines);
  line_source::outcome use_no_header();
  void use_header(std::string_view line, const csv_parser::cells& header, const line_source& lines);
  line_source::outcome give_up(const misfits& seen, const line_source& lines);

  picked_fields& picked_;
  csv_parser& csv_;
  std::string text_;
};

}  // namespace input
