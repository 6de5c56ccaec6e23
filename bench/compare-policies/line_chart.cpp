#include "line_chart.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <string_view>

#include "html/format.hpp"

namespace html {
namespace {

constexpr double plot_width = 420;
constexpr double plot_height = 280;
constexpr std::size_t colour_count = 6;
constexpr std::size_t most_ticks = 5;

std::string colour(std::size_t index) { return fmt::format("style='color:var(--c{})'", index % colour_count); }

std::string label(double x, double y, std::string_view anchor, std::string_view text) {
  return fmt::format("<text x='{:.1f}' y='{:.1f}' text-anchor='{}'>{}</text>\n", x, y, anchor, escape(text));
}

std::string grid_line(double x1, double y1, double x2, double y2) {
  return fmt::format("<path class='grid' d='M{:.1f} {:.1f}L{:.1f} {:.1f}'/>\n", x1, y1, x2, y2);
}

/// Maps values onto pixels from `start` to `stop`, between round ends.
class scale {
 public:
  scale(const axis& spec, const std::vector<series>& lines, double point::* coordinate, double start, double stop)
      : spec_{spec}, start_{start}, stop_{stop} {
    double least = std::numeric_limits<double>::infinity();
    double most = 0;
    bool has_zero = false;
    for (const series& line : lines) {
      for (const point& p : line.points) {
        const double value = p.*coordinate;
        has_zero = has_zero || value <= 0;
        if (value <= 0 || !std::isfinite(value)) continue;
        least = std::min(least, value);
        most = std::max(most, value);
      }
    }
    if (most == 0) least = most = 1;
    choose_ticks(least, most, has_zero);
  }

  [[nodiscard]] const std::vector<double>& ticks() const noexcept { return ticks_; }
  [[nodiscard]] double least_tick_above_zero() const { return ticks_[ticks_.front() == 0 ? 1 : 0]; }
  [[nodiscard]] std::string name(double tick) const { return spec_.format(tick); }

  double operator()(double value) const {
    if (!(value > 0)) return start_;
    // Zero has a place of its own, one step before the first tick.
    const bool has_zero = ticks_.front() == 0;
    const double low = least_tick_above_zero();
    const double first = has_zero ? start_ + (stop_ - start_) / static_cast<double>(ticks_.size() - 1) : start_;
    return first + (stop_ - first) * std::min(1.0, std::log(value / low) / std::log(ticks_.back() / low));
  }

 private:
  /// The axis's own round values if they span the range, or else powers of ten.
  [[nodiscard]] std::vector<double> round_values(double least, double most) const {
    const std::vector<double>& own = spec_.round_values;
    if (own.size() > 1 && own.front() <= least && own.back() >= most) return own;
    std::vector<double> values{std::pow(10.0, std::floor(std::log10(least)) - 1)};
    while (values.back() <= most) values.push_back(std::pow(10.0, std::round(std::log10(values.back())) + 1));
    return values;
  }

  void choose_ticks(double least, double most, bool has_zero) {
    const std::vector<double> values = round_values(least, most);
    auto first = std::ranges::upper_bound(values, least) - 1;
    auto last = std::ranges::lower_bound(values, most);
    if (first == last && last + 1 != values.end()) ++last;
    if (first == last) --first;
    if (has_zero) ticks_.push_back(0);
    // Both ends are ticks, and so are the values between them that leave room for their labels.
    const double least_ratio = std::pow(*last / *first, 1.0 / most_ticks) * 0.999;
    ticks_.push_back(*first);
    for (auto it = first + 1; it < last; ++it) {
      if (*it >= ticks_.back() * least_ratio && *last >= *it * least_ratio) ticks_.push_back(*it);
    }
    ticks_.push_back(*last);
  }

  const axis& spec_;
  double start_;
  double stop_;
  std::vector<double> ticks_;
};

/// Lines differ in their dashes too, for readers who can't tell the colours apart and for lines that overlap.
std::string stroke(std::size_t index, std::string_view points) {
  constexpr std::array<std::string_view, 4> dashes{"none", "7 3", "2 3", "9 3 2 3"};
  return fmt::format("<polyline stroke-dasharray='{}' points='{}'/>", dashes.at(index % dashes.size()), points);
}

std::string draw_series(const series& line, std::size_t index, const scale& x, const scale& y) {
  std::string corners;
  std::string dots;
  for (const point& p : line.points) {
    corners += fmt::format("{:.1f},{:.1f} ", x(p.x), y(p.y));
    dots += fmt::format("<circle cx='{:.1f}' cy='{:.1f}' r='{}'><title>{}</title></circle>\n", x(p.x), y(p.y),
                        p.marked ? 5.5 : 3, escape(p.note.empty() ? line.name : p.note));
  }
  return fmt::format("<g {}>{}\n{}</g>\n", colour(index), stroke(index, corners), dots);
}

}  // namespace

void add(page& to, const line_chart& chart) {
  constexpr double left = 60;
  constexpr double right = plot_width - 28;
  constexpr double top = 32;
  constexpr double bottom = plot_height - 46;
  const scale x{chart.x, chart.lines, &point::x, left, right};
  const scale y{chart.y, chart.lines, &point::y, bottom, top};

  std::string shapes =
      label(0, 14, "start", chart.y.label) + label((left + right) / 2, plot_height - 6, "middle", chart.x.label);
  for (const double tick : x.ticks()) {
    shapes += grid_line(x(tick), top, x(tick), bottom) + label(x(tick), bottom + 18, "middle", x.name(tick));
  }
  for (const double tick : y.ticks()) {
    shapes += grid_line(left, y(tick), right, y(tick)) + label(left - 8, y(tick) + 4, "end", y.name(tick));
  }
  if (chart.target >= y.least_tick_above_zero() && chart.target <= y.ticks().back()) {
    shapes += fmt::format("<path class='target' d='M{} {:.1f}H{}'/>\n", left, y(chart.target), right);
    shapes += label(left + 4, y(chart.target) - 4, "start", "target");
  }
  std::string legend;
  for (std::size_t i = 0; i < chart.lines.size(); ++i) {
    if (chart.lines[i].points.empty()) continue;
    shapes += draw_series(chart.lines[i], i, x, y);
    legend += fmt::format("<span><svg height='10' {}>{}</svg>{}</span>\n", colour(i), stroke(i, "0,5 24,5"),
                          escape(chart.lines[i].name));
  }
  to.add_drawing(chart.title,
                 fmt::format("<svg class='plot' viewBox='0 0 {} {}' role='img' aria-label='{}'>\n{}</svg>\n"
                             "<div class='legend'>\n{}</div>",
                             plot_width, plot_height, escape(chart.title), shapes, legend));
}

}  // namespace html
