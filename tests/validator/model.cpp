#include "model.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

namespace model {
namespace {

using attempt = std::vector<event>;

bool has(const attempt& events, std::size_t step, bool ok) {
  return std::ranges::any_of(events, [&](const event& e) { return e.step == step && e.ok == ok; });
}

/// The first required step before `stage` that is not in `met`; past the last step if there is none.
std::size_t first_unmet(const std::set<std::size_t>& met, const rules& by, int stage = 1000) {
  for (std::size_t step = 0; step < by.steps.size(); ++step) {
    if (by.steps[step].required && by.steps[step].stage < stage && !met.contains(step)) return step;
  }
  return by.steps.size();
}

std::size_t first_unmet(const attempt& events, const rules& by) {
  std::set<std::size_t> met;
  for (const event& e : events) {
    if (!e.ok) met.erase(e.step);
    if (e.ok && first_unmet(met, by, by.steps[e.step].stage) == by.steps.size()) met.insert(e.step);
  }
  return first_unmet(met, by);
}

bool succeeded(const attempt& events, const rules& by) { return first_unmet(events, by) == by.steps.size(); }

std::string verdict_of(const attempt& events, const rules& by) {
  if (succeeded(events, by)) return "success null";
  for (std::size_t step = 0; step < by.steps.size(); ++step) {
    std::int64_t latest = -1;
    for (const event& e : events) latest = e.step == step ? e.time : latest;
    if (std::ranges::any_of(events, [&](const event& e) { return e.step == step && e.time == latest && !e.ok; })) {
      return "failed " + by.steps[step].name;
    }
  }
  const std::size_t step = first_unmet(events, by);
  return (has(events, step, true) ? "out_of_order " : "incomplete ") + by.steps[step].name;
}

std::string describe(const attempt& events, const rules& by, bool partial) {
  const auto named = std::ranges::find_if(events, [](const event& e) { return !e.ap.empty(); });
  const std::int64_t start = events.front().time;
  return fmt::format("1970-01-01T{:02}:{:02}:{:02}.000Z {} {} {} {} {} {}", start / 3600, start / 60 % 60, start % 60,
                     events.front().client, named == events.end() ? "null" : named->ap, verdict_of(events, by),
                     1000 * (events.back().time - start), std::ranges::count(events, false, &event::ok), partial);
}

bool timed_out(const attempt& open, std::int64_t now, const rules& by) {
  return now - open.back().time > by.gap || now - open.front().time > by.max_attempt;
}

/// Rule 1, for all the client's first-stage events at this time.
bool starts_over(const attempt& open, const std::set<event>& all, std::int64_t now, const rules& by) {
  const auto is_later_stage = [&](const event& e) { return by.steps[e.step].stage != 0; };
  return std::ranges::any_of(open, is_later_stage) && std::ranges::any_of(all, [&](const event& e) {
           return e.time == now && !is_later_stage(e) && has(open, e.step, true);
         });
}

void judge_client(const std::set<event>& all, std::int64_t end_of_input, const rules& by, findings& found) {
  attempt open;
  std::int64_t decided_at = -1;
  const auto close = [&](bool partial) {
    found.verdicts.push_back(describe(open, by, partial));
    open.clear();
  };
  for (const event& e : all) {
    const bool first_stage = by.steps[e.step].stage == 0;
    const bool decides = first_stage && decided_at != e.time;
    if (decides) decided_at = e.time;
    if (!open.empty() && (timed_out(open, e.time, by) || (decides && starts_over(open, all, e.time, by)))) close(false);
    if (open.empty() && !decides) {
      ++found.unattached;
      continue;
    }
    open.push_back(e);
    if (succeeded(open, by)) close(false);
  }
  if (!open.empty()) close(!timed_out(open, end_of_input, by));
}

}  // namespace

findings judge(const std::vector<event>& events, const rules& by) {
  findings found;
  std::map<std::string, std::set<event>> clients;
  std::int64_t end_of_input = 0;
  for (const event& e : events) {
    found.duplicates += clients[e.client].insert(e).second ? 0U : 1U;
    end_of_input = std::max(end_of_input, e.time);
  }
  for (const auto& [client, all] : clients) judge_client(all, end_of_input, by, found);
  std::ranges::sort(found.verdicts);
  return found;
}

}  // namespace model
