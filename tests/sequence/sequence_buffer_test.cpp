#include <algorithm>
#include <cstdint>
#include <list>
#include <memory_resource>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "feed.hpp"
#include "model/scarce_memory.hpp"
#include "model/seeded.hpp"

namespace sequence_tests {
namespace {

using namespace std::chrono_literals;
using seriate::sequence_result;

constexpr auto ignore = [](const auto& /*anything*/) {};

// Faults that users of other systems have reported, each with the right result.

TEST(sequence_faults, a_wrap_is_no_loss) {  // pion/webrtc#1870, androidx/media#738
  feed f({.first = 65534, .max_wait = max_wait});
  EXPECT_EQ(f.push({65534, 65535, 0, 1}), "65534 65535 0 1");
  EXPECT_EQ(f.time_out(), "");
  EXPECT_EQ(f.buffer.stats().lost, 0U);
}

TEST(sequence_faults, the_first_to_arrive_need_not_be_the_first) {  // alpartis/rtp.jitter#2
  feed f({.max_wait = max_wait});
  EXPECT_EQ(f.push({12, 10, 11}), "");
  EXPECT_EQ(f.buffer.next(), std::nullopt);
  EXPECT_EQ(f.time_out(), "10 11 12");
}

TEST(sequence_faults, a_restart_is_one_notice_and_loses_nothing) {  // livekit/media-sdk#86
  feed f({.first = 21000, .max_wait = max_wait, .follows_restarts = true});
  EXPECT_EQ(f.push({21000, 21001, 20998}), "21000 21001 late:20998");
  EXPECT_EQ(f.time_out(), "");
  EXPECT_EQ(f.push({12000, 12001, 12002}), "");
  EXPECT_EQ(f.time_out(), "restart:12000 12000 12001 12002");
  EXPECT_EQ(f.push(12003), "12003");
  EXPECT_EQ(f.buffer.stats(), (seriate::sequence_stats{.pushed = 7, .delivered = 6, .late = 1, .restarts = 1}));
}

TEST(sequence_faults, a_stray_moves_nothing) {  // telekom/mp-dccp#63
  feed f({.first = 5, .max_wait = max_wait, .follows_restarts = true});
  EXPECT_EQ(f.push({5, 6, 40000, 7}), "5 6 7");
  EXPECT_EQ(f.time_out(), "");
  EXPECT_EQ(f.push(8), "8");
  EXPECT_EQ(f.tick(max_wait), "late:40000");
  EXPECT_TRUE(f.buffer.empty());
}

TEST(sequence_faults, a_time_out_needs_no_further_push) {  // bluenviron/mediamtx#6188
  feed f({.first = 1, .max_wait = max_wait});
  EXPECT_EQ(f.push({1, 3, 4}), "1");
  EXPECT_LE(f.buffer.next_tick(), f.now);
  EXPECT_EQ(f.tick(), "");
  EXPECT_EQ(f.buffer.next_tick(), f.now + max_wait);
  EXPECT_EQ(f.tick(max_wait - 1ms), "");
  EXPECT_EQ(f.tick(1ms), "lost:2 3 4");
  EXPECT_EQ(f.buffer.next_tick(), std::nullopt);
}

TEST(sequence_faults, nothing_waits_once_a_hole_is_given_up) {  // aiortc/aiortc#543
  feed f({.first = 0, .max_wait = max_wait});
  EXPECT_EQ(f.push({0, 1, 2, 3, 4, 5, 6, 7}), "0 1 2 3 4 5 6 7");
  std::string expected = "lost:8";
  for (int number = 9; number <= 29; ++number) {
    EXPECT_EQ(f.push(number), "");
    expected += ' ' + std::to_string(number);
  }
  EXPECT_EQ(f.time_out(), expected);
  EXPECT_EQ(f.push(30), "30");
}

TEST(sequence_faults, duplicates_are_told_from_late_events) {  // nosqlbench/nosqlbench#372
  feed f({.first = 1, .max_wait = max_wait});
  EXPECT_EQ(f.push({1, 3, 3}), "1 duplicate:3");
  EXPECT_EQ(f.time_out(), "lost:2 3");
  EXPECT_EQ(f.push({2, 1}), "late:2 duplicate:1");
}

TEST(sequence_faults, a_full_window_skips_no_hole) {  // skycoin/skywire#4239
  feed f({.first = 1, .window = 4});
  EXPECT_EQ(f.push({1, 3, 4, 5, 6}), "1 too_far:6");
  EXPECT_EQ(f.push(2), "2 3 4 5");

  feed timed({.first = 1, .window = 4, .max_wait = max_wait});
  EXPECT_EQ(timed.push({1, 3, 4, 5, 6}), "1");
  EXPECT_EQ(timed.push(2), "2 3 4 5");
  EXPECT_EQ(timed.tick(), "6") << "it was kept as a stray";
}

TEST(sequence_faults, a_leap_is_one_notice) {  // shinyoshiaki/werift-webrtc#654
  feed f({.first = 1, .max_wait = max_wait});
  EXPECT_EQ(f.push({1, 20000, 20001, 20002}), "1");
  EXPECT_EQ(f.time_out(), "lost:2-19999 20000 20001 20002");
  EXPECT_EQ(f.push(20003), "20003");
}

TEST(sequence_faults, a_skip_leaves_later_holes) {  // quickfix-j/quickfixj#20
  feed f({.first = 1});
  EXPECT_EQ(f.push({1, 15}), "1");
  EXPECT_EQ(f.skip_to(13), "skipped:2-12");
  EXPECT_EQ(f.holes(), "13-14");
  EXPECT_EQ(f.skip_to(5), "");
}

TEST(sequence_faults, a_heartbeat_reveals_a_lost_tail) {  // aeron-io/aeron#1729
  feed f({.first = 1});
  EXPECT_EQ(f.push({1, 2, 4}), "1 2");
  f.buffer.expect_through(6);
  EXPECT_EQ(f.holes(), "3 5-6");
  EXPECT_EQ(f.flush(), "lost:3 4 lost:5-6");
}

// Holes.

TEST(sequence_buffer, without_a_max_wait_no_hole_is_given_up_and_no_stray_kept) {
  feed f({.first = 1});
  EXPECT_EQ(f.push({3, 20000, 20001, 50000}), "too_far:20000 too_far:20001 late:50000");
  EXPECT_EQ(f.tick(), "");
  EXPECT_EQ(f.tick(1000h), "");
  EXPECT_EQ(f.buffer.next_tick(), std::nullopt);
  EXPECT_EQ(f.holes(), "1-2");
}

TEST(sequence_buffer, each_hole_waits_from_when_it_was_first_seen) {
  feed f({.first = 1, .max_wait = max_wait});
  f.push(5);
  f.tick();
  f.push({3, 8});
  EXPECT_EQ(f.tick(20ms), "");
  EXPECT_EQ(f.tick(30ms), "lost:1-2 3 lost:4 5");
  EXPECT_EQ(f.buffer.next_tick(), f.now + 20ms);
  EXPECT_EQ(f.tick(-10s), "") << "a clock that goes back";
  EXPECT_EQ(f.tick(10s + 20ms), "lost:6-7 8");
}

TEST(sequence_buffer, a_new_hole_is_listed_once) {
  feed f({.first = 65533});
  f.push({65533, 1});
  EXPECT_EQ(f.new_holes(), "65534-0");
  EXPECT_EQ(f.new_holes(), "");
  f.push({65535, 2, 6, 4});
  f.buffer.expect_through(7);
  EXPECT_EQ(f.new_holes(), "3 5 7");
  EXPECT_EQ(f.holes(), "65534 0 3 5 7");
}

// Strays.

TEST(sequence_strays, the_start_is_found_across_the_wrap_and_past_a_damaged_number) {
  feed f({.max_wait = max_wait});
  EXPECT_EQ(f.push({30000, 1, 65535, 1, 0, 3}), "duplicate:1");
  EXPECT_EQ(f.time_out(), "65535 0 1");
  EXPECT_EQ(f.push(4), "");
  EXPECT_EQ(f.tick(max_wait), "lost:2 3 4 too_far:30000");
}

TEST(sequence_strays, a_restart_is_whole_though_the_old_run_ends_after_it) {
  feed f({.first = 21000, .max_wait = max_wait, .follows_restarts = true});
  EXPECT_EQ(f.push({21000, 12001, 21002, 12000, 50000}), "21000");
  EXPECT_EQ(f.time_out(), "lost:21001 21002");
  EXPECT_EQ(f.tick(max_wait), "restart:12000 12000 12001");
  EXPECT_EQ(f.flush(), "late:50000");
}

TEST(sequence_strays, a_sender_slower_than_the_wait_can_restart) {
  feed f({.first = 21000, .max_wait = max_wait, .follows_restarts = true});
  f.push({21000, 12000});
  EXPECT_EQ(f.time_out(), "");
  EXPECT_EQ(f.buffer.next_tick(), std::nullopt);
  EXPECT_EQ(f.tick(10s), "");
  f.push(12001);
  EXPECT_EQ(f.tick(), "restart:12000 12000 12001");
}

TEST(sequence_strays, a_line_that_lags_far_behind_is_no_restart) {
  feed f({.first = 0, .window = 100, .max_wait = max_wait, .follows_restarts = true});
  for (int number = 0; number < 3000; ++number) {
    ASSERT_EQ(f.push(number), std::to_string(number));
    if (number >= 2000) f.push(number - 2000);
    f.tick(5ms);
    ASSERT_LE(f.buffer.size(), 31U) << "no stray stays for more than three waits";
  }
  f.flush();
  EXPECT_EQ(f.buffer.stats(), (seriate::sequence_stats{.pushed = 4000, .delivered = 3000, .duplicates = 1000}));
}

TEST(sequence_strays, damaged_numbers_in_a_silence_move_nothing_and_are_bounded) {
  feed f({.first = 1, .window = 100, .max_wait = max_wait});
  for (int number = 5000; number < 30000; number += 50) {
    f.push(number);
    if (number > 20000) f.tick(10ms);
    ASSERT_LE(f.buffer.size(), 100U);
  }
  EXPECT_EQ(f.push(1), "1");
}

TEST(sequence_strays, a_stray_that_the_window_comes_to_reach_gives_up_nothing) {
  feed f({.first = 0, .window = 4, .max_wait = max_wait});
  EXPECT_EQ(f.push({5, 0, 1, 2}), "0 1 2");
  EXPECT_EQ(f.time_out(), "");
  EXPECT_EQ(f.push({3, 4, 5}), "3 4 5");
  EXPECT_EQ(f.tick(max_wait), "duplicate:5");
}

TEST(sequence_strays, a_flush_or_a_skip_decides_at_once) {
  feed f({.max_wait = max_wait});
  f.push({12, 10});
  EXPECT_EQ(f.flush(), "10 lost:11 12");
  EXPECT_EQ(f.restart({}), "");
  f.push({7, 5, 9});
  EXPECT_EQ(f.skip_to(7), "7");
  EXPECT_EQ(f.restart(100), "late:5 lost:8 9");
  EXPECT_EQ(f.push({100, 99}), "100 late:99");
}

// Never going back, leaps and restarts.

/// Sends each run of numbers, given by its first and its length, with a tick after every packet. Returns how many
/// packets have not come out by then.
std::uint64_t missing_after(feed& f, std::chrono::milliseconds spacing, const std::vector<std::pair<int, int>>& runs) {
  for (const auto& [first, length] : runs) {
    for (int number = first; number < first + length; ++number) {
      f.push(number);
      f.tick(spacing);
    }
  }
  return f.buffer.stats().pushed - f.buffer.stats().delivered;
}

TEST(sequence_runs, by_default_old_events_never_come_out_again) {
  feed f({.first = 1, .max_wait = max_wait});
  ASSERT_EQ(missing_after(f, 1ms, {{1, 5000}}), 0U);
  EXPECT_EQ(f.time_out(), "");
  EXPECT_EQ(f.push({7, 8, 60000, 60001}), "duplicate:7 duplicate:8 late:60000 late:60001");
  EXPECT_EQ(f.time_out(), "");
  EXPECT_EQ(f.flush(), "");
  EXPECT_EQ(f.buffer.next(), 5001);
}

TEST(sequence_runs, a_leap_of_any_size_loses_nothing_though_a_hole_is_open) {
  for (const int leap : {0, 3000, 4080, 4089, 4096, 6000, 8192, 9000, 30000}) {
    feed f({.first = 0, .max_wait = 120ms});
    EXPECT_EQ(missing_after(f, 1ms, {{0, 495}, {497, 5}, {502 + leap, 1000}}), 0U) << leap;
    EXPECT_EQ(f.buffer.stats().lost, static_cast<std::uint64_t>(2 + leap));
  }
}

// The algorithm of RFC 3550, A.1, loses one packet in each of these.
TEST(sequence_runs, rtp_plays_on_through_restarts_and_strays) {
  const auto missing = [](const std::vector<std::pair<int, int>>& runs) {
    feed f({.max_wait = 60ms, .follows_restarts = true});
    return missing_after(f, 20ms, runs);
  };
  EXPECT_EQ(missing({{10'000, 6000}, {12'000, 5000}}), 0U) << "a restart 4,000 back";
  EXPECT_EQ(missing({{0, 500}, {0, 2000}}), 0U) << "a restart from 0";
  EXPECT_EQ(missing({{0, 500}, {398, 2000}}), 0U) << "the shortest restart that two packets in sequence can show";
  EXPECT_EQ(missing({{10'000, 1000}, {14'000, 1}, {11'000, 5000}}), 0U) << "one stray 3,000 ahead";
  EXPECT_EQ(missing({{26'000, 2}, {15'000, 500}}), 0U) << "a restart while the start is sought";
}

TEST(sequence_runs, repeats_from_at_most_100_behind_are_no_restart) {
  feed f({.first = 0, .max_wait = max_wait, .follows_restarts = true});
  ASSERT_EQ(missing_after(f, 1ms, {{0, 500}}), 0U);
  EXPECT_EQ(f.push({400, 401}), "duplicate:400 duplicate:401");
  EXPECT_EQ(f.time_out(), "");
}

// Numbers.

TEST(sequence_buffer, an_event_that_overlaps_says_how_much_to_pass_over) {
  counted_feed f({.first = 10});
  EXPECT_EQ(f.push(packet{10, 3}), "10");
  EXPECT_EQ(f.push(packet{11, 2}), "duplicate:11");
  EXPECT_EQ(f.push(packet{20, 5}), "");
  EXPECT_EQ(f.push(packet{21, 2}), "duplicate:21");
  EXPECT_EQ(f.push(packet{15, 2}), "");
  EXPECT_EQ(f.holes(), "13-14 17-19");
  EXPECT_EQ(f.push(packet{12, 10}), "12+1 20+2");
  EXPECT_EQ(f.buffer.stats().duplicates, 3U) << "15 was covered while it waited";
  EXPECT_EQ(f.buffer.next(), 25);
}

TEST(sequence_buffer, an_event_of_no_numbers_is_a_heartbeat) {
  counted_feed f({.first = 10});
  EXPECT_EQ(f.push(packet{14, 0}), "duplicate:14");
  EXPECT_EQ(f.holes(), "10-13");
  EXPECT_EQ(f.push(packet{10, 40000}), "too_far:10") << "more than half of all numbers";
}

TEST(sequence_buffer, a_narrow_field_wraps_at_its_own_width) {
  feed f({.first = 4094, .bits = 12});
  EXPECT_EQ(f.push({4094, 1, 0, 4095, 4094}), "4094 4095 0 1 duplicate:4094");
  EXPECT_EQ(f.buffer.next(), 2);
  EXPECT_EQ(f.push(2 + 1024), "too_far:1026");
}

TEST(sequence_buffer, numbers_may_be_signed) {
  auto buffer = seriate::make_sequence_buffer<int>([](int number) { return number; }, {.first = -2});
  std::vector<int> out;
  const auto note = [&](std::span<const int> numbers) { out.insert(out.end(), numbers.begin(), numbers.end()); };
  buffer.push_range(std::list{1, -1, 0, -2}, note, ignore);
  EXPECT_EQ(out, (std::vector{-2, -1, 0, 1}));
}

TEST(sequence_buffer, refuses_options_that_make_no_sense) {
  using options = seriate::sequence_options;
  for (const options& bad :
       {options{}, options{.first = 70000}, options{.first = 0, .window = 0}, options{.first = 0, .window = 32769},
        options{.max_wait = -1ms}, options{.first = 0, .bits = 17}, options{.first = 0, .bits = 1},
        options{.first = 0, .follows_restarts = true}}) {
    EXPECT_THROW(feed{bad}, std::invalid_argument);
  }
  EXPECT_THROW(feed({.first = 0}).restart({}), std::invalid_argument);
}

// Events and callbacks.

TEST(sequence_buffer, events_in_their_turn_are_passed_on_where_they_lie) {
  feed f({.first = 0});
  const std::vector<packet> packets{{0}, {1}, {2}, {3}, {4}, {5}, {6}, {7}, {8}, {1}, {9}};
  std::vector<std::pair<const packet*, std::size_t>> spans;
  const auto note = [&](std::span<const packet> events) { spans.emplace_back(events.data(), events.size()); };
  const packet* refused = nullptr;
  f.buffer.push_range(packets, note, [&](const packet& each) { refused = &each; });
  const packet last{10};
  EXPECT_EQ(f.buffer.push(last, note), sequence_result::delivered);
  EXPECT_EQ(spans, (decltype(spans){{packets.data(), 9}, {&packets[10], 1}, {&last, 1}}));
  EXPECT_EQ(refused, &packets[9]);
}

TEST(sequence_buffer, a_range_equals_single_pushes) {
  const auto agrees = [](auto single, auto batched, model::trial& dice, std::uint64_t most_count) {
    std::vector<packet> packets;
    for (std::uint16_t number = 65000; packets.size() < 1500; number += packets.back().count) {
      packets.push_back({number, static_cast<std::uint16_t>(1 + dice.below(most_count))});
      if (dice.one_in(50)) packets.push_back(packets.back());
    }
    for (int swaps = 0; swaps < 30; ++swaps) {
      const auto at = static_cast<std::size_t>(dice.below(packets.size() - 9));
      std::swap(packets[at], packets[at + static_cast<std::size_t>(dice.below(9))]);
    }
    std::string expected;
    for (const packet& each : packets) {
      if (const std::string out = single.push(each); !out.empty()) expected += (expected.empty() ? "" : " ") + out;
    }
    model::check_equal(batched.push_range(packets), expected, "the output");
    model::check(batched.buffer.progress() == single.buffer.progress(), "the two end alike");
  };
  const auto with_and_without_counts = [&](model::trial& dice) {
    agrees(feed({.first = 65000}), feed({.first = 65000}), dice, 1);
    agrees(counted_feed({.first = 65000}), counted_feed({.first = 65000}), dice, 4);
  };
  EXPECT_EQ(model::first_failure(10, with_and_without_counts), "");
}

TEST(sequence_buffer, a_callback_may_look_but_not_change) {
  feed f({.first = 0});
  f.push({1, 3});
  int calls = 0;
  const auto meddle = [&](std::span<const packet> events) {
    ++calls;
    EXPECT_EQ(f.buffer.next(), events.back().number + 1);
    EXPECT_EQ(f.holes(), "2");
    for (const int number : {0, 1, 2, 5, 9000}) EXPECT_THROW(f.push(number), std::logic_error);
    EXPECT_THROW(f.tick(), std::logic_error);
    EXPECT_THROW(f.flush(), std::logic_error);
    EXPECT_THROW(f.skip_to(3), std::logic_error);
    EXPECT_THROW(f.restart(3), std::logic_error);
    EXPECT_THROW(f.new_holes(), std::logic_error);
    EXPECT_THROW(f.buffer.expect_through(9), std::logic_error);
    EXPECT_THROW(f.buffer.shrink_to_fit(), std::logic_error);
  };
  EXPECT_EQ(f.buffer.push(packet{0}, meddle), sequence_result::delivered);
  EXPECT_EQ(calls, 2);
  EXPECT_EQ(f.push(2), "2 3");
}

struct parcel {
  using allocator_type = std::pmr::polymorphic_allocator<>;
  parcel(unsigned n, const allocator_type& allocator) : number(n), text(40, 'x', allocator) {}
  parcel(parcel&& other, const allocator_type& allocator)
      : number(other.number), text(std::move(other.text), allocator) {}
  parcel(parcel&&) noexcept = default;
  parcel& operator=(parcel&&) = delete;
  std::size_t heap_bytes() const { return text.size(); }

  unsigned number;
  std::pmr::string text;
};

TEST(sequence_buffer, move_only_events_live_in_the_buffers_own_memory) {
  model::scarce_memory here;
  model::scarce_memory there;
  model::scarce_memory callers;
  const model::no_default_memory strictly;
  const auto make = [](model::scarce_memory& memory) {
    return seriate::make_sequence_buffer<parcel>(&parcel::number, {.first = 0, .max_wait = max_wait},
                                                 std::pmr::polymorphic_allocator<>(&memory));
  };
  auto buffer = make(here);
  EXPECT_EQ(buffer.push(parcel(0, &callers), ignore), sequence_result::delivered);
  buffer.tick({}, ignore, ignore, ignore);
  EXPECT_EQ(here.in_use(), 0U) << "it has held nothing";

  for (const unsigned number : {2U, 3U, 4U, 5U, 4000U, 900'000U}) {
    EXPECT_EQ(buffer.push(parcel(number, &callers), ignore), sequence_result::held);
  }
  parcel again(2, &callers);
  EXPECT_EQ(buffer.push(std::move(again), ignore), sequence_result::duplicate);
  EXPECT_EQ(again.text.size(), 40U);  // NOLINT(bugprone-use-after-move): that it was not moved from is the point
  EXPECT_EQ(buffer.bytes(), 6 * (sizeof(parcel) + 64 + 40));

  auto other = make(there);
  other = std::move(buffer);
  EXPECT_EQ(here.in_use(), 0U);
  EXPECT_EQ(buffer.next(), 0U);  // NOLINT(bugprone-use-after-move): it is as new
  std::vector<unsigned> out;
  const auto note = [&](parcel each) {
    EXPECT_EQ(each.text.get_allocator().resource(), &there);
    out.push_back(each.number);
  };
  other.flush([&](std::span<parcel> events) { std::ranges::for_each(events, [&](parcel& p) { note(std::move(p)); }); },
              ignore, note);
  EXPECT_EQ(out, (std::vector<unsigned>{900'000, 2, 3, 4, 5, 4000}));
  EXPECT_EQ(other.bytes(), 0U);
}

}  // namespace
}  // namespace sequence_tests
