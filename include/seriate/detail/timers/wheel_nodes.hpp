// The nodes of the wheel's trie: how a tick leads to a slot, where nodes and chunks come from, and what is done to a
// whole subtree.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>

#include <seriate/detail/timers/chunk_list.hpp>
#include <seriate/types/delivery.hpp>
#include <seriate/types/time.hpp>

namespace seriate::detail {

/// A tick is read as digits of this many bits. A node at level `n` has a slot for each value of digit `n`.
inline constexpr unsigned digit_bits = 6;
inline constexpr unsigned fan_out = 1U << digit_bits;
inline constexpr unsigned top_level = 63 / digit_bits;

/// The bits in which the ticks of one slot at `level` may differ.
constexpr ticks span_mask(unsigned level) noexcept {
  return level > top_level ? last_tick : (ticks{1} << (level * digit_bits)) - 1;
}

/// The level of the highest digit in which two ticks differ, or 0.
constexpr unsigned level_between(ticks a, ticks b) noexcept {
  const auto highest_bit = static_cast<unsigned>(63 ^ std::countl_zero((a ^ b) | 1));
  return highest_bit * 43 >> 8;  // That divides by `digit_bits`.
}

constexpr unsigned digit_of(ticks tick, unsigned level) noexcept {
  return static_cast<unsigned>(tick >> (level * digit_bits)) % fan_out;
}

/// The lowest and the highest tick in a list.
template <class Entry>
std::pair<ticks, ticks> range_of(const chunk_list<Entry>& list, const auto& tick_of) noexcept {
  ticks lowest = last_tick;
  ticks highest = 0;
  list.for_each_span([&](std::span<Entry> entries) {
    for (const Entry& entry : entries) {
      const ticks tick = tick_of(entry);
      lowest = lesser(lowest, tick);
      highest = greater(highest, tick);
    }
  });
  return {lowest, highest};
}

/// Each slot is a leaf, with a list, or has a child.
template <class Entry>
struct wheel_node {
  /// Calls `visit(digit)` for the slots that have a chunk or a child.
  void for_each_digit(auto&& visit) const {
    for (std::uint64_t rest = occupied; rest != 0; rest &= rest - 1)
      visit(static_cast<unsigned>(std::countr_zero(rest)));
  }

  /// Visits every entry below, those of equal tick in the order of their arrival.
  void for_each_span(auto& visit) const {
    for_each_digit([&](unsigned digit) {
      if (children[digit] != nullptr) children[digit]->for_each_span(visit);
      lists[digit].for_each_span(visit);
    });
  }

  std::uint64_t occupied = 0;  // A bit for each slot.
  bool is_allocated = false;
  std::array<chunk_list<Entry>, fan_out> lists{};
  std::array<wheel_node*, fan_out> children{};
};

template <class Entry>
struct wheel_slot {
  static wheel_slot in(wheel_node<Entry>* parent, unsigned level, ticks tick) noexcept {
    return {parent, level, digit_of(tick, level)};
  }

  chunk_list<Entry>& list() const noexcept { return parent->lists[digit]; }
  wheel_node<Entry>*& child() const noexcept { return parent->children[digit]; }
  wheel_slot below(ticks tick) const noexcept { return in(child(), level - 1, tick); }
  void occupy() const noexcept { parent->occupied |= std::uint64_t{1} << digit; }
  void vacate() const noexcept { parent->occupied &= ~(std::uint64_t{1} << digit); }

  wheel_node<Entry>* parent;
  unsigned level;
  unsigned digit;
};

template <class Entry, class Allocator>
class wheel_storage : pinned {
  using node = wheel_node<Entry>;
  using slot = wheel_slot<Entry>;

 public:
  explicit wheel_storage(const Allocator& allocator) noexcept : chunks(allocator) {}
  ~wheel_storage() {
    while (spare_ != nullptr) detail::deallocate(chunks.allocator(), acquire_node(), 1);
  }

  /// Stands for a node that is not allocated, and is never changed. Its lists have no room, so an insertion needs no
  /// other check.
  static node* no_node() noexcept {
    static constinit node empty;
    return &empty;
  }

  node* acquire_node() {
    if (spare_ == nullptr) return ::new (detail::allocate<node>(chunks.allocator(), 1)) node{.is_allocated = true};
    --spare_count_;
    return std::exchange(spare_, std::exchange(spare_->children[0], nullptr));
  }

