// The hierarchical wheel under both buffers and the timer wheel.
//
// It is a trie over the 6-bit digits of a tick that grows only where it is needed. A slot is either a leaf, an unsorted
// list of the entries in its range, or has been split into a node of 64 narrower slots.
//
//     level 2   |    |    |list|list|  * |list|       path_[2]
//                       :              `- split ahead of time, because it was crowded
//     level 1   |    |    |list|list|list|            path_[1], the floor
//                           ^ origin_
//
// The origin is the tick that taking has reached, and `path_` has the nodes whose ranges contain it, down to the floor.
// An insertion finds its level from the highest digit in which its tick differs from the origin, as in a classic wheel.
// A node of the path exists only while it has entries of its own, so a small wheel has two or three.
//
// Taking visits the leaves in order. A leaf that is wholly due goes as it is, unsorted. Only the leaf that straddles
// the limit is looked into: it is sifted if that is cheap, and else split. So taking is exact at every scale of time,
// and a jump costs what is due. Only a leaf of one tick grows large, so no split is long.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <functional>
#include <span>
#include <type_traits>

#include <seriate/detail/memory/fifo.hpp>
#include <seriate/detail/support/effort.hpp>
#include <seriate/detail/timers/wheel_nodes.hpp>
#include <seriate/detail/timers/wheel_sweeper.hpp>
#include <seriate/types/delivery.hpp>

namespace seriate::detail {

/// What a wheel promises about the entries that one call takes.
enum class taking {
  in_any_order,  ///< They may be any of those that are due.
  oldest_first,  ///< None that stays has an earlier tick, or the same tick and an earlier arrival.
};

/// Which leaf may be taken whole although only some of it is due.
struct look_ahead {
  std::size_t most_entries = 0;
  ticks last = last_tick;  // Its range ends at or before this.
};

/// `TickOf` does not throw. Whatever else throws leaves every entry either in the wheel or in the caller's queue.
///
/// The calls that take charge one of `effort` for each entry of a large leaf that they split, and stop when it is 0.
template <class Entry, class TickOf, taking Taking, class Allocator>
class wheel : pinned {
 public:
  using queue = fifo<Entry, Allocator>;

  /// No call takes more of one leaf than this and a chunk. So many entries fit the second-level cache.
  static constexpr std::size_t most_at_once = std::clamp<std::size_t>((384 << 10) / sizeof(Entry), 256, 16384);

  wheel(const Allocator& allocator, TickOf tick_of) : tick_of_(std::move(tick_of)), storage_(allocator) {
    path_.fill(storage::no_node());
  }
  ~wheel() { release_path(); }

  const Allocator& allocator() const noexcept { return storage_.chunks.allocator(); }
  std::size_t size() const noexcept { return size_; }
  ticks origin() const noexcept { return origin_; }

  /// No entry is before this.
  ticks earliest() const noexcept { return earliest_; }

  /// `make` constructs the entry at the address that it is given. A tick before the origin goes to the first leaf,
  /// which only `in_any_order` allows.
  SERIATE_INLINE void insert(ticks tick, auto&& make) { append(leaf_with_room(place_of(tick)).list(), tick, make); }

  /// The same, but quicker if the tick is in the same leaf as that of the last such call, and slower if not.
  SERIATE_INLINE void insert_nearby(ticks tick, auto&& make) {
    if (tick - recent_.start >= recent_.width || !recent_.list->has_room()) [[unlikely]] {
      find_recent(tick);
    }
    append(*recent_.list, tick, make);
  }

  /// Moves the origin of an empty wheel back to 0.
  void restart() noexcept {
    SERIATE_ASSERT(size_ == 0, "seriate: a wheel with entries was restarted");
    release_path();
    origin_ = 0;
    earliest_ = last_tick;
    floor_ = top_level;
  }

  /// Restarts an empty wheel and relocates a few thousand sorted entries into it, or throws before any has moved.
  void refill(std::span<Entry> sorted) {
    SERIATE_ASSERT(!sorted.empty() && sorted.size() < crowded, "seriate: refilling a wheel would split a leaf");
    restart();
    path_[top_level] = storage_.acquire_node();
    const unsigned leaves =
        digit_of(tick_of_(sorted.back()), top_level) - digit_of(tick_of_(sorted.front()), top_level) + 1;
    storage_.chunks.reserve(sorted.size() / chunk<Entry>::capacity + leaves);
    for (Entry& entry : sorted) insert(tick_of_(entry), [&](Entry* place) { detail::relocate(&entry, place); });
  }

