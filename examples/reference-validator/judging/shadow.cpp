#include "judging/shadow.hpp"

#include <algorithm>
#include <optional>

#include "judging/attempt.hpp"

namespace validator {

shadow_counts& shadow_counts::operator+=(const shadow_counts& other) {
  compared += other.compared;
  false_successes += other.false_successes;
  false_failures += other.false_failures;
  return *this;
}

shadow_counts shadow_judge::compare(std::span<const record> session, std::span<const judged_attempt> attempts,
                                    const step_plan& steps) {
  if (attempts.empty()) return {};
  list_arrivals(session);
  find_successes(session, steps);

  shadow_counts counts{.compared = attempts.size()};
  for (const judged_attempt& truth : attempts) {
    const auto opener = std::ranges::lower_bound(success_openers_, truth.begin);
    const bool seemed_to_succeed = opener != success_openers_.end() && *opener < truth.end;
    const bool succeeded = truth.verdict.result == outcome::success;
    counts.false_successes += seemed_to_succeed && !succeeded ? 1 : 0;
    counts.false_failures += succeeded && !seemed_to_succeed ? 1 : 0;
  }
  return counts;
}

void shadow_judge::list_arrivals(std::span<const record> session) {
  arrivals_.clear();
  for (std::size_t position = 0; position < session.size(); ++position) {
    if (!repeats(session, position)) arrivals_.push_back(position);
  }
  // Arrival numbers wrap round, but their distances from one of the session's own don't.
  const auto distance = [&](std::size_t position) {
    return static_cast<std::int32_t>(session[position].arrival - session.front().arrival);
  };
  std::ranges::sort(arrivals_, {}, distance);
}

void shadow_judge::find_successes(std::span<const record> session, const step_plan& steps) {
  success_openers_.clear();
  std::optional<attempt> current;
  std::size_t opener = 0;
  for (const std::size_t position : arrivals_) {
    const record& event = session[position];
    const step_set first_stage_step = steps.first_stage() & set_of(event.step);
    if (first_stage_step != 0 && (!current || current->is_restarted_by(first_stage_step))) {
      current.emplace(steps, event.time);
      opener = position;
    }
    if (!current) continue;
    current->add(event);
    if (current->succeeded()) {
      success_openers_.push_back(opener);
      current.reset();
    }
  }
  std::ranges::sort(success_openers_);
}

}  // namespace validator
