// The wheel, the lazy deadlines on it, and the timer wheel's records.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include <gtest/gtest.h>

#include <seriate/detail/timers/deadlines.hpp>
#include <seriate/detail/timers/timer_core.hpp>
#include <seriate/detail/timers/wheel.hpp>

#include "model/scarce_memory.hpp"
#include "model/seeded.hpp"
#include "model/timeline.hpp"

namespace {

using model::check;
using seriate::no_limit;
using seriate::detail::fate;
using seriate::detail::record_id;
using seriate::detail::ticks;
using seriate::detail::timer;
using allocator = std::pmr::polymorphic_allocator<timer>;

constexpr bool in_any_order = false;
constexpr bool oldest_first = true;

std::uint64_t looks = 0;

struct tick_of {
  ticks operator()(const timer& entry) const { return ++looks, entry.deadline; }
};

template <bool KeepsOrder>
struct subject {
  void insert(ticks tick) {
    wheel.insert(tick, [&](timer* place) { *place = {tick, ++last_id, 0}; });
  }

  void take_before(ticks until, std::size_t enough = no_limit, std::size_t effort = no_limit) {
    ticks reached = 0;
    const std::size_t before = out.size();
    wheel.take({until - 1, enough, wheel.most_at_once, 0}, out, reached, effort);
    for (const timer& taken : out.items().subspan(before)) check(taken.deadline <= reached, "it says how far it took");
  }

