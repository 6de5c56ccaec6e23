// The hierarchical wheel under both buffers and the timer wheel.
//
// It is a trie over the 6-bit digits of a tick that grows only where it is needed. A slot is either a leaf, an unsorted
// list of the entries in its range, or has been split into a node of 64 narrower slots.
//
//     level 2   |    |  * |list|list|  * |list|       path_[2]
//                       |              `- split ahead of time, because it was crowded
//     level 1   |    |    |list|list|list|            path_[1], the floor
//                           ^ origin_
//
// `path_` leads to the origin, the place that taking has reached. An insertion finds its level from the highest digit
// in which its tick differs from the origin, as in a classic wheel, and so skips the walk from the root.
//
// Taking visits the leaves in order. A leaf that is wholly due goes as it is, unsorted. Only the leaf that straddles
// the limit is looked into: it is sifted if that is cheap, and else split. So taking is exact at every scale of time,
// and a jump costs what is due. No leaf grows large, so no cascade is long. Equal ticks keep their order throughout.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>

#include <seriate/delivery.hpp>
#include <seriate/detail/memory/fifo.hpp>
#include <seriate/detail/support/effort.hpp>
#include <seriate/detail/timers/chunk_list.hpp>
#include <seriate/time.hpp>

namespace seriate::detail {

/// Whether a caller that has enough may be given only some of the entries of one tick.
enum class ties { may_part, stay_together };

/// `TickOf` does not throw. Whatever else throws leaves every entry either in the wheel or in the caller's queue.
template <class Entry, class TickOf, ties Ties, class Allocator>
class wheel : pinned {
 public:
  using queue = fifo<Entry, Allocator>;

  wheel(const Allocator& allocator, TickOf tick_of) : tick_of_(std::move(tick_of)), chunks_(allocator) {
    path_[top] = acquire_node();
  }
  ~wheel() {
    destroy(path_[top]);
    while (spare_nodes_ != nullptr) detail::deallocate(allocator(), acquire_node(), 1);
  }

  const Allocator& allocator() const noexcept { return chunks_.allocator(); }
  std::size_t size() const noexcept { return size_; }

  /// No entry is before this.
  ticks earliest() const noexcept { return earliest_; }

  /// `make` constructs the entry at the address that it is given. A tick before the origin goes to the first leaf.
  SERIATE_INLINE void insert(ticks tick, auto&& make) {
    append(leaf_with_room(greater(tick, origin_)).list(), tick, make);
  }

  /// The same, but quicker if the tick is in the same leaf as that of the last such call, and slower if not.
  SERIATE_INLINE void insert_nearby(ticks tick, auto&& make) {
    if (tick - recent_.start >= recent_.width || !recent_.list->has_room()) [[unlikely]] {
      find_recent(tick);
    }
    append(*recent_.list, tick, make);
  }

  /// Makes the insertion of `count` entries at `tick` unable to throw.
  void reserve(ticks tick, std::size_t count) {
    slot at = slot_on_path(tick);
    while (at.child() != nullptr || (at.level > 0 && at.list().size() + count >= crowded)) {
      if (at.child() == nullptr) split(at, tick);
      at = at.below(tick);
    }
    chunks_.reserve(count / chunk<Entry>::capacity + 1);
  }

