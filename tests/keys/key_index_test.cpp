// The index by itself, against a std::map, while it grows and shrinks.
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory_resource>
#include <vector>

#include <gtest/gtest.h>

#include <seriate/detail/keys/key_index.hpp>
#include <seriate/detail/memory/record_pool.hpp>

#include "model/scarce_memory.hpp"
#include "model/seeded.hpp"

namespace {

using namespace seriate::detail;
using model::check;
using pooled = std::pmr::polymorphic_allocator<>;

void churn(model::trial& dice) {
  // With few bits of digest, buckets overflow and tags agree.
  const auto mask = dice.pick<key_digest>({UINT32_MAX, UINT32_MAX, 0xff00'0003});
  const auto digest = [&](std::uint64_t key) { return mix_hash(key) & mask; };
  model::scarce_memory memory;
  record_pool<std::uint64_t, std::allocator<char>> records{{}};
  key_index<pooled> index{pooled(&memory)};
  const auto digest_of = [&](record_id id) { return digest(records[id]); };
  const auto find = [&](std::uint64_t key) {
    return index.table().find(digest(key), [&](record_id id) { return records[id] == key; });
  };

  std::map<std::uint64_t, record_id> expected;
  for (int phase = 0; phase < 5; ++phase) {
    const auto goal = dice.pick<std::size_t>({0, 5, 400, 6000});
    while (expected.size() != goal) {
      const std::uint64_t key = dice.below(20'000);
      check(find(key) == (expected.contains(key) ? expected.at(key) : no_record), "it finds exactly the keys held");
      if ((expected.size() < goal) != dice.one_in(4)) {
        if (expected.contains(key)) continue;
        index.make_room(records, digest_of);
        const record_id id = expected[key] = records.vacant();
        records[id] = key;
        records.acquire();
        index.insert(digest(key), id);
      } else if (const auto some = expected.lower_bound(key); some != expected.end()) {
        index.erase(digest(some->first), some->second);
        records.release(some->second);
        expected.erase(some);
        std::size_t effort = 1;
        index.shrink(records, digest_of, effort);
      }
    }
    check(memory.in_use() < 50 * goal + 20'000, "its memory follows the number of keys");
  }
}

TEST(key_index, agrees_with_a_map) { EXPECT_EQ(model::first_failure(12, churn), ""); }

TEST(id_table, guesses_the_newest_record_of_a_shared_tag_and_finds_those_beyond_a_full_bucket) {
  std::vector<id_bucket> buckets(4);
  id_table table(buckets.data(), buckets.size());
  for (record_id id = 0; id < 20; ++id) {
    const key_digest digest = 1 + id % 5;
    table.insert(digest, id);
    if (id < id_bucket::width) {
      EXPECT_EQ(table.guess(digest), id);
    }
    EXPECT_EQ(table.guess(77), 0U);
  }
  for (record_id id = 0; id < 20; ++id)
    EXPECT_EQ(table.find(1 + id % 5, [&](record_id each) { return each == id; }), id);
}

TEST(id_table, records_that_stay_do_not_drift_from_home) {
  constexpr record_id staying = 224;
  constexpr record_id passing = 224;
  std::vector<id_bucket> buckets(64);
  id_table table(buckets.data(), buckets.size());
  for (record_id id = 0; id < 300'000; ++id) {
    table.insert(mix_hash(id), id);
    if (id >= staying + passing) table.erase(mix_hash(id - passing), id - passing);
  }
  std::size_t steps_from_home = 0;
  for (const id_bucket& each : buckets) steps_from_home += each.passed;
  EXPECT_LT(steps_from_home, staying);
}

}  // namespace