  /// Moves the entries before `until` to `out`, earliest leaf first, and stops early once `out` holds `enough`.
  /// With `in_any_order`, `until` is past the origin.
  void take_before(ticks until, queue& out, std::size_t enough, std::size_t& effort, look_ahead ahead = {}) {
    of_one_tick_ = 0;
    const scope_exit trim([&] { storage_.chunks.trim(); });
    while (earliest_ < until && out.size() < enough && effort != 0 && seek_first_leaf(until - 1)) {
      const slot first = first_leaf();
      const std::size_t count = first.list().size();
      const ticks last = origin_ | span_mask(first.level);
      if (last < until) {
        if (!take_leaf(first, out, enough, effort)) return;
      } else if (count <= lesser(ahead.most_entries, most_at_once) && last <= ahead.last) {
        take_front(first, out, no_limit);
      } else if (count > worth_sifting) {
        descend(first, until - 1, effort, count <= most_unsplit ? &out : nullptr);
      } else {
        const std::size_t taken = sift(first, until - 1, out);
        // Sifting again and again for a few entries each time would cost more than one split.
        if (count > few + 8 * taken) descend(first, until - 1, effort);
        return;
      }
    }
  }

  /// Moves the `count` oldest entries to `out`, which is empty, and any others of the last one's tick.
  void take_oldest(std::size_t count, queue& out, std::size_t& effort) {
    of_one_tick_ = 0;
    const scope_exit trim([&] { storage_.chunks.trim(); });
    while (out.size() < count && effort != 0 && seek_first_leaf(last_tick)) {
      const slot first = first_leaf();
      if (first.level == 0 || first.list().size() <= count - out.size()) {
        if (!take_leaf(first, out, no_limit, effort)) return;
      } else if (first.list().size() > few) {
        descend(first, last_tick, effort);
      } else {
        sift(first, greater(earliest_, origin_), out);
      }
    }
  }

  /// Whether the last taking that was `oldest_first` parted the entries of one tick, because there were more than
  /// `most_at_once`. It then took no others.
  bool has_parted_a_tick() const noexcept { return has_parted_; }

  /// Whether all that the last call took, which is `count` entries, is known to be of one tick.
  bool took_one_tick(std::size_t count) const noexcept { return of_one_tick_ == count; }

  /// Drops entries for which `is_stale` holds while there are more than `size`. It looks at about `most`, and at least
  /// at a few dozen.
  SERIATE_INLINE void sweep_down_to(std::size_t size, std::size_t most, auto&& is_stale) noexcept
    requires(Taking == taking::in_any_order)
  {
    if (size_ > size) [[unlikely]] {
      sweep(size, lesser(most, 2 * size_), is_stale);
    }
  }

  /// Visits every entry, those of equal tick in the order of their arrival.
  void for_each_span(auto&& visit) const {
    for (const node* each : path_) each->for_each_span(visit);
  }

  /// Makes this new wheel like `other`. It allocates, and only then has `make(place, entry)` construct each entry.
  void adopt(const wheel& other, auto&& make) {
    std::size_t chunks = 0;
    for (unsigned level = 0; level <= top_level; ++level) {
      if (other.path_[level]->occupied == 0) continue;
      path_[level] = storage_.acquire_node();
      chunks += storage_.copy_shape(*path_[level], *other.path_[level]);
    }
    storage_.chunks.reserve(chunks);
    for (unsigned level = 0; level <= top_level; ++level)
      storage_.copy_entries(*path_[level], *other.path_[level], make);
    origin_ = other.origin_;
    earliest_ = other.earliest_;
    size_ = other.size_;
    floor_ = other.floor_;
    has_parted_ = other.has_parted_;
  }

 private:
  using node = wheel_node<Entry>;
  using slot = wheel_slot<Entry>;
  using storage = wheel_storage<Entry, Allocator>;

  /// A leaf is split when it reaches this size, which bounds the work of any one split.
  static constexpr std::size_t crowded = 65536;
  /// Above this, a split leaves enough entries in each slot to pay for its chunk.
  static constexpr std::size_t worth_sifting = lesser(std::size_t{8} * fan_out, most_at_once);
  static constexpr std::size_t few = 12;
  static constexpr std::size_t most_unsplit = Taking == taking::oldest_first ? most_at_once : 2048;

