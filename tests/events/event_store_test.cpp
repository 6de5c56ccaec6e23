// How events' blocks are sized and packed. Their order is tested through the buffers' models.
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory_resource>

#include <gtest/gtest.h>

#include <seriate/detail/events/block_sizer.hpp>
#include <seriate/seriate.hpp>

#include "model/scarce_memory.hpp"

namespace {

using namespace seriate::detail;

auto sizer_after(auto size_of_sample) {
  block_sizer<std::array<char, 32>> sizer;
  for (std::size_t i = 0; i < 1000; ++i) sizer.learn(size_of_sample(i));
  return sizer;
}

std::size_t room_after(auto size_of_sample) { return capacity_of_class[sizer_after(size_of_sample).first_class()]; }

TEST(block_sizer, gives_new_keys_the_room_that_most_will_need) {
  EXPECT_EQ(room_after([](std::size_t /*i*/) { return 1U; }), 1U);
  EXPECT_EQ(room_after([](std::size_t /*i*/) { return 9U; }), 10U);
  EXPECT_EQ(room_after([](std::size_t i) { return 4 + i % 5; }), 8U);
  EXPECT_EQ(room_after([](std::size_t i) { return i % 20 == 0 ? 200U : 2U; }), 2U) << "a few long keys don't count";
}

TEST(block_sizer, takes_keys_of_any_length_to_their_size_in_few_steps_with_little_to_spare) {
  for (const std::size_t longest : {12U, 30U, 80U, 200U}) {
    const auto sizer = sizer_after([&](std::size_t i) { return 1 + i * 37 % longest; });
    std::size_t rooms = 0;
    std::size_t moves = 0;
    for (std::size_t length = 1; length <= longest; ++length) {
      std::size_t room = capacity_of_class[sizer.first_class()];
      for (; room < length; ++moves) room = sizer.room_after(room);
      rooms += room;
    }
    EXPECT_LE(rooms, longest * (longest + 1) / 2 * 5 / 4 + 3 * longest) << longest;
    EXPECT_LE(moves, 5 * longest) << longest;
  }
}

struct large_event {
  std::uint32_t key;
  std::uint32_t time;
  std::array<char, 1016> payload;
};

TEST(packer, leaves_a_large_buffer_little_spare_room_and_keeps_its_events) {
  model::scarce_memory memory;
  auto buffer = seriate::make_session_buffer<large_event>(&large_event::key, &large_event::time,
                                                          seriate::evict::inactivity{30'000U},
                                                          std::pmr::polymorphic_allocator<>(&memory));
  const auto size_of = [](std::uint32_t key) { return 4 + key % 5 + (key % 500 == 0 ? 1 : 0); };
  std::uint32_t sessions = 0;
  const auto check = [&](auto& session) {
    ++sessions;
    ASSERT_EQ(session.events().size(), size_of(session.key()));
    for (const large_event& event : session.events()) ASSERT_EQ(event.payload.back(), static_cast<char>(session.key()));
  };
  const auto push = [&](std::uint32_t key, std::uint32_t time) {
    large_event event{key, time, {}};
    event.payload.back() = static_cast<char>(key);
    ASSERT_EQ(buffer.push(event), seriate::push_result::accepted);
  };
  constexpr std::uint32_t keys = 70'000;
  constexpr std::uint32_t pause = 10'000;  // After which some keys come back to a packed block.
  for (std::uint32_t now = 0; now < keys + pause; ++now) {
    for (std::uint32_t i = 0; now < keys && i < 4 + now % 5; ++i) push(now, now);
    if (now >= pause && now % 500 == 0) push(now - pause, now);
    buffer.advance(now, check);
    if (now == keys) {
      EXPECT_LT(memory.in_use(), buffer.bytes() / 5 * 6);
    }
  }
  buffer.flush(check);
  EXPECT_EQ(sessions, keys);
}

}  // namespace
