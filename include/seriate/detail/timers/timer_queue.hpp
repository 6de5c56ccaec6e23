// Timers that wait until they are due. It knows nothing of the records that they stand for, so a program compiles it
// once for each kind of allocator.
//
//     arrivals  ->  the wheel  ->  fired: being handled
//                              ->  upcoming: taken ahead of time, and sorted
//
// New timers collect in a short list, and are filed in the wheel together. A few are never filed: they are sorted in
// that list, so that a small queue needs none of the wheel's memory.
//
// A slot of the wheel that is partly due is taken whole, ahead of time. A small step of time then costs next to
// nothing, and the records' cache misses overlap as they do in a large step.
#pragma once

#include <cstddef>

#include <seriate/detail/sort/event_sorter.hpp>
#include <seriate/detail/timers/timer.hpp>
#include <seriate/detail/timers/wheel.hpp>

namespace seriate::detail {

/// Whatever throws here loses no timer.
template <class Allocator>
class timer_queue : pinned {
 public:
  using list = fifo<timer, Allocator>;

  /// So many timers are taken from the wheel at once. Their records fit the first-level cache.
  static constexpr std::size_t batch = 192;

  explicit timer_queue(const Allocator& allocator) : allocator_(allocator), arrivals_(allocator), fired_(allocator) {}
  ~timer_queue() { detail::discard(allocator_, many_); }

  /// How many timers are in the wheel, which is all but some hundreds.
  std::size_t size() const noexcept { return many_ != nullptr ? many_->filed.size() : 0; }

  /// No timer is before this.
  ticks earliest() const noexcept { return fired_.empty() ? lesser(first_arrival_, first_filed_) : 0; }

  bool has_room(std::size_t count) const noexcept { return arrivals_.room() >= count; }

  SERIATE_NOINLINE void make_room(std::size_t count) {
    if (arrivals_.size() >= few) file_arrivals();
    arrivals_.make_room(count + lesser(arrivals_.size() + 1, std::size_t{8}));
  }

  /// Needs room. No time passes `last_tick`, so a timer with that deadline is dropped.
  SERIATE_INLINE void add(timer fresh) noexcept {
    *arrivals_.end() = fresh;
    arrivals_.extend(fresh.deadline != last_tick);
    first_arrival_ = lesser(first_arrival_, fresh.deadline);
  }

  /// As the wheel's. It asks `is_stale(records, timer)` through a pointer, so as not to be compiled for each type.
  void sweep(std::size_t size, std::size_t most, const void* records,
             bool (*is_stale)(const void*, const timer&)) noexcept {
    many_->filed.sweep(size, most, [=](const timer& each) { return is_stale(records, each); });
  }

  list& fired() noexcept { return fired_; }

  /// Those that were taken ahead of time, if the first of them is before `until`.
  list* upcoming_before(ticks until) const noexcept { return first_upcoming() < until ? &many_->upcoming : nullptr; }

  /// Call it after taking some of those.
  void find_first_filed() noexcept { first_filed_ = lesser(first_upcoming(), many_->filed.earliest()); }

  /// Fires some of the timers before `until`; none are fired yet. If it may `look_ahead`, it may fire later ones too.
  /// Returns the *horizon*: the time up to which it has fired them.
  SERIATE_NOINLINE ticks fetch(ticks until, bool look_ahead, std::size_t& effort) {
    if (many_ == nullptr) return fetch_from_few(until), until - 1;
    if (first_arrival_ < until) file_arrivals();
    // A slot with a large share of all timers has a range that new ones would often fall into.
    const std::size_t ahead = look_ahead && many_->upcoming.empty() ? lesser(most_ahead, size() / 8) : 0;
    ticks horizon = until - 1;
    many_->filed.take({until - 1, batch, batch, ahead}, fired_, horizon, effort);
    find_first_filed();
    return ahead != 0 ? horizon : until - 1;
  }

  /// Makes the fired timers upcoming, after a `fetch` that has looked ahead.
  SERIATE_NOINLINE void put_off_fired() {
    many_->sorter.sort_many(fired_.items(), many_->upcoming.make_room(fired_.size()));
    many_->upcoming.extend(fired_.size());
    fired_.forget_all();
    find_first_filed();
  }

 private:
  static constexpr std::size_t few = 64;
  static constexpr std::size_t most_ahead = 1024;

  /// What only a queue with many timers needs.
  struct parts {
    explicit parts(const Allocator& allocator) : filed(allocator, {}), upcoming(allocator), sorter({}, allocator) {}

    wheel<timer, timer_order, false, Allocator> filed;
    list upcoming;
    event_sorter<timer, timer_order, Allocator> sorter;
  };

  ticks first_upcoming() const noexcept {
    return many_ == nullptr || many_->upcoming.empty() ? last_tick : many_->upcoming[0].deadline;
  }

  SERIATE_NOINLINE void file_arrivals() {
    if (many_ == nullptr) many_ = detail::create<parts>(allocator_, allocator_);
    const timer* next = arrivals_.begin();
    const scope_exit pop([&] {
      arrivals_.pop_front(static_cast<std::size_t>(next - arrivals_.begin()));
      find_first_filed();
    });
    auto& filed = many_->filed;
    for (const timer* const end = arrivals_.end(); next != end; ++next)
      filed.insert(next->deadline, [&](timer* place) { *place = *next; });
    first_arrival_ = last_tick;
  }

  void fetch_from_few(ticks until) {
    const auto before = [](const timer& a, const timer& b) { return a.deadline < b.deadline; };
    detail::insertion_sort(arrivals_.items(), before, sorted_);
    for (sorted_ = arrivals_.size(); sorted_ != 0 && arrivals_[0].deadline < until; --sorted_, arrivals_.pop_front(1))
      fired_.push_back(arrivals_[0]);
    first_arrival_ = sorted_ != 0 ? arrivals_[0].deadline : last_tick;
  }

  [[no_unique_address]] Allocator allocator_;
  ticks first_arrival_ = last_tick;
  ticks first_filed_ = last_tick;  // In the wheel, or upcoming.
  list arrivals_;
  std::size_t sorted_ = 0;  // So many arrivals are in order, as long as there is no wheel.
  list fired_;
  parts* many_ = nullptr;
};

}  // namespace seriate::detail
