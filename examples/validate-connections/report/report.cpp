#include "report/report.hpp"

#include <fstream>
#include <numeric>
#include <random>

#include <fmt/format.h>

#include "html/format.hpp"
#include "html/page.hpp"

namespace validator {
namespace {

using html::counted;
using html::format_count;
using html::tone;
using input::roughly;

constexpr std::size_t rows_shown = 15;

html::bar bar_of(std::string label, std::uint64_t part, std::uint64_t whole, tone colour) {
  return {std::move(label), static_cast<double>(part), fmt::format("{} ({})", format_count(part), share(part, whole)),
          colour};
}

std::string describe_input(const settings& options, const tallies& totals) {
  std::string text = fmt::format("{} in {} from {}", counted(totals.verdicts.total(), "attempt"),
                                 counted(totals.events, "event"), options.input_name);
  if (totals.first_start > totals.last_start) return text + '.';
  return fmt::format("{}, {} to {} UTC.", text, format_minute(totals.first_start), format_minute(totals.last_start));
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
        page_{"Connection attempts", describe_input(options, totals)} {}

  std::string render() {
    for (const std::string& sentence : diagnose(totals_, options_)) page_.callout(sentence);
    if (attempts_ == 0) {
      page_.callout("No attempt to connect has been judged.");
    } else {
      add_headline();
      add_access_points();
      add_clients();
      add_steps();
      add_time_to_connect();
    }
    add_disorder();
    add_shadow();
    add_input();
    return page_.str();
  }

 private:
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
    if (counts.missed() > 0)
      page_.paragraph("Most attempts that did not connect stopped at " + steps_.name(counts.worst_step()) + '.');
    if (totals_.partial > 0) page_.paragraph(counted(totals_.partial, "verdict") + " may have missed events.");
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
    const std::vector<suspect> ranking = suspects(totals_);
    page_.paragraph(fmt::format(
        "Some attempts did not connect at {} of {}. The worst come first, by the share of such attempts, allowing for "
        "small counts. A marked one does clearly worse than the others.{}",
        format_count(ranking.size()), counted(totals_.access_points.by_name.size(), "named access point"),
        totals_.access_points.rest.total() > 0 ? " There were too many to keep, so the counts are lower bounds." : ""));
    html::table worst{{{"Access point"},
                       {"Attempts", true},
                       {"Did not connect", true},
                       {"Share", true},
                       {"Mostly at"},
                       {"Since (UTC)"}}};
    for (const suspect& each : ranking | std::views::take(rows_shown)) {
      const verdict_counts& counts = *each.counts;
      if (each.stands_out) worst.highlighted_rows.push_back(worst.rows.size());
      worst.rows.push_back({each.name, format_count(counts.total()), format_count(counts.missed()),
                            share(counts.missed(), counts.total()), steps_.name(counts.worst_step()), each.since});
    }
    if (!ranking.empty()) page_.add(worst);
  }

  void add_clients() {
    html::table worst{{{"Client"}, {"Access point"}, {"Did not connect", true}, {"Mostly at"}}};
    for (const auto ranking = totals_.clients.worst_first();
         const auto* each : ranking | std::views::take(rows_shown)) {
      const std::size_t mark = each->first.find(radio_mark);
      worst.rows.push_back({shortened(each->first.substr(0, mark)), shortened(each->first.substr(mark + 1)),
                            format_count(each->second.missed()), steps_.name(each->second.worst_step())});
    }
    if (worst.rows.empty()) return;
    page_.heading("The clients that most often did not connect");
    page_.add(worst);
  }

  void add_spread(const histogram& spans, html::figure first, std::string title) {
    if (spans.total() == 0) {
      page_.figures({std::move(first)});
      return;
    }
    page_.figures({std::move(first),
                   {"Half within", roughly(spans.quantile(0.5))},
                   {"99% within", roughly(spans.quantile(0.99))},
                   {"Longest", roughly(spans.longest)}});
    page_.add(chart_of(spans, std::move(title)));
  }

  void add_time_to_connect() {
    page_.heading("Time to connect");
    const histogram& spans = totals_.time_to_connect;
    add_spread(spans, {"Connections", format_count(spans.total())},
               "Connections, by the time from their first event to their last");
  }

  void add_disorder() {
    page_.heading("Disorder");
    const histogram& spans = totals_.disorder;
    add_spread(spans,
               {"Arrived after a newer event", share(spans.total(), totals_.events + totals_.late),
                counted(spans.total(), "event")},
               "Those events, by how far they were behind the newest");
    page_.paragraph(options_.max_delay ? "Events were awaited for " + input::format_duration(*options_.max_delay) + '.'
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
    html::table lines{{{"Lines"}, {"Count", true}, {"Meaning"}}, {{"read", format_count(totals_.lines()), ""}}};
    for (const auto& [count, label, remark] : findings(totals_, options_)) {
      if (count > 0) lines.rows.push_back({label, format_count(count), remark});
    }
    page_.add(lines);
  }

  const settings& options_;
  const step_plan& steps_;
  const tallies& totals_;
  std::uint64_t attempts_;
  html::page page_;
};

}  // namespace

void write_report(const settings& options, const tallies* totals) {
  namespace fs = std::filesystem;
  if (!options.report) return;
  const fs::path& name = *options.report;
  if (fs::is_directory(name)) throw std::runtime_error{"--report takes a file, and " + name.string() + " is a folder"};
  // A draft replaces the page, so that a browser never loads half of one. A pipe or a device can't be replaced.
  const bool in_place = fs::is_other(name);
  if (in_place && totals == nullptr) return;
  const fs::path target = in_place ? name : fs::weakly_canonical(fs::absolute(name));
  const fs::path draft = in_place ? name : fs::path(fmt::format("{}.{}.tmp", target.string(), std::random_device{}()));
  if (!(std::ofstream{draft, std::ios::binary} << (totals != nullptr ? report{options, *totals}.render() : "")
                                               << std::flush)) {
    throw std::system_error{errno, std::generic_category(), "can't write the report " + name.string()};
  }
  if (!in_place) totals != nullptr ? fs::rename(draft, target) : void(fs::remove(draft));
}

}  // namespace validator
