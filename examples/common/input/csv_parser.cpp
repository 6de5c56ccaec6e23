#include "input/csv_parser.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

#include "input/text.hpp"

namespace input {
namespace {

constexpr std::string_view separators = ",;\t|";
constexpr std::size_t max_columns = 16384;  // As in a spreadsheet.

const char* find_byte(const char* at, const char* end, char c) noexcept {
  const void* found = std::memchr(at, c, static_cast<std::size_t>(end - at));
  return found == nullptr ? end : static_cast<const char*>(found);
}

}  // namespace

/// Moves `at` from an opening quote to the separator or the end that follows the closing one.
inline csv_parser::flaw csv_parser::read_quoted(const char*& at, const char* end, char separator,
                                                std::string_view& cell) {
  const std::size_t start = unquoted_.size();
  const char* piece = at + 1;
  at = find_byte(piece, end, '"');
  while (end - at >= 2 && at[1] == '"') {
    // Room for the rest of the row, so that earlier cells never move.
    if (unquoted_.empty()) unquoted_.reserve(static_cast<std::size_t>(end - piece));
    unquoted_.insert(unquoted_.end(), piece, at + 1);
    piece = at + 2;
    at = find_byte(piece, end, '"');
  }
  if (at == end) return flaw::no_closing_quote;
  cell = {piece, at};
  if (unquoted_.size() != start) {
    unquoted_.insert(unquoted_.end(), piece, at);
    cell = {unquoted_.data() + start, unquoted_.size() - start};
  }
  for (++at; at != end && *at != separator; ++at) {
    if (!is_space(*at)) return flaw::text_after_quote;
  }
  return flaw::none;
}

/// A quote counts only at the start of a cell. Stops early if `on_cell` returns false.
inline csv_parser::flaw csv_parser::for_each_cell(std::string_view row, char separator, auto on_cell) {
  unquoted_.clear();
  const char* const end = row.data() + row.size();
  for (const char* at = row.data();; ++at) {
    while (at != end && *at == ' ') ++at;
    std::string_view cell;
    if (at != end && *at == '"' && !header_.is_zeek) {
      if (const flaw found = read_quoted(at, end, separator, cell); found != flaw::none) return found;
    } else {
      const char* const start = std::exchange(at, find_byte(at, end, separator));
      cell = {start, at};
    }
    if (!on_cell(trim(cell)) || at == end) return flaw::none;
  }
}

csv_parser::cells csv_parser::split(std::string_view row) {
  const auto merit = [&](const cells& c) {
    const auto wanted = [&](const std::string& name) { return picked_.find(name) != picked_fields::unwanted; };
    return std::pair{std::ranges::count_if(c.names, wanted), c.names.size()};
  };
  const bool is_zeek = row.starts_with(zeek_header);
  if (is_zeek) row.remove_prefix(zeek_header.size());
  cells best;
  for (const char separator : separators) {
    cells tried{separator, is_zeek};
    const flaw found = for_each_cell(row, separator, [&](std::string_view name) {
      tried.names.emplace_back(name);
      return tried.names.size() < max_columns;
    });
    if (found == flaw::none && merit(tried) > merit(best)) best = std::move(tried);
  }
  return best;
}

bool csv_parser::use_header(const cells& header) {
  header_ = header;
  field_of_column_.clear();
  fewest_columns_ = 0;
  for (const std::string& name : header.names) {
    std::size_t index = picked_.find(name);
    if (index != picked_fields::unwanted) {
      // Of "Time" and "time", the one that is spelt as asked for wins.
      const std::string& exact = picked_[index].name;
      if (name != exact && std::ranges::find(header.names, exact) != header.names.end()) {
        index = picked_fields::unwanted;
      } else if (std::ranges::find(field_of_column_, index) != field_of_column_.end()) {
        return picked_.fail("more than one column is called " + picked_.describe(index));
      }
    }
    field_of_column_.push_back(index);
    if (!name.empty()) fewest_columns_ = field_of_column_.size();
  }
  return true;
}

void csv_parser::use_field_order(std::string_view row) {
  const std::size_t first = row.find_first_of(separators);
  header_.separator = first == std::string_view::npos ? ',' : row[first];
  field_of_column_.resize(picked_.values().size());
  header_.names.resize(field_of_column_.size());
  std::iota(field_of_column_.begin(), field_of_column_.end(), std::size_t{0});
  fewest_columns_ = 0;
}

bool csv_parser::parse(std::string_view row) {
  picked_.clear();
  const std::size_t columns = field_of_column_.size();
  std::size_t count = 0;
  bool spills = false;
  const flaw found = for_each_cell(row, header_.separator, [&](std::string_view cell) {
    if (count < columns) {
      if (header_.is_zeek && (cell == "-" || cell == "(empty)")) cell = cell.substr(0, 0);
      picked_.set(field_of_column_[count], header_.names[count], cell);
    } else {
      spills = !cell.empty();
    }
    ++count;
    return !spills;
  });
  ended_in_quotes_ = found == flaw::no_closing_quote;
  // With a cell too few or too many, there is no telling which column each value belongs to.
  if (found != flaw::none || spills || count < fewest_columns_) return fail_with(found, count);
  return picked_.complete() && (seems_ascii(row) || picked_.check_encoding());
}

bool csv_parser::fail_with(flaw found, std::size_t count) {
  if (found != flaw::none) {
    return picked_.fail(fmt::format("the quote that opens column {} {}", count + 1,
                                    ended_in_quotes_ ? "is never closed" : "closes before the column ends"));
  }
  return picked_.fail(count >= fewest_columns_
                          ? fmt::format("more than the {} columns expected", field_of_column_.size())
                          : fmt::format("only {} of the header's {} columns", count, fewest_columns_));
}

bool csv_parser::looks_whole(std::string_view row) const noexcept {
  return static_cast<std::size_t>(std::ranges::count(row, header_.separator)) + 1 >= fewest_columns_;
}

bool csv_parser::is_blank(std::string_view row) const noexcept {
  return std::ranges::all_of(row, [&](char c) { return is_space(c) || c == header_.separator || c == '"'; });
}

}  // namespace input
