// The events of a key for which one sorted array would be slow, because a few arrivals keep overtaking very many.
//
// They lie in a few sorted runs, the oldest arrivals first. Each batch of arrivals is a new run, and neighbours of like
// size are merged, so an event moves O(log n) times. Unlike a tree, this takes no memory beside the events' own.
#pragma once

#include <algorithm>
#include <cstddef>
#include <ranges>
#include <span>
#include <type_traits>

#include <seriate/detail/memory/fifo.hpp>
#include <seriate/detail/rule/rule.hpp>

namespace seriate::detail {

/// Some sorted events, in an allocation of their own.
template <class Event>
struct sorted_run {
  Event* begin;
  Event* end;
};

/// All the events of one key as a forward range: a `head`, any number of runs, and a `tail`. Nearly always, the tail
/// is all that there is. `Run` is derived from `sorted_run`.
template <class Event, class Run>
class held_events : public std::ranges::view_interface<held_events<Event, Run>> {
 public:
  struct iterator {
    using value_type = std::remove_const_t<Event>;
    using difference_type = std::ptrdiff_t;

    Event& operator*() const noexcept { return *at; }
    Event* operator->() const noexcept { return at; }
    bool operator==(const iterator& other) const noexcept { return at == other.at; }

    iterator& operator++() noexcept {
      if (++at == end) next_piece();
      return *this;
    }

    iterator operator++(int) noexcept {
      const iterator old = *this;
      ++*this;
      return old;
    }

    /// No run is empty.
    void next_piece() noexcept {
      if (!runs.empty()) {
        *this = {runs.front().begin, runs.front().end, runs.subspan(1), tail};
      } else {
        *this = {tail.empty() ? nullptr : tail.data(), tail.data() + tail.size()};
      }
    }

    Event* at = nullptr;  // Null at the end.
    Event* end = nullptr;
    std::span<const Run> runs{};
    std::span<Event> tail{};
  };

  held_events() = default;
  held_events(std::span<Event> head, std::span<const Run> runs, std::span<Event> tail, std::size_t size) noexcept
      : first_{head.data(), head.data() + head.size(), runs, tail}, tail_(tail), size_(size) {
    if (head.empty()) first_.next_piece();
  }

  iterator begin() const noexcept { return first_; }
  iterator end() const noexcept { return {}; }
  std::size_t size() const noexcept { return size_; }

  /// The contiguous events that the range ends with. Those that came since the last sorting are among them.
  std::span<Event> tail() const noexcept { return tail_; }

 private:
  iterator first_;
  std::span<Event> tail_;
  std::size_t size_ = 0;
};

}  // namespace seriate::detail

template <class Event, class Run>
inline constexpr bool std::ranges::enable_borrowed_range<seriate::detail::held_events<Event, Run>> = true;

namespace seriate::detail {

/// The first of some sorted events whose time is after `time`, or `end`.
template <class Event>
const Event* first_after(const Event* begin, const Event* end, const auto& time_of, ticks time) {
  return std::partition_point(begin, end, [&](const Event& event) { return time_of(event) <= time; });
}

/// Whatever throws here leaves every event held, and equal events in the order of their arrival.
template <class Event, class Order, class Allocator>
class backlog : pinned {
 public:
  struct run : sorted_run<Event> {
    std::size_t size() const noexcept { return static_cast<std::size_t>(this->end - this->begin); }

    Event* memory;
    std::size_t capacity;
    Event* searched = memory;  // No event before this ends a session by itself.
    Event* counted = memory;   // The events before this are in `before_counted`.
    amount before_counted{};
  };

  /// A stretch of time in which no deadline cuts a session that starts at `first`, or at any later time.
  struct chain {
    ticks first = last_tick;
    ticks last = 0;
  };

  backlog(const Order& order, const Allocator& allocator) : order_(order), allocator_(allocator), runs_(allocator) {}
  ~backlog() {
    for (run& each : runs_) discard(each);
  }

  std::size_t size() const noexcept { return size_; }
  std::span<const run> runs() const noexcept { return {runs_.begin(), runs_.size()}; }
  chain& known_chain() noexcept { return chain_; }

  /// Adds `count` events, which `relocate_in_order(to)` supplies or throws. Among equal events they come last, or else
  /// `first`.
  void add(std::size_t count, bool first, auto&& relocate_in_order) {
    rebalance();
    runs_.make_room(1);
    const run fresh = allocate_run(count);
    scope_exit undo([&] { detail::deallocate(allocator_, fresh.memory, count); });
    relocate_in_order(fresh.memory);
    undo.dismiss();
    runs_.push_back(fresh);
    for (run* at = &runs_.back(); first && at != runs_.begin(); --at) std::swap(at[-1], *at);
    size_ += count;
  }

  /// The run that starts with the first of all events. There is one.
  run& front_run() {
    run* best = runs_.begin();
    for (run& each : runs_) {
      if (&each != best && order_.before(*each.begin, *best->begin)) best = &each;
    }
    return *best;
  }

