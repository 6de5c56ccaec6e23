// Seeded random schedules, each compared step by step with a naive model. model/seeded.hpp says how to replay one.
#include <array>
#include <concepts>
#include <cstdint>
#include <memory_resource>
#include <set>
#include <span>
#include <tuple>

#include <gtest/gtest.h>

#include "model/reorder_schedule.hpp"

namespace model {
namespace {

template <class Schedule>
void check_small_and_large() {
  EXPECT_EQ(Schedule::check_seeds(100, 12), "");
  EXPECT_EQ(Schedule::check_seeds(12, 2000), "");
}

TEST(reorder_buffer_model, signed_times) { check_small_and_large<plain_reordering<std::int64_t>>(); }
TEST(reorder_buffer_model, small_times_and_a_compare) {
  check_small_and_large<plain_reordering<std::uint8_t, by_rank>>();
}
/// So large that a few hundred of one time are too many to sort at once.
struct bulky_event : plain_event<std::uint16_t> {
  static bulky_event from(const record& r) { return {plain_event::from(r), {}}; }
  std::array<char, 1500> filling;
};

template <class Compare>
using bulky_reordering = reorder_schedule<bulky_event, Compare, std::pmr::polymorphic_allocator<bulky_event>>;

TEST(reorder_buffer_model, bulky_events) {
  EXPECT_EQ(bulky_reordering<seriate::arrival_order>::check_seeds(12, 1000), "");
}
TEST(reorder_buffer_model, bulky_events_and_a_compare) {
  EXPECT_EQ(bulky_reordering<by_rank>::check_seeds(12, 1000), "");
}
TEST(reorder_buffer_model, owning_events) { check_small_and_large<owning_reordering<std::uint64_t>>(); }
TEST(reorder_buffer_model, chrono_times_and_a_compare) { check_small_and_large<owning_reordering<instant, by_rank>>(); }

struct ranked {
  std::uint64_t time;
  std::uint32_t rank;
  std::uint32_t arrival;
};

/// So many events that a call with a work limit stops in the middle of splitting a slot, while more arrive.
template <class Compare>
void run_a_crowd(trial& dice) {
  auto buffer = seriate::make_reorder_buffer<ranked>(seriate::member<&ranked::time>{}, Compare{});
  const auto ranks = std::same_as<Compare, seriate::arrival_order> ? 1U : 3U;
  const auto spread = dice.pick<std::uint64_t>({2, 50, 100'000, std::uint64_t{1} << 40});
  std::set<std::tuple<std::uint64_t, std::uint32_t, std::uint32_t>> held;
  std::uint32_t arrivals = 0;
  const auto push = [&](std::uint64_t count, std::uint64_t reach) {
    for (; count != 0; --count) {
      const ranked fresh{buffer.watermark() + dice.up_to(reach), static_cast<std::uint32_t>(dice.below(ranks)),
                         ++arrivals};
      check(buffer.push(fresh) == seriate::push_result::accepted, "an event from the watermark on is accepted");
      held.emplace(fresh.time, fresh.rank, fresh.arrival);
    }
  };
  const auto receive = [&](std::span<ranked> events) {
    for (const ranked& each : events) {
      check(std::tuple(each.time, each.rank, each.arrival) == *held.begin(), "the oldest leaves first");
      held.erase(held.begin());
    }
  };
  push(dice.pick<std::uint64_t>({10'000, 40'000}), spread);
  for (int step = 0; step < 200; ++step) {
    push(dice.below(30), dice.pick<std::uint64_t>({0, spread / 50, spread}));
    if (dice.one_in(100)) buffer.shrink_to_fit();
    const auto limit = dice.pick<std::size_t>({1, 200});
    if (dice.one_in(4)) {
      buffer.flush(receive, limit);
    } else if (!buffer.advance(buffer.watermark() + dice.up_to(spread / 500 + dice.one_in(40)), receive, limit).more) {
      check(held.empty() || std::get<0>(*held.begin()) >= buffer.watermark(), "all that is due has left");
    }
  }
  buffer.flush(receive);
  check(held.empty(), "every event leaves");
}

TEST(reorder_buffer_model, a_crowd_in_small_slices) {
  using by_field = decltype([](const ranked& a, const ranked& b) { return a.rank < b.rank; });
  EXPECT_EQ(first_failure(8, run_a_crowd<seriate::arrival_order>), "");
  EXPECT_EQ(first_failure(8, run_a_crowd<by_field>), "");
}

}  // namespace
}  // namespace model
