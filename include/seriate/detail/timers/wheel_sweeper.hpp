// Drops stale entries from a wheel, a few at a time, going round all of its leaves in the order of their ticks.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include <seriate/detail/timers/wheel_nodes.hpp>

namespace seriate::detail {

/// Where sweeping has got to.
struct sweep_position {
  ticks tick = 0;
  std::size_t survivors = 0;  // How many entries of the leaf there it has kept.
};

/// It allocates nothing, and does not keep the order of equal ticks.
template <class Entry, class Storage, class IsStale>
  requires std::is_trivially_copyable_v<Entry>
class wheel_sweeper {
  using node = wheel_node<Entry>;
  using slot = wheel_slot<Entry>;

 public:
  /// `size` is the wheel's, which it keeps up to date.
  wheel_sweeper(Storage& storage, sweep_position& position, std::size_t& size, IsStale& is_stale) noexcept
      : storage_(&storage), position_(&position), size_(&size), is_stale_(&is_stale) {}

  /// Sweeps some of the first leaf that ends at or after the position, below a node whose range begins at `start`.
  /// Returns how many entries it looked at, which is 0 only if there is no such leaf.
  std::size_t sweep_below(node* parent, unsigned level, ticks start) noexcept {
    if (position_->tick > (start | span_mask(level + 1))) return 0;
    const unsigned first_digit = position_->tick > start ? digit_of(position_->tick, level) : 0;
    for (std::uint64_t rest = parent->occupied >> first_digit << first_digit; rest != 0; rest &= rest - 1) {
      const slot at{parent, level, static_cast<unsigned>(std::countr_zero(rest))};
      const ticks first = start | (ticks{at.digit} << (level * digit_bits));
      if (at.child() == nullptr) return sweep_leaf(at, first);
      const std::size_t seen = sweep_below(at.child(), level - 1, first);
      if (is_sparse(*at.child())) merge(at);
      if (seen != 0) return seen;
    }
    return 0;
  }

 private:
  /// A leaf can be too long for one step, so its survivors go from its front to its back until all have been seen.
  std::size_t sweep_leaf(slot leaf, ticks start) noexcept {
    constexpr std::size_t step = 4 * chunk<Entry>::capacity;
    std::size_t seen = 0;
    while (seen < step && position_->survivors < leaf.list().size()) {
      const moved chunk = move_first_chunk(leaf.list(), leaf, *is_stale_);
      position_->survivors += chunk.kept;
      seen += chunk.seen;
    }
    position_->tick = start;
    if (position_->survivors >= leaf.list().size()) *position_ = {(start | span_mask(leaf.level)) + 1, 0};
    if (leaf.list().size() == 0) storage_->close(leaf);
    return greater<std::size_t>(seen, 1);
  }

  struct moved {
    std::size_t seen = 0;
    std::size_t kept = 0;
  };

  /// Moves the entries of one chunk to the back of `to`. The chunk is released first, so there is a spare one.
  moved move_first_chunk(chunk_list<Entry>& from, slot to, auto&& drops) noexcept {
    std::array<Entry, chunk<Entry>::capacity> kept;  // NOLINT(*-member-init)
    moved count;
    from.drain(1, storage_->chunks, [&](std::span<Entry> entries) {
      count.seen = entries.size();
      for (const Entry& entry : entries) {
        kept[count.kept] = entry;
        count.kept += !drops(entry);
      }
    });
    *size_ -= count.seen - count.kept;
    for (const Entry& entry : std::span(kept.data(), count.kept))
      storage_->append(to, [&](Entry* place) { *place = entry; });
    return count;
  }

  /// Whether a node has only leaves, and so few entries that their part-filled chunks are much of its memory.
  static bool is_sparse(const node& parent) noexcept {
    constexpr std::size_t most = std::size_t{2} * fan_out * chunk<Entry>::capacity;
    std::size_t count = 0;
    parent.for_each_digit(
        [&](unsigned digit) { count += parent.children[digit] == nullptr ? parent.lists[digit].size() : most + 1; });
    return count <= most;
  }

  /// Turns a slot that has a child back into a leaf.
  void merge(slot parent) noexcept {
    node* const child = std::exchange(parent.child(), nullptr);
    parent.vacate();
    for (chunk_list<Entry>& list : child->lists) {
      while (list.has_chunks()) move_first_chunk(list, parent, [](const Entry& /*any*/) { return false; });
    }
    storage_->release_node(child);
  }

  Storage* storage_;
  sweep_position* position_;
  std::size_t* size_;
  IsStale* is_stale_;
};

}  // namespace seriate::detail