  /// Moves the entries before `until` to `out`, earliest leaf first, and stops early once `out` holds `enough`.
  /// A straddling leaf of at most `look_ahead` entries goes whole, unless it is so large a share of all that new ones
  /// would often fall into its range. `until` is past the origin. Each entry that is filed again costs one of `effort`,
  /// and it also stops once that is used up.
  void take_before(ticks until, queue& out, std::size_t enough, std::size_t& effort, std::size_t look_ahead = 0) {
    const scope_exit trim([&] { chunks_.trim(); });
    while (earliest_ < until && out.size() < enough && effort != 0 && seek_first_leaf(until - 1)) {
      const slot first = slot_on_path(origin_);
      const std::size_t count = first.list().size();
      if ((origin_ | span_mask(first.level)) < until || count <= lesser(look_ahead, size_ / 8)) {
        take_whole(first, out, enough);
      } else if (count > worth_sifting) {
        // Coarse times fill a leaf with one tick, which no number of splits would divide.
        const std::optional<ticks> tick = only_tick_of(first);
        if (tick >= until) {
          earliest_ = *tick;
        } else if (tick && Ties == ties::stay_together) {
          take_whole(first, out, enough);
        } else {
          split(first, origin_);
          detail::spend(effort, count);
        }
      } else {
        const std::size_t taken = take_part(first, until, out);
        // Sifting again and again for a few entries each time would cost more than one split.
        if (count > few + 8 * taken) split(first, origin_);
        return;
      }
    }
  }

  /// Moves the `count` oldest entries to `out`, and any others of the last one's tick.
  void take_oldest(std::size_t count, queue& out) {
    scope_exit undo([&] { rewind(0); });  // Or the origin would have passed ticks of which nothing was taken.
    for (const std::size_t goal = out.size() + count; out.size() < goal && seek_first_leaf(last_tick);) {
      const slot first = slot_on_path(origin_);
      if (first.level == 0 || first.list().size() <= goal - out.size()) {
        take_whole(first, out, no_limit);
      } else if (first.list().size() > few) {
        split(first, origin_);
      } else {
        take_part(first, greater(earliest_, origin_), out, std::less_equal<>{});
      }
    }
    undo.dismiss();
    chunks_.trim();
  }

  /// Makes `tick` and all later ones sort properly again after taking has passed them.
  void rewind(ticks tick) noexcept {
    if (origin_ <= tick) return;
    origin_ = 0;
    floor_ = top;
  }

  /// Looks at a few entries, drops those for which `is_litter` holds, and returns how many it looked at. Successive
  /// calls go round all entries. It does not keep the order of equal ticks.
  std::size_t sweep(auto&& is_litter) noexcept
    requires(Ties == ties::may_part && std::is_trivially_copyable_v<Entry>)
  {
    const std::size_t seen = sweep_below(path_[top], top, 0, is_litter);
    if (seen == 0) swept_ = 0;
    chunks_.trim();
    return seen;
  }

  /// Visits every entry, those of equal tick in the order of their arrival.
  void for_each_span(auto&& visit) const { visit_below(path_[top], visit); }

 private:
  static constexpr unsigned digit_bits = 6;
  static constexpr unsigned fan_out = 1U << digit_bits;
  static constexpr unsigned top = 63 / digit_bits;
  /// A leaf is split when it reaches this size, which bounds the work of any one call.
  static constexpr std::size_t crowded = 65536;
  /// Above this, a split leaves enough entries in each slot to pay for its chunk.
  static constexpr std::size_t worth_sifting = std::size_t{8} * fan_out;
  static constexpr std::size_t few = 12;
  /// A node that sweeping leaves with no more entries than this is mostly spare room, and becomes a leaf again.
  static constexpr std::size_t sparse = crowded / 16;
  static constexpr std::size_t most_spare_nodes = 4;

  struct node {
    std::uint64_t occupied = 0;  // A bit for each slot that has a chunk or a child.
    std::array<chunk_list<Entry>, fan_out> lists{};
    std::array<node*, fan_out> children{};
  };

  struct slot {
    node* parent;
    unsigned level;
    unsigned digit;

    chunk_list<Entry>& list() const noexcept { return parent->lists[digit]; }
    node*& child() const noexcept { return parent->children[digit]; }
    slot below(ticks tick) const noexcept { return slot_in(child(), level - 1, tick); }
    void occupy() const noexcept { parent->occupied |= std::uint64_t{1} << digit; }
    void vacate() const noexcept { parent->occupied &= ~(std::uint64_t{1} << digit); }
  };

