#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "input/picked_fields.hpp"

namespace input {

/// Zeek's header starts so. Its other lines that start with # are comments, it quotes nothing, and "-" is no value.
inline constexpr std::string_view zeek_header = "#fields\t";

/// Picks fields from one CSV row at a time.
class csv_parser {
 public:
  explicit csv_parser(picked_fields& picked) : picked_{picked} {}

  /// The row's cells, by whichever separator gives most of the fields' names, and then most cells.
  struct cells {
    char separator = ',';
    bool is_zeek = false;
    std::vector<std::string> names{};
  };
  [[nodiscard]] cells split(std::string_view row);

  /// False if two columns fit one field equally well.
  [[nodiscard]] bool use_header(const cells& header);
  /// For rows with no header: the columns are the fields, and the separator is the first one in `row`.
  void use_field_order(std::string_view row);

  /// `row` must be padded. False if it is bad.
  [[nodiscard]] bool parse(std::string_view row);
  /// Whether the last row was bad because it ended inside quotes, so that it may go on in the next line.
  [[nodiscard]] bool ended_in_quotes() const noexcept { return ended_in_quotes_; }
  /// Whether `row` has a separator for each column, if quotes are taken as plain text.
  [[nodiscard]] bool looks_whole(std::string_view row) const noexcept;
  /// Whether `row` has nothing but empty cells.
  [[nodiscard]] bool is_blank(std::string_view row) const noexcept;

 private:
  enum class flaw { none, no_closing_quote, text_after_quote };

  flaw for_each_cell(std::string_view row, char separator, auto on_cell);
  flaw read_quoted(const char*& at, const char* end, char separator, std::string_view& cell);
  bool fail_with(flaw found, std::size_t count);

  picked_fields& picked_;
  cells header_;
  std::vector<std::size_t> field_of_column_;
  std::size_t fewest_columns_ = 0;
  std::vector<char> unquoted_;  // Cells that had doubled quotes.
  bool ended_in_quotes_ = false;
};

}  // namespace input
