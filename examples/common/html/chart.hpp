#pragma once

#include <functional>
#include <string>
#include <vector>

namespace html {

enum class tone { neutral, good, warning, bad };

struct bar {
  std::string label;
  double value = 0;
  std::string text;  ///< Shown beside the bar, such as "1,204 (12%)".
  html::tone tone = tone::neutral;
};

/// Horizontal bars, one under another: for categories or ranges, with names of any length.
struct bar_chart {
  std::string title;
  std::vector<bar> bars{};
};

/// Logarithmic. Values of zero or less are drawn at the low end.
struct axis {
  std::string label;
  /// Writes a tick's value.
  std::function<std::string(double)> format;
  /// Round values to choose ticks from, ascending, for units that are not decimal. By default, powers of ten.
  std::vector<double> round_values{};
};

struct point {
  double x = 0;
  double y = 0;
  std::string note{};   ///< Shown under the pointer.
  bool marked = false;  ///< Drawn larger.
};

struct series {
  std::string name;
  std::vector<point> points{};
};

struct line_chart {
  std::string title;
  axis x;
  axis y;
  std::vector<series> lines{};
  double target = 0;  ///< If within the y axis and above zero, a line across the chart marks it.
};

/// Each of these gives a `<figure>` with inline SVG, for `page`.
[[nodiscard]] std::string draw(const bar_chart& chart);
[[nodiscard]] std::string draw(const line_chart& chart);

}  // namespace html
