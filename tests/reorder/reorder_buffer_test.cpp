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

#include <seriate/member.hpp>
#include <seriate/reorder_buffer.hpp>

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

TEST_F(reorder_buffer, gives_back_the_memory_of_a_spike) {
  model::scarce_memory memory;
  seriate::reorder_buffer<event, seriate::member<&event::time>, seriate::arrival_order,
                          std::pmr::polymorphic_allocator<event>>
      buffer(seriate::size_limit{seriate::no_limit}, {}, {}, &memory);
  for (std::int64_t time = 0; time < 500'000; ++time) push_all(buffer, {{time, 'a'}});
  const std::size_t peak = memory.in_use();
  advance(buffer, 499'998);
  buffer.shrink_to_fit();
  EXPECT_LT(memory.in_use(), peak / 50);
  EXPECT_EQ(advance(buffer, 500'000), "aa");
}

}  // namespace
