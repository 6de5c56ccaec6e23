#pragma once

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <deque>
#include <limits>
#include <utility>

#include "harness/digest.hpp"

namespace bench {

// Price bars as an expert would write them: a hash map for each open window, and no event held. A bar needs order only
// for its first and last price, so this compares two times where a fold must sort. It refuses no late event.
class map_of_bars {
  struct open_bar {
    bar summary;
    std::int64_t first = std::numeric_limits<std::int64_t>::max();
    std::int64_t last = 0;
  };
  using bars = boost::unordered_flat_map<std::uint64_t, open_bar>;

 public:
  explicit map_of_bars(const workload& load) : size_(load.gap), start_(stream_start - stream_start % size_) {}

  void push(const event& e) {
    const auto index = static_cast<std::size_t>((e.time - start_) / size_);
    while (index >= windows_.size()) windows_.push_back(std::exchange(spare_, {}));
    auto& [summary, first, last] = windows_[index][e.key];
    const std::uint32_t price = price_of(e);
    if (e.time < first) first = e.time, summary.open = price;
    if (e.time >= last) last = e.time, summary.close = price;
    summary.note(price);
  }

  void advance(std::int64_t watermark, auto& out) {
    for (; !windows_.empty() && start_ + size_ <= watermark; start_ += size_, windows_.pop_front()) {
      for (const auto& [key, each] : windows_.front()) out.add_bar(key, start_ + size_, each.summary);
      spare_ = std::move(windows_.front());
      spare_.clear();
    }
  }

 private:
  std::int64_t size_;
  std::int64_t start_;  // of the first window
  std::deque<bars> windows_;
  bars spare_;  // keeps its buckets for the next window
};

}  // namespace bench
