#include <cmath>

#include <fmt/ranges.h>
#include <re2/re2.h>

#include "html/format.hpp"
#include "report/report.hpp"

namespace validator {
namespace {

using html::counted;
using html::format_count;
using input::roughly;

/// Fewer cases than this prove nothing.
constexpr std::uint64_t enough = 5;

/// An end of Wilson's interval for the true share behind a count, `deviations` standard deviations from it.
double likely_share(std::uint64_t part, std::uint64_t whole, double deviations) {
  const double square = deviations * deviations;
  const double spread = std::sqrt(static_cast<double>(part) * (1 - ratio(part, whole)) + square / 4);
  return (static_cast<double>(part) + square / 2 + deviations * spread) / (static_cast<double>(whole) + square);
}

std::string in_whole_seconds(duration span) {
  return fmt::format("{}s", std::chrono::ceil<std::chrono::seconds>(span).count());
}

std::string describe(const finding& row) {
  if (row.count == 0) return "";
  return fmt::format("{:>13} {}{}{}\n", format_count(row.count), row.label, row.remark.empty() ? "" : ": ", row.remark);
}

std::string describe_steps(const verdict_counts& verdicts, outcome result, const step_plan& steps) {
  std::vector<std::string> parts;
  for (std::size_t step = 0; step < steps.size(); ++step) {
    if (const auto count = verdicts.of(result, step)) parts.push_back(format_count(count) + " at " + steps.name(step));
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

}  // namespace

double ratio(std::uint64_t part, std::uint64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

std::string share(std::uint64_t part, std::uint64_t whole) { return html::format_share(ratio(part, whole)); }

std::string format_minute(instant time) { return format_time(time).substr(0, 16).replace(10, 1, 1, ' '); }

std::string shortened(std::string name) {
  RE2::Replace(&name, "(?s)^(.{24}).{8,}(.{24})$", "\\1…\\2");
  return name;
}

std::vector<finding> findings(const tallies& totals, const settings& options) {
  const std::string kept = options.rejects ? "kept in " + options.rejects->string() : "";
  const bool is_log = !options.vocabulary.patterns.empty();
  std::vector<finding> rows{{totals.malformed, "malformed", kept},
                            {totals.late, "late", kept},
                            {totals.other_steps, "skipped", is_log ? "they show no step" : "not among --steps"}};
  for (const auto kinds = totals.skipped.worst_first(); const auto* kind : kinds | std::views::take(5)) {
    rows.push_back({kind->second.count, "  of them like " + kind->second.example, ""});
  }
  rows.insert(rows.end(), {{totals.duplicates, "duplicated", "counted once"},
                           {totals.unattached, "unattached", "no attempt was open"},
                           {totals.disorder.total(), "out of order", "by up to " + roughly(totals.disorder.longest)},
                           {totals.stragglers, "straggling", "came after others of their time had been judged"},
                           {totals.doubted, "on another clock", "judged by their own times"},
                           {totals.evicted, "evicted", "judged early, to keep to --memory-limit"}});
  return rows;
}

std::vector<suspect> suspects(const tallies& totals) {
  verdict_counts all = totals.access_points.rest;
  for (const auto& [name, counts] : totals.access_points.by_name) all += counts;
  std::vector<suspect> found;
  for (const auto* entry : totals.access_points.worst_first()) {
    const auto& [name, counts] = *entry;
    if (counts.missed() == 0) break;
    const std::uint64_t others = all.total() - counts.total();
    const double least = likely_share(counts.missed(), counts.total(), -2);
    const double most_elsewhere = likely_share(all.missed() - counts.missed(), others, 2);
    // Its odds of not connecting are twice the others', even if chance has been against it and for them.
    const bool stands_out = counts.missed() >= enough && least > 2 * most_elsewhere / (1 + most_elsewhere);
    const double elsewhere = ratio(all.missed() - counts.missed(), others);
    const auto onset = counts.when.onset((ratio(counts.missed(), counts.total()) + elsewhere) / 2);
    found.push_back(
        {shortened(name), &counts, least, elsewhere, stands_out, stands_out && onset ? format_minute(*onset) : ""});
  }
  std::ranges::sort(found, {}, [](const suspect& each) {
    return std::tuple(!each.stands_out, -each.least_share, std::string_view(each.name));
  });
  return found;
}

std::vector<std::string> diagnose(const tallies& totals, const settings& options) {
  std::vector<std::string> said;
  for (const auto& [source, leads] : totals.early_steps) {
    // Now and then a client renews its lease just before it roams.
    if (leads.total() < 3 || leads.total() * 10 < totals.verdicts.of(outcome::incomplete)) continue;
    const bool can_shift = options.files.size() > std::max<std::size_t>(source, 1);
    const std::string& file = can_shift ? options.files[source] : options.input_name;
    said.push_back(
        fmt::format("{} lack a step that came just before them, in {}. The clock that logs it may be slow{}.",
                    counted(leads.total(), "incomplete attempt"), file,
                    can_shift ? fmt::format(": try --shift {}={}", file, in_whole_seconds(leads.quantile(0.95))) : ""));
  }
  // What is behind by more than any attempt lasts is taken to be from a slow clock.
  const histogram& disorder = totals.disorder;
  const std::uint64_t delayed = disorder.below(options.rules.max_attempt);
  if (const duration needed = disorder.quantile(ratio(delayed, disorder.total()));
      options.max_delay && delayed > disorder.below(*options.max_delay) && needed > *options.max_delay) {
    said.push_back(
        fmt::format("{} came later than --max-delay, which can cut attempts in two. --max-delay {} would do.",
                    counted(delayed - disorder.below(*options.max_delay), "event"), in_whole_seconds(needed)));
  }
  const std::vector<suspect> ranking = suspects(totals);
  if (const auto marked = std::ranges::count(ranking, true, &suspect::stands_out); marked > 0) {
    const suspect& worst = ranking.front();
    said.push_back(fmt::format(
        "The worst access point is {}, where {} of {} did not connect ({}, against {} elsewhere), mostly at {}.{}{}",
        input::quote(worst.name, 256), format_count(worst.counts->missed()), counted(worst.counts->total(), "attempt"),
        share(worst.counts->missed(), worst.counts->total()), html::format_share(worst.others_share),
        options.rules.steps.name(worst.counts->worst_step()),
        worst.since.empty() ? "" : " It began at " + worst.since + " UTC.",
        marked > 1 ? fmt::format(" In all, {} stand out.", marked) : ""));
  }
  for (const auto& [client, offset] : totals.wrong_clocks) {
    said.push_back(fmt::format("The clock of {} is {} {} the others.", input::quote(client),
                               roughly(std::chrono::abs(std::max(offset, -duration::max()))),
                               offset.count() > 0 ? "ahead of" : "behind"));
  }
  if (totals.events != 0 && totals.with_result == 0 && options.vocabulary.patterns.empty()) {
    said.push_back(fmt::format("No event has a {} field, so all count as ok; --result-field names another.",
                               input::quote(options.vocabulary.result_field)));
  }
  if (totals.other_steps != 0 && totals.events + totals.late == 0)
    said.emplace_back("No line shows a step, so nothing was judged.");
  return said;
}

std::string summarize(const tallies& totals, const settings& options) {
  std::string text =
      fmt::format("Read {}, with {}.\n", counted(totals.lines(), "line"), counted(totals.events, "event"));
  for (const finding& row : findings(totals, options)) text += describe(row);
  const std::uint64_t attempts = totals.verdicts.total();
  text += fmt::format("Judged {}.\n", counted(attempts, "attempt"));
  for (const outcome result : all_outcomes) {
    const std::uint64_t count = totals.verdicts.of(result);
    const std::string remark = result == outcome::success
                                   ? "half of them within " + roughly(totals.time_to_connect.quantile(0.5))
                                   : describe_steps(totals.verdicts, result, options.rules.steps);
    text += describe({count, fmt::format("{} ({})", to_string(result), share(count, attempts)), remark});
  }
  text +=
      describe({totals.salted, "possibly repeated", "their lines may have come before, so they have ids of their own"});
  text += describe({totals.partial, "partial", "events may be missing"});
  for (const std::string& sentence : diagnose(totals, options)) text += sentence + '\n';
  if (!options.shadow) return text;
  return fmt::format("{}Against judging in arrival order, sorting prevented {} and {}.\n", text,
                     counted(totals.shadow.false_successes, "false success", "es"),
                     counted(totals.shadow.false_failures, "false failure"));
}

}  // namespace validator
