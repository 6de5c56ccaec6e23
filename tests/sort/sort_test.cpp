// The sorter beside a plain stable sort, and the heap beside std::set.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <set>
#include <stdexcept>
#include <tuple>
#include <vector>

#include <gtest/gtest.h>

#include <seriate/detail/sort/event_heap.hpp>
#include <seriate/detail/sort/event_sorter.hpp>
#include <seriate/types/functors.hpp>

#include "model/scarce_memory.hpp"
#include "model/seeded.hpp"

namespace {

using model::check;

struct event {
  std::uint64_t time;
  std::uint32_t rank;
  std::uint32_t arrival;

  bool operator==(const event&) const = default;
};

using allocator = std::pmr::polymorphic_allocator<event>;

struct by_rank {
  bool operator()(const event& a, const event& b) const {
    if (a.rank == UINT32_MAX) throw std::runtime_error("this rank can't be compared");
    return a.rank < b.rank;
  }
};

template <class Compare>
using order = seriate::detail::event_order<event, seriate::member<&event::time>, Compare>;

template <class Compare>
using sorter = seriate::detail::event_sorter<event, order<Compare>, allocator>;

/// Clusters within clusters, so that the leading bits of the times often decide nothing.
std::vector<event> draw_events(model::trial& dice) {
  std::vector<event> events(1 + dice.below(dice.pick<std::uint64_t>({9, 45, 250, 6'000})));
  const auto coarse = static_cast<unsigned>(dice.below(62));
  const auto fine = dice.pick<std::uint64_t>({0, 3, 1'000, UINT64_MAX});
  const auto rise = dice.pick<std::uint64_t>({0, 0, 500});
  const auto clusters = dice.pick<std::uint64_t>({1, 4});
  const auto ranks = dice.pick<std::uint64_t>({2, 1'000'000});
  for (std::uint32_t i = 0; i < events.size(); ++i) {
    events[i] = {(dice.below(clusters) << coarse) + dice.up_to(fine) + rise * i,
                 static_cast<std::uint32_t>(dice.below(ranks)), i};
  }
  if (dice.one_in(8)) std::ranges::reverse(events);
  if (dice.one_in(3)) {
    std::ranges::sort(events, {}, &event::time);
    for (auto stragglers = dice.up_to(events.size() / 6); stragglers > 0; --stragglers) {
      const std::size_t late = dice.below(events.size());
      events[late].time = events[dice.up_to(late)].time;
    }
  }
  if (dice.one_in(4)) {
    // Each is near its place, or only those before some point are.
    std::ranges::sort(events, {}, &event::time);
    const std::size_t calm_until = dice.one_in(2) ? events.size() : dice.up_to(events.size());
    for (std::size_t i = 0; i < events.size(); ++i) {
      const std::size_t reach = i < calm_until ? 4 : 40;
      if (dice.one_in(4)) std::swap(events[i], events[i - dice.up_to(std::min(i, reach))]);
    }
  }
  for (std::uint32_t i = 0; i < events.size(); ++i) events[i].arrival = i;
  return events;
}

template <class Compare>
void compare_with_stable_sort(model::trial& dice) {
  std::vector<event> events = draw_events(dice);
  std::vector<event> expected = events;
  std::ranges::sort(expected, {}, [](const event& each) {
    return std::tuple(each.time, order<Compare>::breaks_ties ? each.rank : 0, each.arrival);
  });
  std::vector<event> sorted(events.size());
  sorter<Compare>({}, {}).sort(events, sorted.data());
  check(sorted == expected, "the order is that of a stable sort");
}

TEST(event_sorter, is_stable) {
  EXPECT_EQ(model::first_failure(250, compare_with_stable_sort<seriate::arrival_order>), "");
}

TEST(event_sorter, is_stable_under_a_compare) {
  EXPECT_EQ(model::first_failure(250, compare_with_stable_sort<by_rank>), "");
}

TEST(event_sorter, sorts_many_dense_times_at_the_end_of_their_range) {
  for (const std::uint32_t count : {65'535U, 65'536U}) {
    for (const std::uint64_t ticks : {2U, 4'096U, 4'097U}) {
      std::vector<event> events(count);
      for (std::uint32_t i = 0; i < count; ++i) events[i] = {UINT64_MAX - i * std::uint64_t{7} % ticks, 0, i};
      std::vector<event> expected = events;
      std::ranges::sort(expected, {}, [](const event& each) { return std::pair(each.time, each.arrival); });
      std::vector<event> sorted(count);
      sorter<seriate::arrival_order>({}, {}).sort(events, sorted.data());
      EXPECT_TRUE(sorted == expected) << count << " events in " << ticks << " ticks";
    }
  }
}

TEST(event_sorter, moves_nothing_if_the_compare_throws) {
  for (const std::size_t count : {2U, 8U, 30U, 1'000U}) {
    std::vector<event> events(count, {7, UINT32_MAX, 1});
    std::vector<event> sorted(count);
    EXPECT_THROW(sorter<by_rank>({}, {}).sort(events, sorted.data()), std::runtime_error);
    EXPECT_EQ(sorted, std::vector<event>(count));
  }
}

TEST(event_sorter, keeps_no_large_scratch) {
  model::scarce_memory memory;
  sorter<seriate::arrival_order> tested({}, &memory);
  std::vector<event> events(100'000);
  for (std::uint32_t i = 0; i < events.size(); ++i) events[i].time = i * std::uint64_t{2'654'435'761} % 1'000'003;
  std::vector<event> sorted(events.size());
  tested.sort(events, sorted.data());
  EXPECT_TRUE(std::ranges::is_sorted(sorted, {}, &event::time));
  EXPECT_LE(memory.in_use(), 64U << 10);
}

TEST(event_heap, gives_the_least_first_and_its_memory_back) {
  const auto compare_with_a_set = [](model::trial& dice) {
    model::scarce_memory memory;
    seriate::detail::event_heap<event, order<by_rank>, allocator> heap({}, &memory);
    std::set<std::tuple<std::uint64_t, std::uint32_t, std::uint32_t>> held;
    std::uint32_t arrivals = 0;
    for (int phase = 0; phase < 6; ++phase) {
      for (const auto size = dice.up_to(dice.pick<std::uint64_t>({5, 20'000})); held.size() != size;) {
        if (held.empty() || dice.one_in(4) != (held.size() < size)) {
          event fresh{dice.below(100), static_cast<std::uint32_t>(dice.below(10)), ++arrivals};
          held.emplace(fresh.time, fresh.rank, fresh.arrival);
          heap.push(fresh, arrivals);
        } else {
          event least{};
          heap.pop_to(&least);
          check(std::tuple(least.time, least.rank, least.arrival) == *held.begin(), "the least leaves first");
          held.erase(held.begin());
        }
      }
      check(memory.in_use() <= 2 * (sizeof(event) + 8) * held.size() + (40U << 10), "memory follows the size");
    }
  };
  EXPECT_EQ(model::first_failure(3, compare_with_a_set), "");
}

}  // namespace
