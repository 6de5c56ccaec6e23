// A seeded search for histories that make a buffer with keys slow or wasteful. Each seed draws a pattern of traffic and
// runs it at two sizes. Work is counted, never timed: each look at an event's time, and each move.
#include <algorithm>
#include <cstdint>
#include <deque>
#include <memory_resource>
#include <random>
#include <vector>

#include <gtest/gtest.h>

#include <seriate/seriate.hpp>

#include "model/scarce_memory.hpp"
#include "model/seeded.hpp"

namespace model {
namespace {

namespace evict = seriate::evict;
using seriate::no_limit;

std::uint64_t work = 0;

struct event {
  std::uint32_t key;
  bool last;
  std::int64_t when;

  event(std::uint64_t k, std::int64_t t, bool l = false) : key(static_cast<std::uint32_t>(k)), last(l), when(t) {}
  event(event&& other) noexcept : key(other.key), last(other.last), when(other.when) { ++work; }

  [[nodiscard]] std::int64_t time() const { return ++work, when; }
};

constexpr std::int64_t forever = std::int64_t{1} << 50;

struct policy_values {
  std::int64_t gap = forever;
  std::int64_t age = forever;
  std::size_t events = no_limit;
  std::size_t session_bytes = no_limit;
  std::size_t capacity = no_limit;
};

/// Either kind of buffer, with every kind of policy that cuts.
template <bool Folds>
struct subject {
  static auto make(const policy_values& is, scarce_memory& memory) {
    const evict::any_of policy{evict::inactivity{is.gap},     evict::max_age{is.age},
                               evict::max_events{is.events},  evict::max_bytes{is.session_bytes},
                               evict::terminal{&event::last}, evict::capacity{{.bytes = is.capacity}}};
    const std::pmr::polymorphic_allocator<> allocator(&memory);
    if constexpr (Folds) {
      return seriate::make_fold_buffer<event>(&event::key, &event::time, policy, allocator);
    } else {
      return seriate::make_session_buffer<event>(&event::key, &event::time, policy, allocator);
    }
  }

  explicit subject(const policy_values& values) : buffer(make(values, memory)) {}

  void push(event e) { static_cast<void>(buffer.push(std::move(e))); }

  seriate::delivery advance(std::int64_t watermark, std::size_t limit = no_limit) {
    constexpr auto ignore = [](auto& /*session*/) {};
    if constexpr (Folds) {
      return buffer.advance(watermark, [](std::uint32_t /*key*/, event& /*e*/) {}, ignore, limit);
    } else {
      return buffer.advance(watermark, ignore, limit);
    }
  }

