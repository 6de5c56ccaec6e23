// Where each key's events live, and how they get sorted.
//
// A push only appends to the key's block. When the key is due, its new arrivals are sorted together with the old events
// that they overtake. If a few arrivals would overtake very many, all of the key's events move to a `backlog` instead,
// and come back as they are delivered. That keeps every order of arrival O(log n).
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <map>
#include <span>

#include <seriate/detail/events/backlog.hpp>
#include <seriate/detail/events/packer.hpp>
#include <seriate/detail/support/heap_bytes.hpp>

namespace seriate::detail {

/// Whatever throws here leaves every event held, and equal times in their order. `runs` is the `record_pool` in which
/// the runs lie.
template <class Event, class Order, class Allocator>
class event_store : pinned {
  using run_type = event_run<Event>;

 public:
  using backlog_type = backlog<Event, Order, Allocator>;
  template <class Element>
  using range = held_events<Element, typename backlog_type::run>;

  event_store(const Allocator& allocator, const Order& order)
      : order_(order),
        allocator_(allocator),
        blocks_(allocator, order),
        packer_(allocator, blocks_),
        backlogs_(allocator) {}

  const Order& order() const noexcept { return order_; }
  std::size_t size() const noexcept { return size_; }
  std::size_t bytes() const noexcept { return size_ * sizeof(Event) + heap_bytes_; }

  SERIATE_INLINE std::size_t size(const run_type& run) const noexcept {
    return run.end - run.begin + (run.has_backlog ? backlog_of(run).size() : 0);
  }

  template <class Element>
  SERIATE_INLINE range<Element> all_events(const run_type& run) const noexcept {
    if (!run.has_backlog) [[likely]] {
      return {{}, {}, run.events(), run.events().size()};
    }
    const std::size_t sorted = run.sorted - run.begin;
    return {run.events().first(sorted), backlog_of(run).runs(), run.events().subspan(sorted), size(run)};
  }

  /// Gives the run `id` its first event. If it is not known how many are `expected`, it gets the usual room.
  template <class Source>
  SERIATE_INLINE void open(const auto& runs, run_type& run, Source&& event, std::size_t expected,
                           bool is_young = false) {
    if (blocks_.sizer().wants_sample()) [[unlikely]] {
      sample_a_run(runs);
    }
    count(blocks_.open(
        run, expected != 0 ? size_class_for(expected) : blocks_.heap().class_like(blocks_.sizer().first_class(), 1),
        is_young, std::forward<Source>(event)));
  }

  /// Comes before `open` for a run that is likely to go quiet, and then wait for long. Returns whether it `is_young`.
  SERIATE_INLINE bool expect_to_wait(record_id id) { return packer_.note_new(id, size_); }

  /// The two halves of moving events here: the first makes room for a new run, and the second moves them.
  void open_for(run_type& run, std::size_t events) { blocks_.open_for(run, events); }
  void fill(run_type& run, auto&& events) {
    blocks_.fill(run, events);
    for (const Event& event : run.events()) count(event);
  }

  template <class Source>
  SERIATE_INLINE void append(run_type& run, Source&& event) {
    count(blocks_.append(run, std::forward<Source>(event)));
  }

  /// Destroys the block's first `count` events, which owned `heap_bytes` before a callback got them.
  SERIATE_INLINE void pop_front(run_type& run, std::size_t count, std::size_t heap_bytes) noexcept {
    std::destroy_n(run.block + run.begin, count);
    run.begin += static_cast<std::uint32_t>(count);
    size_ -= count;
    heap_bytes_ -= heap_bytes;
  }

  /// A callback has changed what a held event owns.
  void recount(std::size_t heap_bytes_before, std::size_t heap_bytes) noexcept {
    heap_bytes_ += heap_bytes - heap_bytes_before;
  }

  /// Destroys what the run still holds.
  SERIATE_INLINE void close(run_type& run) noexcept {
    if (run.begin != run.end || run.has_backlog) [[unlikely]] {
      discard_events(run);
    }
    blocks_.close(run);
  }

  /// The run has been copied to the record `id`.
  void note_move(const run_type& from, record_id id, const run_type& to) noexcept {
    packer_.note_move(id);
    if (!to.has_backlog) return;
    auto entry = backlogs_.extract(&from);
    entry.key() = &to;
    backlogs_.insert(std::move(entry));
  }

  /// Afterwards either the block is sorted and there is no backlog, or all events are in the backlog.
  SERIATE_INLINE void sort(run_type& run) {
    if (run.has_backlog) [[unlikely]] {
      return sort_into_backlog(run);
    }
    if (run.sorted == run.end) return;
    if (run.sorted - run.begin <= few) [[likely]] {
      return blocks_.sort_all(run);
    }
    merge_arrivals(run);
  }

  /// The same for a run that is likely to be delivered whole. Until the result is destroyed, the run must not grow or
  /// move.
  [[nodiscard]] SERIATE_INLINE auto sort_to_deliver(run_type& run) {
    Event* const block = blocks_.sort_to_desk(run);
    if (block == nullptr) sort(run);
    return scope_exit([&run, block]() SERIATE_INLINE_LAMBDA {
      if (block != nullptr) event_blocks<Event, Order, Allocator>::leave_desk(run, block);
    });
  }

