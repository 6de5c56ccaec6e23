// RTP packets have 16-bit numbers that start anywhere and wrap. A player can't wait long for a lost one, and the sender
// may start again from another number.
#include <chrono>
#include <cstdint>
#include <iostream>
#include <seriate/sequence_buffer.hpp>
#include <span>

using namespace std::chrono_literals;

struct packet {
  std::uint16_t number;
};

int main() {
  auto jitter = seriate::make_sequence_buffer<packet>(&packet::number, {.max_wait = 50ms, .follows_restarts = true});
  const auto play = [](std::span<const packet> packets) {
    for (const packet& each : packets) std::cout << "play " << each.number << '\n';
  };
  const auto conceal = [](seriate::sequence_gap<std::uint16_t> gap) {
    if (gap.reason == seriate::gap_reason::restart) {
      std::cout << "new stream\n";
    } else {
      std::cout << "conceal " << gap.count << " from " << gap.first << '\n';
    }
  };
  const auto drop = [](const packet& each) { std::cout << "drop " << each.number << '\n'; };

  // A real receiver reads the clock, and waits on its socket until next_tick().
  seriate::processing_time now{};
  for (const int number : {65535, 65534, 0, 2, 3, 4, 5, 1, 40000, 40001, 40002, 40003}) {
    const packet arrived{static_cast<std::uint16_t>(number)};
    const auto result = jitter.push(arrived, play);
    if (result != seriate::sequence_result::delivered && result != seriate::sequence_result::held) drop(arrived);
    jitter.tick(now += 20ms, play, conceal, drop);
  }
  jitter.flush(play, conceal, drop);
}
