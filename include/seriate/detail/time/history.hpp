#pragma once

#include <cstddef>
#include <vector>

#include <seriate/detail/support/hints.hpp>
#include <seriate/types/time.hpp>

namespace seriate::detail {

/// A table from moments to entries. An entry serves the moments after those of the one before, up to its `until`.
template <class Entry>
struct history {
  std::vector<Entry> entries;
  ticks kept = 0;  // How many were left by the last thinning.

  /// Null for a moment that is later than all.
  SERIATE_INLINE const Entry* find(ticks moment) const noexcept {
    if (entries.empty() || moment > entries.back().until) return nullptr;
    // Each entry has at least one moment, and the recent ones seldom have more.
    const auto age = static_cast<std::size_t>(lesser<ticks>(entries.back().until - moment, entries.size() - 1));
    const Entry* first = &entries.back() - age;
    if (first->until >= moment) return first;
    for (std::size_t count = age; count > 1; count -= count / 2)
      first += first[count / 2].until < moment ? count / 2 : 0;
    return first + 1;
  }

  /// Each time that it has doubled, it calls `absorb(before, entry, next)` for each entry, oldest first. That returns
  /// true if it has made `next` serve for `entry` too.
  void add(const Entry& fresh, auto absorb) {
    constexpr std::size_t short_enough = 256;
    entries.push_back(fresh);
    if (entries.size() < short_enough || entries.size() / 2 < kept) return;
    Entry* last = entries.data();
    for (Entry* each = last + 1; each != &entries.back(); ++each) {
      if (!absorb(*last, *each, each[1])) *++last = *each;
    }
    *++last = entries.back();
    while (&entries.back() != last) entries.pop_back();
    kept = entries.size();
  }
};

}  // namespace seriate::detail