  /// The leaf of the last `insert_nearby`. While its node lasts, its list has room only if it is still a leaf.
  struct recent_leaf {
    chunk_list<Entry>* list = nullptr;
    ticks start = 0;
    ticks width = 0;
  };

  SERIATE_INLINE ticks place_of(ticks tick) const noexcept {
    if constexpr (Taking == taking::in_any_order) return greater(tick, origin_);
    SERIATE_ASSERT(tick >= origin_, "seriate: an entry is before the wheel's origin");
    return tick;
  }

  SERIATE_INLINE slot first_leaf() const noexcept { return slot::in(path_[floor_], floor_, origin_); }

  /// The leaf that spans `place`, which is not before the origin.
  SERIATE_INLINE slot leaf_with_room(ticks place) {
    const unsigned level = greater(level_between(place, origin_), floor_);
    slot at = slot::in(path_[level], level, place);
    while (!at.list().has_room()) [[unlikely]] {
      if (at.child() != nullptr) {
        at = at.below(place);
      } else {
        at.parent = extend(at, place);
      }
    }
    return at;
  }

  SERIATE_NOINLINE void find_recent(ticks tick) {
    const ticks place = place_of(tick);
    const slot leaf = leaf_with_room(place);
    recent_ = {&leaf.list(), place & ~span_mask(leaf.level), span_mask(leaf.level) + 1};
  }

  SERIATE_INLINE void append(chunk_list<Entry>& list, ticks tick, auto& make) {
    list.append(make);
    earliest_ = lesser(earliest_, tick);
    ++size_;
  }

  /// Gives a full leaf, which spans `tick`, another chunk, or splits it. Returns its node, which may be new.
  SERIATE_NOINLINE node* extend(slot full, ticks tick) {
    if (!full.parent->is_allocated) full.parent = path_[full.level] = storage_.acquire_node();
    if (full.list().size() >= crowded && full.level > 0) {
      storage_.split(full, greater(tick & ~span_mask(full.level), origin_), tick_of_);
    } else {
      storage_.add_chunk(full);
    }
    return full.parent;
  }

  /// Makes `child`, which takes the place of the floor's slot `first`, the floor.
  SERIATE_INLINE void lower_floor(slot first, node* child, unsigned level) noexcept {
    first.vacate();
    if (first.parent->occupied == 0) release_floor();
    path_[floor_ = level] = child;
  }

  SERIATE_NOINLINE void release_floor() noexcept {
    storage_.release_node(std::exchange(path_[floor_], storage::no_node()));
    recent_.width = 0;
  }

  void release_path() noexcept {
    for (node*& each : path_) storage_.release_node(std::exchange(each, storage::no_node()));
    recent_.width = 0;
  }

  /// Moves the origin into the first leaf, unless that starts after `last`.
  SERIATE_INLINE bool seek_first_leaf(ticks last) noexcept {
    for (;;) {
      node* const floor = path_[floor_];
      if (floor->occupied == 0) {
        const ticks floor_last = origin_ | span_mask(floor_ + 1);
        if (floor_last >= last) {
          earliest_ = add_ticks(floor_last, 1);
          return false;
        }
        release_floor();
        ++floor_;
        continue;
      }
      const slot first{floor, floor_, static_cast<unsigned>(std::countr_zero(floor->occupied))};
      const ticks start = (origin_ & ~span_mask(floor_ + 1)) | (ticks{first.digit} << (floor_ * digit_bits));
      if (start > last) {
        earliest_ = start;
        return false;
      }
      origin_ = greater(origin_, start);
      if (first.child() == nullptr) return true;
      lower_floor(first, std::exchange(first.child(), nullptr), floor_ - 1);
    }
  }

