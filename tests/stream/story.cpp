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
  driver(const story& told, const settings& chosen, const driving& how)
      : told_(told), how_(how), stream_(make_subject(chosen)), arrived_(told.arrivals.size()), unread_(told.sources) {
    result_.event_waits.resize(arrived_.size());
    result_.session_waits.resize(arrived_.size());
    for (const arrival& each : told.arrivals) {
      arrived_[index(each.what)] = each.at;
      ++unread_[each.source];
    }
    for (std::size_t source = 0; source < told.sources; ++source) stream_->add_source();
    for (std::size_t source = 0; source < told.sources; ++source) {
      if (how.style == loop::replay && unread_[source] == 0) stream_->finish(source);
    }
    stream_->work_limit = how.work_limit;
    stream_->out.on_session = [this](std::span<const event> events, bool stragglers) {
      note_session(events, stragglers);
    };
    stream_->out.on_clock = [this](std::int64_t key, span offset) { result_.clocks[key] = offset; };
    stream_->out.on_late = [this](const event& e) { result_.late.push_back(e); };
    stream_->out.on_event = [this](const event& e) {
      result_.released.push_back(e);
      result_.event_waits[index(e)] = now_ - arrived_[index(e)];
    };
  }

  outcome run(span afterwards, model::trial& dice) {
    for (auto next = told_.arrivals.begin(); next != told_.arrivals.end();) {
      tick_until(next->at);
      next = push_some(next);
      if (how_.reload_one_in != 0 && dice.one_in(how_.reload_one_in)) reload();
      if (++pushes_ % 97 == 0) stream_->visit_clocks();
      result_.peak = std::max(result_.peak, stream_->size());
    }
    tick_until(now_ + afterwards);
    now_ += afterwards;
    stream_->flush();
    return std::move(result_);
  }

 private:
  using position = std::vector<arrival>::const_iterator;

  static std::size_t index(const event& e) { return static_cast<std::size_t>(e.id); }

  /// A live loop reads only what has come within a moment, and before its next tick.
  position push_some(position next) {
    const seriate::source_id source = next->source;
    const span until = how_.style == loop::replay ? forever : std::min(next->at + 100ms, next_poll_ - 1ms);
    batch_.clear();
    do {
      batch_.push_back(next->what);
      now_ = next->at;
      ++next;
    } while (next != told_.arrivals.end() && batch_.size() < how_.batch && next->source == source && next->at <= until);
    stream_->push(source, batch_);
    has_read_ = true;
    unread_[source] -= batch_.size();
    if (how_.finishes_sources && unread_[source] == 0) stream_->finish(source);
    return next;
  }

  void reload() {
    if (how_.style != loop::replay) tick();
    stream_->reload();
    if (how_.style != loop::replay) tick();
  }

  void catch_up() {
    for (std::size_t source = 0; source < told_.sources; ++source) stream_->caught_up(source);
  }

  void tick() {
    if (how_.style != loop::busy || !std::exchange(has_read_, false)) catch_up();
    stream_->tick(now_);
    ++result_.ticks;
  }

  void tick_until(span end) {
    for (; (how_.style == loop::polling || how_.style == loop::busy) && next_poll_ <= end; next_poll_ += 1s) {
      now_ = next_poll_;
      tick();
    }
    if (how_.style != loop::on_demand) return;
    next_poll_ = forever;
    if (end == now_) return;
    catch_up();
    int stalls = 0;
    for (auto due = stream_->next_tick(); due && *due <= end; due = stream_->next_tick()) {
      stalls = *due > now_ ? 0 : stalls + 1;
      model::check(stalls < 100, "next_tick() moves on");
      now_ = std::max(now_, *due);
      tick();
    }
  }

  void note_session(std::span<const event> events, bool had_stragglers) {
    auto& numbers = result_.sessions[events.front().key].emplace_back();
    span last = span::min();
    for (const event& e : events) {
      numbers.push_back(e.id);
      last = std::max(last, arrived_[index(e)]);
    }
    for (const event& e : events) result_.session_waits[index(e)] = now_ - last;
    result_.stragglers += had_stragglers ? 1 : 0;
  }

  const story& told_;
  driving how_;
  std::unique_ptr<subject> stream_;
  std::vector<span> arrived_;
  std::vector<std::size_t> unread_;
  std::vector<event> batch_;
  span now_{};
  span next_poll_{};
  bool has_read_ = false;
  std::size_t pushes_ = 0;
  outcome result_;
};

}  // namespace

outcome drive(const story& told, const settings& chosen, const driving& how, model::trial& dice) {
  return driver(told, chosen, how).run(3 * (chosen.gap + chosen.delay + idle_after), dice);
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
          own.back().size() == chosen.max_events || last->is_last != 0) {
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
