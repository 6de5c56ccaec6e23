// The reorder buffer's logic. Events wait in the wheel, unsorted. Those that are taken from it are sorted into
// `ready_`, and delivered from there; all of them come before all that are still in the wheel.
//
// Where each call delivers only a few events, it pays to take and sort a whole small leaf ahead of the watermark. A
// push may then land among the ready events. Those go back to the wheel, and looking ahead is suspended for a while.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>

#include <seriate/detail/event_sorter.hpp>
#include <seriate/detail/heap_bytes.hpp>
#include <seriate/detail/lazy_core.hpp>
#include <seriate/detail/ranges.hpp>
#include <seriate/detail/wheel.hpp>
#include <seriate/push_result.hpp>
#include <seriate/stats.hpp>

namespace seriate::detail {

template <class Order>
struct reorder_settings {
  std::size_t most_events;
  [[no_unique_address]] Order order;
};

template <class Event, class Order, class Allocator>
class reorder_core : pinned {
  using time_type = typename Order::time_type;

 public:
  reorder_core(const reorder_settings<Order>& settings, const Allocator& allocator)
      : order_(settings.order),
        most_events_(settings.most_events),
        arena_(allocator),
        wheel_(arena_, order_),
        sorter_(order_, allocator),
        taken_(allocator),
        ready_(allocator) {}

  bool in_callback() const noexcept { return static_cast<bool>(in_callback_); }
  std::size_t size() const noexcept { return wheel_.size() + taken_.size() + ready_.size(); }
  std::size_t bytes() const noexcept { return size() * sizeof(Event) + heap_bytes_; }

  seriate::progress<time_type> progress() const noexcept {
    return {from_ticks<time_type>(watermark_),
            {.pushed = delivered_ + size() + late_, .late = late_, .delivered = delivered_}};
  }

  void restore(const seriate::progress<time_type>& saved) noexcept {
    raise_watermark(to_ticks(saved.watermark));
    late_ = saved.stats.late;
    delivered_ = saved.stats.delivered;
  }

  std::optional<time_type> next_advance() const noexcept {
    if (size() > most_events_ || (size() != 0 && earliest() < watermark_)) return from_ticks<time_type>(watermark_);
    if (size() == 0 || earliest() >= highest) return std::nullopt;
    return from_ticks<time_type>(earliest() + 1);
  }

  void for_each_span(auto&& visit) const {
    for (const std::span<Event> events : {ready_.items(), taken_.items()}) {
      if (!events.empty()) visit(events);
    }
    wheel_.for_each_span([&](std::span<Event> events) {
      if (!events.empty()) visit(events);
    });
  }

  /// Fills this new core. All room is made first, so between equal allocators nothing throws once an event has moved.
  void adopt(reorder_core& other) {
    restore(other.progress());
    taken_.make_room(other.size());
    other.for_each_span([&](std::span<Event> events) {
      for (Event& event : events) {
        emplace(taken_.end(), std::move(event));
        taken_.extend(1);
      }
    });
    guarded_ = last_tick;
  }

  template <class Source>
  SERIATE_INLINE push_result push(Source&& event) {
    const ticks time = order_(event);
    if (time <= guarded_) [[unlikely]] {
      if (time < watermark_) {
        ++late_;
        return push_result::late;
      }
      make_way(watermark_);
    }
    wheel_.insert(time, [&](Event* place) { emplace(place, std::forward<Source>(event)); });
    return push_result::accepted;
  }

  template <class Range>
  void push_range(Range&& events, auto& on_late) {
    const auto calling = in_callback_.raise();
    push_each(std::forward<Range>(events), on_late,
              [&](auto&& event) SERIATE_INLINE_LAMBDA { return push(std::forward<decltype(event)>(event)); });
  }

  template <class Range>
  void restore_events(Range&& events) {
    make_way(0);
    for (auto&& event : events) {
      wheel_.insert(order_(event), [&](Event* place) { emplace(place, static_cast<element_of<Range>>(event)); });
    }
  }

  SERIATE_INLINE delivery advance(time_type watermark, auto& on_events, std::size_t limit) {
    raise_watermark(to_ticks(watermark));
    if (most_events_ != no_limit && size() > most_events_) return deliver_due(on_events, limit);
    if (earliest() >= watermark_) return {};
    // While some of the ready events are not due, none in the wheel is.
    const std::size_t due = ready_before(watermark_);
    if (due == ready_.size() || due > limit) return deliver_due(on_events, limit);
    const auto calling = in_callback_.raise();
    deliver(due, on_events, limit);
    return {due, false};
  }

  delivery flush(auto& on_events, std::size_t limit) {
    const auto calling = in_callback_.raise();
    const scope_exit rewind([&] { wheel_.rewind(watermark_); });
    std::size_t room = limit;
    while (room != 0 && size() != 0) {
      fill_ready([&] { wheel_.take_oldest(lesser(room, batch), taken_); });
      deliver(lesser(room, ready_.size()), on_events, room);
    }
    return {limit - room, size() != 0};
  }

 private:
  static constexpr ticks highest = to_ticks(time_traits<time_type>::highest());
  /// So many events are sorted at once, if they are due: they stay in the cache, and amortise the sort's tables.
  static constexpr std::size_t batch = 512;
  static constexpr std::size_t look_ahead = 512;
  static constexpr unsigned suspension = 256;

