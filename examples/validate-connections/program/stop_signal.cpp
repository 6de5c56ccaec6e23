#include "program/stop_signal.hpp"

#include <atomic>
#include <csignal>
#include <ctime>

namespace validator {
namespace {

std::atomic<int> received{0};
std::atomic<std::time_t> first_received_at{0};

void on_stop_signal(int number) {
  if (received == 0) {
    first_received_at = std::time(nullptr);
    received = number;
  } else if (std::time(nullptr) - first_received_at > 1) {  // Not an echo: `timeout`, for one, sends each signal twice.
    std::signal(number, SIG_DFL);
    std::raise(number);
  }
}

}  // namespace

void catch_stop_signals() {
  std::signal(SIGINT, on_stop_signal);
  std::signal(SIGTERM, on_stop_signal);
  std::signal(SIGPIPE, SIG_IGN);
}

int stop_signal() { return received; }

}  // namespace validator
