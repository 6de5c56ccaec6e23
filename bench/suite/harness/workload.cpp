#include "harness/workload.hpp"

#include <algorithm>
#include <cmath>
#include <random>

namespace bench {
namespace {

// The standard's distributions differ between libraries, and a seed should give one stream everywhere.
class dice {
 public:
  explicit dice(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t below(std::uint64_t bound) { return engine_() % bound; }
  double exponential(double mean) { return -mean * std::log(unit()); }
  std::int64_t exponential_span(std::int64_t mean) {
    return static_cast<std::int64_t>(exponential(static_cast<double>(mean)));
  }
  // Rank k has a chance of about 1/k, as under Zipf's law.
  std::uint64_t rank(std::uint64_t ranks) { return static_cast<std::uint64_t>(std::pow(ranks, unit())); }

 private:
  double unit() { return static_cast<double>((engine_() >> 11U) + 1) * 0x1p-53; }

  std::mt19937_64 engine_;
};

std::uint64_t choose_client(const workload& load, std::uint64_t session, dice& roll) {
  if (load.keys == key_choice::uniform) return roll.below(load.key_pool);
  if (load.keys == key_choice::zipf) return roll.rank(load.key_pool);
  return session;
}

}  // namespace

workload scaled(workload load, double scale) {
  load.events = std::max<std::size_t>(1, static_cast<std::size_t>(static_cast<double>(load.events) * scale));
  return load;
}

std::vector<event> generate(const workload& load, std::uint64_t seed) {
  constexpr std::uint64_t access_points = 5'000;
  const double between_sessions = 1e6 * (load.shortest + load.longest) / 2.0 / load.rate;
  dice roll(seed);
  std::vector<event> events;
  events.reserve(load.events);
  double start = 0;
  for (std::uint64_t session = 0; events.size() < load.events; ++session) {
    start += roll.exponential(between_sessions);
    const std::uint64_t key = mix(choose_client(load, session, roll) + (seed << 40U)) >> 16U;
    const std::uint64_t length = load.shortest + roll.below(load.longest - load.shortest + 1);
    std::int64_t exact_time = stream_start + static_cast<std::int64_t>(start);
    for (std::uint32_t step = 0; step < length && events.size() < load.events; ++step) {
      const std::int64_t time = exact_time - (exact_time % load.resolution);
      const std::int64_t delay = std::min(roll.exponential_span(load.mean_delay), load.max_delay - 1);
      // Until the sort below, `id` holds the time of arrival.
      events.push_back({.key = key,
                        .time = time,
                        .id = static_cast<std::uint64_t>(time + delay),
                        .access_point = static_cast<std::uint32_t>(key % access_points),
                        .step = step});
      exact_time += 1 + roll.exponential_span(load.spacing);
    }
  }
  std::ranges::sort(events, [](const event& a, const event& b) { return a.id < b.id; });
  for (std::size_t i = 0; i < events.size(); ++i) events[i].id = i;
  return events;
}

}  // namespace bench
