#include "comparison.hpp"

#include <algorithm>
#include <charconv>
#include <utility>

#include "input/field.hpp"
#include "input/text.hpp"
#include "sessions.hpp"

namespace seriate::compare {
namespace {

using namespace std::chrono_literals;

std::optional<duration> gap_asked_for(const request& asked) {
  if (asked.gap) return asked.gap;
  for (const std::string& text : asked.policies) {
    if (const auto gap = parse_policy(text, std::nullopt).inactivity) return gap;
  }
  return std::nullopt;
}

/// Policies are compared on one job. With windows that job has a gap only if one was asked for.
policy exact_policy(const request& asked, duration gap) {
  if (asked.policies.empty()) return {.inactivity = gap};
  policy exact{.inactivity = asked.gap, .window = parse_policy(asked.policies.front(), gap).window};
  for (const std::string& text : asked.policies) {
    const policy rules = parse_policy(text, gap);
    if (rules.window != exact.window) throw input::error{"--policy: give every policy the same window, or none"};
    if (rules.inactivity || !rules.window) exact.inactivity = gap;
  }
  return exact;
}

/// The exact policy, one that also bounds how long a key can be held, and one that needs no watermark.
std::vector<policy> suggest_policies(duration gap, std::vector<duration> lengths) {
  const duration long_session = round_up(std::max(gap, quantile(lengths, 0.99)));
  return {{.inactivity = gap}, {.inactivity = gap, .max_age = long_session}, {.idle = gap}};
}

/// A delay with two significant digits, in the unit that people would use, between two others, if there is one.
std::optional<duration> midway(duration low, duration high) {
  const duration middle = low + (high - low) / 2;
  duration step{1};
  for (const duration unit : {duration{1min}, duration{1h}, duration{24h}}) {
    if (middle >= 2 * unit) step = unit / 10;
  }
  while (middle / step >= 100) step *= 10;
  const duration below = middle - middle % step;
  if (below > low) return below;
  return high - below > step ? std::optional{below + step} : std::nullopt;
}

class experiment {
 public:
  experiment(const trace& replayed, const true_sessions& truth, const comparison& summary)
      : replayed_{replayed}, truth_{truth}, summary_{summary} {}

  [[nodiscard]] policy_outcomes run(const policy& rules, const std::vector<duration>& delays, bool narrow_down) const {
    policy_outcomes found{rules};
    std::vector<outcome>& rows = found.by_delay;
    for (const duration delay : rules.uses_watermark() ? delays : std::vector{duration::zero()}) {
      rows.push_back(attempt(rules, delay));
    }
    const auto first = std::ranges::find_if(rows, [&](const outcome& row) { return on_target(row); });
    if (first != rows.end()) {
      found.first_on_target = first - rows.begin();
      if (narrow_down && first != rows.begin()) {
        const outcome least = bisect(rules, first[-1].delay, *first);
        if (least.delay < first->delay) rows.insert(first, least);
      }
    }
    for (outcome& row : rows) row.events_per_second = measure_throughput(replayed_, rules, row.delay);
    return found;
  }

  /// Zero, and round delays up to the first at which the exact policy gets every session right. Replays find that one,
  /// since how far events are behind says little: a key whose clock is years off needs no delay.
  [[nodiscard]] std::vector<duration> suggest_delays() const {
    const auto is_too_short = [&](duration delay) { return attempt(summary_.exact, delay).wrong_sessions > 0; };
    if (!is_too_short(0s)) return {0s};
    const std::span<const duration> all = round_durations();
    const duration enough = *std::ranges::partition_point(all.begin(), all.end() - 1, is_too_short);
    std::vector<duration> delays =
        round_steps(std::min(summary_.exact.window.value_or(summary_.gap), enough) / 20, enough, 7);
    delays.insert(delays.begin(), 0s);
    return delays;
  }

 private:
  [[nodiscard]] outcome attempt(const policy& rules, duration delay) const {
    return replay(replayed_, truth_, rules, delay, summary_.event_bytes);
  }

  [[nodiscard]] bool on_target(const outcome& row) const { return summary_.wrong_share(row) <= summary_.target; }

  [[nodiscard]] outcome bisect(const policy& rules, duration too_short, outcome enough) const {
    while (const std::optional<duration> delay = midway(too_short, enough.delay)) {
      if (const outcome row = attempt(rules, *delay); on_target(row)) {
        enough = row;
      } else {
        too_short = *delay;
      }
    }
    return enough;
  }

  const trace& replayed_;
  const true_sessions& truth_;
  const comparison& summary_;
};

}  // namespace

comparison compare_policies(const trace& replayed, const request& asked) {
  const sorted_trace sorted{replayed};
  const std::optional<duration> given_gap = gap_asked_for(asked);
  const duration gap = given_gap ? *given_gap : sorted.suggest_gap();
  const policy exact = exact_policy(asked, gap);
  const true_sessions truth = sorted.cut(exact);

  comparison result{.name = replayed.name,
                    .events = replayed.events.size(),
                    .keys = replayed.keys,
                    .bad_lines = replayed.bad_lines,
                    .has_arrival_times = replayed.has_arrival_times,
                    .disorder = describe_disorder(replayed),
                    .gap = gap,
                    .gap_is_suggested = !given_gap,
                    .exact = exact,
                    .sessions = truth.sizes.size(),
                    .target = asked.target,
                    .event_bytes = asked.event_bytes};

  std::vector<policy> policies;
  policies.reserve(asked.policies.size());
  for (const std::string& text : asked.policies) policies.push_back(parse_policy(text, gap));
  if (policies.empty()) policies = suggest_policies(gap, truth.lengths);
  for (const own_policy& own : asked.own) policies.push_back({.inactivity = gap, .own = &own});

  const experiment trial{replayed, truth, result};
  std::vector<duration> delays = asked.delays.empty() ? trial.suggest_delays() : asked.delays;
  std::ranges::sort(delays);
  delays.erase(std::ranges::unique(delays).begin(), delays.end());

  for (const policy& rules : policies) result.policies.push_back(trial.run(rules, delays, asked.delays.empty()));
  return result;
}

double parse_share(std::string_view text) {
  const bool is_percent = text.ends_with('%');
  const std::string_view number = input::trim(text.substr(0, text.size() - (is_percent ? 1 : 0)));
  const char* const end = number.data() + number.size();
  double value = -1;
  const bool is_number = std::from_chars(number.data(), number.data() + number.size(), value).ptr == end;
  // A bare 1 is far more likely to mean 1% than everything.
  if (!is_number || !(value >= 0) || (is_percent ? value > 100 : value >= 1)) {
    throw input::error{input::quote(text) + " is not a share; write 0.1% or 0.001"};
  }
  return is_percent ? value / 100 : value;
}

}  // namespace seriate::compare
