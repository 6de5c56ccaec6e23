// One-minute price bars that survive a kill, each written once. A finished bar waits in an outbox, which is saved with
// the stream and the input's offset, and is written only after that. A restart writes the saved outbox again, over the
// same bytes of the file. To survive a power cut too, sync the file before the next save.
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <seriate/checkpoint.hpp>
#include <seriate/seriate.hpp>
#include <set>
#include <string>

using namespace std::chrono_literals;

namespace {

struct trade {
  int symbol = 0;
  std::chrono::seconds time{};
  int price = 0;

  void serialize(auto& archive, unsigned /*version*/) { archive & symbol & time & price; }
};

struct bar {
  int open = 0, high = 0, low = 0, close = 0, trades = 0;

  void serialize(auto& archive, unsigned /*version*/) { archive & open & high & low & close & trades; }
};

// Trades come here in order of time, so the first is the open and the last is the close.
void add(int /*symbol*/, bar& b, const trade& t) {
  if (b.trades++ == 0) b.open = b.high = b.low = t.price;
  b = {b.open, std::max(b.high, t.price), std::min(b.low, t.price), t.price, b.trades};
}

// The input can be read again from any offset: an hour of five symbols, with each pair of seconds swapped.
constexpr int input_size = 5 * 3'600;
trade trade_at(int offset) { return {offset % 5, ((offset / 5) ^ 1) * 1s, 100 + offset * 7 % 31}; }

// Calls `danger` at each point where a kill would find things in another state.
void write_bars(const std::filesystem::path& folder, auto danger) {
  const seriate::evict::window minute{1min};
  seriate::stream bars{seriate::make_fold_buffer<trade, bar>(&trade::symbol, &trade::time, minute), {.max_delay = 2s}};
  int offset = 0;
  std::string outbox;
  std::int64_t written = 0;
  seriate::checkpointer saver(folder / "state", bars, offset, outbox, written);  // loads them, after a restart

  std::ofstream(folder / "bars.csv", std::ios::app).close();  // creates it, if need be
  std::fstream file(folder / "bars.csv");
  file.exceptions(std::ios::failbit | std::ios::badbit);
  const auto publish = [&] {
    file.seekp(written) << outbox << std::flush;
    written += std::ssize(outbox);
    outbox.clear();
  };
  const auto collect = [&](auto& window) {
    const bar& b = window.state();
    outbox += std::to_string(minute.start_of(window.first()).count());
    for (const int field : {window.key(), b.open, b.high, b.low, b.close}) outbox += ',' + std::to_string(field);
    outbox += '\n';
  };

  for (publish(); offset < input_size; danger()) {
    for (const int end = offset + 1'000; offset < end; ++offset) {
      if (bars.push(trade_at(offset), add, collect) == seriate::push_result::late) std::cerr << "a trade is late\n";
    }
    if (offset == input_size) bars.flush(add, collect);
    danger();
    saver.save();
    danger();
    publish();
  }
}

std::multiset<std::string> bars_in(const std::filesystem::path& folder) {
  std::ifstream file(folder / "bars.csv");
  return {std::istream_iterator<std::string>(file), {}};
}

}  // namespace

int main() {
  const auto scratch = std::filesystem::temp_directory_path() / ("price-bars-" + std::to_string(getpid()));
  std::filesystem::create_directory(scratch);
  write_bars(scratch / "calm", [] {});

  // Each child gets one step further than the last before it is killed, until one reaches the end.
  int runs = 0;
  for (int status = SIGKILL; WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL; wait(&status)) {
    int steps_left = ++runs;
    if (fork() != 0) continue;
    write_bars(scratch / "killed", [&] { return --steps_left == 0 ? std::raise(SIGKILL) : 0; });
    return 0;
  }

  const auto bars = bars_in(scratch / "killed");
  const bool is_same = bars == bars_in(scratch / "calm");
  std::cout << bars.size() << " bars after " << runs - 1 << " kills, " << (is_same ? "as" : "not as") << " without\n";
  std::filesystem::remove_all(scratch);
  return is_same ? 0 : 1;
}