  /// Destroys whatever is still below it.
  void release_node(node* unused) noexcept {
    constexpr std::size_t most_spare = 3;
    if (!unused->is_allocated) return;
    unused->for_each_digit([&](unsigned digit) {
      if (unused->children[digit] != nullptr) release_node(std::exchange(unused->children[digit], nullptr));
      unused->lists[digit].drain(no_limit, chunks, [](std::span<Entry> all) { std::destroy(all.begin(), all.end()); });
    });
    if (spare_count_ == most_spare) return detail::deallocate(chunks.allocator(), unused, 1);
    unused->occupied = 0;
    unused->children[0] = std::exchange(spare_, unused);
    ++spare_count_;
  }

  SERIATE_INLINE void add_chunk(slot full) {
    full.list().add_chunk(chunks.acquire());
    full.occupy();
  }

  /// `make` constructs the entry at the address that it is given.
  SERIATE_INLINE void append(slot leaf, auto&& make) {
    if (!leaf.list().has_room()) add_chunk(leaf);
    leaf.list().append(make);
  }

  /// Moves the entries of a list to a new node at `level`. Those before `start` count as being at it.
  SERIATE_NOINLINE node* deal_out(chunk_list<Entry>& list, unsigned level, ticks start, const auto& tick_of) {
    // Each new slot may leave one chunk part full. For the rest, the old chunks come free in time.
    chunks.reserve(lesser<std::size_t>(list.size(), fan_out) + 1);
    node* const child = acquire_node();
    list.drain(no_limit, chunks, [&, child, start, level](std::span<Entry> entries) {
      for (Entry& entry : entries) {
        append(slot::in(child, level, greater(tick_of(entry), start)),
               [&](Entry* place) { detail::relocate(&entry, place); });
      }
    });
    return child;
  }

  /// Moves a leaf's list, as it is, down through the levels at which its lowest and highest tick agree.
  slot sink(slot leaf, ticks lowest, ticks highest) {
    while (leaf.level > 0 && (lowest ^ highest) <= span_mask(leaf.level - 1)) {
      leaf.child() = acquire_node();
      const slot below = leaf.below(lowest);
      std::swap(below.list(), leaf.list());
      below.occupy();
      leaf = below;
    }
    return leaf;
  }

  /// Gives a leaf above level 0 a child.
  void split(slot leaf, ticks start, const auto& tick_of) {
    if (digit_of(tick_of(leaf.list().front()) ^ tick_of(leaf.list().back()), leaf.level - 1) == 0) {
      const auto [lowest, highest] = detail::range_of(leaf.list(), tick_of);
      start = greater(lowest, start);
      leaf = sink(leaf, start, greater(highest, start));
      if (leaf.level == 0) return;
    }
    leaf.child() = deal_out(leaf.list(), leaf.level - 1, start, tick_of);
  }

  /// Takes the chunk from a leaf that has no entries.
  SERIATE_INLINE void close(slot empty) noexcept {
    empty.list().drain(no_limit, chunks, [](std::span<Entry> /*none*/) {});
    empty.vacate();
  }

  /// Gives an empty node the descendants that `model` has, without entries. Returns how many chunks those would need.
  std::size_t copy_shape(node& copy, const node& model) {
    std::size_t needed = 0;
    model.for_each_digit([&](unsigned digit) {
      needed += (model.lists[digit].size() + chunk<Entry>::capacity - 1) / chunk<Entry>::capacity;
      if (model.children[digit] == nullptr) return;
      const slot at{&copy, 0, digit};
      at.child() = acquire_node();
      at.occupy();
      needed += copy_shape(*at.child(), *model.children[digit]);
    });
    return needed;
  }

  /// Has `make(place, entry)` construct a counterpart of each entry below `model`, after `copy_shape`.
  void copy_entries(node& copy, const node& model, auto& make) {
    model.for_each_digit([&](unsigned digit) {
      if (model.children[digit] != nullptr) copy_entries(*copy.children[digit], *model.children[digit], make);
      model.lists[digit].for_each_span([&](std::span<Entry> entries) {
        for (Entry& entry : entries) append({&copy, 0, digit}, [&](Entry* place) { make(place, entry); });
      });
    });
  }

  chunk_pool<Entry, Allocator> chunks;

 private:
  node* spare_ = nullptr;
  std::size_t spare_count_ = 0;
};

}  // namespace seriate::detail