  /// Relocates that event, which counts for `one`, to `place`.
  void pop_front(run& from, amount one, Event* place) noexcept {
    if (from.counted == from.begin)
      ++from.counted;
    else
      from.before_counted = from.before_counted - one;
    if (from.searched == from.begin) ++from.searched;
    detail::relocate(from.begin++, place);
    --size_;
    if (from.size() == 0) remove(from);
  }

  /// The earliest time from `time` on, or `last_tick`.
  ticks first_from(ticks time) const {
    ticks found = last_tick;
    for (const run& each : runs_) {
      const Event* at = time == 0 ? each.begin : detail::first_after(each.begin, each.end, order_, time - 1);
      if (at != each.end) found = lesser(found, order_(*at));
    }
    return found;
  }

  /// The latest time up to `time`, or 0.
  ticks last_until(ticks time) const {
    ticks found = 0;
    for (const run& each : runs_) {
      const Event* at = detail::first_after(each.begin, each.end, order_, time);
      if (at != each.begin) found = greater(found, order_(at[-1]));
    }
    return found;
  }

  /// The earliest time of an event that `ends` a session by itself, or `last_tick`. Each event is passed over once.
  ticks first_that(auto&& ends) {
    ticks found = last_tick;
    for (run& each : runs_) {
      while (each.searched != each.end && !ends(*each.searched)) ++each.searched;
      if (each.searched != each.end) found = lesser(found, order_(*each.searched));
    }
    return found;
  }

  /// The amount of the events before `time`. It costs those between this time and the last one asked for.
  amount amount_before(ticks time, auto&& amount_of) {
    amount total;
    for (run& each : runs_) {
      for (; each.counted != each.end && order_(*each.counted) < time; ++each.counted)
        each.before_counted = each.before_counted + amount_of(*each.counted);
      for (; each.counted != each.begin && order_(each.counted[-1]) >= time; --each.counted)
        each.before_counted = each.before_counted - amount_of(each.counted[-1]);
      total = total + each.before_counted;
    }
    return total;
  }

  /// Forgets what it has learnt about the rule.
  void reconsider() noexcept {
    for (run& each : runs_) each = {{each.begin, each.end}, each.memory, each.capacity, each.begin, each.begin};
    chain_ = {};
  }

 private:
  /// Runs of like size are those within this factor. So 2^30 events that only come take 16 runs.
  static constexpr std::size_t like = 4;
  static constexpr std::size_t most_runs = 20;

  /// Leaves room for a run, and no run with much spare room.
  SERIATE_COLD void rebalance() {
    for (std::size_t at = runs_.size(); at > 1; at = lesser(at - 1, runs_.size())) {
      const std::size_t older = runs_[at - 2].size();
      const std::size_t newer = runs_[at - 1].size();
      if (older < like * newer && newer < like * older) merge(at - 2);
    }
    if (runs_.size() == most_runs) {
      std::size_t least = 0;
      const auto both = [&](std::size_t at) { return runs_[at].size() + runs_[at + 1].size(); };
      for (std::size_t at = 1; at + 1 < runs_.size(); ++at) least = both(at) < both(least) ? at : least;
      merge(least);
    }
    for (run& each : runs_) {
      if (each.size() >= each.capacity / 3 * 2) continue;
      run tight = allocate_run(each.size());
      detail::relocate(each.begin, each.size(), tight.begin);
      each.begin = each.end;
      discard(std::exchange(each, tight));
    }
  }

  /// All comparisons come before the first move.
  SERIATE_COLD void merge(std::size_t at) {
    run& older = runs_[at];
    run& newer = runs_[at + 1];
    fifo<bool, Allocator> takes_newer(allocator_);
    takes_newer.make_room(older.size() + newer.size());
    for (const Event *a = older.begin, *b = newer.begin; a != older.end && b != newer.end;) {
      takes_newer.push_back(order_.before(*b, *a));
      ++(takes_newer.back() ? b : a);
    }
    const run both = allocate_run(older.size() + newer.size());
    Event* out = both.begin;
    for (const bool is_newer : takes_newer) detail::relocate((is_newer ? newer : older).begin++, out++);
    // One of the two has nothing left.
    run& rest = older.size() != 0 ? older : newer;
    detail::relocate(rest.begin, rest.size(), out);
    rest.begin = rest.end;
    discard(std::exchange(older, both));
    remove(newer);
  }

  void remove(run& spent) noexcept {
    discard(spent);
    for (run* at = &spent; at != &runs_.back(); ++at) *at = at[1];
    runs_.forget_back(1);
  }

  run allocate_run(std::size_t count) {
    auto* const memory = detail::allocate<Event>(allocator_, count);
    return {{memory, memory + count}, memory, count};
  }

  void discard(const run& old) noexcept {
    detail::destroy(old.begin, old.size());
    detail::deallocate(allocator_, old.memory, old.capacity);
  }

  [[no_unique_address]] Order order_;
  [[no_unique_address]] Allocator allocator_;
  std::size_t size_ = 0;
  chain chain_;
  fifo<run, Allocator> runs_;
};

}  // namespace seriate::detail
