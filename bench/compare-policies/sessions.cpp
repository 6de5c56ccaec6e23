#include "sessions.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include <seriate/evict/built_in.hpp>

namespace seriate::compare {

sorted_trace::sorted_trace(const trace& replayed) : events_{replayed.events}, order_(events_.size()) {
  std::iota(order_.begin(), order_.end(), 0U);
  std::ranges::sort(order_, {}, [&](std::uint32_t i) { return std::pair{events_[i].key, events_[i].time}; });
}

duration sorted_trace::suggest_gap() const {
  std::vector<duration> pauses;
  for (std::size_t i = 1; i < order_.size(); ++i) {
    const arrival& before = events_[order_[i - 1]];
    const arrival& event = events_[order_[i]];
    if (event.key == before.key && event.time != before.time) pauses.push_back(between(before.time, event.time));
  }
  return pauses.empty() ? std::chrono::seconds{1} : round_up(quantile(pauses, 0.95));
}

true_sessions sorted_trace::cut(const policy& exact) const {
  const auto are_apart = [&](instant earlier, instant later) {
    return between(earlier, later) > exact.inactivity.value_or(duration::max()) ||
           (exact.window && later > evict::window{*exact.window}.deadline(earlier, earlier));
  };
  true_sessions found;
  found.of_event.resize(events_.size());
  const arrival* before = nullptr;
  instant start;
  for (const std::uint32_t index : order_) {
    const arrival& event = events_[index];
    if (before == nullptr || event.key != before->key || are_apart(before->time, event.time)) {
      found.sizes.emplace_back();
      found.lengths.emplace_back();
      start = event.time;
    }
    found.of_event[index] = static_cast<std::uint32_t>(found.sizes.size() - 1);
    ++found.sizes.back();
    found.lengths.back() = between(start, event.time);
    before = &event;
  }
  return found;
}

}  // namespace seriate::compare
