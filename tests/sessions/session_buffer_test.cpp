// The session buffer by example: faults that users of other systems reported, and what the models can't reach.
#include <algorithm>
#include <cctype>
#include <list>
#include <memory>
#include <memory_resource>
#include <numeric>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include <gtest/gtest.h>
#include <boost/container/new_allocator.hpp>

#include "model/scarce_memory.hpp"
#include "script.hpp"

namespace {

using namespace std::chrono_literals;
using script::event;
using script::gap_of;
using script::play;
using seriate::push_result;
namespace evict = seriate::evict;

constexpr auto ignore = [](auto& /*session*/) {};

std::string with_gap_10(const std::string& steps) {
  auto buffer = gap_of(10);
  return play(buffer, steps);
}

TEST(session_buffer, events_one_gap_apart_share_a_session_whenever_the_watermark_comes) {
  EXPECT_EQ(with_gap_10("a@0 W10 a@10 flush"), "a{0,10}flush");
  EXPECT_EQ(with_gap_10("a@0 a@10 W10 flush"), "a{0,10}flush");
  EXPECT_EQ(with_gap_10("a@11 a@0 flush"), "a{0}inactivity a{11}flush");
}

TEST(session_buffer, a_session_is_due_just_after_its_deadline) {
  EXPECT_EQ(with_gap_10("a@-30 W-20"), "");
  EXPECT_EQ(with_gap_10("a@-30 W-19"), "a{-30}inactivity");
}

TEST(session_buffer, late_events_leave_nothing_behind) {
  auto buffer = gap_of(10);
  EXPECT_EQ(play(buffer, "W100 a@5 a@7"), "late:a@5 late:a@7");
  EXPECT_EQ(buffer.key_count(), 0U);
  EXPECT_EQ(play(buffer, "flush"), "");
  EXPECT_TRUE(buffer.stats() == (seriate::stats{.pushed = 2, .late = 2}));
}

TEST(session_buffer, a_straggler_is_accepted_while_its_session_can_be_open) {
  EXPECT_EQ(with_gap_10("W20 a@10 b@9 flush"), "late:b@9 a{10}flush+stragglers");
  EXPECT_EQ(with_gap_10("a@15 W20 a@4 a@5 flush"), "late:a@4 a{5,15}flush+stragglers");
}

TEST(session_buffer, a_replayed_log_is_cut_by_its_own_times_at_any_speed) {
  EXPECT_EQ(with_gap_10("a@0 a@5 a@1000 flush"), "a{0,5}inactivity a{1000}flush");
  EXPECT_EQ(with_gap_10("a@0 T100 a@5 T9000 a@1000 T90000 flush"), "a{0,5}inactivity a{1000}flush");
}

TEST(session_buffer, only_flush_reaches_a_saturated_deadline) {
  auto buffer = gap_of(10);
  EXPECT_EQ(play(buffer, "a@9223372036854775806 W9223372036854775807"), "");
  EXPECT_EQ(play(buffer, "flush"), "a{9223372036854775806}flush");
}

TEST(session_buffer, a_kept_tail_is_cut_anew) {
  auto buffer = gap_of(10);
  play(buffer, "a@0 a@5 a@9");
  script::transcript out;
  buffer.advance(20, [&](auto& session) {
    out(session);
    EXPECT_THROW(session.keep_last(session.events().size()), std::invalid_argument);
    if (session.events().size() == 3) session.keep_last(2);
  });
  EXPECT_EQ(out.text, "a{0,5,9}inactivity a{5,9}inactivity");
}

TEST(session_buffer, a_buffer_that_was_moved_from_can_be_assigned_and_used) {
  auto first = gap_of(10);
  play(first, "a@0 b@50");
  auto second = std::move(first);
  first = gap_of(1);
  EXPECT_EQ(play(first, "c@0 c@2 W4"), "c{0}inactivity c{2}inactivity");
  std::swap(first, second);
  EXPECT_EQ(play(first, "W11"), "a{0}inactivity");
}

TEST(session_buffer, push_range_copies_from_lvalues_and_takes_any_range) {
  const std::string name(100, 'k');
  auto buffer = gap_of(10);
  play(buffer, "W20");
  std::list<event> events{{name, 30}, {name, 1}};
  int late = 0;
  buffer.push_range(events, [&](const event& e) { late += e.time == 1 && e.key == name; });
  EXPECT_EQ(late, 1);
  EXPECT_EQ(events.front().key, name);

  std::vector<event> viewed{{name, 31}};
  buffer.push_range(std::span(viewed), ignore);
  EXPECT_EQ(viewed.front().key, name) << "a temporary view does not own its events";
  EXPECT_EQ(play(buffer, "flush"), name + "{30,31}flush");
}

TEST(session_buffer, if_on_late_throws_the_rest_of_the_range_is_not_pushed) {
  auto buffer = gap_of(10);
  play(buffer, "W20");
  const std::vector<event> events{{"a", 30}, {"b", 1}, {"c", 30}};
  EXPECT_THROW(buffer.push_range(events, [](const event&) { throw std::runtime_error("late"); }), std::runtime_error);
  EXPECT_TRUE(buffer.stats() == (seriate::stats{.pushed = 2, .late = 1}));
  EXPECT_EQ(play(buffer, "flush"), "a{30}flush");
}

TEST(session_buffer, long_batches_among_many_keys_equal_single_pushes) {
  // Key k has 1 + k % 12 events, which come newest first and far apart. Every 1,000th event is late.
  constexpr int keys = 12'000;
  std::vector<event> events;
  for (int round = 0; round < 12; ++round) {
    for (int key = 0; key < keys; ++key) {
      if (round <= key % 12) events.push_back({std::to_string(key), 1'000 + key / 50 - round});
      if (events.size() % 1'000 == 999) events.push_back({"late", 0});
    }
  }
  auto batched = gap_of(10);
  auto single = gap_of(10);
  for (auto* buffer : {&batched, &single}) buffer->advance(100, ignore);
  for (const event& each : events) static_cast<void>(single.push(each));
  std::size_t late = 0;
  const auto sometimes_throw = [&](const event& /*any*/) {
    if (++late % 3 == 0) throw std::runtime_error("late");
  };
  while (batched.stats().pushed != events.size()) {
    try {
      batched.push_range(std::span(events).subspan(static_cast<std::size_t>(batched.stats().pushed)), sometimes_throw);
    } catch (const std::runtime_error&) {
      ASSERT_EQ(batched.stats().pushed, 1'000 * late);
    }
  }
  EXPECT_TRUE(batched.stats() == single.stats());

  std::size_t sessions = 0;
  const auto check = [&](auto& session) {
    ++sessions;
    EXPECT_EQ(session.events().size(), 1 + std::stoul(session.key()) % 12);
    EXPECT_TRUE(std::ranges::is_sorted(session.events(), {}, &event::time));
  };
  for (int watermark = 1'011; watermark <= 1'010 + keys / 50; ++watermark) {
    while (batched.advance(watermark, check, 37).more) {
    }
    ASSERT_EQ(sessions, static_cast<std::size_t>(50 * (watermark - 1'010)));
  }
  EXPECT_TRUE(batched.empty());
}

TEST(session_buffer, impossible_settings_are_refused) {
  EXPECT_THROW(gap_of(-1), std::invalid_argument);
  EXPECT_THROW(evict::max_age{-1s}, std::invalid_argument);
  EXPECT_THROW(evict::max_events{0}, std::invalid_argument);
  EXPECT_THROW(evict::idle{-1s}, std::invalid_argument);
  EXPECT_THROW(evict::max_wait{-1s}, std::invalid_argument);
  EXPECT_THROW(evict::capacity({.keys = 0}), std::invalid_argument);
}

TEST(session_buffer, a_hot_key_leaves_in_full_sessions) {
  script::buffer<evict::max_events> buffer(evict::max_events{100});
  std::vector<std::int64_t> starts;
  for (std::int64_t time = 0; time < 1000; ++time) {
    ASSERT_EQ(buffer.push({"a", time}), push_result::accepted);
    buffer.advance(time + 1, [&](auto& session) {
      EXPECT_EQ(session.events().size(), 100U);
      starts.push_back(session.events().front().time);
    });
  }
  EXPECT_EQ(starts, (std::vector<std::int64_t>{0, 100, 200, 300, 400, 500, 600, 700, 800, 900}));
}

TEST(session_buffer, capacity_evicts_the_key_least_recently_pushed_to) {
  script::buffer<evict::capacity> buffer(evict::capacity{{.keys = 2}});
  EXPECT_EQ(play(buffer, "a@1 b@2 a@3 c@4 W0"), "b{2}capacity");
}

TEST(session_buffer, times_in_seconds_take_a_gap_in_minutes_and_any_invocables) {
  struct step {
    std::chrono::sys_seconds time;
    std::unique_ptr<int> payload;
  };
  auto buffer =
      seriate::make_session_buffer<step>([key = 7](const step&) { return key; }, &step::time, evict::inactivity{3min});
  for (const auto time : {0s, 200s, 380s}) {
    ASSERT_EQ(buffer.push({std::chrono::sys_seconds(time), std::make_unique<int>(1)}), push_result::accepted);
  }
  EXPECT_EQ(buffer.flush(ignore).count, 2U);

  step late{std::chrono::sys_seconds(0s), std::make_unique<int>(42)};
  buffer.advance(std::chrono::sys_seconds(1h), ignore);
  ASSERT_EQ(buffer.push(std::move(late)), push_result::late);
  EXPECT_EQ(*late.payload, 42) << "a late event comes back whole";  // NOLINT(bugprone-use-after-move)
}

TEST(session_buffer, one_key_can_be_looked_at_and_erased) {
  auto buffer = gap_of(10);
  play(buffer, "a@2 b@1 a@1");
  EXPECT_EQ(buffer.events("a").size(), 2U);
  EXPECT_EQ(buffer.events("b").front().time, 1);
  EXPECT_TRUE(buffer.events("c").empty());
  EXPECT_EQ(buffer.erase("a"), 2U);
  EXPECT_EQ(buffer.erase("a"), 0U);
  EXPECT_EQ(play(buffer, "W100"), "b{1}inactivity");
  EXPECT_EQ(buffer.stats().erased, 2U);
  EXPECT_EQ(buffer.stats().delivered, 1U);
}

TEST(session_buffer, a_new_gap_cuts_what_is_held) {
  auto buffer = gap_of(100);
  EXPECT_EQ(play(buffer, "a@0 a@20 W40"), "");
  buffer.set_eviction(evict::inactivity{10});
  EXPECT_EQ(buffer.eviction().gap(), 10);
  EXPECT_EQ(play(buffer, "W40"), "a{0}inactivity a{20}inactivity");
}

TEST(session_buffer, max_bytes_ends_a_session_before_the_event_that_does_not_fit) {
  auto buffer = seriate::make_session_buffer<event>(&event::key, &event::time,
                                                    evict::max_bytes{10, [](const event& e) { return e.time; }});
  EXPECT_EQ(play(buffer, "a@4 a@5 a@3 a@12 a@13 W5"), "");
  EXPECT_EQ(play(buffer, "W13"), "a{3,4}max_bytes a{5}max_bytes a{12}max_bytes");
}

struct one_key_only {
  static constexpr std::string_view reason = "budget";
  static evict::limits capacity_limits() { return {.keys = 1}; }
};

TEST(session_buffer, a_forced_close_says_why_and_a_policy_may_name_its_reason) {
  auto buffer = seriate::make_session_buffer<event>(&event::key, &event::time,
                                                    evict::any_of{evict::inactivity{10}, one_key_only{}});
  play(buffer, "a@0 a@50 b@0");
  std::string seen;
  buffer.advance(0, [&](auto& session) {
    EXPECT_EQ(session.forced_by(), seriate::close_reason::custom);
    seen.append(session.reason_name()).append(" by ").append(session.forced_by_name()).append(", ");
  });
  EXPECT_EQ(seen, "inactivity by budget, budget by budget, ");
  EXPECT_EQ(buffer.stats().sessions_by(seriate::close_reason::inactivity), 1U);
  EXPECT_EQ(buffer.stats().sessions_by(seriate::close_reason::custom), 1U);
}

TEST(session_buffer, the_factory_takes_a_hash_and_an_allocator_of_boost_container) {
  std::size_t hashed = 0;
  const auto hash = [&hashed](const std::string& key) { return ++hashed, key.size(); };
  const auto by_number = [](const event& a, const event& b) { return a.number < b.number; };
  auto buffer = seriate::make_session_buffer<event>(&event::key, &event::time, by_number, evict::inactivity{10}, hash,
                                                    boost::container::new_allocator<char>());
  EXPECT_EQ(play(buffer, "a@2 a@1 flush"), "a{1,2}flush");
  EXPECT_EQ(hashed, 2U);
}

#if GTEST_HAS_DEATH_TEST
TEST(session_buffer_DeathTest, a_callback_that_replaces_its_buffer_stops_the_program) {
  auto buffer = gap_of(10);
  play(buffer, "a@0");
  EXPECT_DEATH(buffer.flush([&](auto&) { buffer = gap_of(5); }), "callback");
}
#endif

struct alignas(64) aligned_event {
  std::uint32_t key;
  std::uint32_t time;
};

/// Sends every key to one bucket, and takes keys that differ by 1000 for the same.
struct worst_hash {
  std::size_t operator()(std::uint32_t key) const { return spreads ? key % 1000 : 0; }
  bool spreads;
};

struct same_residue {
  bool operator()(std::uint32_t a, std::uint32_t b) const { return a % 1000 == b % 1000; }
};

class pooled_buffer : public testing::Test {
 protected:
  using buffer = seriate::session_buffer<aligned_event, seriate::member<&aligned_event::key>,
                                         seriate::member<&aligned_event::time>, seriate::arrival_order,
                                         evict::inactivity<std::uint32_t>, worst_hash, same_residue,
                                         std::pmr::polymorphic_allocator<aligned_event>>;

  static buffer make(model::scarce_memory& resource, bool spreads = true) {
    return buffer(evict::inactivity{10U}, {}, {}, {}, worst_hash{spreads}, {}, &resource);
  }

  static void fill(buffer& sessions, std::uint32_t count, std::uint32_t from = 0) {
    for (std::uint32_t i = 0; i < count; ++i) ASSERT_EQ(sessions.push({i, from + i / 1000}), push_result::accepted);
  }

  model::scarce_memory memory;
};

TEST_F(pooled_buffer, starts_small_at_the_lowest_time) {
  const buffer sessions = make(memory);
  EXPECT_EQ(sessions.watermark(), 0U);
  EXPECT_LT(sizeof sessions + memory.in_use(), 16U * 1024);
}

TEST_F(pooled_buffer, honours_hash_equality_and_alignment) {
  buffer sessions = make(memory, false);
  fill(sessions, 3000);
  EXPECT_EQ(sessions.key_count(), 1000U);
  sessions.flush([](auto& session) {
    EXPECT_EQ(session.events().size(), 3U);
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(session.events().data()) % alignof(aligned_event), 0U);
  });
}

TEST_F(pooled_buffer, gives_back_the_memory_of_a_spike) {
  buffer sessions = make(memory);
  fill(sessions, 100'000);
  const std::size_t peak = memory.in_use();
  EXPECT_GE(peak, 100'000 * sizeof(aligned_event));
  sessions.advance(1000, ignore);
  fill(sessions, 10, 1000);
  sessions.shrink_to_fit();
  EXPECT_LT(memory.in_use(), peak / 50);
  EXPECT_EQ(sessions.flush(ignore).count, 10U);
}

TEST_F(pooled_buffer, reuses_its_memory_in_a_steady_stream) {
  buffer sessions = make(memory);
  std::size_t early = 0;
  for (std::uint32_t round = 0; round < 200; ++round) {
    fill(sessions, 2000, round * 20);
    sessions.advance(round * 20, ignore);
    if (round == 20) early = memory.in_use();
  }
  EXPECT_LE(memory.in_use(), early + early / 4);
}

TEST_F(pooled_buffer, moves_to_a_buffer_with_another_resource) {
  model::scarce_memory other_memory;
  {
    buffer target = make(other_memory);
    {
      buffer source = make(memory);
      fill(source, 2000);
      target = std::move(source);
    }
    EXPECT_EQ(target.size(), 2000U);
    EXPECT_EQ(target.advance(100, ignore).count, 1000U);
  }
  EXPECT_EQ(memory.in_use() + other_memory.in_use(), 0U);
}

TEST(session_buffer, a_callback_may_not_call_the_buffer) {
  auto buffer = gap_of(10);
  play(buffer, "a@0");
  EXPECT_THROW(buffer.flush([&](auto&) { play(buffer, "b@0"); }), std::logic_error);
  EXPECT_EQ(buffer.size(), 1U);
}

}  // namespace
