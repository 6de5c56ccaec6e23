// The least of a growing array of ticks, kept up to date as its elements change.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <vector>

#include <seriate/types/time.hpp>

namespace seriate::detail {

/// A tournament: node 1 is the root, node `n` holds the lesser of nodes `2n` and `2n + 1`, and the second half of the
/// nodes are the elements. An element that was never set is `last_tick`, which loses to every other.
class min_tree {
 public:
  /// Makes room for `count` elements. If it throws, nothing has changed.
  void reserve(std::size_t count) {
    if (count <= capacity()) return;
    min_tree larger;
    larger.nodes_.assign(2 * std::bit_ceil(count), last_tick);
    for (std::size_t index = 0; index < capacity(); ++index) larger.set(index, (*this)[index]);
    nodes_.swap(larger.nodes_);
  }

  /// O(log n), and it stops at the first match whose winner stays the same.
  void set(std::size_t index, ticks value) noexcept {
    for (std::size_t node = capacity() + index; node != 0 && nodes_[node] != value; node /= 2) {
      nodes_[node] = value;
      value = (std::min)(value, nodes_[node ^ 1U]);
    }
  }

  ticks operator[](std::size_t index) const noexcept { return nodes_[capacity() + index]; }

  ticks least() const noexcept { return nodes_.empty() ? last_tick : nodes_[1]; }

  /// The first element that equals `least()`. The tree must not be empty.
  std::size_t index_of_least() const noexcept {
    std::size_t node = 1;
    while (node < capacity()) node = nodes_[2 * node] == nodes_[node] ? 2 * node : 2 * node + 1;
    return node - capacity();
  }

 private:
  std::size_t capacity() const noexcept { return nodes_.size() / 2; }

  std::vector<ticks> nodes_;
};

}  // namespace seriate::detail
