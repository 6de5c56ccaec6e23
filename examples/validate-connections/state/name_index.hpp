#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "judging/client.hpp"
#include "program/huge_pages.hpp"
#include "program/prefetch.hpp"

namespace validator {

/// From the hash of a name to its number, by linear probing. Unlike Boost's tables it can be prefetched, without which
/// most of a run with many names goes to waiting for memory.
class name_index {
 public:
  struct entry {
    name_id id = name_id::none;
    std::uint32_t hash = 0;
  };

  void prefetch(std::uint32_t hash) const { validator::prefetch(&entries_[wrap(hash)]); }

  /// The first with this hash that `matches`, or `none`.
  [[nodiscard]] name_id find(std::uint32_t hash, const auto& matches) const {
    for (std::size_t at = wrap(hash);; at = wrap(at + 1)) {
      const entry& found = entries_[at];
      if (found.id == name_id::none || (found.hash == hash && matches(found.id))) return found.id;
    }
  }

  /// The likeliest number for this hash, found without a branch.
  [[nodiscard]] name_id guess(std::uint32_t hash) const {
    const std::size_t home = wrap(hash);
    return entries_[wrap(home + (entries_[home].hash != hash))].id;
  }

  void insert(entry added) {
    if (++size_ > entries_.size() / 2) {
      for (const entry& each : std::exchange(entries_, huge_vector<entry>(2 * entries_.size()))) {
        if (each.id != name_id::none) place(each);
      }
    }
    place(added);
  }

  /// Closes the gap with the entries that had to pass it.
  void erase(entry gone) {
    std::size_t gap = wrap(gone.hash);
    while (entries_[gap].id != gone.id) gap = wrap(gap + 1);
    for (std::size_t at = wrap(gap + 1); entries_[at].id != name_id::none; at = wrap(at + 1)) {
      if (wrap(at - entries_[at].hash) >= wrap(at - gap)) entries_[std::exchange(gap, at)] = entries_[at];
    }
    entries_[gap] = {};
    --size_;
  }

 private:
  [[nodiscard]] std::size_t wrap(std::size_t position) const { return position & (entries_.size() - 1); }

  void place(entry added) {
    std::size_t at = wrap(added.hash);
    while (entries_[at].id != name_id::none) at = wrap(at + 1);
    entries_[at] = added;
  }

  huge_vector<entry> entries_ = huge_vector<entry>(16);
  std::size_t size_ = 0;
};

}  // namespace validator
