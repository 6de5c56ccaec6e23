#include "session_model.hpp"

#include <algorithm>

namespace model {

bool session_model::push(const record& event) {
  ++stats_.pushed;
  const bool straggles = event.time < watermark_;
  if (straggles) {
    moment reach = rules_.highest;
    for (const cut_rule& rule : rules_.cuts) {
      if (rule.deadline) reach = std::min(reach, std::max(event.time, rule.deadline(event.time, event.time)));
    }
    const bool joins = keys_.contains(event.key) && keys_.at(event.key).events.front().time <= reach;
    if (reach < watermark_ && !joins) {
      ++stats_.late;
      return false;
    }
    ++stats_.stragglers;
  }

  if (!keys_.contains(event.key)) bytes_ += rules_.key_bytes(event.key);
  bytes_ += rules_.event_bytes(event);
  held& state = keys_[event.key];
  insert_sorted(state.events, event, rules_.ranked);
  state.had_stragglers |= straggles;
  state.last_stamp.reset();
  by_last_push_.erase(state.last_push);
  state.last_push = event.id;
  by_last_push_[event.id] = event.key;
  return true;
}

void session_model::begin(const call& next) {
  call_ = next;
  only_victims_remain_ = false;
  if (next.kind == call_kind::advance) watermark_ = std::max(watermark_, next.watermark);
  if (next.kind != call_kind::tick) return;

  const nanoseconds now = std::max(next.now, last_tick_.value_or(next.now));
  elapsed_ += now - last_tick_.value_or(now);
  last_tick_ = now;
  for (auto& [key, state] : keys_) {
    if (!state.first_stamp) state.first_stamp = elapsed_;
    if (!state.last_stamp) state.last_stamp = elapsed_;
  }
}

session_model::ending session_model::ending_of(moment first, const record& last, std::size_t count,
                                               std::size_t bytes) const {
  std::optional<ending> earliest;
  bool by_count = false;
  for (const cut_rule& rule : rules_.cuts) {
    if (rule.ends && !rule.ends(last, count)) continue;
    if (bytes < rule.most_bytes) continue;
    by_count |= !rule.deadline;
    const moment deadline = !rule.deadline ? last.time : std::max(last.time, rule.deadline(first, last.time));
    if (!earliest || deadline < earliest->deadline) earliest = {deadline, rule.reason, false};
  }
  if (!earliest) return {rules_.highest, close_reason::custom, false};
  return {earliest->deadline, earliest->reason, by_count};
}

session_model::first_session session_model::walk(const records& events) const {
  for (std::size_t size = 1, bytes = 0;; ++size) {
    bytes += heap_bytes_of(events[size - 1].id);
    const ending end = ending_of(events.front().time, events[size - 1], size, bytes);
    if (end.by_count || size == events.size() || events[size].time > end.deadline) return {size, end};
    for (const cut_rule& rule : rules_.cuts) {
      if (rule.most_bytes != 0 && bytes + heap_bytes_of(events[size].id) > rule.most_bytes)
        return {size, {events[size].time, rule.reason, true}};
    }
  }
}

std::optional<session_model::expiry> session_model::expiry_of(const held& state) const {
  std::optional<expiry> earliest;
  for (const timeout_rule& rule : rules_.timeouts) {
    const auto stamp = rule.from_first_arrival ? state.first_stamp : state.last_stamp;
    if (stamp && (!earliest || *stamp + rule.span < earliest->at)) earliest = {*stamp + rule.span, rule.reason};
  }
  return earliest;
}

std::optional<close_reason> session_model::forced_reason(std::uint64_t key, const held& state) const {
  if (call_.kind == call_kind::flush) return close_reason::flush;
  if (call_.kind == call_kind::close && key == call_.key) return close_reason::closed;
  if (call_.kind == call_kind::tick) {
    if (const auto timeout = expiry_of(state); timeout && timeout->at <= elapsed_) return timeout->reason;
  }
  return std::nullopt;
}

bool session_model::is_due(std::uint64_t key, const held& state) const {
  return call_.kind == call_kind::advance ? walk(state.events).end.deadline < watermark_
                                          : forced_reason(key, state).has_value();
}

bool session_model::enforces_capacity() const {
  return call_.kind == call_kind::advance || call_.kind == call_kind::tick;
}

bool session_model::is_condemned(const held& state) const {
  return enforces_capacity() && (state.evicting || state.events.size() > rules_.capacity.events_per_key);
}

bool session_model::is_over_capacity() const {
  const bounds& most = rules_.capacity;
  return enforces_capacity() && (size() > most.events || keys_.size() > most.keys || bytes_ > most.bytes);
}

bool session_model::any_key_must_leave() const {
  return std::ranges::any_of(
      keys_, [&](const auto& entry) { return is_due(entry.first, entry.second) || is_condemned(entry.second); });
}

bool session_model::is_victim(std::uint64_t key) {
  if (!is_over_capacity() || by_last_push_.begin()->second != key) return false;
  only_victims_remain_ = only_victims_remain_ || !any_key_must_leave();
  return only_victims_remain_;
}

bool session_model::owes_more() const { return is_over_capacity() || any_key_must_leave(); }

std::optional<delivered_session> session_model::offer(std::uint64_t key) {
  if (!keys_.contains(key)) return std::nullopt;
  held& state = keys_.at(key);
  auto forced = forced_reason(key, state);
  if (!is_due(key, state)) {
    if (!is_condemned(state) && !is_victim(key)) return std::nullopt;
    state.evicting = true;
    forced = close_reason::capacity;
  }
  const auto [size, end] = walk(state.events);
  const bool ended = end.by_count || size < state.events.size() || end.deadline < watermark_;
  return delivered_session{key, ended ? end.reason : *forced, state.had_stragglers,
                           records(state.events.data(), state.events.data() + size),
                           end.deadline < watermark_ ? std::nullopt : forced};
}

void session_model::remove(const delivered_session& session, std::size_t count) {
  stats_.delivered += count;
  ++stats_.sessions;
  ++stats_.by_reason[static_cast<std::size_t>(session.reason)];
  drop_front(session.key, count);
}

std::size_t session_model::erase(std::uint64_t key) {
  if (!keys_.contains(key)) return 0;
  const std::size_t count = keys_.at(key).events.size();
  stats_.erased += count;
  drop_front(key, count);
  return count;
}

void session_model::drop_front(std::uint64_t key, std::size_t count) {
  held& state = keys_.at(key);
  for (std::size_t i = 0; i < count; ++i) bytes_ -= rules_.event_bytes(state.events[i]);
  state.events.erase(state.events.begin(), state.events.begin() + static_cast<std::ptrdiff_t>(count));
  if (!state.events.empty()) return;
  bytes_ -= rules_.key_bytes(key);
  by_last_push_.erase(state.last_push);
  keys_.erase(key);
}

std::optional<moment> session_model::earliest_deadline() const {
  moment earliest = rules_.highest;
  for (const auto& [key, state] : keys_) earliest = std::min(earliest, walk(state.events).end.deadline);
  return earliest < rules_.highest ? std::optional(earliest) : std::nullopt;
}

std::optional<nanoseconds> session_model::earliest_timeout() const {
  std::optional<nanoseconds> earliest;
  if (!last_tick_) return earliest;
  for (const auto& [key, state] : keys_) {
    if (const auto timeout = expiry_of(state)) {
      const nanoseconds at = *last_tick_ + std::max<nanoseconds>(0, timeout->at - elapsed_);
      earliest = std::min(at, earliest.value_or(at));
    }
  }
  return earliest;
}

bool session_model::awaits_stamp() const {
  if (rules_.timeouts.empty() || keys_.empty()) return false;
  return !last_tick_ || std::ranges::any_of(keys_, [](const auto& entry) { return !entry.second.last_stamp; });
}

}  // namespace model
