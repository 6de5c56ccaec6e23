#include "state/history.hpp"

#include <span>

namespace validator {

bool history::remember(const session& judged) {
  reach_ = std::max(reach_, judged.reach);
  if (judged.ahead && sessions_.size() >= 8 * usual_size) {
    unkept_last_ = std::max(unkept_last_, judged.last);
    return false;
  }
  sessions_.push_back(judged);
  return true;
}

void history::tidy(instant watermark) {
  if (sessions_.size() < next_tidy_) return;
  const auto older =
      std::ranges::partition(sessions_, [&](const session& each) { return each.ahead && each.reach > watermark; });
  const auto first_forgotten = older.begin() + std::min<std::ptrdiff_t>(std::ssize(older), usual_size);
  std::ranges::nth_element(older, first_forgotten, std::greater(), &session::last);
  for (const session& each : std::span(first_forgotten, older.end())) forget(each.last, each.reach);
  sessions_.erase(first_forgotten, older.end());
  next_tidy_ = sessions_.size() + usual_size;
  index_.clear();
  indexed_ = 0;
}

void history::forget(instant last, instant reach) {
  forgotten_last_ = std::max(forgotten_last_, last);
  forgotten_reach_ = std::max(forgotten_reach_, reach);
  reach_ = std::max(reach_, reach);
}

history::relation history::recall(std::uint64_t client, instant time) const {
  using enum relation;
  if (time <= std::max(forgotten_last_, unkept_last_) && events.contains(client, time)) return judged;
  for (; indexed_ < sessions_.size(); ++indexed_) index_[sessions_[indexed_].client].push_back(indexed_);
  relation closest = time <= forgotten_reach_ ? after_cut : none;
  if (time <= forgotten_last_) closest = may_repeat;
  const auto known = index_.find(client);
  if (known == index_.end()) return closest;
  for (const std::size_t place : known->second) {
    const session& each = sessions_[place];
    if (time < each.first) closest = std::max(closest, earlier);
    if (time < each.first || time > each.reach) continue;
    const relation within = each.evicted ? may_repeat : judged;
    closest = std::max(closest, time > each.last ? after_cut : within);
  }
  return closest;
}

}  // namespace validator
