#pragma once

#include <cstddef>

#include <boost/dynamic_bitset.hpp>

namespace seriate::detail::checkpoint {

/// A set of record numbers, which grows as far as its members need.
struct bit_set : boost::dynamic_bitset<> {
  [[nodiscard]] bool has(std::size_t index) const noexcept { return index < size() && test(index); }

  void add(std::size_t index) {
    if (index >= size()) resize(index + 1);
    set(index);
  }

  /// Returns whether it was there.
  bool remove(std::size_t index) noexcept { return index < size() && test_set(index, false); }
};

}  // namespace seriate::detail::checkpoint
