// Threads finish their jobs in any order, and the results come out in the order of the jobs. A thread that gets too far
// ahead has its result handed back and waits, so one slow job can't make the others fill the memory.
#include <atomic>
#include <condition_variable>
#include <iostream>
#include <mutex>
#include <seriate/sequence_buffer.hpp>
#include <span>
#include <string>
#include <thread>
#include <vector>

struct result {
  unsigned job;
  std::string text;
};

int main() {
  constexpr unsigned jobs = 1000;
  auto ordered = seriate::make_sequence_buffer<result>(&result::job, {.first = 0, .window = 16});
  const auto print = [](std::span<const result> results) {
    for (const result& each : results) std::cout << each.text << '\n';
  };
  std::atomic<unsigned> next_job = 0;
  std::mutex mutex;
  std::condition_variable moved_on;

  const auto work = [&] {
    for (unsigned job = next_job++; job < jobs; job = next_job++) {
      result done{job, std::to_string(job) + " squared is " + std::to_string(job * job)};
      std::unique_lock lock(mutex);
      moved_on.wait(lock, [&] { return ordered.push(std::move(done), print) != seriate::sequence_result::too_far; });
      moved_on.notify_all();
    }
  };
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) thread = std::jthread(work);
}
