#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include <seriate/detail/support/hints.hpp>
#include <seriate/types/time.hpp>

namespace seriate::detail {

/// The stretches of event time in which a keyed stream has ended sessions. It has forgotten those keys, so an event in
/// one may be the rest of a session that has left. One stretch would not do: if the stream's clock was ever wrong, it
/// would cover all the time in between.
struct ended_times {
  struct stretch {
    ticks first = 0;
    ticks last = 0;
  };

  std::vector<stretch> all;    // In order, and apart.
  stretch hole{0, last_tick};  // The times after the stretch that grew last, up to the next.

  bool contains(ticks time) const noexcept {
    return std::ranges::any_of(all, [&](const stretch& each) { return each.first <= time && time <= each.last; });
  }

  /// Makes the next `add` unable to throw.
  void reserve() { all.reserve(most + 1); }

  void add(stretch fresh) {
    auto place = std::ranges::lower_bound(all, sub_ticks(fresh.first, 1), {}, &stretch::last);
    if (place == all.end() || place->first > add_ticks(fresh.last, 1)) place = all.insert(place, fresh);
    *place = {lesser(place->first, fresh.first), greater(place->last, fresh.last)};
    while (place + 1 != all.end() && place[1].first <= add_ticks(place->last, 1)) join_next(place);
    hole = {add_ticks(place->last, 1), place + 1 == all.end() ? last_tick : place[1].first - 1};
    if (all.size() <= most) return;

    // Sparse traffic leaves many. The narrowest hole is closed, but never the one that time is in.
    const auto width = [&](auto each) { return each == place ? last_tick : each[1].first - each->last; };
    auto narrowest = all.begin();
    for (auto each = all.begin(); each + 1 != all.end(); ++each)
      narrowest = width(each) < width(narrowest) ? each : narrowest;
    join_next(narrowest);
  }

 private:
  static constexpr std::size_t most = 8;

  void join_next(std::vector<stretch>::iterator place) noexcept {
    place->last = greater(place->last, place[1].last);
    all.erase(place + 1);
  }
};

}  // namespace seriate::detail
