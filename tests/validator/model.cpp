#include "model.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include <fmt/format.h>

namespace model {
namespace {

using attempt = std::vector<event>;

int step_count(const rules& by) { return static_cast<int>(by.steps.size()); }
const step& step_at(int index, const rules& by) { return by.steps[static_cast<std::size_t>(index)]; }
bool is_first_stage(const event& e, const rules& by) { return e.step != ending && step_at(e.step, by).stage == 0; }
bool is_later_stage(const event& e, const rules& by) { return e.step != ending && step_at(e.step, by).stage != 0; }

bool meets(const event& e) { return e.ok && e.role != role::started; }
bool begins(const event& e) { return e.ok && e.role != role::renewed; }
bool is_plain_ok(const event& e) { return meets(e) && begins(e); }

bool has(const attempt& events, int step, bool (*is_wanted)(const event&)) {
  return std::ranges::any_of(events, [&](const event& e) { return e.step == step && is_wanted(e); });
}

bool has_ended(const attempt& events) { return has(events, ending, meets); }

/// The first required step before `stage` that is not in `met`; past the last step if there is none.
int first_unmet(const std::set<int>& met, const rules& by, int stage = 1000) {
  for (int step = 0; step < step_count(by); ++step) {
    if (step_at(step, by).required && step_at(step, by).stage < stage && !met.contains(step)) return step;
  }
  return step_count(by);
}

std::set<int> steps_met(const attempt& events, const rules& by) {
  std::set<int> met;
  for (const event& e : events) {
    if (e.step == ending) continue;
    if (!e.ok) met.erase(e.step);
    if (meets(e) && first_unmet(met, by, step_at(e.step, by).stage) == step_count(by)) met.insert(e.step);
  }
  return met;
}

int first_unmet(const attempt& events, const rules& by) { return first_unmet(steps_met(events, by), by); }

bool all_met(const attempt& events, const rules& by) { return first_unmet(events, by) == step_count(by); }

bool succeeded_for_good(const attempt& events, const rules& by) {
  return all_met(events, by) && meets(events.back()) && is_later_stage(events.back(), by);
}

std::string verdict_of(const attempt& events, const rules& by) {
  if (succeeded_for_good(events, by)) return "success null";
  for (int step = 0; step < step_count(by); ++step) {
    std::int64_t latest = -1;
    for (const event& e : events) latest = e.step == step && e.role != role::started ? e.time : latest;
    if (std::ranges::any_of(events, [&](const event& e) { return e.step == step && e.time == latest && !e.ok; })) {
      return "failed " + step_at(step, by).name;
    }
  }
  if (all_met(events, by)) return "success null";
  const int step = first_unmet(events, by);
  return (has(events, step, meets) ? "out_of_order " : "incomplete ") + step_at(step, by).name;
}

attempt first_stage_at(std::int64_t time, const auto& events, const rules& by) {
  attempt together;
  std::ranges::copy_if(events, std::back_inserter(together),
                       [&](const event& e) { return e.time == time && is_first_stage(e, by); });
  return together;
}

/// Of first-stage events of one time.
std::string radio_of(const attempt& together) {
  std::string radio;
  for (const event& e : together) radio = !e.ap.empty() && (meets(e) || radio.empty()) ? e.ap : radio;
  return radio;
}

std::string radio_of(const attempt& events, const rules& by) {
  std::string radio;
  for (const event& e : events) {
    if (e.ap.empty()) continue;
    if (is_first_stage(e, by)) radio = radio_of(first_stage_at(e.time, events, by));
    if (radio.empty()) radio = e.ap;
  }
  return radio;
}

std::string access_point_of(const std::string& radio) { return radio.substr(0, radio.find('/')); }

bool differ(const std::string& ap, const std::string& other) { return !ap.empty() && !other.empty() && ap != other; }

std::string describe(const attempt& events, const rules& by, bool cut_off) {
  const std::string ap = access_point_of(radio_of(events, by));
  const std::string verdict = verdict_of(events, by);
  const std::int64_t start = events.front().time;
  return fmt::format("1970-01-01T{:02}:{:02}:{:02}.000Z {} {} {} {} {} {}", start / 3600, start / 60 % 60, start % 60,
                     events.front().client, ap.empty() ? "null" : ap, verdict, 1000 * (events.back().time - start),
                     std::ranges::count(events, false, &event::ok), cut_off && !verdict.starts_with("success"));
}

bool timed_out(const attempt& open, std::int64_t now, const rules& by) {
  const std::int64_t gap = has_ended(open) ? 0 : by.gap;
  return now - open.back().time > gap || now - open.front().time > by.max_attempt;
}

bool has_moved(const attempt& open, const attempt& together, const rules& by) {
  return differ(access_point_of(radio_of(together)), access_point_of(radio_of(open, by)));
}

bool only_renews(const attempt& open, const attempt& together, const rules& by) {
  const auto is_known = [&](const event& e) { return steps_met(open, by).contains(e.step); };
  return std::ranges::count(together, role::renewed, &event::role) == std::ssize(together) &&
         (open.empty() || has_moved(open, together, by) || std::ranges::all_of(together, is_known));
}

/// Rule 1, for all the client's first-stage events of one time.
bool starts_over(const attempt& open, const attempt& together, const rules& by) {
  if (has_moved(open, together, by)) return true;
  if (has_ended(open)) return std::ranges::any_of(together, begins);
  const auto repeats = [&](const event& e) { return e.role != role::renewed && has(open, e.step, is_plain_ok); };
  const auto is_new_start = [&](const event& e) {
    return begins(e) && (repeats(e) || !steps_met(open, by).contains(e.step));
  };
  if (all_met(open, by)) return std::ranges::any_of(together, is_new_start) || by.steps.size() == 1;
  return std::ranges::any_of(open, [&](const event& e) { return is_later_stage(e, by); }) &&
         std::ranges::any_of(together, repeats);
}

void judge_client(const std::set<event>& all, std::int64_t end_of_input, const rules& by, findings& found) {
  attempt open;
  std::int64_t decided_at = -1;
  bool is_ignored = false;
  const auto close = [&](bool cut_off) {
    found.verdicts.push_back(describe(open, by, cut_off));
    open.clear();
  };
  for (const event& e : all) {
    const bool decides = is_first_stage(e, by) && std::exchange(decided_at, e.time) != e.time;
    if (!open.empty() && timed_out(open, e.time, by)) close(false);
    if (decides) {
      const attempt together = first_stage_at(e.time, all, by);
      is_ignored = only_renews(open, together, by);
      if (!is_ignored && !open.empty() && starts_over(open, together, by)) close(false);
    }
    if (is_first_stage(e, by) && is_ignored) continue;
    if ((open.empty() && !decides) || (e.step == ending && differ(e.ap, radio_of(open, by)))) {
      ++found.unattached;
      continue;
    }
    open.push_back(e);
    if (succeeded_for_good(open, by)) close(false);
  }
  if (!open.empty()) close(!has_ended(open) && !timed_out(open, end_of_input, by));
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
