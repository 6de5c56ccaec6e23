#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include "baselines/sorted_run.hpp"
#include "harness/digest.hpp"
#include "harness/event_traits.hpp"

namespace bench {

// Trill's Impatience sort. Each event joins the first sorted run that it can extend, and the run of the event before is
// tried first. An advance cuts the due head off each run, and merges the heads, the two shortest first.
template <class Order = by_time>
class impatience_sort {
  using rank = decltype(Order::rank(event{}));
  using piece = std::span<const event>;
  static constexpr std::int64_t never = std::numeric_limits<std::int64_t>::max();

 public:
  explicit impatience_sort(const workload& /*load*/) {}

  void push(const event& e) {
    const rank place = Order::rank(e);
    if (!belongs_in(latest_, place)) latest_ = find_run(place);
    if (latest_ == tails_.size()) open_run(e.time);
    tails_[latest_] = place;
    runs_[latest_].events.push_back(e);
  }

  void advance(std::int64_t watermark, digest& out) {
    if (earliest_ >= watermark) return;
    out.extend(merge_pieces(cut_heads(watermark)));
    // Tails descend, so the runs that have emptied are the last. Their memory waits for the next run.
    for (; !tails_.empty() && heads_.back() == never; tails_.pop_back()) heads_.pop_back();
  }

 private:
  [[nodiscard]] bool belongs_in(std::size_t run, const rank& place) const {
    return run < tails_.size() && tails_[run] <= place && (run == 0 || place < tails_[run - 1]);
  }

  // A binary search without branches: in a disordered stream they could not be predicted.
  [[nodiscard]] std::size_t find_run(const rank& place) const {
    if (tails_.empty()) return 0;
    std::size_t low = 0;
    for (std::size_t count = tails_.size(); count > 1; count -= count / 2) {
      low += place < tails_[low + (count / 2)] ? count / 2 : 0;
    }
    return low + (place < tails_[low] ? 1 : 0);
  }

  void open_run(std::int64_t time) {
    tails_.emplace_back();
    heads_.push_back(time);
    if (runs_.size() < tails_.size()) runs_.emplace_back();
    earliest_ = std::min(earliest_, time);
  }

  // Returns the number of events cut.
  std::size_t cut_heads(std::int64_t watermark) {
    pieces_.clear();
    earliest_ = never;
    std::size_t total = 0;
    for (std::size_t i = 0; i < heads_.size(); ++i) {
      if (heads_[i] < watermark) {
        total += pieces_.emplace_back(runs_[i].cut(watermark)).size();
        const auto rest = runs_[i].held();
        heads_[i] = rest.empty() ? never : rest.front().time;
      }
      earliest_ = std::min(earliest_, heads_[i]);
    }
    return total;
  }

  // Huffman's algorithm with two queues: the cut pieces by length, and after them the merged ones, which only grow.
  // Those are used in the order that they are made, so a ring of three times the total never overwrites a live one.
  piece merge_pieces(std::size_t total) {
    const std::size_t cut_count = pieces_.size();
    if (cut_count == 1) return pieces_.front();
    std::ranges::sort(pieces_, {}, &piece::size);
    if (ring_.size() < 3 * total) ring_.resize(3 * total);
    std::size_t next_cut = 0;
    std::size_t next_merged = cut_count;
    const auto take_shortest = [&] {
      const bool cut_is_shorter = next_merged == pieces_.size() ||
                                  (next_cut < cut_count && pieces_[next_cut].size() <= pieces_[next_merged].size());
      return pieces_[cut_is_shorter ? next_cut++ : next_merged++];
    };
    for (std::size_t used = 0; pieces_.back().size() < total;) {
      const piece a = take_shortest();
      const piece b = take_shortest();
      if (used + a.size() + b.size() > 3 * total) used = 0;
      const auto merged = std::span(ring_).subspan(used, a.size() + b.size());
      std::merge(a.begin(), a.end(), b.begin(), b.end(), merged.begin(), Order{});
      pieces_.emplace_back(merged);
      used += merged.size();
    }
    return pieces_.back();
  }

  std::vector<sorted_run> runs_;
  std::vector<rank> tails_;          // of the runs in use
  std::vector<std::int64_t> heads_;  // likewise
  std::size_t latest_ = 0;
  std::int64_t earliest_ = never;
  std::vector<piece> pieces_;
  std::vector<event> ring_;
};

}  // namespace bench
