// The events of a `fold_buffer` that the watermark has not passed yet.
//
// Few keys have any at one time, so their runs lie in a pool of their own, and a key's record has only a number.
#pragma once

#include <cstddef>

#include <seriate/detail/events/event_store.hpp>
#include <seriate/detail/memory/record_pool.hpp>

namespace seriate::detail {

template <class Event, class Order, class Allocator>
class waiting_events : pinned {
  using store_type = event_store<Event, Order, Allocator>;

 public:
  struct run : event_run<Event> {
    record_id owner = no_record;  // The key's record.
    ticks next = 0;               // The time of its oldest event.
  };

  waiting_events(const Allocator& allocator, const Order& order) : runs_(allocator), store_(allocator, order) {}

  std::size_t size() const noexcept { return store_.size(); }
  std::size_t bytes() const noexcept { return store_.bytes() + runs_.size() * sizeof(run); }
  SERIATE_INLINE run& operator[](record_id id) const noexcept { return runs_[id]; }
  store_type& store() noexcept { return store_; }
  const store_type& store() const noexcept { return store_; }

  template <class Source>
  SERIATE_INLINE record_id open(record_id owner, ticks time, Source&& event, std::size_t expected) {
    return add(owner, time, [&](run& fresh) SERIATE_INLINE_LAMBDA {
      store_.open(runs_, fresh, std::forward<Source>(event), expected);
    });
  }

  record_id open_like(record_id owner, const waiting_events& other, record_id model) {
    return add(owner, other[model].next, [&](run& fresh) { store_.open_like(fresh, other.store_, other[model]); });
  }

  SERIATE_INLINE void close(record_id id) noexcept {
    store_.close(runs_[id]);
    runs_.release(id);
  }

  /// The first event in order.
  SERIATE_INLINE Event& front(run& of) {
    store_.sort(of);
    if (of.has_backlog) [[unlikely]] {
      recall_one(of);
    }
    return of.block[of.begin];
  }

  /// Destroys that event, which owned `heap_bytes`. Returns whether any are left.
  SERIATE_INLINE bool pop_front(run& of, std::size_t heap_bytes) noexcept {
    store_.pop_front(of, 1, heap_bytes);
    if (of.begin != of.end) {
      of.next = store_.order()(of.block[of.begin]);
      return true;
    }
    if (of.has_backlog) of.next = store_.backlog_of(of).first_from(0);
    return of.has_backlog;
  }

  bool review(std::size_t keys) const noexcept { return runs_.wants_to_shrink() || store_.review(keys); }

  /// Calls `renumber(owner, id)` for each run that gets another number.
  void tidy(std::size_t keys, std::size_t& effort, auto&& renumber) {
    if (runs_.wants_to_shrink()) {
      runs_.shrink(effort, [&](record_id from, record_id to) {
        store_.note_move(runs_[from], to, runs_[to] = runs_[from]);
        renumber(runs_[to].owner, to);
      });
    }
    store_.tidy(runs_, keys, effort, false);
  }

 private:
  SERIATE_INLINE record_id add(record_id owner, ticks next, auto&& fill) {
    const record_id id = runs_.vacant();
    run& fresh = runs_[id];
    fill(fresh);
    fresh.owner = owner;
    fresh.next = next;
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