  /// For a run that stays after it has been sorted. So many `steps` over it have delivered nothing, and might be taken
  /// again and again.
  SERIATE_INLINE void put_back(run_type& run, std::size_t steps, std::size_t arrivals) {
    if (run.end == arrivals) first_use_ = arrivals;
    if (is_too_dear(steps, arrivals)) return defer(run);
    if (run.begin != 0) blocks_.trim(run);
  }

  backlog_type& backlog_of(const run_type& run) const noexcept { return backlogs_.find(&run)->second; }

  /// Moves the backlog's events to the end of the sorted block, in order, for as long as `admit(event, amount&)` holds.
  /// That also says what the event counts for, if the backlog has been asked for amounts.
  void recall(run_type& run, auto&& admit) {
    backlog_type& later = backlog_of(run);
    while (later.size() != 0) {
      auto& front = later.front_run();
      blocks_.make_room(run);
      amount one;
      if (!admit(*front.begin, one)) return;
      later.pop_front(front, one, run.block + run.end);
      run.sorted = ++run.end;
    }
    drop_backlog(run);
  }

  SERIATE_INLINE void expect_after(const run_type& run, auto following) noexcept {
    blocks_.expect_after(run, following);
  }

  bool wants_to_tidy() const noexcept { return packer_.wants_to_tidy(); }
  bool review(std::size_t leeway) const noexcept { return packer_.review(leeway, size_); }
  void tidy(const auto& runs, std::size_t leeway, std::size_t& effort) { packer_.tidy(runs, leeway, size_, effort); }

 private:
  /// So many sorted events are simply sorted again, and need no backlog.
  static constexpr std::size_t few = 32;

  /// Work on old events is paid for by new ones.
  static bool is_too_dear(std::size_t steps, std::size_t arrivals) noexcept { return steps > 8 * arrivals + 4 * few; }

  SERIATE_INLINE void count(const Event& event) noexcept {
    ++size_;
    heap_bytes_ += detail::heap_bytes_of_one(event);
  }

  /// Each sample is chosen at the one before, so that it is in the cache by now.
  SERIATE_NOINLINE void sample_a_run(const auto& runs) noexcept {
    block_sizer<Event>& sizer = blocks_.sizer();
    if (runs.in_use(sizer.sampled())) {
      const run_type& run = runs[sizer.sampled()];
      sizer.learn(run.sorted == 0 || first_use_ == 0 ? run.end : first_use_);
    }
    sizer.pick(runs.limit());
    detail::prefetch(&runs[sizer.sampled()]);
  }

  SERIATE_NOINLINE void discard_events(run_type& run) noexcept {
    size_ -= size(run);
    for (const Event& event : all_events<const Event>(run)) heap_bytes_ -= detail::heap_bytes_of_one(event);
    if (run.has_backlog) drop_backlog(run);
  }

  SERIATE_NOINLINE void merge_arrivals(run_type& run) {
    ticks oldest = last_tick;
    for (std::uint32_t i = run.sorted; i < run.end; ++i) oldest = lesser(oldest, order_(run.block[i]));
    const Event* const overtaken = std::partition_point(
        run.block + run.begin, run.block + run.sorted,
        [&](const Event& event) { return Order::breaks_ties ? order_(event) < oldest : order_(event) <= oldest; });
    const auto from = static_cast<std::uint32_t>(overtaken - run.block);
    if (is_too_dear(run.sorted - from, run.end - run.sorted)) return defer(run);
    blocks_.sort_from(run, from);
  }

  /// Moves all of the block's events to the run's backlog.
  SERIATE_NOINLINE void defer(run_type& run) {
    backlog_type& later = backlogs_.try_emplace(&run, order_, allocator_).first->second;
    run.has_backlog = true;
    const scope_exit drop_if_empty([&] {
      if (later.size() == 0) drop_backlog(run);
    });
    if (const std::size_t count = run.sorted - run.begin; count != 0) {
      later.add(count, true, [&](Event* to) { detail::relocate(run.block + run.begin, count, to); });
      run.begin = run.sorted;
    }
    if (run.begin != run.end) {
      later.add(run.end - run.begin, false, [&](Event* to) { blocks_.sort_out(run.events(), to); });
      run.begin = run.sorted = run.end;
    }
    if (run.size_class == 0 || run.capacity() > 8 * few) return blocks_.move_to_fit(run);
    run.begin = run.sorted = run.end = 0;
  }

  SERIATE_NOINLINE void sort_into_backlog(run_type& run) {
    defer(run);
    if (backlog_of(run).size() > few) return;
    // What it has counted would go wrong if a comparison threw half way.
    backlog_of(run).reconsider();
    recall(run, [](const Event& /*any*/, amount& /*one*/) { return true; });
  }

  SERIATE_NOINLINE void drop_backlog(run_type& run) noexcept {
    backlogs_.erase(&run);
    run.has_backlog = false;
  }

  [[no_unique_address]] Order order_;
  [[no_unique_address]] Allocator allocator_;
  std::size_t size_ = 0;
  std::size_t heap_bytes_ = 0;
  /// How many events a run had when it was first sorted, and then stayed. It stands in for such runs in samples.
  std::size_t first_use_ = 0;
  event_blocks<Event, Order, Allocator> blocks_;
  packer<Event, Order, Allocator> packer_;
  mutable std::map<const run_type*, backlog_type, std::less<>,
                   rebound<Allocator, std::pair<const run_type* const, backlog_type>>>
      backlogs_;
};

}  // namespace seriate::detail
