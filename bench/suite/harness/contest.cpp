#include "harness/contest.hpp"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <exception>
#include <iostream>
#include <span>
#include <stdexcept>
#include <string>
#include <system_error>

namespace bench {
namespace {

// Results that a child process writes and its parent reads.
class shared_results {
 public:
  explicit shared_results(std::size_t count) {
    void* memory = mmap(nullptr, count * sizeof(result), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mmap");
    results_ = {static_cast<result*>(memory), count};
  }
  shared_results(const shared_results&) = delete;
  shared_results(shared_results&&) = delete;
  shared_results& operator=(const shared_results&) = delete;
  shared_results& operator=(shared_results&&) = delete;
  ~shared_results() { munmap(results_.data(), results_.size_bytes()); }

  [[nodiscard]] std::span<result> get() const { return results_; }

 private:
  std::span<result> results_;
};

void in_new_process(std::string_view name, const auto& work) {
  std::cout.flush();
  const pid_t child = fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "fork");
  if (child == 0) {
    try {
      work();
    } catch (const std::exception& error) {
      std::cerr << error.what() << '\n';
      _exit(1);
    }
    _exit(0);
  }
  int status = 0;
  if (waitpid(child, &status, 0) < 0 || status != 0) throw std::runtime_error(std::string(name) + " failed");
}

// A virtual machine's host may take free memory away, and then the first touch of a page costs ten times as much, to
// whichever engine comes first. Touching and freeing enough just before each run gives all the same conditions.
void touch_free_memory(const workload& load) {
  const std::size_t bytes = load.events * 2 * sizeof(event);
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mmap");
#ifdef MADV_HUGEPAGE
  madvise(memory, bytes, MADV_HUGEPAGE);
#endif
  std::memset(memory, 1, bytes);
  munmap(memory, bytes);
}

// A new process's first read of each inherited page is slow, which would cost an engine that does not prefetch its
// input some 3 ns an event.
void touch_input(std::span<const event> events) {
  constexpr std::size_t page = 4096;
  for (std::size_t i = 0; i < events.size(); i += page / sizeof(event)) {
    const volatile std::uint64_t& id = events[i].id;
    [[maybe_unused]] const std::uint64_t read = id;
  }
}

// No number of rounds would make this baseline the fastest.
bool is_outclassed(std::span<const result> results, std::size_t index, const goal& target) {
  constexpr double margin = 1.5;
  if (index == 0 || results[index].engine == target.against) return false;
  return std::ranges::any_of(
      results.subspan(1), [&](const result& other) { return other.best.figure * margin < results[index].best.figure; });
}

void run_rounds(const row& entry, std::span<const contender> field, const settings& chosen, std::span<result> results) {
  const workload load = scaled(entry.load, chosen.scale);
  const auto events = entry.generates_events ? generate(load, chosen.seed) : std::vector<event>{};
  const int rounds = chosen.rounds.value_or(load.events > 20'000'000 ? 2 : 3);
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t i = 0; i < field.size(); ++i) {
      if (round > 0 && is_outclassed(results, i, entry.target)) continue;
      in_new_process("touching memory", [&] { touch_free_memory(load); });
      in_new_process(field[i].name, [&] {
        touch_input(events);
        const measurement now = field[i].run({.load = load, .events = events});
        if (round > 0 && now.output != results[i].best.output) throw std::runtime_error("two rounds disagree");
        if (round == 0 || now.figure < results[i].best.figure) results[i] = {.engine = field[i].name, .best = now};
      });
    }
  }
}

}  // namespace

std::vector<result> contest(const row& entry, const settings& chosen) {
  std::vector<contender> field = entry.contenders;
  std::erase_if(field, [&](const contender& c) {
    return c.name != entry.contenders.front().name && !std::regex_search(std::string(c.name), chosen.engines);
  });
  const shared_results shared(field.size());
  const std::span<result> results = shared.get();
  // The events are made in a process of the row's own, so this one's heap, which every run starts from, stays cold.
  in_new_process("the row", [&] { run_rounds(entry, field, chosen, results); });
  for (const result& other : results) {
    if (other.best.output != results.front().best.output) {
      throw std::runtime_error("seriate and " + std::string(other.engine) + " disagree");
    }
  }
  return {results.begin(), results.end()};
}

}  // namespace bench
