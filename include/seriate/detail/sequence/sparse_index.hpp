#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <map>
#include <stdexcept>
#include <utility>

#include <seriate/detail/sequence/numbering.hpp>
#include <seriate/detail/sequence/on_demand.hpp>

namespace seriate::detail::sequence {

/// Pointers to events in the order of their positions, however far apart those are. They are added anywhere, in
/// O(log n), and leave from the front. They lie in sorted chunks: the first is at hand, and a tree has the others.
template <class Event, class Allocator>
class sparse_index : pinned {
 public:
  struct entry {
    position at;
    Event* event;
  };

 private:
  using chunk = vector<entry, Allocator>;
  // Each chunk is under its first position. A multimap, since events that cover several numbers may start alike.
  using tree = std::multimap<position, chunk, position_order, rebound<Allocator, std::pair<const position, chunk>>>;

 public:
  /// Where an entry goes. Any other change to the index invalidates it.
  struct place {
    chunk* within;
    typename chunk::iterator before;
    const entry* previous;  ///< The last entry that is not after the new one, or null.
  };

  explicit sparse_index(const Allocator& allocator)
      : first_(typename chunk::allocator_type(allocator)), others_(allocator) {}

  bool empty() const noexcept { return size_ == 0; }
  std::size_t size() const noexcept { return size_; }
  const entry& front() const noexcept { return first_[taken_]; }

  SERIATE_INLINE void pop_front() noexcept {
    --size_;
    if (++taken_ == first_.size()) next_chunk();
  }

  /// Allocates whatever `insert` will need. The entries stay as they are.
  SERIATE_INLINE place make_room(position at) {
    if (size_ == most_entries) fail<std::length_error>("seriate: a sequence_buffer can't hold more than 2^31 events");
    chunk* within = &chunk_for(at);
    if (within->size() == within->capacity()) [[unlikely]] {
      within = &enlarge(*within, at);
    }
    const auto begin = live_begin(*within);
    const auto before = first_after(at, begin, within->end());
    return {within, before, before == begin ? nullptr : &before[-1]};
  }

  SERIATE_INLINE void insert(const place& where, position at, Event* event) noexcept {
    const auto later = static_cast<std::size_t>(where.within->end() - where.before);
    entry* const slot = &where.within->emplace_back() - later;
    if (later != 0) std::memmove(slot + 1, slot, later * sizeof(entry));
    *slot = {at, event};
    ++size_;
  }

  /// Calls `visit(at, event)` for the entries from `from` on, while it returns true. It may change the pointer.
  void scan(position from, auto visit) {
    const auto scan_chunk = [&](chunk& each) {
      auto at = first_after(from - 1, live_begin(each), each.end());
      while (at != each.end() && visit(at->at, at->event)) ++at;
      return at == each.end();
    };
    if (!scan_chunk(first_) || !others_) return;
    auto node = others_->lower_bound(from);
    if (node != others_->begin()) --node;
    while (node != others_->end() && scan_chunk(node->second)) ++node;
  }

 private:
  /// An insertion moves half a chunk on average, which at this size costs about as much as the search.
  static constexpr std::size_t chunk_size = 64;
  static constexpr std::uint32_t most_entries = std::uint32_t{1} << 31;

  auto live_begin(chunk& of) noexcept { return of.begin() + static_cast<std::ptrdiff_t>(&of == &first_ ? taken_ : 0); }

  /// `std::upper_bound`, but an event that comes after all others takes one comparison, and no step is a branch.
  template <class Iterator>
  SERIATE_INLINE static Iterator first_after(position at, Iterator begin, Iterator end) noexcept {
    if (begin == end || !precedes(at, end[-1].at)) return end;
    for (auto left = end - begin; left > 1; left -= left / 2) {
      begin += detail::choose<decltype(left)>(precedes(at, begin[left / 2 - 1].at), 0, left / 2);
    }
    return begin;
  }

  SERIATE_INLINE chunk& chunk_for(position at) noexcept {
    if (!others_ || precedes(at, others_->begin()->first)) return first_;
    if (!precedes(at, others_->rbegin()->first)) return others_->rbegin()->second;
    return std::prev(others_->upper_bound(at))->second;
  }

  /// Returns the chunk that `at` then belongs in, which has room.
  SERIATE_NOINLINE chunk& enlarge(chunk& full, position at) {
    if (&full == &first_ && taken_ != 0) {
      first_.erase(first_.begin(), live_begin(first_));
      // Unless that freed a good share, the next few insertions would each shift the whole chunk again.
      if (std::size_t{4} * std::exchange(taken_, 0U) >= first_.capacity()) return first_;
    }
    if (full.capacity() < chunk_size) {
      full.reserve(std::clamp(2 * full.capacity(), std::size_t{2}, chunk_size));
      return full;
    }
    // Events mostly come in order, so the last chunk keeps nearly all that it has.
    const bool is_last = !others_ || &full == &others_->rbegin()->second;
    const bool appends = is_last && !precedes(at, full.back().at);
    split(full, appends ? full.size() - 1 : full.size() / 2, is_last);
    return chunk_for(at);
  }

  void split(chunk& full, std::size_t kept, bool is_last) {
    const auto middle = full.begin() + static_cast<std::ptrdiff_t>(kept);
    chunk upper(full.get_allocator());
    upper.reserve(chunk_size);
    upper.assign(middle, full.end());

    tree& others = others_.get(typename tree::allocator_type(others_.allocator()));
    const scope_exit never_empty([&] {
      if (others.empty()) others_.reset();
    });
    auto following = is_last ? others.end() : others.begin();
    if (!is_last && &full != &first_) following = others.upper_bound(full.front().at);
    others.emplace_hint(following, middle->at, std::move(upper));
    full.erase(middle, full.end());
  }

  SERIATE_NOINLINE void next_chunk() noexcept {
    first_.clear();
    taken_ = 0;
    if (!others_) return;
    first_.swap(others_->begin()->second);
    others_->erase(others_->begin());
    if (others_->empty()) others_.reset();
  }

  chunk first_;
  std::uint32_t taken_ = 0;  // how many entries at the start of `first_` have left
  std::uint32_t size_ = 0;
  on_demand<tree, Allocator> others_;
};

}  // namespace seriate::detail::sequence
