#pragma once

#include <algorithm>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <cstdint>
#include <limits>
#include <vector>

#include "baselines/sorted_run.hpp"
#include "harness/digest.hpp"
#include "harness/event_traits.hpp"

namespace bench {

// Sorts its buffer with pdqsort, as seldom and as little as it can: arrivals wait unsorted until one of them is due,
// and are then sorted and merged into the end of the rest.
template <class Order = by_time>
class pdqsort_buffer {
  static constexpr std::int64_t never = std::numeric_limits<std::int64_t>::max();

 public:
  explicit pdqsort_buffer(const workload& /*load*/) {}

  void push(const event& e) {
    arrivals_.push_back(e);
    earliest_arrival_ = std::min(earliest_arrival_, e.time);
  }

  void advance(std::int64_t watermark, digest& out) {
    if (earliest_arrival_ < watermark) merge_arrivals();
    out.extend(sorted_.cut(watermark));
  }

 private:
  void merge_arrivals() {
    boost::sort::pdqsort_branchless(arrivals_.begin(), arrivals_.end(), Order{});
    sorted_.events.resize(sorted_.events.size() + arrivals_.size());
    const auto all = sorted_.held();
    auto old_end = all.end() - std::ssize(arrivals_);
    auto placed = all.end();
    for (; !arrivals_.empty(); arrivals_.pop_back()) {
      while (old_end != all.begin() && Order{}(arrivals_.back(), old_end[-1])) *--placed = *--old_end;
      *--placed = arrivals_.back();
    }
    earliest_arrival_ = never;
  }

  sorted_run sorted_;
  std::vector<event> arrivals_;
  std::int64_t earliest_arrival_ = never;
};

}  // namespace bench
