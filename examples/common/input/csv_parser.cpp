#include "input/csv_parser.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <numeric>
#include <utility>

#include "input/scan.hpp"
#include "input/text.hpp"

namespace input {
namespace {

constexpr std::string_view separators = ",;\t|";
constexpr std::size_t max_columns = 16384;  // As in a spreadsheet.

const char* find_byte(const char* at, const char* end, char c) noexcept {
  return find_first(at, end, [c](block b) { return b.equal(c); });
}

bool is_ascii(std::string_view text) noexcept {
  const char* const begin = text.data();
  const char* const end = begin + text.size();
  return find_first(begin, end, [](block b) { return b.below(0); }) == end;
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
    if (at != end && *at == '"') {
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
    const auto wanted = [&](const std::string& name) { return picked_.find(name) != picked_.unwanted(); };
    return std::pair{std::ranges::count_if(c.names, wanted), c.names.size()};
  };
  cells best;
  for (const char separator : separators) {
    cells tried{separator};
    const flaw found = for_each_cell(row, separator, [&](std::string_view name) {
      tried.names.emplace_back(name);
      return tried.names.size() < max_columns;
    });
    if (found == flaw::none && merit(tried) > merit(best)) best = std::move(tried);
  }
  return best;
}

std::vector<std::size_t> csv_parser::missing_from(const cells& header) const {
  std::vector<std::size_t> missing;
  for (std::size_t i = 0; i < picked_.fields().size(); ++i) {
    const field& wanted = picked_.fields()[i];
    const auto fits = [&](const std::string& name) { return equal_in_any_case(name, wanted.name); };
    if (wanted.required && std::ranges::none_of(header.names, fits)) missing.push_back(i);
  }
  return missing;
}

bool csv_parser::use_header(const cells& header) {
  separator_ = header.separator;
  field_of_column_.clear();
  fewest_columns_ = 0;
  for (const std::string& name : header.names) {
    std::size_t index = picked_.find(name);
    if (index != picked_.unwanted()) {
      // Of "Time" and "time", the one that is spelt as asked for wins.
      const std::string& exact = picked_.fields()[index].name;
      if (name != exact && std::ranges::find(header.names, exact) != header.names.end()) {
        index = picked_.unwanted();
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
  separator_ = first == std::string_view::npos ? ',' : row[first];
  field_of_column_.resize(picked_.fields().size());
  std::iota(field_of_column_.begin(), field_of_column_.end(), std::size_t{0});
  fewest_columns_ = 0;
}

/// The usual row is ASCII with no quotes, and has a cell for each column. Its separators can be found 64 bytes at a
/// time, instead of each after the one before.
bool csv_parser::parse_plain(std::string_view row) {
  constexpr std::size_t stride = 64;
  static_assert(stride <= padding);
  if (field_of_column_.empty()) return false;
  const std::size_t* field = field_of_column_.data();
  const std::size_t* const last_field = &field_of_column_.back();
  const char* const end = row.data() + row.size();
  const char* cell = row.data();
  for (const char* at = cell; at < end; at += stride) {
    std::uint64_t stops = 0;
    std::uint64_t unusual = 0;
    for (std::size_t i = 0; i < stride; i += block::size) {
      const block bytes{at + i};
      stops |= std::uint64_t{bytes.equal(separator_)} << i;
      unusual |= std::uint64_t{bytes.equal('"') | bytes.below(0)} << i;
    }
    const auto left = static_cast<std::size_t>(end - at);
    const std::uint64_t in_row = left < stride ? (std::uint64_t{1} << left) - 1 : ~std::uint64_t{0};
    if ((unusual & in_row) != 0) return false;
    for (stops &= in_row; stops != 0; stops &= stops - 1) {
      if (field == last_field) return false;
      const char* const stop = at + std::countr_zero(stops);
      picked_.set(*field++, trim({cell, stop}));
      cell = stop + 1;
    }
  }
  picked_.set(*field, trim({cell, end}));
  return field == last_field;
}

bool csv_parser::parse_any(std::string_view row) {
  picked_.clear();
  const std::size_t columns = field_of_column_.size();
  std::size_t count = 0;
  bool spills = false;
  const flaw found = for_each_cell(row, separator_, [&](std::string_view cell) {
    if (count < columns) {
      picked_.set(field_of_column_[count], cell);
    } else {
      spills = !cell.empty();
    }
    ++count;
    return !spills;
  });
  ended_in_quotes_ = found == flaw::no_closing_quote;
  // With a cell too few or too many, there is no telling which column each value belongs to.
  if (found != flaw::none || spills || count < fewest_columns_) return fail_with(found, count);
  return picked_.complete() && (is_ascii(row) || check_encoding());
}

bool csv_parser::fail_with(flaw found, std::size_t count) {
  const std::string column = "the quote that opens column " + std::to_string(count + 1);
  if (found == flaw::no_closing_quote) return picked_.fail(column + " is never closed");
  if (found == flaw::text_after_quote) return picked_.fail(column + " closes before the column ends");
  if (count >= fewest_columns_) {
    return picked_.fail("more than the " + std::to_string(field_of_column_.size()) + " columns expected");
  }
  return picked_.fail("only " + std::to_string(count) + " of the header's " + std::to_string(fewest_columns_) +
                      " columns");
}

bool csv_parser::check_encoding() {
  for (std::size_t i = 0; i < picked_.values().size(); ++i) {
    if (!is_utf8(picked_.values()[i])) {
      return picked_.fail(quote(picked_.values()[i]) + " is not UTF-8; save the file as UTF-8");
    }
  }
  return true;
}

bool csv_parser::looks_whole(std::string_view row) const noexcept {
  return static_cast<std::size_t>(std::ranges::count(row, separator_)) + 1 >= fewest_columns_;
}

bool csv_parser::is_blank(std::string_view row) const noexcept {
  return std::ranges::all_of(row, [&](char c) { return is_space(c) || c == separator_ || c == '"'; });
}

}  // namespace input