  /// The leaf of the last `insert_nearby`. While its node is not pruned, its list has room only if it is still a leaf.
  struct recent_leaf {
    chunk_list<Entry>* list = nullptr;
    ticks start = 0;
    ticks width = 0;
  };

  /// The bits in which the ticks of one slot at `level` may differ.
  static constexpr ticks span_mask(unsigned level) noexcept {
    return level > top ? last_tick : (ticks{1} << (level * digit_bits)) - 1;
  }

  static slot slot_in(node* parent, unsigned level, ticks tick) noexcept {
    return {parent, level, static_cast<unsigned>(tick >> (level * digit_bits)) % fan_out};
  }

  SERIATE_INLINE slot slot_on_path(ticks tick) const noexcept {
    const auto highest_difference = static_cast<unsigned>(63 ^ std::countl_zero((tick ^ origin_) | 1));
    const unsigned level = greater(highest_difference * 43 >> 8, floor_);  // That divides by `digit_bits`.
    return slot_in(path_[level], level, tick);
  }

  /// The leaf that spans `place`, which is not before the origin.
  SERIATE_INLINE slot leaf_with_room(ticks place) {
    slot at = slot_on_path(place);
    while (!at.list().has_room()) [[unlikely]] {
      if (at.child() != nullptr) {
        at = at.below(place);
      } else {
        extend(at, place);
      }
    }
    return at;
  }

  SERIATE_NOINLINE void find_recent(ticks tick) {
    const ticks place = greater(tick, origin_);
    const slot leaf = leaf_with_room(place);
    recent_ = {&leaf.list(), place & ~span_mask(leaf.level), span_mask(leaf.level) + 1};
  }

  SERIATE_INLINE void append(chunk_list<Entry>& list, ticks tick, auto& make) {
    list.append(make);
    earliest_ = lesser(earliest_, tick);
    ++size_;
  }

  /// Moves the origin into the first leaf, unless that starts after `last`.
  SERIATE_INLINE bool seek_first_leaf(ticks last) noexcept {
    for (;;) {
      node* floor = path_[floor_];
      if (floor->occupied == 0) {
        const ticks floor_last = origin_ | span_mask(floor_ + 1);
        if (floor_last >= last && (floor_ == top || last != last_tick)) {
          earliest_ = add_ticks(floor_last, 1);
          return false;
        }
        ++floor_;
        prune(slot_in(path_[floor_], floor_, origin_));
        continue;
      }
      const auto digit = static_cast<unsigned>(std::countr_zero(floor->occupied));
      const ticks start = (origin_ & ~span_mask(floor_ + 1)) | (ticks{digit} << (floor_ * digit_bits));
      if (start > last) {
        earliest_ = start;
        return false;
      }
      origin_ = greater(origin_, start);
      if (floor->children[digit] == nullptr) return true;
      path_[--floor_] = floor->children[digit];
    }
  }

  SERIATE_INLINE void take_whole(slot from, queue& out, std::size_t enough) {
    const bool may_part = Ties == ties::may_part && from.list().size() > enough;
    out.make_room(may_part ? enough + chunk<Entry>::capacity : from.list().size());
    from.list().drain(may_part ? enough : no_limit, chunks_, [&](std::span<Entry> entries) {
      detail::relocate(entries.data(), entries.size(), out.end());
      out.extend(entries.size());
      size_ -= entries.size();
    });
    if (from.list().size() == 0) close(from);
  }

  /// The tick that all entries of a leaf have, if there is one. The leaf is not empty.
  SERIATE_NOINLINE std::optional<ticks> only_tick_of(slot leaf) const {
    const ticks tick = tick_of_(leaf.list().front());
    if (leaf.list().all_of([&](const Entry& entry) { return tick_of_(entry) == tick; })) return tick;
    return std::nullopt;
  }

