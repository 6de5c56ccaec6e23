// The rules for a run of numbers, written plainly. Its numbers start at 0 and never wrap, and it knows of no strays.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <seriate/types/sequence.hpp>

namespace model {

class naive_sequence {
 public:
  using number = std::int64_t;
  using ranges = std::vector<std::pair<number, number>>;  // first and end

  struct event {
    number first, count;
    std::uint32_t id;
  };

  static std::string delivery_text(std::uint32_t id, std::uint64_t overlap) {
    return '#' + std::to_string(id) + '+' + std::to_string(overlap) + ' ';
  }

  static std::string gap_text(number first, number count, seriate::gap_reason reason) {
    return (reason == seriate::gap_reason::lost ? "lost:" : "skipped:") + std::to_string(first) + 'x' +
           std::to_string(count) + ' ';
  }

  bool is_covered(const event& e) const {
    return std::any_of(held.begin(), held.upper_bound(e.first),
                       [&](const auto& each) { return each.first + each.second.count >= e.first + e.count; });
  }

  /// How many gaps have been given up since the last that the event lies in or before.
  std::size_t gaps_since(const event& e) const {
    return static_cast<std::size_t>(std::ranges::count_if(given_up, [&](auto gap) { return gap.first > e.first; }));
  }

  bool was_delivered(const event& e) const {
    const auto meets = [&](auto gap) { return gap.first < e.first + e.count && e.first < gap.second; };
    return e.first >= 0 && std::ranges::none_of(given_up, meets);
  }

  void accept(const event& e) {
    known = std::max(known, e.first + e.count);
    if (e.first <= next) {
      deliver(e);
      release();
    } else {
      held.emplace(e.first, e);
    }
  }

  void give_up_to(number end, seriate::gap_reason reason) {
    while (next < end) {
      const number resumes = held.empty() ? end : std::min(end, held.begin()->first);
      out += gap_text(next, resumes - next, reason);
      given_up.emplace_back(next, resumes);
      next = resumes;
      release();
    }
    known = std::max(known, next);
  }

  void tick(std::int64_t now, std::int64_t max_wait) {
    ticks.emplace_back(now, known);
    number expired = next;
    for (const auto& [then, known_then] : ticks) {
      if (now - then >= max_wait) expired = std::max(expired, known_then);
    }
    give_up_to(expired, seriate::gap_reason::lost);
    std::erase_if(ticks, [&](auto each) { return each.second <= next; });
  }

  /// When the first hole was first seen by a tick.
  std::optional<std::int64_t> waiting_since() const {
    const auto first = std::ranges::find_if(ticks, [&](auto each) { return each.second > next; });
    return first == ticks.end() ? std::nullopt : std::optional(first->first);
  }

  ranges holes_from(number from) const {
    ranges found;
    from = std::max(from, next);
    for (const auto& [first, e] : held) {
      if (first > from) found.emplace_back(from, first);
      from = std::max(from, first + e.count);
    }
    if (known > from) found.emplace_back(from, known);
    return found;
  }

  number next = 0, known = 0;
  std::multimap<number, event> held;
  ranges given_up;
  std::vector<std::pair<std::int64_t, number>> ticks;  // each one's time, and what was known then
  std::string out;

 private:
  void deliver(const event& e) {
    if (e.first + e.count <= next) return;
    out += delivery_text(e.id, static_cast<std::uint64_t>(next - e.first));
    next = e.first + e.count;
  }

  void release() {
    for (; !held.empty() && held.begin()->first <= next; held.erase(held.begin())) deliver(held.begin()->second);
  }
};

}  // namespace model
