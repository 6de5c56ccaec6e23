// The reorder buffer by example.
#include <algorithm>
#include <cstdint>
#include <iterator>
#include <memory_resource>
#include <random>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <gtest/gtest.h>
#include <boost/container/new_allocator.hpp>

#include <seriate/reorder_buffer.hpp>
#include <seriate/types/functors.hpp>

#include "model/scarce_memory.hpp"

namespace {

using seriate::push_result;

struct event {
  std::int64_t time;
  char name;
};

class reorder_buffer : public testing::Test {
 protected:
  static void push_all(auto& buffer, std::initializer_list<event> events) {
    for (const event& e : events) ASSERT_EQ(buffer.push(e), push_result::accepted);
  }

  static std::string advance(auto& buffer, std::int64_t watermark) {
    std::string names;
    buffer.advance(watermark, [&](std::span<event> events) {
      for (const event& e : events) names += e.name;
    });
    return names;
  }
};

TEST_F(reorder_buffer, an_event_at_the_watermark_is_on_time_and_not_yet_due) {
  auto buffer = seriate::make_reorder_buffer<event>(&event::time);
  push_all(buffer, {{5, 'c'}, {-3, 'b'}, {5, 'd'}, {INT64_MIN, 'a'}});
  EXPECT_EQ(advance(buffer, 5), "ab");
  EXPECT_EQ(buffer.push({4, 'x'}), push_result::late);
  push_all(buffer, {{5, 'e'}});
  EXPECT_EQ(advance(buffer, 6), "cde");
}

TEST_F(reorder_buffer, a_size_limit_moves_the_watermark_with_what_it_releases) {
  auto buffer = seriate::make_reorder_buffer<event>(&event::time, seriate::size_limit{2});
  push_all(buffer, {{9, 'd'}, {7, 'b'}, {7, 'c'}, {1, 'a'}});
  EXPECT_EQ(advance(buffer, 0), "ab");
  EXPECT_EQ(buffer.watermark(), 7);
  EXPECT_EQ(buffer.push({6, 'x'}), push_result::late);
  EXPECT_THROW(seriate::make_reorder_buffer<event>(&event::time, seriate::size_limit{0}), std::invalid_argument);
}

TEST_F(reorder_buffer, under_a_compare_a_size_limit_releases_equal_times_together) {
  const auto by_name = [](const event& a, const event& b) { return a.name < b.name; };
  auto buffer = seriate::make_reorder_buffer<event>(&event::time, by_name, seriate::size_limit{2});
  push_all(buffer, {{9, 'd'}, {7, 'c'}, {7, 'b'}});
  EXPECT_EQ(advance(buffer, 0), "bc");
  EXPECT_EQ(buffer.push({7, 'a'}), push_result::late);
}

TEST_F(reorder_buffer, the_size_limit_can_change_while_it_runs) {
  auto buffer = seriate::make_reorder_buffer<event>(&event::time);
  auto earlier_clone = buffer.empty_clone();
  push_all(buffer, {{9, 'd'}, {7, 'c'}, {5, 'b'}, {1, 'a'}});
  buffer.set_limit(seriate::size_limit{3});
  EXPECT_EQ(advance(buffer, 0), "a");
  buffer.set_limit(seriate::size_limit{1});
  EXPECT_EQ(buffer.empty_clone().limit().events(), 1U);
  buffer.swap_state(earlier_clone);
  EXPECT_EQ(advance(earlier_clone, 0), "") << "each keeps its own limit";
  buffer.swap_state(earlier_clone);
  EXPECT_EQ(advance(buffer, 0), "bc");
}

TEST_F(reorder_buffer, the_factory_takes_an_allocator_of_any_type_last) {
  model::scarce_memory memory;
  const std::pmr::polymorphic_allocator<> allocator(&memory);
  const auto by_name = [](const event& a, const event& b) { return a.name < b.name; };
  const seriate::size_limit two{2};
  const auto output_of = [&](auto buffer) {
    push_all(buffer, {{1, 'b'}, {1, 'a'}, {2, 'c'}, {3, 'd'}});
    EXPECT_GT(memory.in_use(), 0U);
    return advance(buffer, buffer.limit().events() == 2 ? 0 : 3);
  };
  EXPECT_EQ(output_of(seriate::make_reorder_buffer<event>(&event::time, allocator)), "bac");
  EXPECT_EQ(output_of(seriate::make_reorder_buffer<event>(&event::time, two, allocator)), "ba");
  EXPECT_EQ(output_of(seriate::make_reorder_buffer<event>(&event::time, by_name, allocator)), "abc");
  EXPECT_EQ(output_of(seriate::make_reorder_buffer<event>(&event::time, by_name, two, allocator)), "ab");
  EXPECT_EQ(memory.in_use(), 0U);
}

struct alignas(128) aligned_event {
  explicit aligned_event(int at) noexcept : time(at) {}
  aligned_event(aligned_event&& other) noexcept : time(other.time) {
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(this) % alignof(aligned_event), 0U);
  }

