// 100,000 devices, each with its own clock and some with hours of backlog, whose readings are wanted in order and soon.
#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <random>
#include <span>
#include <utility>
#include <vector>

#include <gtest/gtest.h>
#include <seriate/seriate.hpp>

namespace {

using namespace std::chrono_literals;
using span = std::chrono::milliseconds;

constexpr std::uint32_t devices = 100'000;
constexpr span delay = 5s;
constexpr span period = 30s;

struct reading {
  std::uint32_t device;
  std::int32_t arrived_ms;
  span time;
};

class counted_memory : public std::pmr::memory_resource {
 public:
  std::size_t in_use = 0;

 private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    in_use += bytes;
    return std::pmr::new_delete_resource()->allocate(bytes, alignment);
  }
  void do_deallocate(void* memory, std::size_t bytes, std::size_t alignment) override {
    in_use -= bytes;
    std::pmr::new_delete_resource()->deallocate(memory, bytes, alignment);
  }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }
};

/// In each period a device takes two readings a second apart, which arrive in either order. One in a thousand begins
/// by uploading three hours of them.
std::vector<reading> fleet_traffic(int periods) {
  std::mt19937_64 random(1);
  const auto below = [&](span most) { return span(random() % static_cast<std::uint64_t>(most.count())); };
  std::vector<reading> all;
  for (std::uint32_t device = 0; device < devices; ++device) {
    const span offset = below(24h * 3650);
    const span phase = below(period);
    const auto add = [&](span at, span time) {
      all.push_back({device, static_cast<std::int32_t>(at.count()), offset + time});
    };
    for (span time = phase - 3h; device % 1000 == 0 && time < phase; time += period) add(phase, time);
    for (span time = phase; time < periods * period; time += period) {
      for (const span taken : {time, time + 1s}) add(taken + 1ms + below(delay / 2), taken);
    }
  }
  std::ranges::sort(all, {}, [](const reading& r) { return std::pair(r.arrived_ms, r.time); });
  return all;
}

void serve_fleet(bool live) {
  counted_memory memory;
  seriate::stream stream{
      seriate::make_fold_buffer<reading>(&reading::device, &reading::time, seriate::evict::inactivity{10min},
                                         std::pmr::polymorphic_allocator<>(&memory)),
      {.max_delay = delay}};
  const std::vector<reading> traffic = fleet_traffic(3);
  std::vector<span> last(devices, span::min());
  span now = 0s;
  span longest_wait = 0s;
  std::size_t in_order = 0;
  const auto on_reading = [&](std::uint32_t device, const reading& r) {
    in_order += std::exchange(last[device], r.time) <= r.time ? 1 : 0;
    longest_wait = std::max(longest_wait, now - span(r.arrived_ms));
  };
  const auto ignore = [](const auto& /*session*/) {};

  std::size_t most_held = 0;
  for (auto next = traffic.begin(); now < 3 * period + 3 * delay; now += 250ms) {
    const auto end = std::find_if(next, traffic.end(), [&](const reading& r) { return span(r.arrived_ms) > now; });
    stream.push_range(std::span(next, end), on_reading, ignore, [](const reading&) { FAIL() << "one was refused"; });
    next = end;
    most_held = std::max(most_held, stream.size());
    if (!live) continue;
    stream.caught_up();
    stream.tick(seriate::processing_time(now), on_reading, ignore);
  }

  EXPECT_EQ(stream.key_count(), devices);
  EXPECT_LE(most_held, 4U * devices);
  if (live) {
    EXPECT_LE(longest_wait, 2 * delay);
    EXPECT_EQ(stream.size(), 0U);
    testing::Test::RecordProperty("bytes_per_device", static_cast<int>(memory.in_use / devices));
    EXPECT_LT(memory.in_use / devices, 200U);
  }
  stream.flush(on_reading, ignore);
  EXPECT_EQ(in_order, traffic.size());
}

TEST(fleet, live_devices_lose_nothing_wait_little_and_cost_under_200_bytes) { serve_fleet(true); }
TEST(fleet, replayed_devices_lose_nothing) { serve_fleet(false); }

}  // namespace