  model::scarce_memory memory;
  seriate::detail::wheel<timer, tick_of, KeepsOrder, allocator> wheel{&memory, {}};
  seriate::detail::fifo<timer, allocator> out{&memory};
  record_id last_id = 0;
};

template <bool KeepsOrder>
void compare_with_a_set(model::trial& dice) {
  subject<KeepsOrder> tested;
  std::set<std::pair<ticks, record_id>> held;
  model::timeline time(dice, UINT64_MAX, 100'000);
  const auto reach = dice.pick<ticks>({0, 3, 1'000, 1'000'000});
  for (int step = 0; step < 60; ++step) {
    for (auto count = dice.up_to(dice.one_in(10) ? 2'000 : 30); count > 0; --count) {
      const ticks tick = !KeepsOrder && dice.one_in(9) ? time.behind(reach) : time.ahead(reach);
      tested.insert(tick);
      held.emplace(tick, tested.last_id);
    }
    time.drift(reach / 8 + 1);
    while (tested.wheel.earliest() < time.now()) {
      const std::size_t effort = 1 + dice.below(dice.pick<std::size_t>({100, 5'000}));
      tested.take_before(time.now(), 1 + dice.below(300), effort);
      std::ranges::sort(tested.out.items(), {}, [](const timer& each) { return std::pair(each.deadline, each.id); });
      for (const timer& taken : tested.out) {
        const std::pair entry(taken.deadline, taken.id);
        check(!KeepsOrder || entry == *held.begin(), "the oldest entry is taken first");
        check(taken.deadline < time.now() && held.erase(entry) == 1, "what is taken is due, and was held");
      }
      tested.out.forget_all();
      if (dice.one_in(20)) break;  // So that entries also arrive while a split is unfinished.
    }
    check(held.empty() || held.begin()->first >= tested.wheel.earliest(), "no entry is before earliest()");
    model::check_equal(tested.wheel.size(), held.size(), "size()");
  }
}

TEST(wheel, takes_exactly_what_is_due) { EXPECT_EQ(model::first_failure(15, compare_with_a_set<in_any_order>), ""); }

TEST(wheel, takes_the_oldest_first) { EXPECT_EQ(model::first_failure(15, compare_with_a_set<oldest_first>), ""); }

TEST(wheel, a_jump_costs_what_is_due_and_not_its_length) {
  subject<oldest_first> tested;
  for (unsigned bit = 0; bit < 63; ++bit) tested.insert(ticks{1} << bit);
  looks = 0;
  tested.take_before(UINT64_MAX);
  EXPECT_EQ(tested.out.size(), 63U);
  EXPECT_LE(looks, 63U);
}

TEST(wheel, a_crowded_slot_is_dealt_out_once_however_many_digits_its_ticks_share) {
  constexpr ticks many = 70'000;
  for (const ticks spread : {ticks{1}, ticks{50}, ticks{5'000}}) {
    subject<oldest_first> tested;
    looks = 0;
    for (ticks i = 0; i < many; ++i) tested.insert((ticks{1} << 62) + i % spread);
    while (tested.wheel.earliest() <= ticks{1} << 62) {
      tested.take_before((ticks{1} << 62) + 1, 1);
      EXPECT_TRUE(std::ranges::is_sorted(tested.out.items(), {}, &timer::id));
      tested.out.forget_all();
    }
    EXPECT_LT(looks, 2 * many);
    EXPECT_EQ(tested.wheel.size(), many - many / spread);
  }
}

TEST(wheel, effort_bounds_a_split_and_equal_ticks_keep_their_order_through_it) {
  subject<oldest_first> tested;
  for (ticks i = 0; i < 50'000; ++i) tested.insert(1'000 + i % 50);
  while (tested.out.empty()) {
    looks = 0;
    tested.take_before(1'001, no_limit, 500);
    ASSERT_LT(looks, 600U);
    if (tested.out.empty()) tested.insert(1'000);
  }
  EXPECT_GT(tested.out.size(), 1'050U);
  EXPECT_EQ(tested.out.back().id, tested.last_id);
  EXPECT_TRUE(std::ranges::is_sorted(tested.out.items(), {}, &timer::id));
}

TEST(wheel, a_few_entries_take_a_few_kilobytes) {
  subject<in_any_order> tested;
  constexpr ticks start = ticks{1} << 60;
  for (ticks now = start; now < start + 5'000; ++now) {
    tested.insert(now + 20);
    tested.take_before(now);
    tested.out.forget_all();
  }
  EXPECT_LT(tested.memory.in_use(), 32U << 10);
}

TEST(wheel, sweeping_takes_small_steps_and_leaves_no_memory_behind) {
  constexpr std::size_t many = 200'000;
  for (const ticks spread : {ticks{1}, ticks{1} << 24}) {
    subject<in_any_order> tested;
    for (ticks i = 0; i < many; ++i) tested.insert(i * 2'654'435'761U % spread);
    std::size_t longest = 0;
    while (tested.wheel.size() > many / 1'000) {
      std::size_t seen = 0;
      tested.wheel.sweep(0, 64, [&](const timer& entry) { return ++seen, entry.id % 1'000 != 0; });
      longest = std::max(longest, seen);
    }
    EXPECT_LT(longest, 200U);
    EXPECT_LT(tested.memory.in_use(), 128U << 10);
    tested.wheel.for_each_span([](std::span<timer> kept) {
      for (const timer& entry : kept) ASSERT_EQ(entry.id % 1'000, 0U);
    });
  }
}

TEST(timer_records, hovering_at_half_full_does_not_search_them_again_and_again) {
  using records_type = seriate::detail::timer_records<int, std::allocator<int>>;
  records_type records({});
  std::vector<record_id> held;
  const auto acquire = [&] {
    const auto taken = records.take_any();
    taken.held->serial = 1;
    held.push_back(taken.id);
  };
  const auto release = [&] { records.release(held.back(), records[held.back()]), held.pop_back(); };
  while (held.size() < 50'000) acquire();
  int searches = 0;
  for (int round = 0; round < 100; ++round) {
    while (!records.is_sparse()) release();
    // A search takes the lowest free index. Otherwise the next is the last one freed, which is made the highest.
    const record_id highest = held.back();
    for (int i = 0; i < 2; ++i)
      records.release(held[held.size() - 2], records[held[held.size() - 2]]), held.erase(held.end() - 2);
    release();
    static_cast<void>(records.has_waited_to_shrink());
    acquire();
    searches += held.back() == highest ? 0 : 1;
    for (int i = 0; i < 200; ++i) acquire();
    std::sort(held.end() - 300, held.end());
  }
  EXPECT_EQ(searches, 1);
}

TEST(timer_core, an_observer_hears_of_a_timer_in_the_record_of_one_cancelled_before_it_came) {
  struct listener final : seriate::detail::record_observer {
    void abandoned() noexcept override {}
    void changed(record_id id) noexcept override { last = id; }

    record_id last = seriate::detail::no_record;
  } heard;
  seriate::detail::timer_core<int, int, std::allocator<int>> core({}, {});
  const seriate::timer_handle cancelled = core.schedule(10, 0);
  core.cancel(cancelled);
  EXPECT_EQ(core.size(), 0U);
  core.observer().set(&heard);
  EXPECT_EQ(core.schedule(20, 1).index, cancelled.index);
  EXPECT_EQ(heard.last, cancelled.index);
  EXPECT_EQ(core.size(), 1U);
}

class deadlines : public testing::Test {
 protected:
  static constexpr record_id many = 100'000;

  struct record {
    ticks deadline = 0;
    std::uint32_t generation = 0;
  };

  struct view {
    const deadlines* test;

    [[nodiscard]] std::size_t size() const { return test->live; }
    [[nodiscard]] bool is_current(const timer& armed) const {
      return ++looks, test->records[armed.id].generation == armed.generation;
    }
    [[nodiscard]] ticks deadline(record_id id) const { return test->records[id].deadline; }
    void prefetch(record_id /*id*/) const {}
  };

  void arm(record_id id, ticks deadline) {
    timers.arm({records[id].deadline = deadline, id, ++records[id].generation});
  }

  fate free(record_id id) {
    ++records[id].generation;
    --live;
    return fate::freed;
  }

  std::vector<record> records{many};
  std::size_t live = many;
  model::scarce_memory memory;
  seriate::detail::deadlines<view, allocator> timers{&memory, view{this}};
};

TEST_F(deadlines, effort_bounds_the_renewals_of_a_call_and_none_is_lost) {
  for (record_id id = 0; id < many; ++id) {
    arm(id, 60);
    records[id].deadline = 100 + id % 7;
  }
  for (bool stopped = true; stopped;) {
    std::size_t effort = 100;
    looks = 0;
    stopped = timers.fire(61, effort, [](record_id /*id*/) { return ADD_FAILURE() << "it is not due", fate::later; });
    ASSERT_LE(looks, 100U);
    ASSERT_TRUE(!stopped || effort == 0);
  }
  std::size_t effort = no_limit;
  EXPECT_FALSE(timers.fire(107, effort, [&](record_id id) { return free(id); }));
  EXPECT_EQ(live, 0U);
}

TEST_F(deadlines, each_record_fires_at_its_own_deadline) {
  for (record_id id = 0; id < many; ++id) arm(id, 1'000 + id / 16 + id * 7 % 50);
  for (ticks until = 900; live != 0; until += 3) {
    std::size_t effort = no_limit;
    timers.fire(until, effort, [&](record_id id) {
      EXPECT_TRUE(records[id].deadline < until && records[id].deadline + 3 >= until) << id;
      return free(id);
    });
    ASSERT_LT(until, 9'000U);
  }
}

TEST_F(deadlines, an_unused_one_is_small_and_a_few_timers_take_little_memory) {
  EXPECT_LE(sizeof timers, 144U);
  std::size_t effort = no_limit;
  EXPECT_FALSE(timers.fire(1'000, effort, [&](record_id id) { return free(id); }));
  timers.tidy(1);
  EXPECT_EQ(memory.in_use(), 0U);
  arm(0, 2'000);
  EXPECT_LE(memory.in_use(), 128U);
}

TEST_F(deadlines, a_timer_may_be_armed_before_a_limit_that_has_fired_and_the_limit_may_go_back) {
  for (const record_id count : {10U, 5'000U}) {
    for (record_id id = 1; id < count; ++id) arm(id, 1'048'576 + id % 4);
    std::vector<record_id> fired;
    std::size_t effort = no_limit;
    timers.fire(1'048'577, effort, [&](record_id id) { return free(id); });
    for (record_id id = 4; id < count; id += 4) arm(id, 1'048'576);
    arm(0, 5);
    timers.fire(5, effort, [&](record_id id) { return fired.push_back(id), free(id); });
    EXPECT_TRUE(fired.empty());
    timers.fire(6, effort, [&](record_id id) { return fired.push_back(id), free(id); });
    EXPECT_EQ(fired, std::vector<record_id>{0});
  }
}

TEST_F(deadlines, timers_do_not_pile_up_though_none_is_ever_due) {
  live = 3'000;
  for (record_id each = 0; each < 5 * many; ++each) {
    arm(each % many, 1'000'000 + each);
    if (each >= live) ++records[(each - live) % many].generation;
  }
  EXPECT_LT(memory.in_use(), 2 * live * sizeof(timer) + (128U << 10));
  std::size_t effort = no_limit;
  timers.fire(UINT64_MAX, effort, [&](record_id id) { return free(id); });
  EXPECT_EQ(live, 0U);
}

TEST_F(deadlines, stale_timers_go_as_their_records_do) {
  for (record_id id = 0; id < many; ++id) arm(id, 1'000 + id % 5'000);
  for (record_id id = 10; id < many; ++id) {
    free(id);
    timers.tidy(1);
  }
  EXPECT_LT(memory.in_use(), 128U << 10);
  std::size_t effort = no_limit;
  timers.fire(UINT64_MAX, effort, [&](record_id id) { return free(id); });
  EXPECT_EQ(live, 0U);
}

}  // namespace
