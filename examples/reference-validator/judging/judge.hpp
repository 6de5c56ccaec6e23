#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "judging/record.hpp"
#include "judging/steps.hpp"
#include "judging/verdict.hpp"

namespace validator {

struct judged_attempt {
  validator::verdict verdict;
  step_set met = 0;
  std::size_t begin = 0;  ///< Its events, as positions in the session.
  std::size_t end = 0;
  bool open = false;  ///< Nothing in the session ended it.
};

/// Cuts a session into attempts and judges each, replacing what `attempts` held. The events outside them are
/// unattached.
///
/// A session is one client's events, sorted by time and `tie_order`, with no silence over `gap` and no longer than
/// `max_attempt`. So the buffer applies the two time limits, and this applies all the other rules.
void judge(std::span<const record> session, const step_plan& steps, std::vector<judged_attempt>& attempts);

/// Whether the event at `position` repeats the one before it, and so does not count.
inline bool repeats(std::span<const record> session, std::size_t position) {
  return position != 0 && is_duplicate(session[position - 1], session[position]);
}

}  // namespace validator
