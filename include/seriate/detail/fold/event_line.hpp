// One line, in time order, for the waiting events of all keys of a `fold_buffer`.
//
// Taking events from one sorted line costs half as much as a timer and a sort for each key. An event lies in a node,
// which never moves, and a small ticket stands for it in the line. The nodes of one key are also chained in the order
// of their arrival, so that a key can be looked at, or be taken out to be served alone. Its nodes are then dead, and
// are freed when their tickets come up.
#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include <seriate/arrival_order.hpp>
#include <seriate/detail/memory/record_pool.hpp>
#include <seriate/detail/reorder/ordered_queue.hpp>
#include <seriate/detail/support/heap_bytes.hpp>
#include <seriate/member.hpp>

namespace seriate::detail {

/// A chain is named by its newest node.
template <class Event, class Allocator>
class event_line : pinned {
 public:
  struct node {
    uninitialized<Event> event;
    record_id owner;  // The key's record, or `no_record` if the node is dead.
    record_id older;
    record_id newer;
    record_id id;
  };

  struct ticket {
    ticks time;
    node* held;
  };

  explicit event_line(const Allocator& allocator) : nodes_(allocator), queue_({}, allocator) {}

  std::size_t size() const noexcept { return size_; }
  std::size_t heap_bytes() const noexcept { return heap_bytes_; }
  const record_pool<node, Allocator>& nodes() const noexcept { return nodes_; }

  /// No ticket is before this.
  SERIATE_INLINE ticks earliest() const noexcept { return queue_.earliest(); }

  /// Whether most of its memory holds no event. Nodes can't move, so it must then be emptied and made anew.
  bool is_sparse() const noexcept {
    constexpr std::size_t tolerated = (std::size_t{96} << 10) / (sizeof(node) + sizeof(ticket));
    return nodes_.limit() > size_ + size_ / 2 + tolerated + records_per_page;
  }

  /// Adds an event to a chain, which may be `no_record`, and returns the new chain. Or it throws and adds nothing.
  template <class Source>
  SERIATE_INLINE record_id push(record_id owner, record_id chain, ticks time, Source&& event) {
    const record_id id = nodes_.vacant();
    node& fresh = nodes_[id];
    node& older = neighbour(chain);
    const auto make = [&](ticket* place) SERIATE_INLINE_LAMBDA {
      detail::construct(queue_.allocator(), std::addressof(fresh.event.value), std::forward<Source>(event));
      *place = {time, &fresh};
    };
    if (queue_.is_all_at_front() && queue_.try_insert_at_front(time, {time, &fresh}, make)) {
      // It is in its place already.
    } else if (time > queue_.guarded()) [[likely]] {
      queue_.insert_unguarded(time, make);
    } else {
      queue_.insert(time, {time, &fresh}, 0, make);
    }
    fresh.id = id;
    fresh.owner = owner;
    fresh.older = chain;
    fresh.newer = no_record;
    older.newer = id;
    nodes_.acquire();
    ++size_;
    heap_bytes_ += detail::heap_bytes_of_one(fresh.event.value);
    detail::prefetch_bytes<lesser<std::size_t>(sizeof(node), 256)>(&fresh, 32 * sizeof(node));
    return id;
  }

  /// Destroys a node's event, which owned `heap_bytes`, and returns what is left of its chain.
  SERIATE_INLINE record_id remove(node& gone, record_id chain, std::size_t heap_bytes) noexcept {
    const record_id older = gone.older;
    const record_id newer = gone.newer;
    node& before = neighbour(older);
    node& after = neighbour(newer);
    before.newer = newer;
    after.older = older;
    std::destroy_at(std::addressof(gone.event.value));
    gone.owner = no_record;
    --size_;
    heap_bytes_ -= heap_bytes;
    return detail::choose(newer == no_record, older, chain);
  }

  void recount(std::size_t heap_bytes_before, std::size_t heap_bytes) noexcept {
    heap_bytes_ += heap_bytes - heap_bytes_before;
  }

  /// Calls `visit(node)` from the newest to the oldest.
  void for_each(record_id chain, auto&& visit) const {
    while (chain != no_record) visit(nodes_[std::exchange(chain, nodes_[chain].older)]);
  }

  /// Calls `take(node, time, may_tie)` for the live nodes before `until`, in order. It returns whether it is done with
  /// the node, which is then dead. `may_tie` is false if no later node has the same time. Returns true if it stopped
  /// early: at a node that is still live, or for lack of `effort`.
  SERIATE_INLINE bool take_before(ticks until, std::size_t& effort, auto&& prefetch_owner, auto&& take) {
    while (earliest() < until) {
      if (effort == 0) return true;
      if (queue_.needs_sorting()) {
        queue_.sort_before(until, effort);
        continue;
      }
      const std::span<ticket> oldest = queue_.oldest();
      if (oldest.empty()) [[unlikely]] {
        if (!take_one(queue_.first_overtaker(), true, effort, take)) return true;
        ticket gone{};
        queue_.pop_overtaker_to(&gone);
        nodes_.release(gone.held->id);
        continue;
      }
      const std::span<const ticket> batch = due_among(oldest, until);
      if (size_ > few) prefetch_for(batch, prefetch_owner);
      const ticket* next = batch.data();
      const ticket* const last = &oldest.back();
      const scope_exit pop([&] { queue_.pop(static_cast<std::size_t>(next - batch.data())); });
      for (const ticket* const end = next + batch.size(); next != end; ++next) {
        if (!take_one(*next, next == last || next[1].time == next->time, effort, take)) return true;
        nodes_.release(next->held->id);
      }
    }
    return false;
  }

 private:
  /// So many nodes and their keys' records stay in the second-level cache, and a batch's in the first.
  static constexpr std::size_t few = 4096;
  static constexpr std::size_t batch_size = 128;

  SERIATE_INLINE static std::span<const ticket> due_among(std::span<const ticket> sorted, ticks until) noexcept {
    std::size_t count = lesser(sorted.size(), batch_size);
    if (sorted[count - 1].time >= until) {
      for (count = 1; sorted[count].time < until;) ++count;
    }
    return sorted.first(count);
  }

  SERIATE_INLINE void prefetch_for(std::span<const ticket> batch, auto& prefetch_owner) {
    for (const ticket& each : batch) {
      detail::prefetch_bytes<lesser<std::size_t>(sizeof(node), 256)>(each.held);
      detail::prefetch(&each.held->id);
    }
    for (const ticket& each : batch) prefetch_owner(each.held->owner);
  }

  SERIATE_INLINE bool take_one(const ticket& next, bool may_tie, std::size_t& effort, auto& take) {
    node& held = *next.held;
    if (held.owner != no_record) [[likely]] {
      return take(held, next.time, may_tie);
    }
    detail::spend(effort, 1);
    return true;
  }

  /// A chain's ends have a dummy for a neighbour, which spares a branch that would often be mispredicted.
  SERIATE_INLINE node& neighbour(record_id id) noexcept {
    return *detail::choose(id == no_record, &dummy_, &nodes_.nearest(id));
  }

  record_pool<node, Allocator> nodes_;
  ordered_queue<ticket, event_order<ticket, member<&ticket::time>, arrival_order>, Allocator> queue_;
  std::size_t size_ = 0;
  std::size_t heap_bytes_ = 0;
  node dummy_{};
};

}  // namespace seriate::detail
