#include "story.hpp"

#include <algorithm>
#include <utility>

namespace rig {
namespace {

/// Stable. Clang warns of what the standard library's stable sort calls.
template <class Item, class Key>
void sort_by(std::vector<Item>& items, Key Item::* key) {
  std::vector<std::pair<Key, std::size_t>> order;
  order.reserve(items.size());
  for (const Item& item : items) order.emplace_back(item.*key, order.size());
  std::ranges::sort(order);
  const std::vector<Item> unsorted = items;
  std::ranges::transform(order, items.begin(), [&](const auto& place) { return unsorted[place.second]; });
}

}  // namespace

arrival& story::add(span at, std::int64_t key, span time, bool honest) {
  const event what{.key = key, .time = epoch + time, .id = static_cast<std::int32_t>(arrivals.size())};
  return arrivals.emplace_back(arrival{.at = at, .what = what, .honest = honest});
}

void story::sessions(span between, span from, span until, std::uint64_t key_count) {
  const std::int64_t first_key = keys_ + 1;
  keys_ += static_cast<std::int64_t>(key_count);
  for (span start = from; start < until; start += 1ms + below(2 * between)) {
    const std::int64_t key =
        key_count == 0 ? new_key() : first_key + static_cast<std::int64_t>(dice_->below(key_count));
    span time = start;
    for (auto left = 4 + dice_->below(5); left > 0; --left) {
      happen(key, time);
      time += 1ms + below(dice_->one_in(8) ? gap_ * 9 / 10 : gap_ / 60);
    }
  }
}

std::int64_t story::device(span from, int count, span spacing, span error, span arrival_spacing,
                           seriate::source_id source) {
  const std::int64_t key = new_key();
  for (int i = 0; i < count; ++i)
    add(from + i * arrival_spacing, key, from + error + i * spacing, false).source = source;
  return key;
}

period story::hold_up(period outage) {
  constexpr int speed = 50;
  sort();
  for (arrival& each : arrivals) {
    if (each.at >= outage.from) each.at = std::max(each.at, outage.until + (each.at - outage.from) / speed);
  }
  return {outage.from, outage.from + (outage.until - outage.from) * speed / (speed - 1) + 1ms};
}

void story::sort() { sort_by(arrivals, &arrival::at); }

std::size_t story::busiest(span window) const {
  std::size_t most = 0;
  for (std::size_t first = 0, last = 0; last < arrivals.size(); ++last) {
    while (arrivals[last].at - arrivals[first].at > window) ++first;
    most = std::max(most, last - first + 1);
  }
  return most;
}

namespace {

class driver {
 public:
  driver(const story& told, const settings& chosen, const driving& how, model::trial& dice)
      : told_(told), how_(how), dice_(dice), stream_(make_subject(chosen)), sources_(told.sources) {
    for (auto* each : {&arrived_, &result_.event_waits, &result_.session_waits, &result_.left_at})
      each->resize(told.arrivals.size());
    for (const arrival& each : told.arrivals) {
      arrived_[index(each.what.id)] = each.at;
      sources_[each.source].unread.push_back(each.what.time);
    }
    for (const auto& [number, life] : told.lives) sources_[number].life = life;
    add_sources();
    for (source& each : sources_) {
      std::ranges::reverse(each.unread);
      for (std::size_t i = 1; i < each.unread.size(); ++i)
        each.unread[i] = std::min(each.unread[i], each.unread[i - 1]);
      if (how.style == loop::replay && each.unread.empty()) finish(each);
    }
    stream_->work_limit = how.work_limit;
    stream_->out.on_session = [this](std::span<const event> events, bool stragglers) {
      note_session(events, stragglers);
    };
    stream_->out.on_clock = [this](std::int64_t key, span offset) { result_.clocks[key] = offset; };
    stream_->out.on_late = [this](const event& e) { result_.late.push_back(e); };
    stream_->out.on_event = [this](const event& e) {
      result_.released.push_back(e);
      result_.event_waits[index(e.id)] = now_ - arrived_[index(e.id)];
      result_.left_at[index(e.id)] = now_;
    };
  }

  outcome run(span afterwards) {
    for (auto next = told_.arrivals.begin(); next != told_.arrivals.end();) {
      tick_until(next->at);
      next = push_some(next);
      if (++pushes_ % 97 == 0) stream_->visit_clocks();
      if (how_.pause_every != 0 && pushes_ % how_.pause_every == 0) pause();
      result_.peak = std::max(result_.peak, stream_->size());
    }
    const span end = now_ + afterwards;
    tick_until(end);
    result_.flushed_at = now_ = end;
    stream_->flush();
    return std::move(result_);
  }

 private:
  using position = std::vector<arrival>::const_iterator;

  struct source {
    period life{span::min(), forever};  // It is empty once the source has finished.
    std::optional<seriate::source_id> id;
    std::vector<instant> unread;  // For each event, last first, the earliest time from that event on.
  };

  void add_sources() {
    for (source& each : sources_) {
      if (!each.id && now_ >= each.life.from) each.id = stream_->add_source();
    }
  }

