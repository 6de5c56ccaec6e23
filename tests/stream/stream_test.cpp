// What a stream's calls do, one by one. Its promises are tested in promises_test.cpp.
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <seriate/seriate.hpp>

namespace {

using namespace std::chrono_literals;
using seriate::push_result;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;
namespace evict = seriate::evict;

struct step {
  int key;
  int time;
};

using steps = std::vector<step>;
using options = seriate::stream_options<int>;

seriate::processing_time at(seriate::processing_span since_boot) { return seriate::processing_time(since_boot); }

/// One type of callback for all tests, so that each call is compiled once.
struct recorder {
  std::vector<std::vector<int>> sessions;
  std::vector<bool> stragglers;
  std::vector<int> ordered;
  std::vector<int> late;
  std::function<void()> hook = [] {};

  void operator()(seriate::session<int, step>& session) {
    hook();
    sessions.emplace_back();
    for (const step& s : session.events()) sessions.back().push_back(s.time);
    stragglers.push_back(session.had_stragglers());
  }
  void operator()(std::span<step> events) {
    for (const step& s : events) ordered.push_back(s.time);
  }
  void operator()(const step& refused) { late.push_back(refused.time); }
};

auto make_buffer(int gap = 60) {
  return seriate::make_session_buffer<step>(&step::key, &step::time, evict::inactivity{gap});
}

/// A key a second from `from` until `until`, each with two events.
steps traffic(int from, int until) {
  steps all;
  for (int time = from; time < until; ++time) all.insert(all.end(), {{time, time}, {time - 1, time}});
  return all;
}

class keyed_stream : public testing::Test {
 protected:
  void push(const steps& events, seriate::source_id source = 0) {
    if (stream.source_count() == 0) stream.add_source();
    for (const step& s : events) {
      if (stream.push(source, s, out) == push_result::late) out(s);
    }
  }

  void reset(const options& chosen) { stream = seriate::stream{make_buffer(), chosen}; }

