#pragma once

#include <functional>
#include <string>
#include <vector>

namespace html {

enum class tone { neutral, good, warning, bad };

struct bar {
  std::string label;
  double value = 0;
  std::string text{};  ///< Shown beside the bar, such as "1,204 (12%)". By default, the value.
  html::tone tone = tone::neutral;
};

/// Horizontal bars, one under another: for categories, with names of any length.
struct bar_chart {
  std::string title;
  std::vector<bar> bars{};
};

/// Upright bars, side by side: for up to about 16 ranges in order, with short labels.
struct histogram {
  std::string title;
  std::string x_label{};
  std::vector<bar> bars{};
};

struct axis {
  std::string label;
  /// Writes a tick's value. By default, as a plain number.
  std::function<std::string(double)> format{};
  /// If so, values of zero or less are drawn at the low end. Otherwise the axis starts at zero.
  bool logarithmic = false;
  /// Round values to choose ticks from, ascending, for units that are not decimal. By default, decimal ones.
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
[[nodiscard]] std::string draw(const histogram& chart);
[[nodiscard]] std::string draw(const line_chart& chart);

}  // namespace html
