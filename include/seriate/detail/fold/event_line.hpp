// One line, in time order, for the waiting events of all keys of a `fold_buffer`.
//
// Taking events from one sorted line costs less than a timer and a sort for each key. The events stay in the log, and
// a small *ticket* stands for each in the line. Tickets are made many at a time, when one of them may be due. That of
// an event which has left in another way stays until it comes up.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>

#include <seriate/detail/fold/event_log.hpp>
#include <seriate/detail/reorder/ordered_queue.hpp>
#include <seriate/detail/support/stages.hpp>
#include <seriate/types/arrival_order.hpp>
#include <seriate/types/member.hpp>

namespace seriate::detail {

template <class Event, class Order, class Allocator>
class event_line : pinned {
 public:
  using log_type = event_log<Event, Allocator>;
  using place = typename log_type::place;

  event_line(const Allocator& allocator, const Order& order)
      : order_(order), log_(allocator), queue_(std::in_place, ticket_order{}, allocator) {}

  log_type& log() noexcept { return log_; }
  const log_type& log() const noexcept { return log_; }

  /// No event is before this.
  SERIATE_INLINE ticks earliest() const noexcept { return lesser(queue_->earliest(), earliest_unfiled_); }

  /// As the log's.
  template <class Source>
  SERIATE_INLINE node_id push(record_id owner, node_id older, ticks time, Source&& event) {
    if (log_.is_full()) [[unlikely]] {
      make_room();
    }
    earliest_unfiled_ = lesser(earliest_unfiled_, time);
    return log_.push(owner, older, std::forward<Source>(event));
  }

  /// Calls `take(place, record, time, may_tie)` for the live nodes before `until`, in order, each with its owner among
  /// the `records`. It returns whether it is done with the node, which is then dead. `may_tie` is false if no later
  /// node has the same time. Returns true if it stopped early: at a node that is still live, or for lack of `effort`.
  SERIATE_INLINE bool take_before(ticks until, std::size_t& effort, const auto& records, auto&& take) {
    if (earliest_unfiled_ < until) file_tickets();
    auto& queue = *queue_;
    while (queue.earliest() < until) {
      if (effort == 0) return true;
      if (queue.needs_sorting()) {
        queue.sort_before(until, effort);
        continue;
      }
      const bool is_overtaken = queue.oldest().empty();
      const std::span<const ticket> sorted = is_overtaken ? std::span(&queue.first_overtaker(), 1) : queue.oldest();
      const std::span<const ticket> due =
          sorted.first(queue.count_before(until, sorted.first(lesser(sorted.size(), batch_size))));
      std::size_t taken = 0;
      const scope_exit pop([&] {
        if (ticket gone{}; is_overtaken && taken != 0) queue.pop_overtaker_to(&gone);
        if (!is_overtaken) queue.pop(taken);
        log_.drop_dead(2 * batch_size);
      });
      if (due.size() >= worth_stages) {
        take_many(due, &sorted.back(), taken, effort, records, take);
      } else {
        take_batch<false>(due, &sorted.back(), taken, effort, records, take);
      }
      if (taken != due.size()) return true;
    }
    if (queue.size() < most_tickets_ / 2) [[unlikely]] {
      queue.trim();
      most_tickets_ = 0;
    }
    return false;
  }

  /// Whether much of its memory holds no event.
  SERIATE_INLINE bool is_sparse() const noexcept {
    return has_stale_tickets() || log_.end() - log_.first() > most_nodes();
  }

  /// Gives that memory back. Nodes can't move, so `evict(owner)` has to take the oldest events elsewhere.
  void tidy(std::size_t& effort, auto&& evict) {
    for (; effort != 0 && is_sparse(); detail::spend(effort, log_type::page_size)) {
      if (log_.size() == 0 && has_stale_tickets()) {
        const Allocator allocator = queue_->allocator();
        queue_.emplace(ticket_order{}, allocator);
      }
      const auto end = lesser<std::uint64_t>(log_.first() + log_type::page_size, log_.end());
      for (std::uint64_t number = log_.first(); number != end; ++number) {
        if (const record_id owner = log_[number].held->owner; owner != no_record) evict(owner);
      }
      log_.drop_dead(1);
    }
  }

 private:
  struct ticket {
    ticks time;
    std::uint64_t number;  // Of its node.
  };

  using ticket_order = event_order<ticket, member<&ticket::time>, arrival_order>;

