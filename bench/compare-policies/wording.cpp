#include "wording.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "html/format.hpp"
#include "input/text.hpp"

namespace seriate::compare {

using html::format_bytes;
using html::format_count;
using html::format_share;

std::string exactly(duration span) {
  // Three digits may round a span of centuries up to more than there can be.
  const bool is_round = span < duration::max() / 2 && input::parse_duration(roughly(span)) == span;
  return is_round ? roughly(span) : input::format_duration(span);
}

std::vector<html::figure> describe_trace(const comparison& result) {
  const disorder& found = result.disorder;
  std::vector<html::figure> figures{
      {"Events", format_count(result.events), fmt::format("over {}", roughly(found.length))},
      {"Keys", format_count(result.keys.size())},
      {"Out of order", format_count(found.out_of_order),
       fmt::format("{}; {} within their key", format_share(result.share_of_events(found.out_of_order)),
                   format_count(found.out_of_order_within_key))},
      {"Furthest behind", roughly(found.furthest),
       fmt::format("median {}, p99 {}", roughly(found.median), roughly(found.percentile_99))}};
  const policy_outcomes& first = result.policies.front();
  if (const auto& keys = first.by_delay[first.first_on_target.value_or(first.by_delay.size() - 1)].own_clocks;
      !keys.empty()) {
    figures.push_back({"On other clocks", html::counted(keys.size(), "key"),
                       fmt::format("such as {}; they need no extra delay", input::quote(result.keys[keys.front()]))});
  }
  if (result.bad_lines > 0) figures.push_back({"Bad lines", format_count(result.bad_lines), "left out"});
  return figures;
}

std::string describe_truth(const comparison& result) {
  std::string text = "Holding everything gives " + html::counted(result.sessions, "session");
  if (result.exact.window) text += " in windows of " + exactly(*result.exact.window);
  if (result.exact.inactivity) {
    text += " at a gap of " + exactly(result.gap);
    if (result.gap_is_suggested) text += " (a guess from the trace: set yours with --gap)";
  }
  return text + '.';
}

html::table tabulate(const comparison& result) {
  html::table table{{{"Policy"}}};
  for (const char* name : {"Delay", "Late", "Stragglers", "Wrong sessions", "Median wait", "p99 wait", "Peak events",
                           "Peak bytes", "Events/s"}) {
    table.columns.push_back({name, true});
  }
  for (const policy_outcomes& tried : result.policies) {
    if (tried.first_on_target) table.highlighted_rows.push_back(table.rows.size() + *tried.first_on_target);
    for (const outcome& row : tried.by_delay) {
      table.rows.push_back({to_string(tried.rules), tried.rules.uses_watermark() ? exactly(row.delay) : "-",
                            format_share(result.share_of_events(row.late)),
                            format_share(result.share_of_events(row.stragglers)), format_share(result.wrong_share(row)),
                            roughly(row.median_wait), roughly(row.percentile_99_wait), format_count(row.peak_events),
                            format_bytes(static_cast<double>(row.peak_bytes)),
                            fmt::format("{:.1f} M", row.events_per_second / 1e6)});
    }
  }
  return table;
}

std::string advise(const comparison& result, const policy_outcomes& tried) {
  const std::string name = to_string(tried.rules);
  const std::string target = fmt::format("the target of {:g}% wrong sessions", result.target * 100);
  if (!tried.first_on_target) {
    const outcome best = std::ranges::min(tried.by_delay, {}, &outcome::wrong_sessions);
    return fmt::format("{} misses {}{} {} are wrong ({} of {}).", name, target,
                       tried.rules.uses_watermark() ? " at every delay tried: at best" : ":",
                       format_share(result.wrong_share(best)), format_count(best.wrong_sessions),
                       format_count(result.sessions));
  }
  if (!tried.rules.uses_watermark()) return fmt::format("{} meets {}, with no delay.", name, target);
  return fmt::format("With {}, the smallest delay that meets {} is {}.", name, target,
                     exactly(tried.by_delay[*tried.first_on_target].delay));
}

std::vector<std::string> explain_columns(const comparison& result) {
  return {"Late events were refused. Stragglers were behind the watermark, but still accepted.",
          "Wrong sessions are those of the hold-everything answer that came out split, merged or incomplete.",
          fmt::format("A wait is from an event's arrival to its delivery, by {}.",
                      result.has_arrival_times ? "the trace's arrival times"
                                               : "a clock made from the event times (there is no --arrival-field)"),
          fmt::format("Bytes are for events of {} bytes (--event-bytes). Events/s is for single pushes, with ticks.",
                      result.event_bytes)};
}

}  // namespace seriate::compare
