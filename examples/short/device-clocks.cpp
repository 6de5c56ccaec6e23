// 100,000 devices, no two of whose clocks agree. Each one's readings are wanted in order and soon: a fold_buffer with
// no state releases them, and in a stream each device is on its own clock.
#include <chrono>
#include <cstdint>
#include <iostream>
#include <seriate/seriate.hpp>
#include <vector>

using namespace std::chrono_literals;

struct reading {
  std::uint32_t device;
  std::chrono::seconds uptime;
};

int main() {
  seriate::stream fleet{
      seriate::make_fold_buffer<reading>(&reading::device, &reading::uptime, seriate::evict::inactivity{1h}),
      {.max_delay = 5s}};

  constexpr std::uint32_t devices = 100'000;
  std::vector<std::chrono::seconds> last(devices, std::chrono::seconds::min());
  int in_order = 0;
  const auto on_reading = [&](std::uint32_t device, const reading& r) {
    in_order += r.uptime > last[device] ? 1 : 0;
    last[device] = r.uptime;
  };
  const auto on_silence = [](auto& session) { std::cout << "device " << session.key() << " has gone quiet\n"; };
  const auto on_late = [](const reading& r) { std::cout << "a reading of device " << r.device << " is late\n"; };

  // Each second a tenth of the devices send two readings, the newer first. One has two hours of backlog before those.
  std::vector<reading> arrivals;
  for (auto uptime = -2h + 0s; uptime < -1s; uptime += 1min) arrivals.push_back({0, uptime});
  for (auto now = 0s; now < 30s; ++now, arrivals.clear()) {
    for (auto device = static_cast<std::uint32_t>(now.count() % 10); device < devices && now < 20s; device += 10) {
      const std::chrono::seconds booted{device * 2'654'435'761U};
      arrivals.insert(arrivals.end(), {{device, booted + now}, {device, booted + now - 1s}});
    }
    fleet.push_range(arrivals, on_reading, on_silence, on_late);
    fleet.caught_up();
    fleet.tick(seriate::processing_time(now), on_reading, on_silence);  // a service would read the steady clock
  }
  std::cout << in_order << " readings came out in order, and " << fleet.size() << " are still waiting\n";
}
