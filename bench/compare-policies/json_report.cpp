#include <fmt/format.h>
#include <fmt/ranges.h>

#include <string>
#include <vector>

#include "report.hpp"

namespace seriate::compare {
namespace {

std::string seconds_or_null(bool known, duration span) { return known ? fmt::to_string(in_seconds(span)) : "null"; }

std::string outcome_json(const comparison& result, const policy& rules, const outcome& row) {
  return fmt::format(
      R"({{"delay_s": {}, "late": {}, "late_share": {}, "stragglers": {}, "sessions": {}, "wrong_sessions": {}, )"
      R"("wrong_share": {}, "median_wait_s": {}, "p99_wait_s": {}, "peak_events": {}, "peak_bytes": {}, )"
      R"("events_per_second": {:.0f}, "keys_on_other_clocks": {}}})",
      seconds_or_null(rules.uses_watermark(), row.delay), row.late, result.share_of_events(row.late), row.stragglers,
      row.sessions, row.wrong_sessions, result.wrong_share(row), in_seconds(row.median_wait),
      in_seconds(row.percentile_99_wait), row.peak_events, row.peak_bytes, row.events_per_second,
      row.own_clocks.size());
}

std::string policy_json(const comparison& result, const policy_outcomes& tried) {
  std::vector<std::string> rows;
  rows.reserve(tried.by_delay.size());
  for (const outcome& row : tried.by_delay) rows.push_back(outcome_json(result, tried.rules, row));
  const bool has_delay = tried.first_on_target && tried.rules.uses_watermark();
  return fmt::format(R"({{"policy": {:?}, "meets_target": {}, "smallest_delay_s": {}, "results": [
      {}]}})",
                     to_string(tried.rules), tried.first_on_target.has_value(),
                     seconds_or_null(has_delay, tried.by_delay[tried.first_on_target.value_or(0)].delay),
                     fmt::join(rows, ",\n      "));
}

}  // namespace

std::string json_report(const comparison& result) {
  const disorder& found = result.disorder;
  std::vector<std::string> ranges;
  ranges.reserve(found.ranges.size());
  for (const disorder::range& range : found.ranges) {
    ranges.push_back(fmt::format(R"({{"up_to_s": {}, "events": {}}})", in_seconds(range.up_to), range.events));
  }
  std::vector<std::string> policies;
  policies.reserve(result.policies.size());
  for (const policy_outcomes& tried : result.policies) policies.push_back(policy_json(result, tried));

  return fmt::format(R"({{
  "events": {},
  "keys": {},
  "bad_lines": {},
  "out_of_order": {},
  "out_of_order_within_key": {},
  "median_behind_s": {},
  "p99_behind_s": {},
  "furthest_behind_s": {},
  "behind": [{}],
  "gap_s": {},
  "sessions": {},
  "target": {},
  "policies": [
    {}]
}}
)",
                     result.events, result.keys.size(), result.bad_lines, found.out_of_order,
                     found.out_of_order_within_key, in_seconds(found.median), in_seconds(found.percentile_99),
                     in_seconds(found.furthest), fmt::join(ranges, ", "), in_seconds(result.gap), result.sessions,
                     result.target, fmt::join(policies, ",\n    "));
}

}  // namespace seriate::compare
