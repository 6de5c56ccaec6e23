// A loop in which each item waits for memory several times, one address leading to the next.
//
// Each wait gets a *stage*, which reads what the stage before has prefetched, and prefetches for the one after. The
// stages take turns, each some items behind the one before, so memory works while the last stage computes. Whole passes
// would leave it idle then, and ask for more than it can do at once in the others.
#pragma once

#include <cstddef>
#include <span>

#include <seriate/detail/support/hints.hpp>

namespace seriate::detail {

/// So many items take about as long as one read from memory.
inline constexpr std::size_t stage_lead = 48;

/// Calls each of the `early` stages, and then `last`, with each item.
template <class Item, class... Early>
SERIATE_INLINE void run_in_stages(std::span<Item> items, auto&& last, Early&&... early) {
  constexpr std::size_t longest_lead = sizeof...(Early) * stage_lead;
  const auto for_each_stage = [&](auto run) SERIATE_INLINE_LAMBDA {
    std::size_t lead = longest_lead + stage_lead;
    (run(early, lead -= stage_lead), ...);
  };
  // The early stages take a pass of their own to get ahead at the start, and another to finish near the end.
  Item* const first = items.data();
  Item* const end = first + items.size();
  Item* const steady_end = end - lesser(longest_lead, items.size());
  for (Item* at = first; at != end;) {
    const bool is_steady = at < steady_end;
    for_each_stage([&](auto& stage, std::size_t lead) SERIATE_INLINE_LAMBDA {
      Item* const until = is_steady ? at + lead : end;
      for (Item* each = at == first ? at : at + lead; each != until; ++each) stage(*each);
    });
    do {
      if (at < steady_end) [[likely]] {
        for_each_stage([&](auto& stage, std::size_t lead) SERIATE_INLINE_LAMBDA { stage(at[lead]); });
      }
      last(*at);
    } while (++at != (is_steady ? steady_end : end));
  }
}

}  // namespace seriate::detail
