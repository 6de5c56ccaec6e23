// The pools and heaps under the containers, each by itself.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory_resource>
#include <vector>

#include <gtest/gtest.h>
#include <boost/container/new_allocator.hpp>

#include <seriate/detail/memory/block_heap.hpp>
#include <seriate/detail/memory/paged_array.hpp>
#include <seriate/detail/memory/record_pool.hpp>

#include "model/scarce_memory.hpp"
#include "model/seeded.hpp"

namespace {

using namespace seriate::detail;
using model::check;
using pooled = std::pmr::polymorphic_allocator<>;

TEST(size_class, is_the_smallest_with_room_and_wastes_under_a_quarter) {
  for (std::size_t count = 1; count <= most_events_in_a_block; count += 1 + count / 100) {
    const unsigned chosen = size_class_for(count);
    ASSERT_GE(capacity_of_class[chosen], count);
    ASSERT_LT(capacity_of_class[chosen - 1], count);
    ASSERT_LE(capacity_of_class[chosen], count + count / 4);
  }
  EXPECT_THROW(size_class_for(most_events_in_a_block + 1), std::length_error);
}

TEST(allocate, aligns_further_than_the_allocator_does) {
  struct alignas(256) wide {
    char first;
  };
  const boost::container::new_allocator<char> allocator;
  std::vector<wide*> all;
  for (std::size_t count = 1; count <= 20; ++count) all.push_back(allocate<wide>(allocator, count));
  for (std::size_t count = 1; count <= 20; ++count) {
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(all[count - 1]) % alignof(wide), 0U);
    all[count - 1][count - 1].first = 1;
    deallocate(allocator, all[count - 1], count);
  }
}

TEST(record_pool, keeps_its_records_while_it_grows_and_shrinks) {
  EXPECT_EQ(
      model::first_failure(
          20,
          [](model::trial& dice) {
            model::scarce_memory memory;
            record_pool<std::uint64_t, pooled> pool{pooled(&memory)};
            std::map<record_id, std::uint64_t> expected;
            for (int phase = 0; phase < 6; ++phase) {
              const auto goal = dice.pick<std::size_t>({0, 10, 3000, 20'000});
              while (expected.size() != goal) {
                if (expected.size() < goal) {
                  const record_id id = pool.vacant();
                  check(expected.emplace(id, pool[id] = dice.up_to(UINT64_MAX)).second,
                        "a vacant record is not in use");
                  pool.acquire();
                } else if (const auto some = expected.lower_bound(static_cast<record_id>(dice.below(pool.limit())));
                           some != expected.end()) {
                  pool.release(some->first);
                  expected.erase(some);
                }
                std::size_t effort = 16;
                if (!pool.wants_to_shrink()) continue;
                pool.shrink(effort, [&](record_id from, record_id to) {
                  expected[to] = pool[to] = pool[from];
                  expected.erase(from);
                });
              }
              std::map<record_id, std::uint64_t> held;
              pool.for_each([&](record_id id) { held[id] = pool[id]; });
              check(held == expected && pool.size() == goal, "it holds the records that it was given");
              check(memory.in_use() < 2 * goal * sizeof(std::uint64_t) + 32'000, "its memory follows their number");
            }
          }),
      "");
}

TEST(paged_array, keeps_addresses_and_takes_memory_in_step_with_its_size) {
  model::scarce_memory memory;
  paged_array<int, pooled> values{pooled(&memory)};
  EXPECT_EQ(values.find(5), nullptr);
  EXPECT_EQ(memory.in_use(), 0U);
  const int* const early = &(values.at(1000) = 7);
  EXPECT_EQ(values.at(100'000), 0);
  EXPECT_EQ(values.find(1000), early);
  EXPECT_LT(memory.in_use(), 100'000 * sizeof(int) * 5 / 4);
  values.shrink_to(1001);
  values.trim_table();
  EXPECT_EQ(values[1000], 7);
  EXPECT_EQ(values.find(2000), nullptr);
  EXPECT_LT(memory.in_use(), 8000U + 4096);  // The table is kept up to that size.
}

class block_heap_test : public testing::Test {
 protected:
  using held = block<std::uint64_t>;

  /// Each block is filled with its own address, which shows any overlap.
  held acquire(unsigned size_class) {
    const held fresh = heap.acquire(size_class);
    std::fill_n(fresh.events, capacity_of_class[size_class], reinterpret_cast<std::uintptr_t>(fresh.events));
    return fresh;
  }

  void release(const held& old) {
    for (std::size_t i = 0; i < capacity_of_class[old.size_class]; ++i)
      ASSERT_EQ(old.events[i], reinterpret_cast<std::uintptr_t>(old.events));
    heap.release(old);
  }

  model::scarce_memory memory;
  block_heap<std::uint64_t, pooled> heap{pooled(&memory)};
};

TEST_F(block_heap_test, a_small_heap_takes_little_more_than_its_blocks) {
  const held first = acquire(4);
  EXPECT_EQ(memory.in_use(), 5 * sizeof(std::uint64_t));
  release(first);
  EXPECT_EQ(memory.in_use(), 0U);
}

TEST_F(block_heap_test, a_released_block_serves_the_next_key) {
  const held large = acquire(size_class_for(10'000));
  const held first = acquire(4);
  release(first);
  EXPECT_EQ(acquire(4).events, first.events);
  release(large);
}

TEST_F(block_heap_test, moving_the_survivors_out_of_closed_segments_frees_those) {
  std::vector<held> all;
  all.reserve(20'000);
  for (unsigned i = 0; i < 20'000; ++i) all.push_back(acquire(1 + i % 12));
  std::erase_if(all, [&, i = 0](const held& each) mutable { return ++i % 100 != 0 && (release(each), true); });
  const std::size_t before = heap.allocated();
  heap.close_sparse_segments(seriate::no_limit);
  for (held& each : all) {
    if (heap.is_in_closed_segment(each.segment)) release(std::exchange(each, acquire(each.size_class)));
  }
  EXPECT_LT(heap.allocated(), before / 20);
  for (const held& each : all) release(each);
}

}  // namespace
