#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include <seriate/detail/support/hints.hpp>
#include <seriate/detail/time/rules.hpp>

namespace seriate::detail {

/// The stretches of event time in which a keyed stream has ended sessions. It has forgotten those keys, so an event in
/// one may be the rest of a session that has left. One stretch would not do: if the stream's clock was ever wrong, it
/// would cover all the time in between.
struct ended_times {
  struct stretch {
    ticks first = 0;
    ticks last = 0;
    ticks key = 0;  // Of one that holds for a single key: its hash.
  };

  std::vector<stretch> all;    // In order, and apart.
  stretch hole{0, last_tick};  // The times after the stretch that grew last, up to the next.

  /// Among too few keys to tell whose clock is right, a stretch holds only for the key that has ended it.
  std::vector<stretch> own;
  ticks own_until = 0;

  /// Whether no stretch has this time, though it may err and say no.
  SERIATE_INLINE bool is_clear(ticks time) const noexcept {
    return time >= hole.first && time <= hole.last && (time > own_until || !has_own(time, std::nullopt));
  }

  /// Of this key, or of any.
  SERIATE_NOINLINE bool has_own(ticks time, std::optional<ticks> key) const noexcept {
    return std::ranges::any_of(own, [&](const stretch& each) {
      return each.first <= time && time <= each.last && each.key == key.value_or(each.key);
    });
  }

  SERIATE_NOINLINE void add_own(stretch fresh) {
    own_until = greater(own_until, fresh.last);
    for (stretch& each : own) {
      if (each.key != fresh.key || fresh.first > each.last || fresh.last < each.first) continue;
      each = {lesser(each.first, fresh.first), greater(each.last, fresh.last), each.key};
      return;
    }
    if (own.size() == most_own) own.erase(own.begin());
    own.push_back(fresh);
  }

  bool contains(ticks time) const noexcept {
    const std::size_t place = first_reaching(time);
    return place != all.size() && all[place].first <= time;
  }

  /// Makes the next `add`, or `add_own`, unable to throw.
  void reserve(bool is_own) {
    all.reserve(most + 1);
    if (is_own) own.reserve(most_own);
  }

  void add(stretch fresh) {
    const std::size_t place = first_reaching(sub_ticks(fresh.first, 1));
    if (place == all.size() || all[place].first > add_ticks(fresh.last, 1)) {
      all.push_back(fresh);
      for (std::size_t each = all.size() - 1; each != place; --each) all[each] = std::exchange(all[each - 1], fresh);
    }
    stretch& grown = all[place];
    grown = {lesser(grown.first, fresh.first), greater(grown.last, fresh.last)};
    while (place + 1 != all.size() && all[place + 1].first <= add_ticks(grown.last, 1)) join_next(place);
    hole = {add_ticks(grown.last, 1), place + 1 == all.size() ? last_tick : all[place + 1].first - 1};
    if (all.size() <= most) return;

    // Sparse traffic leaves many. The narrowest hole is closed, but never the one that time is in.
    const auto width = [&](std::size_t each) {
      return each == place ? last_tick : all[each + 1].first - all[each].last;
    };
    std::size_t narrowest = 0;
    for (std::size_t each = 0; each + 1 != all.size(); ++each)
      narrowest = width(each) < width(narrowest) ? each : narrowest;
    join_next(narrowest);
  }

 private:
  static constexpr std::size_t most = 8;
  static constexpr std::size_t most_own =
      8 * round_size;  // Well beyond the three rounds by which the watermark trails.

  std::size_t first_reaching(ticks time) const noexcept {
    std::size_t place = 0;
    while (place != all.size() && all[place].last < time) ++place;
    return place;
  }

  void join_next(std::size_t place) noexcept {
    all[place].last = greater(all[place].last, all[place + 1].last);
    for (++place; place + 1 != all.size(); ++place) all[place] = all[place + 1];
    all.pop_back();
  }
};

}  // namespace seriate::detail
