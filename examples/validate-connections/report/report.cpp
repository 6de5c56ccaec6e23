#include "report/report.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <numeric>
#include <ranges>
#include <tuple>
#include <vector>

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <re2/re2.h>

#include "html/format.hpp"
#include "html/page.hpp"
#include "input/time_parser.hpp"

namespace validator {
namespace {

using html::counted;
using html::format_count;
using html::tone;
using input::roughly;

constexpr std::size_t access_points_shown = 15;

double ratio(std::uint64_t part, std::uint64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

std::string share(std::uint64_t part, std::uint64_t whole) { return html::format_share(ratio(part, whole)); }

html::bar bar_of(std::string label, std::uint64_t part, std::uint64_t whole, tone colour) {
  return {std::move(label), static_cast<double>(part), fmt::format("{} ({})", format_count(part), share(part, whole)),
          colour};
}

/// One long name must not fill the page. Both its ends stay, for either may be what tells it apart.
std::string shortened(std::string name) {
  RE2::Replace(&name, "(?s)^(.{24}).{8,}(.{24})$", "\\1…\\2");
  return name;
}

std::string describe_input(const settings& options, const tallies& totals) {
  const auto minute = [](instant time) {
    return fmt::format("{:%F %R}", fmt::gmtime(std::chrono::system_clock::to_time_t(time)));
  };
  std::string text = fmt::format("{} in {} from {}", counted(totals.verdicts.total(), "attempt"),
                                 counted(totals.events, "event"), options.input_name);
  if (totals.first_start > totals.last_start) return text + '.';
  return fmt::format("{}, {} to {} UTC.", text, minute(totals.first_start), minute(totals.last_start));
}

/// A bar for each range of spans, from the first that is used to the last.
html::bar_chart chart_of(const histogram& spans, std::string title) {
  using namespace std::chrono_literals;
  constexpr std::array<duration, 11> ends{10ms, 100ms, 500ms, 1s, 3s, 10s, 30s, 1min, 10min, 1h, 24h};
  html::bar_chart chart{std::move(title)};
  const std::uint64_t total = spans.total();
  std::uint64_t shown = 0;
  std::string start = "under ";
  for (const duration end : ends) {
    const std::uint64_t below = spans.below(end);
    if (below == 0 || shown == total) continue;
    chart.bars.push_back(bar_of(start + roughly(end), below - shown, total, tone::neutral));
    shown = below;
    start = roughly(end) + " to ";
  }
  if (shown < total) chart.bars.push_back(bar_of("a day or more", total - shown, total, tone::neutral));
  return chart;
}

class report {
 public:
  report(const settings& options, const tallies& totals)
      : options_{options},
        steps_{options.rules.steps},
        totals_{totals},
        attempts_{totals.verdicts.total()},
        page_{"Connection attempts", describe_input(options, totals)} {
    for (const auto& one : totals.access_points.by_name) {
      if (one.second.of(outcome::failed) > 0) failing_.emplace_back(one);
    }
    std::ranges::sort(failing_, {}, [&](const auto& one) {
      return std::tuple{!stands_out(one.second), attempts_ - one.second.of(outcome::failed),
                        std::string_view{one.first}};
    });
  }

  std::string render() {
    if (attempts_ == 0) {
      page_.callout("No attempt to connect has been judged.");
    } else {
      add_headline();
      add_access_points();
      add_steps();
      add_time_to_connect();
    }
    add_disorder();
    add_shadow();
    add_input();
    return page_.str();
  }

 private:
  [[nodiscard]] bool stands_out(const verdict_counts& counts) const {
    const std::uint64_t failed = counts.of(outcome::failed);
    return failed >= 10 && ratio(failed, counts.total()) >= 2 * ratio(totals_.verdicts.of(outcome::failed), attempts_);
  }

  [[nodiscard]] std::string blame() const {
    if (failing_.empty()) return {};
    const auto& [name, counts] = failing_.front();
    return fmt::format("The worst access point is {}, where {} of {} failed, mostly at {}. ", shortened(name),
                       format_count(counts.of(outcome::failed)), counted(counts.total(), "attempt"),
                       steps_.name(worst_step(counts)));
  }

  /// The step at which most of these attempts failed.
  [[nodiscard]] std::size_t worst_step(const verdict_counts& counts) const {
    return std::ranges::max(std::views::iota(std::size_t{0}, steps_.size()), {},
                            [&](std::size_t step) { return counts.of(outcome::failed, step); });
  }

  /// By stage. A stage's steps may come in any order, so the one that more attempts meet goes first.
  [[nodiscard]] std::vector<std::size_t> funnel_order() const {
    std::vector<std::size_t> order(steps_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](std::size_t step) {
      return std::tuple{steps_.prerequisites(static_cast<step_index>(step)), attempts_ - totals_.met.at(step), step};
    });
    return order;
  }

  void add_headline() {
    const verdict_counts& counts = totals_.verdicts;
    const auto figure = [&](std::string label, outcome result) {
      return html::figure{std::move(label), share(counts.of(result), attempts_), counted(counts.of(result), "attempt")};
    };
    if (const std::uint64_t failed = counts.of(outcome::failed); failed > 0) {
      const std::size_t step = worst_step(counts);
      page_.callout(fmt::format("{}The step that fails most is {}, with {} of {}.", blame(), steps_.name(step),
                                format_count(counts.of(outcome::failed, step)), counted(failed, "failure")));
    }
    page_.figures({figure("Connected", outcome::success), figure("Failed", outcome::failed),
                   figure("Out of order", outcome::out_of_order), figure("Incomplete", outcome::incomplete)});
  }

  void add_steps() {
    page_.heading("Failures by step");
    page_.paragraph(fmt::format("The steps are {}. An attempt ends after {} of silence, or {} after its start.",
                                steps_.text(), roughly(options_.rules.gap), roughly(options_.rules.max_attempt)));
    html::bar_chart funnel{"Funnel: attempts that met each step",
                           {bar_of("started", attempts_, attempts_, tone::neutral)}};
    html::table stops{{{"Stopped at"}, {"Failed", true}, {"Out of order", true}, {"Incomplete", true}}};
    const verdict_counts& counts = totals_.verdicts;
    for (const std::size_t step : funnel_order()) {
      const bool required = (steps_.required() & set_of(static_cast<step_index>(step))) != 0;
      const std::string name = steps_.name(step) + (required ? "" : " (optional)");
      funnel.bars.push_back(bar_of(name, totals_.met.at(step), attempts_, tone::neutral));
      stops.rows.push_back({name, format_count(counts.of(outcome::failed, step)),
                            format_count(counts.of(outcome::out_of_order, step)),
                            format_count(counts.of(outcome::incomplete, step))});
    }
    funnel.bars.push_back(bar_of("connected", counts.of(outcome::success), attempts_, tone::good));
    page_.add(stops);
    page_.paragraph(
        "Out of order: the step succeeded before one that it depends on. Incomplete: the step was never seen, which is "
        "no proof of failure, for a client that roams or has a static address skips DHCP.");
    page_.add(funnel);
  }

  void add_access_points() {
    page_.heading("Failures by access point");
    const auto& by_name = totals_.access_points.by_name;
    if (failing_.empty()) {
      page_.paragraph(by_name.empty() ? "The events name no access points." : "No attempt failed at a named one.");
      return;
    }
    const std::size_t shown = std::min(failing_.size(), access_points_shown);
    page_.paragraph(fmt::format(
        "Attempts failed at {} of {}.{} A marked one has at least 10 failures, and twice the overall rate.{}",
        format_count(failing_.size()), counted(by_name.size(), "access point"),
        shown < failing_.size() ? fmt::format(" The worst {} are shown.", shown) : "",
        totals_.access_points.rest.total() > 0 ? " There were too many to keep, so the counts are lower bounds." : ""));

    html::table worst{{{"Access point"}, {"Attempts", true}, {"Failed", true}, {"Failure rate", true}, {"Mostly at"}}};
    for (const auto& [name, counts] : failing_ | std::views::take(shown)) {
      const std::uint64_t failed = counts.of(outcome::failed);
      if (stands_out(counts)) worst.highlighted_rows.push_back(worst.rows.size());
      worst.rows.push_back({shortened(name), format_count(counts.total()), format_count(failed),
                            share(failed, counts.total()), steps_.name(worst_step(counts))});
    }
    page_.add(worst);
  }

  void add_spread(const histogram& spans, html::figure first) {
    page_.figures({std::move(first),
                   {"Half within", roughly(spans.quantile(0.5))},
                   {"99% within", roughly(spans.quantile(0.99))},
                   {"Longest", roughly(spans.longest)}});
  }

  void add_time_to_connect() {
    page_.heading("Time to connect");
    const histogram& spans = totals_.time_to_connect;
    if (spans.total() == 0) {
      page_.paragraph("No attempt succeeded.");
      return;
    }
    add_spread(spans, {"Connections", format_count(spans.total())});
    page_.add(chart_of(spans, "Connections, by the time from their first event to their last"));
  }

  void add_disorder() {
    page_.heading("Disorder");
    const histogram& spans = totals_.disorder;
    if (spans.total() == 0) {
      page_.paragraph("No event arrived after a newer one.");
      return;
    }
    add_spread(spans, {"Arrived after a newer event", share(spans.total(), totals_.events + totals_.late),
                       counted(spans.total(), "event")});
    page_.add(chart_of(spans, "Those events, by how far they were behind the newest"));
    page_.paragraph(options_.max_delay
                        ? fmt::format("Events were awaited for {}, and {} came too late to be judged.",
                                      input::format_duration(*options_.max_delay), format_count(totals_.late))
                        : "The input was held to its end, so no disorder could change a verdict.");
  }

  void add_shadow() {
    const shadow_counts& shadow = totals_.shadow;
    if (shadow.compared == 0) return;
    page_.heading("What sorting prevented");
    const std::uint64_t wrong = shadow.false_successes + shadow.false_failures;
    page_.figures({{"False successes", format_count(shadow.false_successes), "would have hidden a problem"},
                   {"False failures", format_count(shadow.false_failures), "would have raised a false alarm"},
                   {"Wrong without sorting", share(wrong, shadow.compared),
                    "of " + counted(shadow.compared, "attempt") + ", judged in order of arrival"}});
  }

  void add_input() {
    page_.heading("The input");
    html::table lines{{{"What"}, {"Count", true}}, {{"Lines read", format_count(totals_.lines())}}};
    const std::array<std::pair<const char*, std::uint64_t>, 9> counts{
        {{"Malformed lines, not judged", totals_.malformed},
         {"Late lines, not judged", totals_.late},
         {"Lines that show none of the steps, skipped", totals_.other_steps},
         {"Duplicate events, counted once", totals_.duplicates},
         {"Events outside any attempt, such as lease renewals", totals_.unattached},
         {"Events behind the watermark, still judged", totals_.stragglers},
         {"Events judged early, to keep to the memory limit", totals_.evicted},
         {"Times too far ahead to be believed", totals_.doubted},
         {"Partial verdicts, which may have missed events", totals_.partial}}};
    for (const auto& [what, count] : counts) {
      if (count > 0) lines.rows.push_back({what, format_count(count)});
    }
    page_.add(lines);
  }

  const settings& options_;
  const step_plan& steps_;
  const tallies& totals_;
  std::uint64_t attempts_;
  html::page page_;
  std::vector<std::pair<std::string, verdict_counts>> failing_;  // Access points, the worst first.
};

}  // namespace

std::string render_report(const settings& options, const tallies& totals) { return report{options, totals}.render(); }

}  // namespace validator
