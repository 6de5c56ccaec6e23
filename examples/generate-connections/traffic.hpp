#pragma once

// Invented Wi-Fi connection traffic whose true verdicts are known. Each attempt is acted out from a script that
// states its verdict, so nothing here shares code, or faults, with the validator's judge.

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

namespace traffic {

using std::chrono::milliseconds;
using instant = std::chrono::sys_time<milliseconds>;

enum class step : std::uint8_t { auth, assoc, dhcp, dns };

struct event {
  instant time;
  instant arrival;
  std::uint64_t client;
  std::uint32_t access_point;
  traffic::step step;
  bool ok;
};

/// What an attempt really came to, under the default steps and the settings' gap and max_attempt.
struct truth {
  std::uint64_t client;
  std::uint32_t access_point;
  instant start;
  std::string_view verdict;
  std::optional<traffic::step> step;
  milliseconds duration;  ///< from the attempt's first event to its last
  unsigned failures;
};

struct settings {
  std::uint64_t seed = 1;
  std::uint64_t events = 100'000;  ///< no attempt starts after this many; those under way are finished
  double new_clients_per_second = 50;
  std::uint32_t busy_clients = 0;  ///< clients that are never silent for longer than the gap
  std::uint32_t access_points = 60;
  instant start = std::chrono::sys_days{std::chrono::year{2025} / 3 / 4} + std::chrono::hours{10};
  milliseconds max_delay = std::chrono::seconds{20};  ///< no event arrives later than this after its time
  milliseconds gap = std::chrono::minutes{3};
  milliseconds max_attempt = std::chrono::minutes{10};
};

/// Gives the events in order of arrival, and the truths in order of start. Equal settings give equal traffic.
/// Memory follows the rate and the gap, not the number of events.
void generate(const settings& settings, const std::function<void(const event&)>& on_event,
              const std::function<void(const truth&)>& on_truth);

}  // namespace traffic
