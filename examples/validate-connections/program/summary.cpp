#include "program/summary.hpp"

#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "html/format.hpp"
#include "input/text.hpp"

namespace validator {
namespace {

using html::counted;
using html::format_count;

std::string share_of(std::uint64_t part, std::uint64_t whole) {
  return html::format_share(static_cast<double>(part) / static_cast<double>(whole));
}

/// Nothing if the count is zero.
std::string row(std::uint64_t count, std::string_view label, std::string_view remark = "") {
  if (count == 0) return "";
  return fmt::format("{:>13} {}{}{}\n", format_count(count), label, remark.empty() ? "" : ": ", remark);
}

std::string describe_lines(const tallies& totals, const settings& options) {
  std::vector<std::string> other_steps = totals.other_step_names;
  for (std::string& name : other_steps) name = input::quote(name);
  const std::string kept = options.rejects ? "kept in " + options.rejects->string() : "";

  std::string text =
      fmt::format("Read {}, with {}.\n", counted(totals.lines(), "line"), counted(totals.events, "event"));
  text += row(totals.malformed, "malformed", kept);
  text += row(totals.late, "late", kept);
  text +=
      row(totals.other_steps, "skipped", fmt::format("not among --steps, such as {}", fmt::join(other_steps, ", ")));
  text += row(totals.duplicates, "duplicated", "counted once");
  text += row(totals.unattached, "unattached", "no attempt was open");
  text += row(totals.disorder.total(), "out of order", "by up to " + input::roughly(totals.disorder.longest));
  text += row(totals.stragglers, "straggling", "came after others of their time had been judged");
  text += row(totals.doubted, "on another clock", "judged by their own times");
  for (const auto& [client, offset] : totals.wrong_clocks) {
    const bool ahead = offset > duration::zero();
    text += fmt::format("{:>15} {} is {} {} the others\n", "", input::quote(client),
                        input::roughly(ahead ? offset : -std::max(offset, -duration::max())),
                        ahead ? "ahead of" : "behind");
  }
  text += row(totals.evicted, "evicted", "judged early, to keep to --memory-limit");
  if (totals.events != 0 && totals.with_result == 0) {
    text += fmt::format("No event has a {} field, so all count as ok; --result-field names another.\n",
                        input::quote(options.vocabulary.result_field));
  }
  return text;
}

std::string describe_steps(const verdict_counts& verdicts, outcome result, const step_plan& steps) {
  std::vector<std::string> parts;
  for (std::size_t step = 0; step < steps.size(); ++step) {
    if (const std::uint64_t count = verdicts.of(result, step)) {
      parts.push_back(fmt::format("{} at {}", format_count(count), steps.name(step)));
    }
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string describe_verdicts(const tallies& totals, const step_plan& steps) {
  const std::uint64_t attempts = totals.verdicts.total();
  std::string text = fmt::format("Judged {}.\n", counted(attempts, "attempt"));
  for (const outcome result : all_outcomes) {
    const std::uint64_t count = totals.verdicts.of(result);
    if (count == 0) continue;
    const std::string remark = result == outcome::success
                                   ? "half of them within " + input::roughly(totals.time_to_connect.quantile(0.5))
                                   : describe_steps(totals.verdicts, result, steps);
    text += row(count, fmt::format("{} ({})", to_string(result), share_of(count, attempts)), remark);
  }
  text += row(totals.salted, "possibly repeated", "their lines may have come before, so they have ids of their own");
  return text + row(totals.partial, "partial", "events may be missing");
}

}  // namespace

std::string summarize(const tallies& totals, const settings& options) {
  std::string text = describe_lines(totals, options) + describe_verdicts(totals, options.rules.steps);
  if (options.shadow) {
    text += fmt::format("Against judging in arrival order, sorting prevented {} and {}.\n",
                        counted(totals.shadow.false_successes, "false success", "es"),
                        counted(totals.shadow.false_failures, "false failure"));
  }
  return text;
}

}  // namespace validator
