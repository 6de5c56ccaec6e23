#include "html/page.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "html/format.hpp"

namespace html {
namespace {

constexpr std::string_view style = R"css(
:root { color-scheme: light dark; --page: #f6f7f9; --card: #fff; --text: #1c2430; --faint: #5b6675; --rule: #dfe3e9;
  --tint: #e7f0fc; --c0: #2469c8; --c1: #d9730d; --c2: #128a6b; --c3: #a84fb8; --c4: #c9384a; --c5: #6b7480; }
@media (prefers-color-scheme: dark) {
  :root { --page: #12161c; --card: #1b212a; --text: #e4e8ee; --faint: #9aa5b4; --rule: #2f3845;
    --tint: #1c2f49; --c0: #68a5f5; --c1: #f2a04e; --c2: #45c4a0; --c3: #d18ce0; --c4: #f27583; --c5: #9aa5b4; }
}
* { box-sizing: border-box; }
body { margin: 0; background: var(--page); color: var(--text); font: 15px/1.5 system-ui, sans-serif; }
main { max-width: 1120px; margin: auto; padding: 32px 20px 56px; display: flex; flex-wrap: wrap; gap: 14px; }
main > * { flex: 1 1 100%; min-width: 0; margin: 0; overflow-wrap: anywhere; }
h1 { font-size: 28px; line-height: 1.2; margin: 0; }
h2 { font-size: 19px; margin-top: 22px; }
p { color: var(--faint); }
header p { margin: 6px 0 4px; }
figure, .figures > div, .table { background: var(--card); border: 1px solid var(--rule); border-radius: 8px; }
.callout { color: var(--text); background: var(--tint); border-radius: 8px; padding: 14px 18px; font-size: 17px; }
.figures { display: grid; grid-template-columns: repeat(auto-fit, minmax(150px, 1fr)); gap: 14px; }
.figures > div { padding: 12px 16px; }
.figures dt, .figures small { color: var(--faint); font-size: 13px; display: block; font-weight: 400; }
.figures dd { margin: 0; font-size: 24px; font-weight: 600; }
.table { overflow-x: auto; }
table { width: 100%; border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums; }
th, td { padding: 6px 10px; text-align: left; overflow-wrap: normal; }
td:not(.number) { overflow-wrap: anywhere; min-width: 4.5em; }
th { color: var(--faint); font-weight: 600; padding-block: 10px; vertical-align: bottom; }
td { border-top: 1px solid var(--rule); }
.number { text-align: right; }
td.number { white-space: nowrap; }
tr.chosen { background: var(--tint); font-weight: 600; }
main > figure { flex: 1 1 440px; padding: 14px 16px; }
figcaption { font-weight: 600; margin-bottom: 8px; }
svg { display: block; width: 100%; overflow: visible; }
svg text { fill: var(--faint); font-size: 13px; }
svg .grid { stroke: var(--rule); }
svg .target { stroke: var(--faint); stroke-dasharray: 4 4; }
svg polyline { fill: none; stroke: currentColor; stroke-width: 2; stroke-linejoin: round; }
svg circle { fill: currentColor; }
.plot { max-height: 380px; }
.bars { display: grid; grid-template-columns: fit-content(40%) 1fr auto; gap: 7px 12px; align-items: center;
  font-size: 14px; }
.bars div { height: 16px; border-radius: 2px; }
.legend { display: flex; flex-wrap: wrap; gap: 2px 16px; margin-top: 8px; font-size: 13px; }
.legend svg { display: inline; width: 24px; margin-right: 6px; }
@media (max-width: 960px) {
  .wide thead { display: none; }
  .wide tr { display: grid; grid-template-columns: repeat(auto-fill, minmax(100px, 1fr)); padding: 6px 0; }
  .wide tr + tr { border-top: 1px solid var(--rule); }
  .wide td { border: 0; padding: 2px 0 2px 10px; text-align: left; }
  .wide td:first-child { grid-column: 1 / -1; font-weight: 600; }
  .wide td + td::before { content: attr(data-name); display: block; color: var(--faint); font-size: 12px; }
}
@media (max-width: 480px) { main { padding: 20px 10px; } th, td { padding-inline: 6px; } table { font-size: 13px; } }
)css";

}  // namespace

page::page(std::string_view title, std::string_view subtitle)
    : title_{escape(title)}, body_{fmt::format("<header><h1>{}</h1><p>{}</p></header>\n", title_, escape(subtitle))} {}

void page::heading(std::string_view text) { body_ += fmt::format("<h2>{}</h2>\n", escape(text)); }
void page::paragraph(std::string_view text) { body_ += fmt::format("<p>{}</p>\n", escape(text)); }
void page::callout(std::string_view text) { body_ += fmt::format("<p class='callout'>{}</p>\n", escape(text)); }

void page::figures(const std::vector<figure>& row) {
  body_ += "<dl class='figures'>\n";
  for (const figure& each : row) {
    body_ += fmt::format("<div><dt>{}</dt><dd>{}<small>{}</small></dd></div>\n", escape(each.label), escape(each.value),
                         escape(each.note));
  }
  body_ += "</dl>\n";
}

void page::add(const table& content) {
  const auto add_cell = [&](std::string_view tag, std::size_t index, std::string_view text) {
    const auto& [name, numeric] = content.columns.at(index);
    body_ += fmt::format("<{0}{1} data-name='{2}'>{3}</{0}>", tag, numeric ? " class='number'" : "", escape(name),
                         escape(text));
  };
  // On a narrow screen, each row of a wide table becomes a block of named values.
  body_ += fmt::format("<div class='table{}'><table>\n<thead><tr>", content.columns.size() > 5 ? " wide" : "");
  for (std::size_t i = 0; i < content.columns.size(); ++i) add_cell("th", i, content.columns[i].name);
  body_ += "</tr></thead>\n<tbody>\n";
  for (std::size_t row = 0; row < content.rows.size(); ++row) {
    body_ += std::ranges::count(content.highlighted_rows, row) > 0 ? "<tr class='chosen'>" : "<tr>";
    for (std::size_t i = 0; i < content.rows[row].size(); ++i) add_cell("td", i, content.rows[row][i]);
    body_ += "</tr>\n";
  }
  body_ += "</tbody></table></div>\n";
}

void page::add(const bar_chart& chart) {
  std::string rows;
  for (const bar& b : chart.bars) {
    // A bar that is not zero stays visible.
    const double length =
        b.value > 0 ? std::max(0.005, b.value / std::ranges::max(chart.bars, {}, &bar::value).value) : 0;
    rows += fmt::format(
        "<span>{}</span><div style='width:{:.1f}%;background:var(--c{})'></div>"
        "<span class='number'>{}</span>\n",
        escape(b.label), 100 * length, static_cast<int>(b.tone), escape(b.text));
  }
  add_drawing(chart.title, rows.empty() ? "<p>None.</p>" : "<div class='bars'>\n" + rows + "</div>");
}

void page::add_drawing(std::string_view title, std::string_view markup) {
  body_ += fmt::format("<figure><figcaption>{}</figcaption>\n{}</figure>\n", escape(title), markup);
}

std::string page::str() const {
  return fmt::format(R"html(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{}</title>
<style>{}</style>
</head>
<body><main>
{}</main></body>
</html>
)html",
                     title_, style, body_);
}

}  // namespace html