  seriate::stream<decltype(make_buffer())> stream{make_buffer(), {.max_delay = 5, .time_unit = 1s}};
  recorder out;
};

TEST_F(keyed_stream, a_few_events_of_one_key_deliver_before_the_flush) {
  push({{1, 3}, {1, 1}, {1, 2}, {1, 900}});
  EXPECT_THAT(out.sessions, ElementsAre(ElementsAre(1, 2, 3)));
  EXPECT_EQ(stream.size(), 1U);
}

TEST_F(keyed_stream, a_keys_jump_is_believed_at_once_among_fewer_than_three_keys) {
  push({{1, 1}, {2, 2}, {1, 3}, {1, 900}});
  EXPECT_THAT(out.sessions, ElementsAre(ElementsAre(1, 3))) << "it says nothing of the other key";
}

TEST_F(keyed_stream, among_more_keys_a_jump_waits_for_a_second_event) {
  push({{1, 1}, {2, 2}, {3, 3}, {1, 3}, {1, 900}});
  EXPECT_TRUE(out.sessions.empty()) << "that may be a stray";
  push({{1, 901}});
  EXPECT_THAT(out.sessions, ElementsAre(ElementsAre(1, 3)));
}

TEST_F(keyed_stream, questions_see_the_events_in_the_inbox) {
  push(traffic(0, 1000));
  for (int key = 2000; key < 2005; ++key) {
    push({{key, 999}});
    EXPECT_EQ(stream.size() + stream.stats().delivered, static_cast<std::size_t>(key + 1));
    EXPECT_TRUE(stream.contains(key));
    EXPECT_EQ(stream.buffer().events(key).size(), 1U);
  }
}

TEST_F(keyed_stream, a_backlog_is_served_and_says_so_unless_it_is_to_be_refused) {
  for (const bool refuses : {false, true}) {
    reset({.max_delay = 5, .refuses_late = refuses});
    push(traffic(1000, 1500));
    push({{7, 20}, {7, 10}});
    out.sessions.clear();
    EXPECT_EQ(stream.close(7, out).count, refuses ? 0U : 1U);
    EXPECT_EQ(out.stragglers.back(), !refuses);
  }
  EXPECT_THAT(out.late, ElementsAre(20, 10));
}

TEST_F(keyed_stream, refuses_only_what_comes_before_a_held_keys_delivered_events) {
  push({{1, 10}, {1, 900}, {1, 9}, {1, 11}});
  EXPECT_THAT(out.sessions.front(), ElementsAre(10));
  EXPECT_THAT(out.late, ElementsAre(9));
}

TEST_F(keyed_stream, names_the_keys_that_are_on_their_own_clocks) {
  push(traffic(0, 500));
  push({{-7, 499 + 3600}, {-8, 499 - 7200}});
  push(traffic(500, 520));
  std::map<int, int> offsets;
  stream.visit_own_clocks([&](int key, int offset) { offsets[key] = offset; });
  ASSERT_EQ(offsets.size(), 2U);
  EXPECT_NEAR(offsets[-7], 3600, 30);
  EXPECT_NEAR(offsets[-8], -7200, 30);
  EXPECT_EQ(stream.clock_offset(-7), offsets[-7]);
  EXPECT_EQ(stream.clock_offset(519), std::nullopt);
}

TEST_F(keyed_stream, a_wrong_clock_that_is_always_sending_does_not_discredit_the_others) {
  for (int time = 0; time < 10'000; time += 5) push({{time / 15, time}, {-1, time - 1'000'000}});
  EXPECT_NEAR(stream.watermark(), 10'000, 400);
}

TEST_F(keyed_stream, does_not_name_the_first_key_to_speak_after_a_pause) {
  push({{1, 1}, {2, 2}, {3, 3}, {4, 4}, {1, 5000}});
  EXPECT_EQ(stream.clock_offset(1), std::nullopt);
  for (int time = 5; time < 200; ++time) push({{2 + time % 3, time}});
  EXPECT_NE(stream.clock_offset(1), std::nullopt);
}

TEST_F(keyed_stream, reports_its_lag_and_its_doubts) {
  const auto fast = stream.add_source();
  const auto slow = stream.add_source();
  EXPECT_EQ(stream.report().line, std::nullopt);
  push(traffic(0, 300), slow);
  push(traffic(0, 800), fast);
  const auto before = stream.report();
  EXPECT_EQ(before.slowest, slow);
  EXPECT_NEAR(before.lag, 500, 16);
  EXPECT_NEAR(stream.watermark(), 299 - 5, 40);

  push({{1, 1'000'000}}, slow);
  EXPECT_EQ(stream.push(slow, {2, 310}, seriate::ceiling{305}, out), push_result::accepted);
  EXPECT_EQ(stream.report().doubted, before.doubted + 1);
  EXPECT_EQ(stream.report().over_ceiling, 1U);
}

TEST_F(keyed_stream, rests_that_ticks_cut_short_do_not_make_it_trail_afterwards) {
  const auto read_second = [&](int time) {
    for (int key = 0; key < 32; ++key) push({{key, time}});
  };
  for (int time = 0; time < 100; ++time) {
    read_second(time);
    stream.caught_up();
    stream.tick(at(time * 1s), out);
  }
  for (int time = 100; time < 200; ++time) {
    read_second(time);
    ASSERT_GE(stream.watermark(), time - 5 - 15);
  }
}

TEST_F(keyed_stream, times_over_the_ceiling_are_held_and_close_nothing) {
  push(traffic(0, 100));
  const std::size_t delivered = out.sessions.size();
  stream.push_range(traffic(100, 1000), seriate::ceiling{99}, out, out);
  EXPECT_LE(out.sessions.size(), delivered + 4);
  EXPECT_EQ(stream.report().over_ceiling, 1800U);
  EXPECT_TRUE(out.late.empty());
}

TEST_F(keyed_stream, a_source_that_has_not_spoken_holds_everything_until_it_finishes) {
  stream.add_source();
  const auto silent = stream.add_source();
  push(traffic(0, 500));
  push({{1, 499}, {1, 499}});
  stream.caught_up(0);
  for (const auto now : {0s, 1000s}) stream.tick(at(now), out);
  push({{2, 499}});
  EXPECT_TRUE(out.sessions.empty());
  stream.finish(silent);
  push(traffic(500, 650));  // The line has jumped, so silence counts from here.
  EXPECT_GT(out.sessions.size(), 350U);
}

TEST_F(keyed_stream, a_source_that_is_caught_up_and_has_never_had_an_event_holds_the_others_until_it_is_idle) {
  stream.add_source();
  stream.caught_up(stream.add_source());
  push(traffic(0, 500));
  for (const auto now : {0ms, 9999ms}) stream.tick(at(now), out);
  push(traffic(500, 650));
  EXPECT_TRUE(out.sessions.empty()) << "its writer may be just starting";
  stream.tick(at(10s), out);
  push(traffic(650, 800));
  EXPECT_GT(out.sessions.size(), 350U);
}

TEST_F(keyed_stream, a_replay_that_reads_the_slowest_source_holds_little_however_far_apart_they_are) {
  std::vector next{0, 3'000'000};
  const std::vector end{2000, 3'002'000};
  for (int i = 0; i < 2; ++i) stream.add_source();
  while (const auto source = stream.report().slowest) {
    push(traffic(next[*source], next[*source] + 50), *source);
    next[*source] += 50;
    if (next[*source] == end[*source]) stream.finish(*source);
    ASSERT_LT(stream.size(), 700U);
  }
  stream.flush(out);
  EXPECT_EQ(out.sessions.size(), 2U * 2001);
}

TEST_F(keyed_stream, a_fast_replay_that_is_live_delivers_wrong_clocks_by_pace_even_if_only_ticks_deliver) {
  for (int time = 0; time < 10'000; time += 100) {
    stream.push_range(traffic(time, time + 100), out, out, 0);
    stream.push_range(steps{{-2 - time, time + 1'000'000}}, out, out, 0);
    stream.caught_up();
    stream.tick(at(time * 1us), out);
  }
  for (int time = 0; time < 9'500; time += 100) EXPECT_FALSE(stream.contains(-2 - time)) << time;
}

TEST_F(keyed_stream, next_tick_is_all_that_a_loop_needs) {
  EXPECT_EQ(stream.next_tick(), std::nullopt);
  push({{1, 1}});
  stream.caught_up();
  seriate::processing_time now = at(1h);
  int ticks = 0;
  for (auto next = stream.next_tick(); next && ticks < 10; next = stream.next_tick(), ++ticks) {
    now = std::max(now, *next);
    stream.tick(now, out);
  }
  EXPECT_EQ(out.sessions.size(), 1U);
  EXPECT_LE(now, at(1h + 60s + 2 * 5s + 10s));
  EXPECT_LT(ticks, 10);
}

TEST_F(keyed_stream, tick_does_not_guess_the_unit_of_integer_times) {
  reset({.max_delay = 5});
  EXPECT_THAT([&] { stream.tick(at(0s), out); }, ThrowsMessage<std::invalid_argument>(HasSubstr("time_unit")));
}

TEST_F(keyed_stream, stops_at_a_work_limit_and_goes_on) {
  EXPECT_EQ(stream.push_range(traffic(0, 1000), out, out, 3), (seriate::delivery{3, true}));
  EXPECT_EQ(stream.poll(out, 4), (seriate::delivery{4, true}));
  EXPECT_EQ(stream.push({5000, 999}, out, 2), push_result::accepted);
  EXPECT_EQ(out.sessions.size(), 9U);
}

TEST_F(keyed_stream, a_callback_may_ask_but_not_change_and_loses_nothing_by_throwing) {
  out.hook = [&] {
    EXPECT_EQ(stream.report().slowest, 0U);
    stream.add_source();
  };
  EXPECT_THROW(push({{1, 1}, {1, 900}}), std::logic_error);
  out.hook = [] {};
  stream.flush(out);
  EXPECT_THAT(out.sessions, ElementsAre(ElementsAre(1), ElementsAre(900)));
}

TEST_F(keyed_stream, with_trust_it_delivers_as_soon_as_the_bare_buffer_would) {
  reset({.max_delay = 5, .trusts_clocks = true});
  push({{1, 0}, {2, 65}});
  EXPECT_TRUE(out.sessions.empty());
  push({{3, 66}});
  EXPECT_EQ(out.sessions.size(), 1U);
}

TEST_F(keyed_stream, reached_closes_what_every_source_has_passed_without_the_delay) {
  for (int i = 0; i < 2; ++i) stream.add_source();
  push({{1, 0}, {2, 10}});
  EXPECT_EQ(stream.reached(0, 1000, out).count, 0U);
  EXPECT_EQ(stream.reached(1, 60, out).count, 0U) << "an event at 60 would still join the first session";
  EXPECT_EQ(stream.reached(1, 61, out).count, 1U);
  EXPECT_EQ(stream.reached(1, 30, out).count, 0U);
  EXPECT_EQ(stream.watermark(), 61);
  stream.finish(1);
  EXPECT_EQ(stream.poll(out).count, 1U);
  EXPECT_THROW(stream.reached(1, 2000, out), std::invalid_argument);
}

TEST_F(keyed_stream, after_a_change_of_policy_it_holds_what_a_stream_built_with_that_would) {
  const auto peak = [&](int first_gap) {
    stream = seriate::stream{make_buffer(first_gap), {.max_delay = 5}};
    stream.set_eviction(evict::inactivity{10});
    std::size_t most = 0;
    for (int i = 0; i < 20'000; ++i) {
      push({{i / 2, i / 20}});
      most = std::max(most, stream.size());
    }
    return most;
  };
  EXPECT_EQ(peak(100'000), peak(10));
}

TEST_F(keyed_stream, a_reference_to_its_buffer_sees_every_later_push) {
  const auto& buffer = stream.buffer();
  for (int i = 0; i < 5003; ++i) push({{i / 2, i / 400}});
  EXPECT_EQ(buffer.size(), 5003U);
  EXPECT_TRUE(buffer.contains(2501));
}

TEST_F(keyed_stream, takes_over_a_buffer_and_its_watermark) {
  auto buffer = make_buffer();
  seriate::watermark<int> mark{{.max_delay = 5}};
  for (const step& s : traffic(0, 100)) {
    mark.observe(s.time);
    ASSERT_EQ(buffer.push(s), push_result::accepted);
  }
  stream = seriate::stream{std::move(buffer), {.max_delay = 5}, mark.progress()};
  EXPECT_EQ(stream.watermark(), mark.value());
  EXPECT_EQ(stream.size(), 200U);
  push(traffic(100, 400));
  stream.shrink_to_fit();
  EXPECT_LT(stream.size(), 250U);
  stream.flush(out);
  EXPECT_EQ(out.sessions.size(), 401U);
}

TEST_F(keyed_stream, refuses_bad_options_and_sources) {
  EXPECT_THROW(reset({.max_delay = -1}), std::invalid_argument);
  push({{1, 1}});
  EXPECT_THROW(push({{1, 1}}, 1), std::invalid_argument);
  stream.add_source();
  EXPECT_THROW(stream.caught_up(), std::invalid_argument);
  stream.finish(0);
  EXPECT_THROW(push({{1, 1}}, 0), std::invalid_argument);
}

// Without keys

auto make_ordered(std::size_t limit = seriate::no_limit) {
  return seriate::stream{seriate::make_reorder_buffer<step>(&step::time, seriate::size_limit{limit}), {.max_delay = 5}};
}

TEST(ordered_stream, a_source_with_nothing_to_send_lets_the_others_out_by_saying_how_far_it_has_come) {
  auto stream = make_ordered();
  recorder out;
  const auto busy = stream.add_source();
  const auto quiet = stream.add_source();
  for (int time = 0; time < 10; ++time) ASSERT_EQ(stream.push(busy, {0, time}, out), push_result::accepted);
  EXPECT_EQ(stream.reached(busy, 10, out).count, 0U);
  stream.reached(quiet, 3, out);
  EXPECT_THAT(out.ordered, ElementsAre(0, 1, 2));
  EXPECT_EQ(stream.push(quiet, {0, 3}, out), push_result::accepted);
  EXPECT_EQ(stream.push(quiet, {0, 2}, out), push_result::late);
}

TEST(ordered_stream, under_a_size_limit_strays_are_handed_back) {
  auto stream = make_ordered(100);
  recorder out;
  for (int time = 0; time < 3000; time += 10) {
    stream.push_range(traffic(time, time + 10), out, out);
    if (time >= 100) stream.push_range(steps{{0, 1'000'000 + time}}, out, out);
  }
  EXPECT_EQ(out.late.size(), 290U - 50);
  EXPECT_THAT(out.late, testing::Each(testing::Gt(1'000'000)));
  EXPECT_EQ(stream.stats().late, out.late.size());
  EXPECT_GT(out.ordered.back(), 2950);
}

TEST(ordered_stream, under_a_size_limit_a_true_jump_is_believed_before_its_room_is_used_up) {
  for (const std::size_t limit : {100U, 1000U}) {
    auto stream = make_ordered(limit);
    recorder out;
    for (const int day : {0, 100'000}) stream.push_range(traffic(day, day + 1000), out, out);
    EXPECT_THAT(out.late, testing::IsEmpty());
  }
}

TEST(ordered_stream, says_when_time_has_stepped_back_for_good_and_can_start_anew) {
  auto stream = make_ordered();
  recorder out;
  stream.push_range(traffic(10'000, 11'000), out, out);
  for (const step& s : traffic(0, 300)) EXPECT_EQ(stream.push(s, out), push_result::late);
  EXPECT_FALSE(stream.report().stepped_back) << "that may be one device's backlog";
  stream.push_range(traffic(300, 1500), out, out);
  EXPECT_TRUE(stream.report().stepped_back);

  stream.restart(out);
  EXPECT_EQ(out.ordered.size(), 2000U);
  EXPECT_FALSE(stream.report().stepped_back);
  out.late.clear();
  for (const step& s : traffic(0, 100)) EXPECT_EQ(stream.push(s, out), push_result::accepted);
  EXPECT_GT(out.ordered.size(), 2200U - 3 * 32);
}

// Views, and times as people have them

struct sample {
  std::string sensor;
  double seconds;
  std::unique_ptr<int> payload{};
};

std::vector<sample> samples_at(std::initializer_list<double> times) {
  std::vector<sample> all;
  for (const double time : times) all.push_back({"a", time, std::make_unique<int>(1)});
  return all;
}

TEST(views, sessions_own_their_events_and_lose_no_late_one) {
  std::vector<std::vector<double>> times;
  auto sessions = samples_at({0.75, 0.25, 900.5, 0.5}) |
                  seriate::views::sessions(&sample::sensor, seriate::seconds_of{&sample::seconds},
                                           evict::inactivity{30s}, {.max_delay = 500ms});
  static_assert(std::ranges::input_range<decltype(sessions)> && std::ranges::view<decltype(sessions)>);
  for (auto& session : sessions) {
    EXPECT_EQ(session.key(), "a");
    EXPECT_EQ(session.had_stragglers(), times.size() == 1);
    times.emplace_back();
    for (const sample& s : session.events()) times.back().push_back(s.seconds * *s.payload);
  }
  EXPECT_THAT(times, ElementsAre(ElementsAre(0.25, 0.75), ElementsAre(0.5), ElementsAre(900.5)));
}

TEST(views, reorder_is_lazy) {
  int read = 0;
  const auto swap_pairs = [&](int n) { return step{++read, n ^ 1}; };
  auto ordered =
      std::views::iota(0) | std::views::transform(swap_pairs) | seriate::views::reorder(&step::time, {.max_delay = 1});
  int expected = 0;
  for (const step& s : std::move(ordered) | std::views::take(100)) EXPECT_EQ(s.time, expected++);
  EXPECT_LT(read, 100 + 3 * 32);
}

TEST(views, compose_with_standard_adaptors_and_each_other) {
  const steps events{{1, 3}, {2, 2}, {1, 1}, {1, 2}};
  const auto in_order = seriate::views::reorder(&step::time, {.max_delay = 5});
  const auto of_key_1 = std::views::filter([](const step& s) { return s.key == 1; }) | in_order;
  std::vector<int> times;
  for (const int time : events | (of_key_1 | std::views::transform(&step::time))) times.push_back(time);
  EXPECT_THAT(times, ElementsAre(1, 2, 3));

  const auto visits = of_key_1 | seriate::views::sessions(&step::key, &step::time, seriate::evict::inactivity{5});
  std::vector<std::size_t> sizes;
  for (const auto& visit : visits(events)) sizes.push_back(visit.events().size());
  EXPECT_THAT(sizes, ElementsAre(3));
}

TEST(views, reorder_throws_at_a_late_event_unless_it_has_somewhere_to_put_it) {
  steps events = traffic(0, 200);
  events.push_back({0, 3});
  const auto count = [](auto&& range) { return std::ranges::distance(range); };
  EXPECT_THROW(count(events | seriate::views::reorder(&step::time)), seriate::late_event);
  recorder out;
  EXPECT_EQ(count(events | seriate::views::reorder(&step::time, {}, std::ref(out))), 400);
  EXPECT_THAT(out.late, ElementsAre(3));
  EXPECT_THROW(events | seriate::views::reorder(&step::time, {.max_delay = 5s}), std::invalid_argument);
}

TEST(times, floating_point_seconds_round_to_nanoseconds_and_saturate) {
  using std::chrono::nanoseconds;
  static_assert(seriate::from_seconds(1'800'000'000.25) == 1'800'000'000'250ms);
  static_assert(seriate::from_seconds(-0.1) == -100ms);
  static_assert(seriate::from_seconds(1.5min) == 90s);
  static_assert(seriate::from_seconds(1e300) == nanoseconds::max());
  EXPECT_EQ(seriate::from_seconds(std::numeric_limits<double>::quiet_NaN()), nanoseconds::min());
}

TEST(times, a_duration_is_a_time) {
  seriate::watermark<std::chrono::milliseconds> mark{{.max_delay = 1s, .trusts_clocks = true}};
  mark.observe(-250ms);
  EXPECT_EQ(mark.value(), -1250ms);
  static_assert(seriate::saturating_add(std::chrono::seconds::max(), 1min) == std::chrono::seconds::max());
}

}  // namespace