  /// Splits the first leaf, and moves the origin no further than `last`.
  ///
  /// Coarse times, and the high digits of any time, would put all entries in one slot of the new node. Then it goes
  /// straight to the level at which they differ, or to level 0 without moving them if they don't. A large leaf stays as
  /// it is if none of its entries is at or before `last`. If all are, it takes them instead, given `out`.
  SERIATE_NOINLINE void descend(slot first, ticks last, std::size_t& effort, queue* out = nullptr) {
    chunk_list<Entry>& list = first.list();
    const std::size_t count = list.size();
    if (count > worth_sifting) detail::spend(effort, count);
    unsigned level = first.level - 1;
    ticks start = origin_;
    if (digit_of(tick_of_(list.front()) ^ tick_of_(list.back()), level) == 0) {
      const auto [lowest, highest] = detail::range_of(list, tick_of_);
      earliest_ = lowest;
      if (count > worth_sifting && lowest == highest && lowest >= origin_) {
        storage_.sink(first, lowest, highest);
        return;
      }
      if (count > worth_sifting && lowest > last) return;
      if (highest <= last && out != nullptr) return take_front(first, *out, no_limit);
      start = greater(origin_, lesser(lowest, last));
      level = level_between(start, greater(highest, start));
    }
    node* const child = storage_.deal_out(list, level, start, tick_of_);
    origin_ = start;
    lower_floor(first, child, level);
  }

  /// Takes the first leaf, all of which is wanted, or works towards that. Returns whether the call may take more.
  SERIATE_INLINE bool take_leaf(slot first, queue& out, std::size_t enough, std::size_t& effort) {
    if constexpr (Taking == taking::in_any_order) {
      take_front(first, out, enough);
      return true;
    }
    const std::size_t before = out.size();
    const bool is_large = first.list().size() > most_at_once + chunk<Entry>::capacity;
    if (is_large && first.level > 0) {
      descend(first, last_tick, effort);
      return true;
    }
    if (is_large && !out.empty()) return false;
    take_front(first, out, is_large ? most_at_once : no_limit);
    if (first.level == 0) of_one_tick_ = out.size() - before;
    return !std::exchange(has_parted_, is_large) && !is_large;
  }

  /// Takes whole chunks from the first leaf, until it is empty or at least `wanted` entries have gone.
  SERIATE_INLINE void take_front(slot first, queue& out, std::size_t wanted) {
    const std::size_t count = first.list().size();
    out.make_room(count > wanted ? wanted + chunk<Entry>::capacity : count);
    first.list().drain(wanted, storage_.chunks, [&](std::span<Entry> entries) {
      detail::relocate(entries.data(), entries.size(), out.end());
      out.extend(entries.size());
      size_ -= entries.size();
    });
    if (first.list().size() != 0) return;
    storage_.close(first);
    earliest_ = add_ticks(origin_ | span_mask(first.level), 1);
  }

  /// Takes the first leaf's entries up to `last`, and returns their number.
  std::size_t sift(slot first, ticks last, queue& out) {
    ticks earliest = add_ticks(origin_ | span_mask(first.level), 1);
    const auto is_due = [&](const Entry& entry) {
      const ticks tick = tick_of_(entry);
      const bool due = tick <= last;
      earliest = lesser(earliest, tick | (ticks{0} - due));
      return due;
    };
    const std::size_t taken = first.list().sift(out.make_room(first.list().size()), storage_.chunks, is_due);
    out.extend(taken);
    size_ -= taken;
    earliest_ = earliest;
    if (first.list().size() == 0) storage_.close(first);
    return taken;
  }

  template <class IsStale>
  SERIATE_NOINLINE void sweep(std::size_t size, std::size_t most, IsStale& is_stale) noexcept {
    wheel_sweeper<Entry, storage, IsStale> sweeper(storage_, swept_, size_, is_stale);
    do {
      std::size_t seen = 0;
      for (unsigned level = floor_; level <= top_level && seen == 0; ++level) {
        seen = sweeper.sweep_below(path_[level], level, origin_ & ~span_mask(level + 1));
      }
      if (seen == 0) swept_ = {};
      detail::spend(most, seen);
    } while (most != 0 && size_ > size);
    recent_.width = 0;
    storage_.chunks.trim();
  }

  [[no_unique_address]] TickOf tick_of_;
  ticks origin_ = 0;
  ticks earliest_ = last_tick;
  std::size_t size_ = 0;
  unsigned floor_ = top_level;
  bool has_parted_ = false;
  std::size_t of_one_tick_ = 0;  // How many entries the call took from its last leaf at level 0.
  std::array<node*, top_level + 1> path_{};
  recent_leaf recent_;
  sweep_position swept_;
  storage storage_;
};

}  // namespace seriate::detail
