#include "state/ledger.hpp"

#include <algorithm>
#include <bit>

#include <seriate/time.hpp>

namespace validator {

std::size_t ledger::enter(std::span<const record> session, session_end end, const settings& options) {
  names.prefetch_slot(session.front().client.name());
  judge(session, options.rules.steps, attempts_);

  std::size_t kept = 0;
  if (end == session_end::age && !attempts_.empty() && attempts_.back().open && attempts_.back().begin != 0) {
    kept = session.size() - attempts_.back().begin;
    session = session.first(attempts_.back().begin);
    attempts_.pop_back();
  }
  if (end == session_end::evicted) {
    tallies.evicted += session.size();
    evictions_reach_ = std::max(evictions_reach_, seriate::saturating_add(session.back().time, options.rules.gap));
  }

  for (judged_attempt& attempt : attempts_) {
    const auto events = session.subspan(attempt.begin, attempt.end - attempt.begin);
    attempt.verdict.partial = attempt.verdict.result != outcome::success && may_lack_events(attempt, events, end);
    add_verdict(attempt, session);
  }
  count_events(session);
  if (options.shadow) tallies.shadow += shadow_.compare(session, attempts_, options.rules.steps);
  return kept;
}

// The records say which of them were stragglers. The session's `had_stragglers()` stays true until its client falls
// silent, and would put all of a busy client's later attempts in doubt.
bool ledger::may_lack_events(const judged_attempt& attempt, std::span<const record> events, session_end end) const {
  return (attempt.open && end == session_end::input_ended) || attempt.verdict.start <= evictions_reach_ ||
         std::ranges::any_of(events, &record::straggler);
}

// The first that an event names. Among ties it goes by the name, because the numbers depend on arrival order, and
// so does which of them came in time to complete the attempt.
std::string_view ledger::access_point_of(const judged_attempt& attempt, std::span<const record> session) const {
  std::size_t first = attempt.begin;
  while (first < attempt.end && session[first].ap == name_id::none) ++first;
  if (first == attempt.end) return {};
  std::string_view name = names[session[first].ap];
  for (std::size_t tied = first + 1; tied < session.size() && is_tie(session[first], session[tied]); ++tied) {
    name = std::min(name, names[session[tied].ap]);
  }
  return name;
}

void ledger::add_verdict(const judged_attempt& attempt, std::span<const record> session) {
  const verdict& judged = attempt.verdict;
  const client_id client = session.front().client;
  const std::string_view ap = access_point_of(attempt, session);
  if (client.is_mac()) {
    const auto address = format_mac(client.mac());
    outbox.add(judged, {address.data(), address.size()}, ap);
  } else {
    outbox.add(judged, names[client.name()], ap);
  }

  tallies.verdicts.add(judged.result, judged.step);
  tallies.first_start = std::min(tallies.first_start, judged.start);
  tallies.last_start = std::max(tallies.last_start, judged.start);
  tallies.partial += judged.partial ? 1 : 0;
  for (step_set met = attempt.met; met != 0; met &= met - 1) {
    ++tallies.met[static_cast<std::size_t>(std::countr_zero(met))];
  }
  if (!ap.empty()) tallies.access_points.add(ap, judged.result, judged.step);
  if (judged.result == outcome::success) tallies.time_to_connect.add(judged.length);
}

void ledger::count_events(std::span<const record> session) {
  auto attempt = attempts_.begin();
  for (std::size_t position = 0; position < session.size(); ++position) {
    if (attempt != attempts_.end() && position == attempt->end) ++attempt;
    if (repeats(session, position)) {
      ++tallies.duplicates;
    } else if (attempt == attempts_.end() || position < attempt->begin) {
      ++tallies.unattached;
    }
  }
}

void ledger::release_names(std::span<const record> events) {
  for (const record& event : events) names.release(event.ap);
  names.release(events.front().client.name(), events.size());
}

}  // namespace validator
