// What a user of fold_buffer is promised, in short scenarios.
#include <chrono>
#include <cstdint>
#include <map>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "script.hpp"

namespace {

using script::event;
using seriate::push_result;
namespace evict = seriate::evict;

/// It counts each session's events, and writes down its calls, such as "a@5 a{5-5}x1:inactivity".
struct counter {
  using buffer = seriate::fold_buffer<event, int, seriate::member<&event::key>, seriate::member<&event::time>>;

  buffer folds{evict::inactivity{10}};
  script::transcript calls;

  /// An event's `number` is how long its session may then wait; -1 finishes it.
  void operator()(const std::string& key, int& count, event& e, buffer::control_type& control) {
    calls.add(key + '@' + std::to_string(e.time));
    ++count;
    if (e.number > 0) control.set_deadline(e.time + e.number);
    if (e.number < 0) control.finish();
  }

  void operator()(buffer::session_type& session) {
    calls.add(session.key() + '{' + std::to_string(session.first()) + '-' + std::to_string(session.last()) + "}x" +
              std::to_string(session.state()) + ':' + std::string(session.reason_name()));
  }

  void push(const std::vector<event>& events) {
    folds.push_range(events, [&](const event& e) { calls.add("late:" + e.key + '@' + std::to_string(e.time)); });
  }

  std::string advance(std::int64_t watermark) {
    folds.advance(watermark, *this, *this);
    return std::exchange(calls.text, "");
  }
};

TEST(fold_buffer, an_event_is_folded_as_soon_as_the_watermark_has_passed_it) {
  counter c;
  c.push({{"a", 3}, {"a", 1}, {"a", 2}});
  EXPECT_EQ(c.advance(1), "");
  EXPECT_EQ(c.advance(3), "a@1 a@2");
  EXPECT_EQ(c.folds.size(), 1U);
  EXPECT_EQ(*c.folds.state("a"), 2);
  EXPECT_EQ(c.advance(13), "a@3");
  EXPECT_FALSE(c.folds.empty());
  EXPECT_EQ(c.advance(14), "a{1-3}x3:inactivity");
  EXPECT_TRUE(c.folds.empty());
}

TEST(fold_buffer, a_session_times_out_before_the_next_event_of_its_key_however_far_the_watermark_jumps) {
  counter c;
  c.push({{"a", 0, 3}, {"a", 4}, {"a", 5, 3}, {"a", 8, -1}, {"a", 8}, {"a", 50}});
  EXPECT_EQ(c.advance(1000),
            "a@0 a{0-0}x1:timed_out a@4 a@5 a@8 a{4-8}x3:finished a@8 a{8-8}x1:inactivity a@50 a{50-50}x1:inactivity");
  EXPECT_EQ(c.folds.stats().sessions_by(seriate::close_reason::timed_out), 1U);
}

TEST(fold_buffer, only_an_event_before_one_that_its_key_has_folded_is_late) {
  counter c;
  c.push({{"a", 95}});
  EXPECT_EQ(c.advance(100), "a@95");
  c.push({{"a", 94}, {"a", 96}, {"a", 95}});
  EXPECT_EQ(c.advance(100), "late:a@94 a@95 a@96");
  c.push({{"b", 1}});
  EXPECT_EQ(c.advance(100), "b@1 b{1-1}x1:inactivity");
}

TEST(fold_buffer, shows_waiting_events_of_equal_time_in_their_order_however_many_there_are) {
  counter c;
  for (int count = 1; count <= 600; ++count) {
    c.push({{"a", 900, count}, {"a", count}, {"b", 900}});  // Between those that wait lie others, and some that left.
    c.advance(count + 1);
    int seen = 0;
    for (const event& waiting : c.folds.events("a")) ASSERT_EQ(waiting.number, ++seen);
    ASSERT_EQ(seen, count);
  }
}

TEST(fold_buffer, many_due_events_give_the_same_calls_in_one_step_as_in_many) {
  std::vector<event> events;
  events.reserve(3'000);
  for (int i = 0; i < 3'000; ++i) events.push_back({std::to_string(i % 700), i / 300 * 4 - i % 7, i % 5 - 1});
  const auto calls_by_key = [&](std::size_t limit) {
    counter c;
    c.push(events);
    while (c.folds.advance(100, c, c, limit).more) {
    }
    std::map<int, std::string> calls;
    std::istringstream words(c.calls.text);
    for (std::string call; words >> call;) calls[std::stoi(call)] += call;
    EXPECT_EQ(c.folds.stats().delivered, events.size());
    return calls;
  };
  EXPECT_TRUE(calls_by_key(seriate::no_limit) == calls_by_key(1));
  EXPECT_TRUE(calls_by_key(seriate::no_limit) == calls_by_key(333));
}

TEST(fold_buffer, a_replay_folds_within_twice_the_delay_and_a_stream_that_knows_the_time_at_once) {
  constexpr std::int64_t delay = 100;
  const auto folded_after = [](std::int64_t newest, auto then) {
    counter c;
    seriate::stream folds(std::move(c.folds), {.max_delay = delay, .time_unit = std::chrono::seconds(1)});
    for (std::int64_t time = 0; time <= newest; ++time) EXPECT_EQ(folds.push({"a", time}, c, c), push_result::accepted);
    then(folds, c);
    return static_cast<std::int64_t>(folds.stats().delivered);
  };
  for (std::int64_t newest = 300; newest < 450; newest += 7) {
    const std::int64_t in_a_replay = folded_after(newest, [](auto& folds, counter& c) { folds.poll(c, c); });
    EXPECT_GE(in_a_replay, newest - 2 * delay);
    EXPECT_LE(in_a_replay, newest - delay);
    const auto catch_up = [](auto& folds, counter& c) {
      folds.caught_up();
      folds.tick({}, c, c);
    };
    EXPECT_EQ(folded_after(newest, catch_up), newest - delay);
    EXPECT_EQ(folded_after(newest, [&](auto& folds, counter& c) { folds.reached(newest, c, c); }), newest);
  }
}

TEST(fold_buffer, a_callback_may_not_change_the_buffer) {
  counter c;
  c.push({{"a", 1}});
  EXPECT_THROW(c.folds.flush([&](auto&, int&, event&) { c.folds.erase("a"); }, c), std::logic_error);
  EXPECT_EQ(c.advance(2), "a@1");
}

TEST(fold_buffer, a_new_policy_applies_to_the_open_sessions) {
  counter c;
  c.push({{"a", 1}});
  EXPECT_EQ(c.advance(5), "a@1");
  c.folds.set_eviction(evict::inactivity{2});
  EXPECT_EQ(c.advance(5), "a{1-1}x1:inactivity");
}

TEST(fold_buffer, with_no_state_it_releases_each_keys_events_in_order) {
  auto ordered = seriate::make_fold_buffer<event>(&event::key, &event::time, evict::inactivity{10});
  for (const std::int64_t time : {3, 1, 2}) ASSERT_EQ(ordered.push({"a", time}), push_result::accepted);
  std::vector<std::int64_t> times;
  const auto done =
      ordered.flush([&](const std::string& /*key*/, event& e) { times.push_back(e.time); }, [](auto& /*session*/) {});
  EXPECT_EQ(times, (std::vector<std::int64_t>{1, 2, 3}));
  EXPECT_EQ(done.count, 4U);
}

}  // namespace
