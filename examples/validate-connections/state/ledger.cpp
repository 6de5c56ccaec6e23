#include "state/ledger.hpp"

#include <algorithm>
#include <bit>
#include <tuple>

#include <seriate/types/time.hpp>

namespace validator {

using enum seriate::close_reason;

void ledger::spell_out(std::span<const record> session, std::vector<step_event>& events) const {
  events.resize(session.size());
  // Each is filled in place, since copying what has just been put together stalls the processor.
  for (auto next = events.begin(); const record& each : session) {
    auto& [time, step, ok, ap, role] = *next++;
    std::tie(time, step, ok, ap, role) = std::tuple(each.time, each.step, each.ok, names[each.ap], each.role());
  }
  // The buffer has ordered access points by their numbers, which depend on the order of arrival.
  const auto rank = [](const step_event& e) { return std::pair(tie_order::rank(e), e.role); };
  const auto in_order = [&](auto& a, auto& b) { return a.time != b.time ? a.time < b.time : rank(a) < rank(b); };
  if (!std::ranges::is_sorted(events, in_order)) std::ranges::sort(events, in_order);
}

std::size_t ledger::undecided(std::span<const record> session) const {
  if (session.front().may_repeat) {  // Copies must not shorten the time of a newer attempt.
    const auto is_new_opener = [&](const record& e) { return !e.may_repeat && options_.rules.steps.opens(e.step); };
    const auto opener = std::ranges::find_if(session, is_new_opener);
    if (opener != session.end() && opener->time > session.front().time) {
      return static_cast<std::size_t>(std::ranges::count_if(session, [&](auto& e) { return e.time >= opener->time; }));
    }
  }
  std::vector<step_event> events;
  spell_out(session, events);
  return validator::undecided(options_.rules, events);
}

void ledger::enter(std::span<const record> session, const closing& how) {
  const auto [reason, evicted, ahead, offset] = how;
  spell_out(session, events_);
  const client_id client = session.front().client;
  const auto address = format_mac(mac_address{client.bits});
  named_verdict common{{}, names[client.name()], {}, session.front().arrival};
  if (common.client.empty()) common.client = {address.data(), address.size()};
  common.partial = evicted || std::ranges::any_of(session, &record::after_cut);
  if (options_.max_delay && !end.is_found()) {
    const instant last = session.back().time;
    const instant reach = reason == max_age ? last : seriate::saturating_add(last, options_.rules.gap);
    const std::uint64_t key = client.name() == name_id::none ? client.bits : hash_of(common.client);
    // Right clocks seem a little ahead while old lines are sent again, and their verdicts must keep their ids.
    const bool is_kept = history.remember({key, session.front().time, last, reach, evicted, ahead});
    common.salted = !is_kept && offset > options_.rules.max_attempt;
    if (evicted) history.events.lose(last);  // Other events of the same times may still come, and are no copies.
    for (const record& each : evicted ? session.first(0) : session) history.events.add(key, each.time);
  }
  const auto duplicates = tallies.duplicates;
  judge_events(session, reason, common);
  if (options_.shadow) judge_in_arrival_order(session);

  if (evicted) tallies.evicted += session.size();
  // A delay that is too short makes right clocks seem a little off. And a line that was sent again comes late, but says
  // nothing of its client's clock.
  if (const duration most = options_.rules.max_attempt;
      offset > most || (offset < -most && tallies.duplicates == duplicates)) {
    tallies.doubted += session.size();
    tallies.note_clock(common.client, offset);
  }
  if (!end.is_found()) {  // Otherwise the names will all go at once, which is much faster than one by one.
    for (const record& each : session) names.release(each.ap);
    names.release(client.name(), session.size());
  }
}

void ledger::judge_events(std::span<const record> session, seriate::close_reason reason, const named_verdict& common) {
  const rules& by = options_.rules;
  // What comes before this time may have come before. It must not take a newer attempt for its own retry, or the id
  // of a verdict whose events are no longer known.
  const auto first_new = std::ranges::find(session, false, &record::may_repeat);
  const instant new_from = first_new == session.end() ? instant::max() : first_new->time;
  bool repeats_are_open = session.front().time < new_from;

  verdicts_.clear();
  const auto conclude = [&](const attempt& over, bool cut_off = false) {
    named_verdict judged{verdicts_.emplace_back(over.conclude(by.steps)), common.client, without_radio(over.ap),
                         common.salt};
    judged.partial = judged.result != outcome::success && (common.partial || cut_off);
    judged.salted = common.salted || (over.start < new_from && over.start <= history.events.lost_until());
    add_verdict(judged, over.met);
    if (judged.result == outcome::incomplete) note_early_step(session);
  };
  judge client;
  for (const step_event& event : events_) {
    if (repeats_are_open && event.time >= new_from && by.steps.opens(event.step)) {
      if (const auto open = client.finish(by, conclude)) conclude(*open);
      repeats_are_open = false;
    }
    const judge::effect effect = client.take(by, event, conclude);
    tallies.duplicates += effect == judge::effect::repeated ? 1 : 0;
    tallies.unattached += effect == judge::effect::unattached ? 1 : 0;
  }
  if (const auto open = client.finish(by, conclude)) {
    conclude(*open, reason == flush && open->deadline(by) >= end.seen_from(open->latest));
  }
}

void ledger::add_verdict(const named_verdict& judged, step_set met) {
  outbox.add(judged);
  tallies.verdicts.add(judged.result, judged.step);
  tallies.first_start = std::min(tallies.first_start, judged.start);
  tallies.last_start = std::max(tallies.last_start, judged.start);
  tallies.partial += judged.partial ? 1 : 0;
  tallies.salted += judged.salted ? 1 : 0;
  for (; met != 0; met &= met - 1) ++tallies.met[static_cast<std::size_t>(std::countr_zero(met))];
  const bool connected = judged.result == outcome::success;
  if (connected) tallies.time_to_connect.add(judged.length);
  if (!judged.ap.empty()) {
    verdict_counts& there = tallies.access_points[judged.ap];
    there.add(judged.result, judged.step);
    if (options_.report) there.when.add(judged.start, connected);
  }
  if (connected || !options_.report) return;
  tallies.clients[std::string(judged.client).append(1, radio_mark).append(judged.ap)].add(judged.result, judged.step);
}

// The last attempt lacks a step. If that came since the attempt before, the clock that logged it may be slow.
void ledger::note_early_step(std::span<const record> session) {
  const verdict& lacking = verdicts_.back();
  const verdict* before = verdicts_.size() > 1 ? &lacking - 1 : nullptr;
  for (auto at = std::ranges::lower_bound(session, lacking.start, {}, &record::time); at != session.begin();) {
    if (--at; before != nullptr && at->time <= before->start + before->length) return;
    if (at->step != lacking.step || !at->ok || at->role() != role::plain) continue;
    tallies.early_steps[at->source()].add(distance(at->time, lacking.start + lacking.length));
    return;
  }
}

// As a program without a buffer would. A success is credited to the true attempt that its first event belongs to: a
// false success if that did not succeed. A true success that gets no credit is a false failure.
void ledger::judge_in_arrival_order(std::span<const record> session) {
  arrivals_.clear();
  std::ranges::unique_copy(session, std::back_inserter(arrivals_), {},
                           [](const record& e) { return std::tuple(e.time, e.step, e.ok, e.ap, e.role()); });
  // Arrival numbers wrap round, but their distances from one of the session's own don't.
  std::ranges::sort(arrivals_, {}, [&](const record& e) {
    return std::pair(static_cast<std::int32_t>(e.arrival - session.front().arrival), e.step);
  });
  std::vector<bool> credited(verdicts_.size());
  const auto credit = [&](const attempt& over) {
    if (over.conclude(options_.rules.steps).result != outcome::success) return;
    const instant opened = arrivals_[static_cast<std::size_t>(over.start.time_since_epoch().count())].time;
    const auto after = std::ranges::upper_bound(verdicts_, opened, {}, &verdict::start);
    credited[static_cast<std::size_t>(after - verdicts_.begin()) - 1] = true;
  };
  judge client;
  instant place{};  // Stands in for the time.
  for (const record& e : arrivals_) client.take(options_.rules, {place++, e.step, e.ok, names[e.ap], e.role()}, credit);
  if (const auto open = client.finish(options_.rules, credit)) credit(*open);

  tallies.shadow.compared += verdicts_.size();
  for (std::size_t i = 0; i < verdicts_.size(); ++i) {
    if (credited[i] == (verdicts_[i].result == outcome::success)) continue;
    ++(credited[i] ? tallies.shadow.false_successes : tallies.shadow.false_failures);
  }
}

}  // namespace validator
