#include "fold_model.hpp"

#include <algorithm>

namespace model {
namespace {

std::size_t bytes_of(const records& events) {
  std::size_t bytes = 0;
  for (const record& event : events) bytes += heap_bytes_of(event.id);
  return bytes;
}

}  // namespace

bool fold_model::push(const record& event) {
  ++stats_.pushed;
  if (keys_.contains(event.key) && event.time < keys_.at(event.key).last) return ++stats_.late, false;
  held& key = keys_[event.key];
  insert_sorted(key.waiting, event, rules_.ranked);
  key.had_stragglers |= event.time < watermark_;
  stats_.stragglers += event.time < watermark_;
  return true;
}

std::size_t fold_model::erase(std::uint64_t key) {
  const std::size_t count = keys_.contains(key) ? keys_.at(key).waiting.size() : 0;
  stats_.erased += count;
  keys_.erase(key);
  return count;
}

fold_model::step fold_model::next_step(const held& key) const {
  if (key.folded.empty()) return {key.waiting.front().time, true, {}};
  if (key.ended) return {key.last, false, key.ended};

  step end{rules_.highest, false, {}};
  if (key.deadline) end = {*key.deadline, false, close_reason::timed_out};
  for (const cut_rule& rule : rules_.cuts) {
    if (!rule.deadline) continue;
    const moment deadline = std::max(key.last, rule.deadline(key.folded.front().time, key.last));
    if (!end.reason || deadline < end.due) end = {deadline, false, rule.reason};
  }
  end.due = std::max(end.due, key.last);
  if (key.waiting.empty() || key.waiting.front().time > end.due) return end;

  const record& next = key.waiting.front();
  for (const cut_rule& rule : rules_.cuts) {
    if (rule.most_bytes != 0 && bytes_of(key.folded) + heap_bytes_of(next.id) > rule.most_bytes)
      return {next.time, false, rule.reason};
  }
  return {next.time, true, {}};
}

void fold_model::expect_event(const record& event, const records& state, bool forced) const {
  const held& key = keys_.at(event.key);
  const step next = next_step(key);
  check(next.folds, "the open session ends before the next event is folded");
  check(forced || next.due < watermark_, "the watermark has passed the event");
  check_equal(event, key.waiting.front(), "the event");
  check_equal(state, key.folded, "the state");
}

void fold_model::expect_session(const folded_session& seen, std::optional<close_reason> forced) const {
  const held& key = keys_.at(seen.session.key);
  const step next = next_step(key);
  const bool is_due = next.due < watermark_;
  check(!next.folds, "a session gets all of its events");
  check(forced || is_due, "the watermark has passed the session's deadline");
  const bool is_cut = is_due || key.ended || !key.waiting.empty();
  const delivered_session expected{seen.session.key, is_cut ? *next.reason : *forced, key.had_stragglers, key.folded,
                                   is_due ? std::nullopt : forced};
  check_equal(seen.session, expected, "the session");
  check_equal(seen.first, key.folded.front().time, "first()");
  check_equal(seen.last, key.folded.back().time, "last()");
}

void fold_model::fold(std::uint64_t name, const steering& steered) {
  held& key = keys_.at(name);
  const record event = key.waiting.front();
  key.waiting.erase(key.waiting.begin());
  key.folded.push_back(event);
  key.last = event.time;
  key.deadline = steered.deadline;
  ++stats_.delivered;

  const auto is_full = [&](const cut_rule& rule) {
    return rule.ends ? rule.ends(event, key.folded.size())
                     : rule.most_bytes != 0 && bytes_of(key.folded) >= rule.most_bytes;
  };
  const auto ends_now = [&](const cut_rule& rule) {
    return rule.deadline ? rule.deadline(key.folded.front().time, key.last) <= key.last : is_full(rule);
  };
  if (std::ranges::any_of(rules_.cuts, is_full)) key.ended = std::ranges::find_if(rules_.cuts, ends_now)->reason;
  if (steered.finishes) key.ended = close_reason::finished;
}

void fold_model::end_session(std::uint64_t name, close_reason reason) {
  ++stats_.sessions;
  ++stats_.by_reason[static_cast<std::size_t>(reason)];
  held& key = keys_.at(name);
  key.folded.clear();
  key.deadline.reset();
  key.ended.reset();
  if (key.waiting.empty()) keys_.erase(name);
}

std::optional<moment> fold_model::earliest_deadline() const {
  moment earliest = rules_.highest;
  for (const auto& [name, key] : keys_) earliest = std::min(earliest, next_step(key).due);
  return earliest < rules_.highest ? std::optional(earliest) : std::nullopt;
}

}  // namespace model