  /// No event is before this.
  SERIATE_INLINE ticks earliest() const noexcept {
    if (!ready_.empty()) return order_(*ready_.begin());
    return taken_.empty() ? wheel_.earliest() : 0;
  }

  SERIATE_INLINE void raise_watermark(ticks time) noexcept {
    watermark_ = greater(watermark_, time);
    guarded_ = greater(guarded_, time);
  }

  template <class Source>
  SERIATE_INLINE void emplace(Event* place, Source&& event) {
    construct(arena_.allocator(), place, std::forward<Source>(event));
    heap_bytes_ += heap_bytes_of<Event>({place, 1});
  }

  /// Returns to the wheel those of the events taken from it that one at `time` or later might have to precede.
  SERIATE_NOINLINE void make_way(ticks time) {
    sort_taken();
    wheel_.rewind(time);
    const bool ties_stay =
        !Order::breaks_ties && time == watermark_ && (ready_.empty() || order_(ready_.end()[-1]) <= time);
    // From the back, one time after another, so that the ready events stay first whatever throws.
    while (!ties_stay && !ready_.empty() && order_(ready_.end()[-1]) >= time) {
      const ticks last = order_(ready_.end()[-1]);
      Event* first = ready_.end() - 1;
      while (first != ready_.begin() && order_(first[-1]) == last) --first;
      const std::span<Event> tied(first, ready_.end());
      wheel_.reserve(last, tied.size());
      for (Event& event : tied) wheel_.insert(last, [&](Event* place) { relocate(&event, place); });
      ready_.forget_back(tied.size());
      suspended_ = suspension;
    }
    guarded_ = watermark_;
  }

  /// Makes sure that some events are ready, if `take` finds any to move to `taken_`.
  SERIATE_INLINE void fill_ready(auto take) {
    if (!ready_.empty()) return;
    if (taken_.empty()) {
      guarded_ = last_tick;  // Until they are sorted, it is not known how far they reach.
      take();
    }
    sort_taken();
    guarded_ = ready_.empty() ? watermark_ : greater(watermark_, order_(ready_.end()[-1]));
  }

  SERIATE_NOINLINE void sort_taken() {
    if (taken_.empty()) return;
    sorter_.sort(taken_.items(), ready_.make_room(taken_.size()));
    ready_.extend(taken_.size());
    taken_.forget_all();
  }

  SERIATE_INLINE std::size_t ready_before(ticks until) const {
    constexpr std::size_t worth_searching = 8;
    const auto is_before = [&](const Event& event) { return order_(event) < until; };
    const std::span<Event> ready = ready_.items();
    if (ready.empty() || is_before(ready.back())) return ready.size();
    const bool many = ready.size() > worth_searching && is_before(ready[worth_searching]);
    if (many)
      return static_cast<std::size_t>(std::partition_point(ready.begin(), ready.end(), is_before) - ready.begin());
    std::size_t count = 0;
    while (is_before(ready[count])) ++count;
    return count;
  }

  SERIATE_NOINLINE delivery deliver_due(auto& on_events, std::size_t limit) {
    const auto calling = in_callback_.raise();
    std::size_t room = limit;
    for (;;) {
      const std::size_t due = next_due();
      if (due == 0 || room == 0) return {limit - room, due != 0};
      const std::size_t count = lesser(due, room);
      // What is released early takes the watermark with it, so that nothing older can follow.
      const ticks last = order_(ready_.begin()[count - 1]);
      if (last >= watermark_) raise_watermark(Order::breaks_ties && last < highest ? last + 1 : last);
      deliver(count, on_events, room);
    }
  }

  /// Gets the next events that have to leave ready, and returns how many they are.
  SERIATE_INLINE std::size_t next_due() {
    if (earliest() < watermark_) {
      fill_ready([&] {
        suspended_ -= suspended_ != 0;
        wheel_.take_before(watermark_, taken_, batch, suspended_ == 0 ? look_ahead : 0);
      });
      if (const std::size_t due = ready_before(watermark_); due != 0) return due;
    }
    if (size() <= most_events_) return 0;
    const std::size_t excess = size() - most_events_;
    fill_ready([&] { wheel_.take_oldest(lesser(excess, batch), taken_); });
    return lesser(excess, ready_.size());
  }

  SERIATE_INLINE void deliver(std::size_t count, auto& on_events, std::size_t& room) {
    const std::span<Event> events = ready_.items().first(count);
    heap_bytes_ -= heap_bytes_of<Event>(events);
    delivered_ += count;
    room -= count;
    const scope_exit pop([&] { ready_.pop_front(count); });
    std::invoke(on_events, std::span<Event>(events));
  }

  [[no_unique_address]] Order order_;
  ticks watermark_ = 0;
  ticks guarded_ = 0;  // A push after this time is neither late nor among the events taken from the wheel.
  std::size_t most_events_;
  std::size_t heap_bytes_ = 0;
  std::uint64_t late_ = 0;
  std::uint64_t delivered_ = 0;
  unsigned suspended_ = 0;  // For so many more takes, it does not look ahead.
  callback_flag in_callback_;
  arena<Allocator> arena_;
  wheel<Event, Order, ties::stay_together, Allocator> wheel_;
  event_sorter<Event, Order, Allocator> sorter_;
  fifo<Event, Allocator> taken_;  // Not yet sorted. While it holds any, none are ready.
  fifo<Event, Allocator> ready_;
};

}  // namespace seriate::detail
