// How a reader finds out whether a file is CSV, and under which header.
#include "input/reader.hpp"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "input/text.hpp"

namespace input {
namespace {

using outcome = line_source::outcome;

constexpr std::size_t max_title_lines = 100;

void refuse_other_formats(std::string_view first_line, const std::string& name) {
  constexpr std::string_view utf16 = "is UTF-16; save it as UTF-8";
  constexpr std::array<std::pair<std::string_view, std::string_view>, 6> signatures{{
      {"\xFF\xFE", utf16},
      {"\xFE\xFF", utf16},
      {"\x1F\x8B", "is compressed; pipe it through zcat"},
      {"\x28\xB5\x2F\xFD", "is compressed; pipe it through zstdcat"},
      {"PK\x03\x04", "is a workbook or a zip archive; save it as CSV"},
      {"\xD0\xCF\x11\xE0", "is a workbook; save it as CSV"},
  }};
  for (const auto& [signature, advice] : signatures) {
    if (first_line.starts_with(signature)) throw error{name + " " + std::string{advice}};
  }
}

bool opens_with(std::string_view line, char first, char second) {
  return line.starts_with(first) && trim(line.substr(1)).starts_with(second);
}

bool needs_no_header(std::string_view line, const picked_fields& picked) {
  return !picked.patterns().empty() || opens_with(line, '{', '"');
}

[[noreturn]] void refuse_json_array(const std::string& name) {
  throw error{name + " is one JSON array, not an object on each line; pipe it through jq -c '.[]'"};
}

}  // namespace

struct reader::misfits {
  std::size_t count = 0;
  bool brace = false;
  bool array = false;
  bool binary = false;
  // The line that is most like a header.
  csv_parser::cells closest;
  std::vector<std::size_t> missing;
  std::uint64_t closest_number = 0;
  // The number of values in the last line, and whether the one before it had as many.
  std::ptrdiff_t width = 0;
  bool table = false;

  void add(std::string_view line, std::uint64_t number, csv_parser::cells cells, std::vector<std::size_t> lacking) {
    brace = brace || line.starts_with('{');
    array = array || opens_with(line, '[', '{');
    binary = binary || line.find('\0') != std::string_view::npos;
    const auto values = std::ranges::count_if(cells.names, [](const std::string& name) { return !name.empty(); });
    table = std::exchange(width, values) == values && values >= 3;
    if (count++ == 0 ||
        std::pair{lacking.size(), closest.names.size()} < std::pair{missing.size(), cells.names.size()}) {
      closest = std::move(cells);
      missing = std::move(lacking);
      closest_number = number;
    }
  }
};

outcome reader::detect_layout() {
  misfits seen;
  std::size_t from = 0;
  for (std::uint64_t count = 1; seen.count <= max_title_lines; ++count) {
    const line_source::peeked next = lines_.peek(from);
    if (lines_.offset() + from == 0) refuse_other_formats(next.text, lines_.name());
    if (next.outcome != outcome::line) {
      // Rows that are already a table will not be followed by a header, however long one waits.
      if (seen.count == 0 || (next.outcome == outcome::waiting && !seen.table)) return next.outcome;
      break;
    }
    from = next.next;

    const std::string_view line = without_byte_order_mark(next.text);
    if (trim(line).empty()) {
      if (seen.count == 0) lines_.consume(std::exchange(from, 0), std::exchange(count, 0));
      continue;
    }
    if (needs_no_header(trim(line), picked_)) return use_no_header();
    if (seen.count == 0 && trim(line) == "[") refuse_json_array(lines_.name());

    csv_parser::cells cells = csv_.split(line);
    std::vector<std::size_t> missing = picked_.missing_from(cells.names);
    if (missing.empty()) {
      use_header(line, cells);
      skip_titles();
      return outcome::line;
    }
    if (!header().empty() && csv_.parse(line)) return outcome::line;
    seen.add(trim(line), lines_.lines() + count, std::move(cells), std::move(missing));
  }
  return give_up(seen);
}

outcome reader::give_up(const misfits& seen) {
  if (!layout_.empty()) return outcome::line;  // They are bad lines of the earlier file's layout.
  if (seen.binary) throw error{lines_.name() + " is not UTF-8 text: it holds zero bytes"};
  if (seen.array) refuse_json_array(lines_.name());
  if (seen.brace) return use_no_header();
  std::string wanted;
  for (const std::size_t index : seen.missing)
    wanted.append(wanted.empty() ? "" : " or ").append(picked_.describe(index));
  throw error{lines_.name() + ":" + std::to_string(seen.closest_number) + ": the CSV header has no column " + wanted +
              "; its columns are " + quote_all(seen.closest.names) +
              (seen.missing.size() > 1 ? "; --logs or --pattern reads a text log" : "")};
}

/// Consumes lines through the header. In a file that was sorted with its header, rows stand above that, and are kept.
void reader::skip_titles() {
  const auto has_digit = [](std::string_view value) { return std::ranges::any_of(value, is_digit); };
  while (true) {
    const line_source::peeked next = lines_.peek();
    const std::string_view line = without_byte_order_mark(next.text);
    if (line != layout_ && !line.starts_with('#') && csv_.parse(line) &&
        std::ranges::any_of(picked_.values(), has_digit))
      return;
    lines_.consume(next.next, 1);
    if (line == layout_) return;
  }
}

outcome reader::use_no_header() {
  layout_ = std::string{no_header};
  return outcome::line;
}

void reader::use_header(std::string_view line, const csv_parser::cells& header) {
  if (!csv_.use_header(header)) throw error{lines_.name() + ": " + std::string{picked_.problem()}};
  picked_.count_down(lines_.name(), header.names);
  layout_ = line;
}

}  // namespace input