  void finish(source& ended) {
    if (ended.id) stream_->finish(*ended.id);
    ended = {.life = {}, .id = {}, .unread = {}};
  }

  void update_sources() {
    if (told_.lives.empty()) return;
    add_sources();
    for (source& each : sources_) {
      if (now_ >= each.life.until && each.unread.empty()) finish(each);
    }
  }

  /// A live loop reads only what has come within a moment, and before its next tick.
  position push_some(position next) {
    const std::size_t number = next->source;
    const span until = how_.style == loop::replay ? forever : std::min(next->at + 100ms, next_poll_ - 1ms);
    batch_.clear();
    do {
      batch_.push_back(next->what);
      now_ = next->at;
      ++next;
    } while (next != told_.arrivals.end() && batch_.size() < how_.batch && next->source == number && next->at <= until);
    update_sources();
    source& from = sources_[number];
    model::check(from.id.has_value(), "the story's events come while their source is there");
    if (from.id) stream_->push(*from.id, batch_);
    has_read_ = true;
    from.unread.resize(from.unread.size() - batch_.size());
    if (how_.tells_progress) tell_progress();
    if (how_.finishes_sources && from.unread.empty()) finish(from);
    if (how_.style == loop::hasty) stream_->tick(now_);
    return next;
  }

  void tell_progress() {
    for (const source& each : sources_) {
      if (each.id) stream_->reached(*each.id, each.unread.empty() ? instant::max() : each.unread.back());
    }
  }

  void pause() {
    if (how_.style != loop::replay) tick();
    if (how_.reloads) stream_->reload();
    if (how_.style != loop::replay) stream_->tick(now_);
  }

  void report_sources() {
    update_sources();
    for (const source& each : sources_) {
      if (each.id) told_.behind.contains(now_) ? stream_->fell_behind(*each.id) : stream_->caught_up(*each.id);
    }
  }

  void tick() {
    if (how_.style != loop::busy || !std::exchange(has_read_, false)) report_sources();
    stream_->tick(now_);
    ++result_.ticks;
  }

  void tick_until(span end) {
    if (how_.style == loop::on_demand || how_.style == loop::hasty) {
      sleep_until(end);
      return;
    }
    while (how_.style != loop::replay && next_poll_ <= end) {
      now_ = next_poll_;
      tick();
      next_poll_ += how_.style == loop::erratic ? span(1 + dice_.below(1000)) : 1s;
    }
  }

  /// It wakes at `next_tick()`, and when its sources fall behind or catch up.
  void sleep_until(span end) {
    next_poll_ = forever;
    if (end == now_) return;
    if (how_.style == loop::hasty) now_ += 1ms;
    report_sources();
    for (int stalls = 0;; tick()) {
      span due = stream_->next_tick().value_or(forever);
      for (const span change : {told_.behind.from, told_.behind.until}) {
        if (change > now_) due = std::min(due, change);
      }
      if (due > end) return;
      stalls = due > now_ ? 0 : stalls + 1;
      model::check(stalls < 100, "next_tick() moves on");
      now_ = std::max(now_, due);
    }
  }

  void note_session(std::span<const event> events, bool had_stragglers) {
    model::check(std::ranges::is_sorted(events, {}, &event::time), "a session is in order");
    auto& numbers = result_.sessions[events.front().key].emplace_back();
    span last = span::min();
    for (const event& e : events) {
      numbers.push_back(e.id);
      last = std::max(last, arrived_[index(e.id)]);
      result_.left_at[index(e.id)] = now_;
    }
    for (const event& e : events) result_.session_waits[index(e.id)] = now_ - last;
    if (had_stragglers) result_.stragglers.insert(events.front().id);
  }

  const story& told_;
  driving how_;
  model::trial& dice_;
  std::unique_ptr<subject> stream_;
  std::vector<source> sources_;
  std::vector<span> arrived_;
  std::vector<event> batch_;
  span now_{};
  span next_poll_{};
  bool has_read_ = false;
  std::size_t pushes_ = 0;
  outcome result_;
};

}  // namespace

outcome drive(const story& told, const settings& chosen, const driving& how, model::trial& dice) {
  return driver(told, chosen, how, dice).run(3 * (chosen.gap + chosen.delay + idle_after));
}

std::map<std::int64_t, cuts> true_sessions(const story& told, const settings& chosen) {
  std::map<std::int64_t, std::vector<event>> by_key;
  for (const arrival& each : told.arrivals) by_key[each.what.key].push_back(each.what);
  std::map<std::int64_t, cuts> sessions;
  for (auto& [key, events] : by_key) {
    sort_by(events, &event::time);
    cuts& own = sessions[key];
    instant first;
    const event* last = nullptr;
    for (const event& e : events) {
      if (last == nullptr || e.time - last->time > chosen.gap || e.time - first > chosen.max_age ||
          own.back().size() == chosen.max_events || (chosen.has_rules() && last->is_last != 0) ||
          (chosen.has_windows() && window_of(e.time, chosen.gap) != window_of(first, chosen.gap))) {
        own.emplace_back();
        first = e.time;
      }
      own.back().push_back(e.id);
      last = &e;
    }
  }
  return sessions;
}

}  // namespace rig