  template <class Before = std::less<>>
  std::size_t take_part(slot from, ticks until, queue& out, Before before = {}) {
    ticks earliest = add_ticks(origin_ | span_mask(from.level), 1);
    const std::size_t taken = sift(from, out, [&](const Entry& entry) {
      const ticks tick = tick_of_(entry);
      const bool due = before(tick, until);
      earliest = lesser(earliest, tick | (ticks{0} - due));
      return due;
    });
    earliest_ = earliest;
    return taken;
  }

  SERIATE_INLINE std::size_t sift(slot from, queue& out, auto&& leaves) {
    const std::size_t taken = from.list().sift(out.make_room(from.list().size()), chunks_, leaves);
    out.extend(taken);
    size_ -= taken;
    if (from.list().size() == 0) close(from);
    return taken;
  }

  void close(slot empty) noexcept {
    empty.list().drain(no_limit, chunks_, [](std::span<Entry> /*none*/) {});
    empty.vacate();
  }

  /// Gives a full leaf, which spans `tick`, another chunk, or splits it.
  SERIATE_NOINLINE void extend(slot full, ticks tick) {
    if (full.list().size() >= crowded && full.level > 0) {
      split(full, tick);
    } else {
      add_chunk(full);
    }
  }

  SERIATE_INLINE void add_chunk(slot full) {
    full.list().add_chunk(chunks_.acquire());
    full.occupy();
  }

  /// Deals the entries of a leaf, which spans `tick`, out to a new node.
  SERIATE_NOINLINE void split(slot leaf, ticks tick) {
    // Each new slot may leave one chunk part full. For the rest, the old chunks come free in time.
    chunks_.reserve(std::min<std::size_t>(leaf.list().size(), fan_out) + 1);
    node* child = leaf.child() = acquire_node();
    leaf.occupy();
    const ticks start = greater(tick & ~span_mask(leaf.level), origin_);
    leaf.list().drain(no_limit, chunks_, [&, child, start, level = leaf.level - 1](std::span<Entry> entries) {
      for (Entry& entry : entries) {
        const slot to = slot_in(child, level, greater(tick_of_(entry), start));
        if (!to.list().has_room()) add_chunk(to);
        to.list().append([&](Entry* place) { detail::relocate(&entry, place); });
      }
    });
  }

  node* acquire_node() {
    if (spare_nodes_ == nullptr) return ::new (detail::allocate<node>(allocator(), 1)) node;
    --spare_node_count_;
    return std::exchange(spare_nodes_, std::exchange(spare_nodes_->children[0], nullptr));
  }

  /// Turns a slot whose child is empty back into an empty leaf.
  void prune(slot parent) noexcept {
    node* empty = std::exchange(parent.child(), nullptr);
    if (spare_node_count_ < most_spare_nodes) {
      empty->children[0] = std::exchange(spare_nodes_, empty);
      ++spare_node_count_;
    } else {
      detail::deallocate(allocator(), empty, 1);
    }
    parent.vacate();
    recent_.width = 0;
  }

  void destroy(node* parent) noexcept {
    for (std::uint64_t rest = parent->occupied; rest != 0; rest &= rest - 1) {
      const auto digit = static_cast<unsigned>(std::countr_zero(rest));
      if (parent->children[digit] != nullptr) destroy(parent->children[digit]);
      parent->lists[digit].drain(no_limit, chunks_, [](std::span<Entry> all) { std::destroy(all.begin(), all.end()); });
    }
    detail::deallocate(allocator(), parent, 1);
  }

  /// Sweeps some of the first leaf below `parent` that ends at or after `swept_`. Returns 0 if there is none.
  std::size_t sweep_below(node* parent, unsigned level, ticks start, auto& is_litter) noexcept {
    const unsigned first_digit = swept_ > start ? slot_in(parent, level, swept_).digit : 0;
    for (std::uint64_t rest = parent->occupied >> first_digit << first_digit; rest != 0; rest &= rest - 1) {
      const slot at{parent, level, static_cast<unsigned>(std::countr_zero(rest))};
      const ticks first = start | (ticks{at.digit} << (level * digit_bits));
      if (at.child() == nullptr) return sweep_leaf(at, first, is_litter);
      const std::size_t seen = sweep_below(at.child(), level - 1, first, is_litter);
      const bool on_path = level > floor_ && at.child() == path_[level - 1];
      if (!on_path && is_sparse(*at.child())) merge(at);
      if (seen != 0) return seen;
    }
    return 0;
  }