  scarce_memory memory;
  decltype(make({}, std::declval<scarce_memory&>())) buffer;
};

/// One key holds a stock of n events. Then, n times over, a few senders add one each, and the watermark moves.
template <bool Folds>
std::uint64_t work_of_pattern(std::uint64_t seed, std::int64_t n) {
  trial dice(seed, nullptr);
  const auto steps = [&] { return dice.pick<std::int64_t>({0, 0, 1, 2, 20, -1}); };
  const auto place = [&] { return dice.pick<std::int64_t>({0, 0, n / 2, n, 2 * n, -n, -1}); };
  const auto most = [&](std::size_t unit) {
    return dice.pick<std::size_t>({no_limit, no_limit, 2 * unit, static_cast<std::size_t>(n) * unit / 2});
  };
  subject<Folds> held({.gap = dice.pick<std::int64_t>({forever, 1, 10, n}),
                       .age = dice.pick<std::int64_t>({forever, forever, 10, n}),
                       .events = most(1),
                       .session_bytes = most(sizeof(event))});
  struct sender {
    std::int64_t start, step, jitter;
    bool last;
  };
  std::vector<sender> senders(1 + dice.below(3));
  for (sender& each : senders) each = {place(), steps(), dice.pick<std::int64_t>({1, 1, 30, n}), dice.one_in(4)};
  const sender stock{place(), steps(), 1, false};
  const sender watermark{place(), steps(), 1, false};
  const auto limit = dice.pick<std::size_t>({no_limit, no_limit, 1, 0});

  work = 0;
  for (std::int64_t i = 0; i < n; ++i) held.push({1, stock.start + i * stock.step});
  for (std::int64_t i = 0; i < n; ++i) {
    for (const sender& each : senders)
      held.push(
          {1,
           each.start + i * each.step + static_cast<std::int64_t>(dice.below(static_cast<std::uint64_t>(each.jitter))),
           each.last});
    held.advance(watermark.start + i * watermark.step, limit);
  }
  return work;
}

template <bool Folds>
void search_for_quadratic_work(trial& dice) {
  const std::uint64_t seed = dice.up_to(UINT64_MAX);
  constexpr std::int64_t n = 600;
  const std::uint64_t small = work_of_pattern<Folds>(seed, n);
  const std::uint64_t large = work_of_pattern<Folds>(seed, 10 * n);
  dice.note("work", small, "and", large);
  // A small key is sorted in a cheaper way, so the ratio alone would mislead. Quadratic work would be 30,000 n.
  check(large < 30 * small || large < 4000 * n, "the work is a few hundred steps an event, or grows as the events do");
}

/// Phases that differ in their number of keys, the size of their sessions, and how many of those stay for good.
template <bool Folds>
void search_for_waste(trial& dice) {
  const auto scale = dice.pick<std::uint64_t>({12'000, 120'000});
  const std::size_t cap = dice.one_in(2) ? no_limit : static_cast<std::size_t>(scale * 8);
  subject<Folds> held({.gap = static_cast<std::int64_t>(scale), .capacity = cap});
  constexpr std::size_t constant = std::size_t{Folds ? 1024 : 384} << 10;
  std::int64_t now = 0;
  std::uint64_t first_key = 0;
  std::deque<std::size_t> recent;  // The peak of bytes() in each of the last few stretches.
  const auto advance = [&] {
    recent.back() = std::max(recent.back(), held.buffer.bytes());
    held.advance(now - static_cast<std::int64_t>(Folds ? scale / 2 : 0));
    const std::size_t allowed = 2 * std::ranges::max(recent) + constant;
    check_equal(std::max(held.memory.in_use(), allowed), allowed, "the memory, or twice its recent peak,");
  };
  for (int phase = 0; phase < 4; ++phase) {
    const auto size = dice.pick<std::uint64_t>({1, 2, 3, 5, 9, 17, 33, 129, 257, 4000});
    const std::uint64_t at_once =
        std::max<std::uint64_t>(1, dice.pick<std::uint64_t>({1, 50, scale / 2}) / dice.pick<std::uint64_t>({1, size}));
    const auto odds_of_staying = dice.pick<std::uint64_t>({UINT64_MAX, 10, 200});
    const auto spacing = dice.pick<std::int64_t>({1, 1, 100});
    dice.note("sessions of", size, "at once", at_once, "staying", odds_of_staying, "spacing", spacing);
    for (std::uint64_t i = 0; i < scale; ++i, now += spacing) {
      if (i % (scale / 16) == 0) recent.push_back(0);
      if (recent.size() > 3) recent.pop_front();
      if (i % (at_once * size) == 0) first_key += at_once;
      held.push({first_key + i % at_once, now});
      if (i % (at_once * size) < at_once && dice.one_in(odds_of_staying)) held.push({first_key + i % at_once, forever});
      if (i % 16 == 0) advance();
    }
  }
}

TEST(bounds, no_order_of_arrival_makes_sessions_quadratic) {
  EXPECT_EQ(first_failure(300, search_for_quadratic_work<false>), "");
}
TEST(bounds, no_order_of_arrival_makes_folding_quadratic) {
  EXPECT_EQ(first_failure(100, search_for_quadratic_work<true>), "");
}
TEST(bounds, the_memory_of_sessions_follows_what_is_held) { EXPECT_EQ(first_failure(30, search_for_waste<false>), ""); }
TEST(bounds, the_memory_of_folding_follows_what_is_held) { EXPECT_EQ(first_failure(20, search_for_waste<true>), ""); }

TEST(bounds, one_remaining_event_does_not_keep_the_block_of_a_burst) {
  subject<false> held({.gap = 10});
  for (std::int64_t key = 0; key < 400; ++key) {
    held.push({static_cast<std::uint64_t>(key), forever});
    for (int i = 0; i < 4000; ++i) held.push({static_cast<std::uint64_t>(key), 100 * key});
    held.advance(100 * key + 100);
  }
  EXPECT_EQ(held.buffer.size(), 400U);
  EXPECT_LT(held.memory.in_use(), std::size_t{400} << 10);
}

TEST(bounds, events_that_are_erased_before_their_time_leave_nothing_behind) {
  subject<true> held({});
  for (std::uint64_t key = 0; key < 200'000; ++key) {
    held.push({key, forever / 2});
    if (key >= 1000) held.buffer.erase(static_cast<std::uint32_t>(key - 1000));
  }
  EXPECT_LT(held.memory.in_use(), 2 * held.buffer.bytes() + (std::size_t{1} << 20));
}

TEST(bounds, a_spike_goes_back_in_the_call_that_delivers_it_though_some_keys_stay) {
  subject<false> held({.gap = 10});
  for (std::uint64_t key = 0; key < 200'000; ++key) held.push({key, key % 1000 == 0 ? forever : 0});
  held.advance(100);
  EXPECT_EQ(held.buffer.key_count(), 200U);
  EXPECT_LT(held.memory.in_use(), std::size_t{400} << 10);
}

TEST(bounds, a_work_limit_bounds_the_renewal_of_timers_too) {
  std::uint64_t looks = 0;
  struct counted_gap {
    std::uint64_t* looks;
    [[nodiscard]] std::int64_t deadline(std::int64_t /*first*/, std::int64_t last) const { return ++*looks, last + 60; }
  };
  auto buffer = seriate::make_session_buffer<event>(&event::key, &event::when, counted_gap{&looks});
  for (const std::int64_t time : {0, 50}) {
    for (std::uint64_t key = 0; key < 200'000; ++key) static_cast<void>(buffer.push({key, time}));
  }
  for (bool more = true; more;) {
    looks = 0;
    more = buffer.advance(61, [](auto& /*session*/) { FAIL(); }, 1).more;
    ASSERT_LT(looks, 30'000U);
  }
}

}  // namespace
}  // namespace model
