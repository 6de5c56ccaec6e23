// Reading events of which only some are still needed.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

namespace seriate::detail::checkpoint {

/// Reads `count` items, and passes them on in spans of a bounded size.
void read_pieces(auto& items, std::uint64_t count, auto receive) {
  for (; count != 0; items.clear()) {
    const auto piece = items.append(static_cast<std::size_t>((std::min)(count, std::uint64_t{items.room()})));
    count -= piece.size();
    receive(piece);
  }
}

/// Passes on each longest span of items that are all wanted.
template <class T>
void for_each_run(std::span<T> items, auto is_wanted, auto&& receive) {
  for (auto end = items.begin(); end != items.end();) {
    const auto begin = std::find_if(end, items.end(), is_wanted);
    end = std::find_if_not(begin, items.end(), is_wanted);
    if (begin != end) receive(std::span<T>(begin, end));
  }
}

}  // namespace seriate::detail::checkpoint
