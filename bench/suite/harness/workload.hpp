// Seeded streams of out-of-order session events.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

namespace bench {

struct event {
  std::uint64_t key;
  std::int64_t time;  // microseconds, like every span below
  std::uint64_t id;   // the place in arrival order
  std::uint32_t access_point;
  std::uint32_t step;
};

inline constexpr std::int64_t millisecond = 1'000;
inline constexpr std::int64_t second = 1'000 * millisecond;
inline constexpr std::int64_t stream_start = 1'800'000'000 * second;

// How each session gets its key.
enum class key_choice { fresh, uniform, zipf };

// The defaults are the traffic of a Wi-Fi network, at a size that runs in seconds and still overflows the cache.
struct workload {
  std::string_view name;
  std::size_t events = 5'000'000;
  double rate = 5'000;                       // events a second of event time
  std::uint32_t shortest = 4;                // events in a session
  std::uint32_t longest = 8;                 //
  std::int64_t spacing = 300 * millisecond;  // mean time between a session's events
  std::int64_t gap = 180 * second;           // inactivity that ends a session, or a window's size
  std::int64_t mean_delay = 200 * millisecond;
  std::int64_t max_delay = 5 * second;
  std::int64_t resolution = 1;  // times are rounded down to a multiple of this
  key_choice keys = key_choice::fresh;
  std::uint64_t key_pool = 0;  // how many keys there are to choose from, unless they are fresh
};

namespace workloads {

// Cisco's reported rate and time-out: 6 million sessions and 37 million events held at once.
inline constexpr workload cisco{.name = "cisco", .events = 60'000'000, .rate = 200'000};
inline constexpr workload campus{.name = "campus", .events = 12'000'000, .rate = 10'000};
// Fits in the cache.
inline constexpr workload office{.name = "office", .events = 12'000'000, .rate = 30};
inline constexpr workload long_sessions{.name = "long",
                                        .events = 12'000'000,
                                        .rate = 20'000,
                                        .shortest = 100,
                                        .longest = 1'000,
                                        .spacing = 50 * millisecond,
                                        .gap = 10 * second,
                                        .mean_delay = 500 * millisecond};

inline constexpr workload typical{.name = "typical"};
inline constexpr workload short_sessions{.name = "short", .events = 4'000'000, .shortest = 1, .longest = 3};
inline constexpr workload tens{.name = "tens", .shortest = 20, .longest = 80};
inline constexpr workload any_length{.name = "any-length", .shortest = 1, .longest = 200};
inline constexpr workload nearly_ordered{.name = "nearly-ordered", .mean_delay = 20, .max_delay = second};
inline constexpr workload disordered{
    .name = "disordered", .events = 4'000'000, .mean_delay = 15 * second, .max_delay = 120 * second};
inline constexpr workload disordered_tens{
    .name = "disordered-tens", .shortest = 20, .longest = 80, .mean_delay = 15 * second, .max_delay = 120 * second};
inline constexpr workload ties{
    .name = "ties", .shortest = 4, .longest = 16, .spacing = 100 * millisecond, .resolution = second};
// A key comes back after two gaps on average, so some visits join the one before and most don't.
inline constexpr workload returning{.name = "returning", .keys = key_choice::uniform, .key_pool = 300'000};
// The busiest keys never fall silent, and hold their events to the end.
inline constexpr workload zipf{.name = "zipf", .keys = key_choice::zipf, .key_pool = 1'000'000};

}  // namespace workloads

// The finalizer of SplitMix64.
constexpr std::uint64_t mix(std::uint64_t x) {
  x = (x ^ (x >> 30U)) * 0xbf58476d1ce4e5b9ULL;
  x = (x ^ (x >> 27U)) * 0x94d049bb133111ebULL;
  return x ^ (x >> 31U);
}

// The same traffic, with `scale` times as many events.
workload scaled(workload load, double scale);

// Events in arrival order. None is delayed by max_delay or more, so none is late.
std::vector<event> generate(const workload& load, std::uint64_t seed);

}  // namespace bench
