#include "judging/judge.hpp"

#include "judging/attempt.hpp"

namespace validator {
namespace {

/// Events that decide together whether to open an attempt: the first-stage events of one time, or one later event.
struct group {
  std::size_t end;
  step_set first_stage_steps;
};

group group_at(std::span<const record> session, std::size_t begin, const step_plan& steps) {
  group found{begin, 0};
  for (; found.end < session.size() && session[found.end].time == session[begin].time; ++found.end) {
    const step_set step = set_of(session[found.end].step);
    if ((steps.first_stage() & step) == 0) break;
    found.first_stage_steps |= step;
  }
  if (found.end == begin) ++found.end;
  return found;
}

/// Follows the attempt that opens at `begin` until it succeeds, the next one opens or the session ends.
judged_attempt follow(std::span<const record> session, std::size_t begin, const step_plan& steps) {
  attempt current(steps, session[begin].time);
  std::size_t next = begin;
  while (next < session.size() && !current.succeeded()) {
    const group events = group_at(session, next, steps);
    if (current.is_restarted_by(events.first_stage_steps)) break;
    for (; next < events.end && !current.succeeded(); ++next) {
      if (!repeats(session, next)) current.add(session[next]);
    }
  }
  return {current.conclude(), current.met(), begin, next, next == session.size() && !current.succeeded()};
}

}  // namespace

void judge(std::span<const record> session, const step_plan& steps, std::vector<judged_attempt>& attempts) {
  attempts.clear();
  for (std::size_t next = 0; next < session.size();) {
    // If an attempt succeeds midway through a group, the rest has joined it too, and so no two have the same start.
    const bool has_joined = !attempts.empty() && session[attempts.back().end - 1].time == session[next].time;
    const bool opens = !has_joined && (steps.first_stage() & set_of(session[next].step)) != 0;
    next = opens ? attempts.emplace_back(follow(session, next, steps)).end : next + 1;
  }
}

}  // namespace validator
