// Measures the time and memory of a stretch of work.
#pragma once

#include <sys/resource.h>

#include <chrono>

#include "harness/row.hpp"

namespace bench {

using timer_clock = std::chrono::steady_clock;

class meter {
 public:
  // Runs `work` with the clock stopped.
  template <class Work>
  void exclude(Work work) {
    const auto paused = timer_clock::now();
    work();
    start_ += timer_clock::now() - paused;
  }

  // Nanoseconds for each event of the output.
  [[nodiscard]] measurement stop(const digest& output) const {
    const std::chrono::duration<double, std::nano> took = timer_clock::now() - start_;
    return {.figure = took.count() / static_cast<double>(output.events),
            .megabytes = peak_megabytes() - megabytes_before_,
            .output = output};
  }

 private:
  static double peak_megabytes() {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return static_cast<double>(usage.ru_maxrss) / 1024;
  }

  double megabytes_before_ = peak_megabytes();
  timer_clock::time_point start_ = timer_clock::now();
};

}  // namespace bench