  /// So many nodes are still in the cache when they get their tickets.
  static constexpr std::size_t most_unfiled = 8 * log_type::page_size;
  static constexpr std::size_t batch_size = 1024;
  static constexpr std::size_t worth_stages = 8;

  SERIATE_INLINE std::size_t most_nodes() const noexcept {
    constexpr std::size_t tolerated = (std::size_t{96} << 10) / (sizeof(typename log_type::node) + sizeof(ticket));
    return log_.size() + log_.size() / 4 * 3 + tolerated + 2 * log_type::page_size;
  }

  SERIATE_INLINE bool has_stale_tickets() const noexcept { return queue_->size() > most_nodes(); }

  SERIATE_NOINLINE void make_room() {
    if (log_.end() - filed_ > most_unfiled) file_tickets();
    log_.add_page();
  }

  SERIATE_NOINLINE void file_tickets() {
    auto& queue = *queue_;
    filed_ = greater(filed_, log_.first());
    queue.insert_many(
        static_cast<std::size_t>(log_.end() - filed_), [&] { return earliest_unfiled_; }, 0,
        [&](auto insert) SERIATE_INLINE_LAMBDA { for_each_unfiled(insert); });
    earliest_unfiled_ = last_tick;
    most_tickets_ = greater(most_tickets_, queue.size());
  }

  SERIATE_INLINE void for_each_unfiled(auto insert) {
    std::uint64_t number = filed_;
    const scope_exit note([&] { filed_ = number; });
    while (number != log_.end()) {
      const auto page_end = lesser<std::uint64_t>(log_.end(), (number | (log_type::page_size - 1)) + 1);
      for (const auto* each = log_[number].held; number != page_end; ++number, ++each) {
        if (each->owner == no_record) continue;
        const ticket next{order_(each->event.value), number};
        insert(next.time, next, [next](ticket* to) SERIATE_INLINE_LAMBDA { *to = {next.time, next.number}; });
      }
    }
  }

  SERIATE_NOINLINE void take_many(std::span<const ticket> due, const ticket* last, std::size_t& taken,
                                  std::size_t& effort, const auto& records, auto take) {
    take_batch<true>(due, last, taken, effort, records, take);
  }

  /// Whether the `last` ticket has a tie is not known.
  template <bool InStages>
  SERIATE_INLINE void take_batch(std::span<const ticket> due, const ticket* last, std::size_t& taken,
                                 std::size_t& effort, const auto& records, auto& take) {
    struct found {
      place at;
      decltype(&records[0]) owner;
    };
    const ticket* ahead = due.data();
    const auto find_node = [&](found& each) SERIATE_INLINE_LAMBDA {
      const std::uint64_t number = (ahead++)->number;
      if (number >= log_.first()) [[likely]] {
        each.at = log_[number];
      } else {
        each.at = {&dropped_, nullptr};
      }
      detail::prefetch_bytes<lesser<std::size_t>(sizeof(*each.at.held), 256)>(each.at.held);
      detail::prefetch(&each.at.held->owner);
    };
    const auto find_owner = [&](found& each) SERIATE_INLINE_LAMBDA {
      each.owner = &records.nearest(each.at.held->owner);
      each.owner->prefetch_self();
    };
    const ticket* next = due.data();
    const scope_exit count([&] { taken = static_cast<std::size_t>(next - due.data()); });
    const auto take_next = [&](const found& each) SERIATE_INLINE_LAMBDA {
      if (each.at.held->owner == no_record) [[unlikely]] {
        detail::spend(effort, 1);
      } else if (!take(each.at, *each.owner, next->time, next == last || next[1].time == next->time)) {
        return false;
      }
      ++next;
      return true;
    };
    if constexpr (InStages) {
      std::array<found, batch_size> all;  // NOLINT(*-member-init): each stage sets what the next one reads
      detail::run_in_stages(std::span<found>(all.data(), due.size()), take_next, find_node, find_owner);
    } else {
      for (found each{}; next != due.data() + due.size();) {
        find_node(each), find_owner(each);
        if (!take_next(each)) return;
      }
    }
  }

  [[no_unique_address]] Order order_;
  log_type log_;
  std::uint64_t filed_ = 0;  // The nodes from here on have no tickets yet.
  ticks earliest_unfiled_ = last_tick;
  std::size_t most_tickets_ = 0;                                         // Since the queue was last trimmed.
  typename log_type::node dropped_{{}, no_record, 0};                    // Stands for the nodes that no longer exist.
  std::optional<ordered_queue<ticket, ticket_order, Allocator>> queue_;  // It is always there, and can be made anew.
};

}  // namespace seriate::detail
