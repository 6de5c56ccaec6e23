// How events' blocks are sized. Their order is tested through the buffers' models.
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory_resource>

#include <gtest/gtest.h>

#include <seriate/session_buffer.hpp>

#include "model/scarce_memory.hpp"

namespace {

struct counted_event {
  static inline std::size_t moves = 0;

  counted_event(std::uint32_t k, std::uint32_t t) : key(k), time(t) {}
  counted_event(counted_event&& other) noexcept : key(other.key), time(other.time) { ++moves; }

  std::uint32_t key;
  std::uint32_t time;
};

TEST(event_blocks, keys_of_the_usual_length_get_their_room_in_few_steps) {
  for (const std::uint32_t length : {1U, 6U, 30U, 200U}) {
    auto buffer = seriate::make_session_buffer<counted_event>(&counted_event::key, &counted_event::time,
                                                              seriate::evict::inactivity{1U});
    counted_event::moves = 0;
    for (std::uint32_t i = 0; i < 1000 * length; ++i) static_cast<void>(buffer.push({i / length, 0}));
    // One move takes an event into the buffer.
    EXPECT_LE(counted_event::moves, buffer.size() * (length <= 8 ? 11 : 23) / 10) << length;
  }
}

TEST(event_blocks, a_first_push_allocates_at_most_two_kilobytes) {
  struct event {
    std::uint64_t key;
    std::int64_t time;
    std::array<char, 16> payload;
  };
  model::scarce_memory memory;
  auto buffer = seriate::make_session_buffer<event>(&event::key, &event::time, seriate::evict::inactivity{180},
                                                    std::pmr::polymorphic_allocator<>(&memory));
  EXPECT_EQ(memory.in_use(), 0U);
  ASSERT_EQ(buffer.push({}), seriate::push_result::accepted);
  EXPECT_LE(memory.in_use(), 2048U);
}

struct large_event {
  std::uint32_t key;
  std::uint32_t time;
  std::array<char, 1016> payload;
};

TEST(event_blocks, a_large_buffer_has_little_spare_room_and_keeps_its_events) {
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
  constexpr std::uint32_t pause = 10'000;  // After which some keys come back to a full block.
  for (std::uint32_t now = 0; now < keys + pause; ++now) {
    for (std::uint32_t i = 0; now < keys && i < 4 + now % 5; ++i) push(now, now);
    if (now >= pause && now % 500 == 0) push(now - pause, now);
    buffer.advance(now, check);
    if (now == keys) {
      EXPECT_LT(memory.in_use(), buffer.bytes() / 10 * 13);
    }
  }
  buffer.flush(check);
  EXPECT_EQ(sessions, keys);
}

}  // namespace
