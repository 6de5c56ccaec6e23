#include <cstdint>
#include <cstring>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_set>
#include <utility>
#include <vector>

#include <gtest/gtest.h>

#include <seriate/types/key_hash.hpp>

#ifdef BOOST_NO_CXX98_FUNCTION_BASE
#error "the library has changed how its user's Boost is configured"
#endif

namespace {

constexpr seriate::key_hash hash;

/// libstdc++ hashes strings with MurmurHash, in which flipping the top bit of two mixed words in a row cancels out,
/// whatever the seed. So `pairs` such choices give 2^pairs strings with one hash.
std::vector<std::string> strings_that_collide(unsigned pairs) {
  constexpr std::uint64_t factor = 0xc6a4a7935bd1e995;
  std::uint64_t inverse = factor;
  for (int step = 0; step < 6; ++step) inverse *= 2 - factor * inverse;
  const std::uint64_t unmixed = (std::uint64_t{1} << 63) * inverse;
  const std::uint64_t flipped = (unmixed ^ unmixed >> 47) * inverse;

  std::vector<std::string> all;
  for (unsigned choice = 0; choice < 1U << pairs; ++choice) {
    std::string& text = all.emplace_back(16 * std::size_t{pairs}, '\0');
    for (std::size_t word = 0; word < text.size() / 8; ++word) {
      if ((choice >> word / 2) % 2 != 0) std::memcpy(&text[8 * word], &flipped, 8);
    }
  }
  return all;
}

TEST(key_hash, tells_apart_strings_that_collide_under_std_hash) {
  std::set<std::size_t> standard;
  std::set<std::uint64_t> alone;
  std::set<std::uint64_t> in_pairs;
  for (const std::string& text : strings_that_collide(8)) {
    standard.insert(std::hash<std::string>{}(text));
    alone.insert(seriate::key_hash::of(text, 1));
    in_pairs.insert(seriate::key_hash::of(std::pair(text, 5), 1));
  }
#if defined(__GLIBCXX__) && SIZE_MAX == UINT64_MAX
  EXPECT_EQ(standard.size(), 1U);
#endif
  EXPECT_EQ(alone.size(), 256U);
  EXPECT_EQ(in_pairs.size(), 256U);
}

TEST(key_hash, depends_on_the_seed_and_on_each_byte) {
  std::set<std::uint64_t> seen;
  std::size_t count = 0;
  for (const std::uint64_t seed : {0U, 1U}) {
    for (std::size_t size = 0; size <= 40; ++size) {
      for (std::size_t at = 0; at <= size; ++at, ++count) {
        std::string text(size, 'a');
        if (at != size) text[at] = 'b';
        seen.insert(seriate::key_hash::of(text, seed));
      }
    }
  }
  EXPECT_EQ(seen.size(), count);
}

struct port {
  int number;
  friend std::size_t hash_value(const port& p) { return static_cast<std::size_t>(p.number); }
};

TEST(key_hash, hashes_equal_keys_alike_and_minds_the_order_of_parts) {
  EXPECT_EQ(hash(std::string("client")), hash(std::string_view("client")));
  EXPECT_NE(hash(std::pair(1, 2)), hash(std::pair(2, 1)));
  EXPECT_NE(hash(std::vector{1, 2}), hash(std::vector{2, 1}));
  EXPECT_NE(hash(std::tuple(port{1}, 'x')), hash(std::tuple(port{2}, 'x')));
  EXPECT_EQ(hash(std::unordered_set{1, 2, 3}), hash(std::unordered_set{3, 2, 1}));
}

}  // namespace
