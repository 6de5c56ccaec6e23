#pragma once

#include <functional>
#include <string>
#include <vector>

#include "html/page.hpp"

namespace html {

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

void add(page& to, const line_chart& chart);

}  // namespace html
