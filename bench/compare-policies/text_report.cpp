#include <fmt/format.h>

#include <algorithm>

#include "report.hpp"
#include "wording.hpp"

namespace seriate::compare {
namespace {

std::string lay_out(const html::table& table) {
  std::vector<std::string> names;
  std::vector<std::size_t> widths;
  for (const html::column& column : table.columns) {
    std::size_t width = column.name.size();
    for (const auto& row : table.rows) width = std::max(width, row[names.size()].size());
    names.push_back(column.name);
    widths.push_back(width);
  }
  const auto line_of = [&](const std::vector<std::string>& cells, bool marked) {
    std::string line = fmt::format("{:<{}}", cells[0], widths[0]);
    for (std::size_t i = 1; i < cells.size(); ++i) line += fmt::format("  {:>{}}", cells[i], widths[i]);
    return line + (marked ? "  <\n" : "\n");
  };

  std::string text = line_of(names, false);
  for (std::size_t i = 0; i < table.rows.size(); ++i) {
    text += line_of(table.rows[i], std::ranges::count(table.highlighted_rows, i) > 0);
  }
  return text;
}

}  // namespace

std::string text_report(const comparison& result) {
  std::string text = fmt::format("{:<17}{}\n", "Trace", result.name);
  for (const html::figure& figure : describe_trace(result)) {
    text +=
        fmt::format("{:<17}{}{}\n", figure.label, figure.value, figure.note.empty() ? "" : " (" + figure.note + ")");
  }
  text += fmt::format("\n{}\n\n{}\n", describe_truth(result), lay_out(tabulate(result)));
  for (const std::string& line : explain_columns(result)) text += line + '\n';
  text += '\n';
  for (const policy_outcomes& tried : result.policies) text += advise(result, tried) + '\n';
  return text;
}

}  // namespace seriate::compare
