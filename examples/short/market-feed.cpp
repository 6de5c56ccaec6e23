// A market feed sends each packet on two lines, and either line may lose some. A packet holds several messages, and a
// heartbeat says how far the numbers have come. What both lines have lost is asked for again.
#include <cstdint>
#include <deque>
#include <iostream>
#include <seriate/sequence_buffer.hpp>
#include <span>
#include <string>
#include <vector>

struct packet {
  std::uint64_t first;                // the number of its first message
  std::vector<std::string> messages;  // none in a heartbeat, whose `first` is the next number to be sent

  std::size_t count() const { return messages.size(); }
};

int main() {
  const std::vector<std::string> sent{"open", "bid 10", "ask 12", "bid 11", "trade 11", "ask 13", "close"};
  const auto slice = [&](std::uint64_t first, std::uint64_t count) {
    const auto messages = std::span(sent).subspan(first - 1, count);
    return packet{first, {messages.begin(), messages.end()}};
  };
  // The lines pack the messages differently. Both lose the 4th, and only a heartbeat shows that there is a 7th.
  std::deque<packet> network{slice(1, 2), slice(1, 1), slice(2, 2), slice(5, 2), slice(5, 1), slice(8, 0)};

  auto feed = seriate::make_sequence_buffer<packet>(&packet::first, &packet::count, {.first = 1});
  const auto apply = [](std::span<packet> packets, std::uint64_t seen) {
    for (const packet& each : packets) {
      for (const std::string& message : std::span(each.messages).subspan(seen)) std::cout << message << '\n';
    }
  };

  for (; !network.empty(); network.pop_front()) {
    if (feed.push(std::move(network.front()), apply) == seriate::sequence_result::too_far) return 1;
    for (const auto& hole : feed.new_holes()) {
      std::cout << "(please resend " << hole.first << " to " << hole.last << ")\n";
      network.push_back(slice(hole.first, hole.count));
    }
  }
}