  int time;
};

TEST_F(reorder_buffer, aligns_events_with_an_allocator_that_aligns_no_further_than_malloc) {
  auto buffer =
      seriate::make_reorder_buffer<aligned_event>(&aligned_event::time, boost::container::new_allocator<char>());
  std::size_t delivered = 0;
  for (int i = 0; i < 20'000; ++i) {
    ASSERT_EQ(buffer.push(aligned_event(i * 7'919 % 5'000)), push_result::accepted);
    if (i > 10'000) delivered += buffer.flush([](std::span<aligned_event> /*events*/) {}, 1).count;
  }
  EXPECT_EQ(delivered + buffer.flush([](std::span<aligned_event> /*events*/) {}).count, 20'000U);
}

TEST_F(reorder_buffer, is_a_stable_sort_while_the_disorder_and_the_amount_held_change) {
  struct numbered {
    std::int64_t time;
    std::size_t arrival;
    bool operator==(const numbered&) const = default;
  };
  auto buffer = seriate::make_reorder_buffer<numbered>(&numbered::time);
  std::vector<numbered> pushed;
  std::vector<numbered> delivered;
  const auto collect = [&](std::span<numbered> events) { std::ranges::copy(events, std::back_inserter(delivered)); };
  std::mt19937 random(1);
  std::int64_t now = 0;
  for (const std::int64_t held : {300, 30'000, 300, 10}) {
    for (const unsigned disorder : {3U, 2'000U, 1U}) {
      for (int step = 0; step < 400; ++step) {
        const std::size_t first = pushed.size();
        for (auto count = random() % 200; count-- > 0; now += random() % 2 == 0 ? 1 : 0) {
          pushed.push_back({now + static_cast<std::int64_t>(random() % disorder), pushed.size()});
        }
        buffer.push_range(std::span(pushed).subspan(first), [](const numbered&) { ADD_FAILURE() << "it is late"; });
        buffer.advance(now - held, collect);
      }
    }
  }
  buffer.flush(collect);
  std::ranges::sort(pushed, {}, [](const numbered& each) { return std::pair(each.time, each.arrival); });
  EXPECT_TRUE(delivered == pushed);
}

TEST_F(reorder_buffer, shrink_to_fit_gives_back_the_spare_room) {
  model::scarce_memory memory;
  seriate::reorder_buffer<event, seriate::member<&event::time>, seriate::arrival_order,
                          std::pmr::polymorphic_allocator<event>>
      buffer(seriate::size_limit{seriate::no_limit}, {}, {}, &memory);
  for (std::int64_t time = 0; time < 500'000; ++time) push_all(buffer, {{time, 'a'}});
  const std::size_t peak = memory.in_use();
  advance(buffer, 499'998);
  buffer.shrink_to_fit();
  EXPECT_LT(memory.in_use(), peak / 500);
  EXPECT_EQ(advance(buffer, 500'000), "aa");
}

}  // namespace
