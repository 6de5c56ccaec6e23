#include <fmt/format.h>

#include <cmath>
#include <functional>
#include <utility>

#include "html/format.hpp"
#include "line_chart.hpp"
#include "report.hpp"
#include "wording.hpp"

namespace seriate::compare {
namespace {

html::axis time_axis(std::string label) {
  const auto format = [](double seconds) { return roughly(duration{std::llround(std::min(seconds, 9e9) * 1e9)}); };
  html::axis axis{std::move(label), format};
  for (const duration span : round_durations()) axis.round_values.push_back(in_seconds(span));
  return axis;
}

html::axis bytes_axis(std::string label) {
  html::axis axis{std::move(label), html::format_bytes};
  for (int power = 0; power < 50; ++power) axis.round_values.push_back(std::exp2(power));
  return axis;
}

html::bar_chart lateness(const disorder& found) {
  html::bar_chart chart{"Events that are out of order, by how far they are behind"};
  for (const auto& [up_to, events] : found.ranges) {
    chart.bars.push_back({"up to " + roughly(up_to), static_cast<double>(events), html::format_count(events)});
  }
  return chart;
}

/// A line for each policy, through its delays. `x` gives nothing for a policy that has no place on the axis.
html::line_chart wrong_sessions(const comparison& result, std::string title, html::axis x_axis,
                                const std::function<std::optional<double>(const policy&, const outcome&)>& x) {
  html::line_chart chart{
      std::move(title), std::move(x_axis), {"Wrong sessions", html::format_share}, {}, result.target};
  for (const policy_outcomes& tried : result.policies) {
    html::series& line = chart.lines.emplace_back(html::series{to_string(tried.rules)});
    for (const outcome& row : tried.by_delay) {
      const double share = result.wrong_share(row);
      const std::string delay = tried.rules.uses_watermark() ? ", delay " + exactly(row.delay) : "";
      const bool chosen = tried.first_on_target && &row == &tried.by_delay[*tried.first_on_target];
      if (const auto place = x(tried.rules, row)) {
        line.points.push_back({*place, share,
                               fmt::format("{}{}: {} wrong", line.name, delay, html::format_share(share)),
                               chosen || tried.by_delay.size() == 1});
      }
    }
  }
  return chart;
}

void add_curves(html::page& page, const comparison& result) {
  add(page,
      wrong_sessions(result, "Against the delay", time_axis("Delay"), [](const policy& rules, const outcome& row) {
        return rules.uses_watermark() ? std::optional{in_seconds(row.delay)} : std::nullopt;
      }));
  add(page, wrong_sessions(result, "Against the median wait", time_axis("Median wait"),
                           [](const policy&, const outcome& row) { return in_seconds(row.median_wait); }));
  add(page, wrong_sessions(result, "Against the 99th-percentile wait", time_axis("99th-percentile wait"),
                           [](const policy&, const outcome& row) { return in_seconds(row.percentile_99_wait); }));
  add(page, wrong_sessions(result, "Against memory", bytes_axis("Peak bytes held"),
                           [](const policy&, const outcome& row) { return static_cast<double>(row.peak_bytes); }));
}

}  // namespace

std::string html_report(const comparison& result) {
  html::page page{"How long to wait", fmt::format("Delays and eviction policies, compared on {}", result.name)};
  page.callout(advise(result, result.policies.front()));
  for (std::size_t i = 1; i < result.policies.size(); ++i) page.paragraph(advise(result, result.policies[i]));

  page.heading("Disorder");
  page.figures(describe_trace(result));
  page.add(lateness(result.disorder));

  page.heading("What correctness costs");
  page.paragraph(describe_truth(result) +
                 " Each point is one delay, and lower and further left is better. A large one is a policy's first "
                 "on target, or its only one.");
  add_curves(page, result);

  page.heading("Every replay");
  page.add(tabulate(result));
  std::string notes = "Marked rows are each policy's first to meet the target.";
  for (const std::string& line : explain_columns(result)) notes.append(" ").append(line);
  page.paragraph(notes);
  return page.str();
}

}  // namespace seriate::compare