  /// A leaf can be too long for one step, so its survivors go from its front to its back until all have been seen.
  std::size_t sweep_leaf(slot leaf, ticks start, auto& is_litter) noexcept {
    constexpr std::size_t step = 4 * chunk<Entry>::capacity;
    std::size_t seen = 0;
    while (seen < step && survivors_ < leaf.list().size()) {
      const std::size_t size_before = size_;
      const std::size_t count = refile_first_chunk(leaf.list(), leaf, is_litter);
      survivors_ += count - (size_before - size_);
      seen += count;
    }
    const bool finished = survivors_ >= leaf.list().size();
    swept_ = finished ? (start | span_mask(leaf.level)) + 1 : start;
    if (finished) survivors_ = 0;
    if (leaf.list().size() == 0) close(leaf);
    return greater<std::size_t>(seen, 1);
  }

  /// Moves the entries of one chunk, less the litter, to the back of `to`, and returns how many there were. The chunk
  /// is released first, so nothing has to be allocated.
  std::size_t refile_first_chunk(chunk_list<Entry>& from, slot to, auto&& is_litter) noexcept {
    std::array<Entry, chunk<Entry>::capacity> kept;  // NOLINT(*-member-init)
    std::size_t count = 0;
    std::size_t seen = 0;
    from.drain(1, chunks_, [&](std::span<Entry> entries) {
      seen = entries.size();
      for (const Entry& entry : entries) {
        kept[count] = entry;
        count += !is_litter(entry);
      }
    });
    size_ -= seen - count;
    for (const Entry& entry : std::span(kept.data(), count)) {
      if (!to.list().has_room()) add_chunk(to);
      to.list().append([&](Entry* place) { *place = entry; });
    }
    return seen;
  }

  static bool is_sparse(const node& parent) noexcept {
    std::size_t count = 0;
    for (std::uint64_t rest = parent.occupied; rest != 0 && count <= sparse; rest &= rest - 1) {
      const auto digit = static_cast<unsigned>(std::countr_zero(rest));
      if (parent.children[digit] != nullptr) return false;
      count += parent.lists[digit].size();
    }
    return count <= sparse;
  }

  /// Undoes `split`.
  void merge(slot parent) noexcept {
    for (chunk_list<Entry>& list : parent.child()->lists) {
      while (list.has_chunks()) refile_first_chunk(list, parent, [](const Entry& /*any*/) { return false; });
    }
    parent.child()->occupied = 0;
    prune(parent);
    if (parent.list().has_chunks()) parent.occupy();
  }

  static void visit_below(const node* parent, auto& visit) {
    for (std::uint64_t rest = parent->occupied; rest != 0; rest &= rest - 1) {
      const auto digit = static_cast<unsigned>(std::countr_zero(rest));
      if (parent->children[digit] != nullptr) visit_below(parent->children[digit], visit);
      parent->lists[digit].for_each_span(visit);
    }
  }

  [[no_unique_address]] TickOf tick_of_;
  ticks origin_ = 0;
  ticks earliest_ = last_tick;
  std::size_t size_ = 0;
  unsigned floor_ = top;
  std::array<node*, top + 1> path_{};
  recent_leaf recent_;
  ticks swept_ = 0;            // Where sweeping has got to.
  std::size_t survivors_ = 0;  // How many entries it has kept of the leaf there.
  chunk_pool<Entry, Allocator> chunks_;
  node* spare_nodes_ = nullptr;
  std::size_t spare_node_count_ = 0;
};

}  // namespace seriate::detail
