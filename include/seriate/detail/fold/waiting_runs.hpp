// The waiting events of the keys of a `fold_buffer`.
//
// Few keys have any at one time, so their runs lie in a pool of their own, and a key's record has only a number.
#pragma once

#include <cstddef>

#include <seriate/detail/events/event_store.hpp>
#include <seriate/detail/memory/record_pool.hpp>

namespace seriate::detail {

template <class Event, class Order, class Allocator>
class waiting_runs : pinned {
  using store_type = event_store<Event, Order, Allocator>;

 public:
  template <class Element>
  using range = typename store_type::template range<Element>;

  struct run : event_run<Event> {
    record_id owner = no_record;  // The key's record.
    ticks next = 0;               // The time of its oldest event.
    ticks unsorted = 0;           // The same of those that are not sorted yet.
  };

  waiting_runs(const Allocator& allocator, const Order& order) : runs_(allocator), store_(allocator, order) {}

  SERIATE_INLINE run& operator[](record_id id) const noexcept { return runs_[id]; }
  store_type& store() noexcept { return store_; }
  const store_type& store() const noexcept { return store_; }

  template <class Source>
  SERIATE_INLINE record_id open(record_id owner, ticks time, Source&& event, std::size_t expected) {
    return add(owner, time,
               [&](run& fresh) SERIATE_INLINE_LAMBDA { store_.open(fresh, std::forward<Source>(event), expected); });
  }

  /// A run with room for `count` events, which the store's `fill` then supplies.
  record_id open_for(record_id owner, ticks oldest, std::size_t count) {
    return add(owner, oldest, [&](run& fresh) { store_.open_for(fresh, count); });
  }

  /// It takes any number.
  SERIATE_INLINE void prefetch(record_id id) const noexcept {
    if (id < runs_.limit()) detail::prefetch(&runs_[id]);
  }
  SERIATE_INLINE void prefetch_events(record_id id) const noexcept {
    const run& of = runs_[id];
    detail::prefetch_bytes<lesser<std::size_t>(2 * sizeof(Event), 512)>(of.block, of.begin * sizeof(Event));
    if (of.unsorted == of.next) of.prefetch_events();
  }

  template <class Source>
  SERIATE_INLINE void append(run& to, ticks time, Source&& event) {
    const ticks next = lesser(to.next, time);
    const ticks unsorted = lesser(to.unsorted, time);
    store_.append(to, std::forward<Source>(event));
    to.next = next;
    to.unsorted = unsorted;
  }

  SERIATE_INLINE void close(record_id id) noexcept {
    store_.close(runs_[id]);
    runs_.release(id);
  }

  /// The first event in order.
  SERIATE_INLINE Event& front(run& of) {
    // Arrivals are sorted only when their turn comes, and so many at a time.
    if (of.unsorted == of.next || of.has_backlog) {
      store_.sort(of);
      of.unsorted = last_tick;
    }
    if (of.has_backlog) recall_one(of);
    return of.block[of.begin];
  }

  /// Destroys that event, which owned `heap_bytes`. Returns whether any are left.
  SERIATE_INLINE bool pop_front(run& of, std::size_t heap_bytes) noexcept {
    store_.pop_front(of, 1, heap_bytes);
    if (of.begin != of.end) {
      of.next = of.begin == of.sorted ? of.unsorted : lesser(of.unsorted, store_.order()(of.block[of.begin]));
      return true;
    }
    if (of.has_backlog) of.next = store_.backlog_of(of).first_from(0);
    return of.has_backlog;
  }

  /// Each event may be its key's only one, so it counts for a run as well.
  std::size_t bytes() const noexcept { return store_.bytes() + store_.size() * bytes_per_run; }

  bool review(std::size_t leeway) const noexcept { return runs_.wants_to_shrink() || store_.review(leeway + unused()); }

  /// Calls `renumber(owner, id)` for each run that gets another number.
  void tidy(std::size_t leeway, std::size_t& effort, auto&& renumber) {
    if (runs_.wants_to_shrink()) {
      runs_.shrink(effort, [&](record_id from, record_id to) {
        runs_[to] = runs_[from];
        store_.note_move(to);
        renumber(runs_[to].owner, to);
      });
    }
    store_.tidy(runs_, leeway + unused(), effort);
  }

 private:
  static constexpr std::size_t bytes_per_run = 48;
  static_assert(sizeof(run) <= bytes_per_run);

  /// What `bytes` counts for runs that don't exist, since events share theirs. Blocks may use it as spare room. They
  /// need more of that than a session's do, as they fill and empty all the time.
  std::size_t unused() const noexcept { return (store_.size() - runs_.size()) * bytes_per_run; }

  SERIATE_INLINE record_id add(record_id owner, ticks next, auto&& fill) {
    const record_id id = runs_.vacant();
    run& fresh = runs_[id];
    fill(fresh);
    fresh.owner = owner;
    fresh.next = fresh.unsorted = next;
    runs_.acquire();
    return id;
  }

  SERIATE_NOINLINE void recall_one(run& of) {
    store_.recall(of, [&](const Event& /*next*/, amount& /*one*/) { return of.begin == of.end; });
  }

  record_pool<run, Allocator> runs_;
  store_type store_;
};

}  // namespace seriate::detail
