// The reorder buffer's logic. Events wait in the wheel, unsorted. Those that are taken from it are sorted at the front,
// and delivered from there; all of them come before all that are still in the wheel.
//
// Two shortcuts each bet that pushes will not land deep among the events at the front. When one does, those go back to
// the wheel, and both bets are off for a while.
// - Where each call delivers only a few events, it takes and sorts a whole small leaf ahead of the watermark.
// - Where little is held, all of it moves to the front, and arrivals join it there for as long as the wheel is empty.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>

#include <seriate/detail/reorder/sorted_front.hpp>
#include <seriate/detail/support/callback_flag.hpp>
#include <seriate/detail/support/heap_bytes.hpp>
#include <seriate/detail/support/ranges.hpp>
#include <seriate/detail/timers/wheel.hpp>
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
        wheel_(allocator, order_),
        front_(order_, allocator) {}

  bool in_callback() const noexcept { return static_cast<bool>(in_callback_); }
  std::size_t size() const noexcept { return wheel_.size() + front_.size(); }
  std::size_t bytes() const noexcept { return size() * sizeof(Event) + heap_bytes_; }

  seriate::progress<time_type> progress() const noexcept {
    return {from_ticks<time_type>(watermark_),
            {.pushed = delivered_ + size() + late_, .late = late_, .delivered = delivered_}};
  }

  void restore(const seriate::progress<time_type>& saved) noexcept {
    raise_watermark(detail::to_ticks(saved.watermark));
    late_ = saved.stats.late;
    delivered_ = saved.stats.delivered;
  }

  std::optional<time_type> next_advance() const noexcept {
    if (size() > most_events_ || (size() != 0 && earliest() < watermark_)) return from_ticks<time_type>(watermark_);
    if (size() == 0 || earliest() >= highest) return std::nullopt;
    return from_ticks<time_type>(earliest() + 1);
  }

  void for_each_span(auto&& visit) const {
    for (const std::span<Event> events : {front_.ready(), front_.unsorted().items()}) {
      if (!events.empty()) visit(events);
    }
    wheel_.for_each_span([&](std::span<Event> events) {
      if (!events.empty()) visit(events);
    });
  }

  /// Fills this new core. All room is made first, so between equal allocators nothing throws once an event has moved.
  void adopt(reorder_core& other) {
    restore(other.progress());
    front_.unsorted().make_room(other.size());
    other.for_each_span([&](std::span<Event> events) {
      for (Event& event : events) append_unsorted(std::move(event));
    });
    guarded_ = last_tick;
  }

  template <class Source>
  SERIATE_INLINE push_result push(Source&& event) {
    if (wheel_.size() == 0 && try_push_at_front<Source>(event)) return push_result::accepted;
    return push_to_wheel(std::forward<Source>(event));
  }

  template <class Range>
  void push_range(Range&& events, auto& on_late) {
    const auto calling = in_callback_.raise();
    if (wheel_.size() != 0) {
      return detail::push_each(std::forward<Range>(events), on_late, [&](auto&& event) SERIATE_INLINE_LAMBDA {
        return push_to_wheel(std::forward<decltype(event)>(event));
      });
    }
    if constexpr (rereadable<Range> && std::ranges::sized_range<Range>) {
      if (try_push_range_at_front<Range>(events)) return;
    }
    detail::push_each(std::forward<Range>(events), on_late,
                      [&](auto&& event) { return push(std::forward<decltype(event)>(event)); });
  }

  template <class Range>
  void restore_events(Range&& events) {
    make_way(0);
    for (auto&& event : events) {
      wheel_.insert(order_(event), [&](Event* place) { emplace(place, static_cast<element_of<Range>>(event)); });
    }
  }

  SERIATE_INLINE delivery advance(time_type watermark, auto& on_events, std::size_t limit) {
    raise_watermark(detail::to_ticks(watermark));
    if (most_events_ != no_limit && size() > most_events_) return deliver_due(on_events, limit);
    if (earliest() >= watermark_) return {};
    // While some of the ready events are not due, none in the wheel is.
    const std::size_t due = front_.ready_before(watermark_);
    if (due == front_.ready().size() || due > limit) return deliver_due(on_events, limit);
    const auto calling = in_callback_.raise();
    deliver(due, on_events, limit);
    return {due, false};
  }

  delivery flush(auto& on_events, std::size_t limit) {
    const auto calling = in_callback_.raise();
    const scope_exit rewind([&] { wheel_.rewind(watermark_); });
    std::size_t room = limit;
    while (room != 0 && size() != 0) {
      fill_ready([&] { wheel_.take_oldest(lesser(room, batch), front_.unsorted()); });
      deliver(lesser(room, front_.ready().size()), on_events, room);
    }
    return {limit - room, size() != 0};
  }

 private:
  static constexpr ticks highest = detail::to_ticks(time_traits<time_type>::highest());
  /// So many events are sorted at once, if they are due: they stay in the cache, and amortise the sort's tables.
  static constexpr std::size_t batch = 512;
  static constexpr std::size_t look_ahead = 512;
  static constexpr unsigned suspension = 256;
  /// It bounds the work of moving all to the front or back, and keeps the front in the second-level cache.
  static constexpr std::size_t most_at_front = greater<std::size_t>(256, (std::size_t{384} << 10) / sizeof(Event));
  /// So many times as many events as went back to the wheel are delivered before all are moved to the front again.
  static constexpr std::size_t patience = 64;

  /// No event is before this.
  SERIATE_INLINE ticks earliest() const noexcept {
    if (!front_.ready().empty()) return order_(front_.ready().front());
    return front_.unsorted().empty() ? wheel_.earliest() : 0;
  }

  SERIATE_INLINE void raise_watermark(ticks time) noexcept {
    watermark_ = greater(watermark_, time);
    guarded_ = greater(guarded_, time);
  }

  template <class Source>
  SERIATE_INLINE void emplace(Event* place, Source&& event) {
    detail::construct(wheel_.allocator(), place, std::forward<Source>(event));
    heap_bytes_ += detail::heap_bytes_of<Event>({place, 1});
  }

  template <class Source>
  SERIATE_INLINE push_result push_to_wheel(Source&& event) {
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

  /// Leaves the event alone if it is late or does not suit the front.
  template <class Source>
  SERIATE_INLINE bool try_push_at_front(Source& event) {
    const ticks time = order_(event);
    if (time < watermark_ || front_.size() >= most_at_front) return false;
    if (!front_.try_insert(event, [&](Event* place) { emplace(place, std::forward<Source>(event)); })) return false;
    guarded_ = greater(guarded_, time);
    return true;
  }

  /// Needs room.
  template <class Source>
  SERIATE_INLINE void append_unsorted(Source&& event) {
    emplace(front_.unsorted().end(), std::forward<Source>(event));
    front_.unsorted().extend(1);
  }

  /// Takes all of the events or, if one is late or they don't suit the front, none.
  template <class Range>
  SERIATE_NOINLINE bool try_push_range_at_front(Range& events) {
    constexpr std::size_t worth_sorting = 32;
    const auto count = static_cast<std::size_t>(std::ranges::size(events));
    if (count < worth_sorting || front_.size() + count > most_at_front) return false;
    ticks oldest = last_tick;
    for (const Event& event : events) {
      detail::prefetch_following<Range>(event);
      oldest = lesser(oldest, order_(event));
    }
    if (oldest < watermark_) return false;
    if (!front_.try_reopen(oldest, count)) return false;
    guarded_ = last_tick;
    for (auto&& event : events) append_unsorted(static_cast<element_of<Range>>(event));
    return true;
  }

  ticks last_ready() const { return front_.ready().empty() ? 0 : order_(front_.ready().back()); }

  /// Returns to the wheel those of the events at the front that one at `time` or later might have to precede.
  SERIATE_NOINLINE void make_way(ticks time) {
    front_.sort();
    wheel_.rewind(time);
    const bool ties_stay = !Order::breaks_ties && time == watermark_ && last_ready() <= time;
    // From the back, one time after another, so that the ready events stay first whatever throws.
    while (!ties_stay && !front_.ready().empty() && last_ready() >= time) {
      const ticks last = last_ready();
      const std::span<Event> ready = front_.ready();
      auto first = ready.end() - 1;
      while (first != ready.begin() && order_(first[-1]) == last) --first;
      const std::span<Event> tied(first, ready.end());
      wheel_.reserve(last, tied.size());
      for (Event& event : tied) wheel_.insert(last, [&](Event* place) { detail::relocate(&event, place); });
      front_.forget_ready(tied.size());
      suspended_ = suspension;
      gather_after_ = delivered_ + patience * (size() + batch);
    }
    guarded_ = watermark_;
  }

  /// Makes sure that some events are ready, if `take` finds any to move to the front.
  SERIATE_INLINE void fill_ready(auto take) {
    if (!front_.ready().empty()) return;
    if (front_.unsorted().empty()) {
      guarded_ = last_tick;  // Until they are sorted, it is not known how far they reach.
      take();
    }
    front_.sort();
    guarded_ = greater(watermark_, last_ready());
  }

  SERIATE_INLINE void take_due() {
    suspended_ -= suspended_ != 0;
    if (delivered_ >= gather_after_ && size() <= most_at_front / 2) {
      wheel_.take_oldest(wheel_.size(), front_.unsorted());
    } else {
      std::size_t effort = no_limit;
      wheel_.take_before(watermark_, front_.unsorted(), batch, effort, suspended_ == 0 ? look_ahead : 0);
    }
  }

  SERIATE_NOINLINE delivery deliver_due(auto& on_events, std::size_t limit) {
    const auto calling = in_callback_.raise();
    std::size_t room = limit;
    for (;;) {
      const std::size_t due = next_due();
      if (due == 0 || room == 0) return {limit - room, due != 0};
      const std::size_t count = lesser(due, room);
      // What is released early takes the watermark with it, so that nothing older can follow.
      const ticks last = order_(front_.ready()[count - 1]);
      if (last >= watermark_) raise_watermark(Order::breaks_ties && last < highest ? last + 1 : last);
      deliver(count, on_events, room);
    }
  }

  /// Gets the next events that have to leave ready, and returns how many they are.
  SERIATE_INLINE std::size_t next_due() {
    if (earliest() < watermark_) {
      fill_ready([&] { take_due(); });
      if (const std::size_t due = front_.ready_before(watermark_); due != 0) return due;
    }
    if (size() <= most_events_) return 0;
    const std::size_t excess = size() - most_events_;
    fill_ready([&] { wheel_.take_oldest(lesser(excess, batch), front_.unsorted()); });
    return lesser(excess, front_.ready().size());
  }

  SERIATE_INLINE void deliver(std::size_t count, auto& on_events, std::size_t& room) {
    const std::span<Event> events = front_.ready().first(count);
    heap_bytes_ -= detail::heap_bytes_of<Event>(events);
    delivered_ += count;
    room -= count;
    const scope_exit pop([&] { front_.pop_ready(count); });
    std::invoke(on_events, std::span<Event>(events));
  }

  [[no_unique_address]] Order order_;
  ticks watermark_ = 0;
  ticks guarded_ = 0;  // A push after this time is neither late nor among the events at the front.
  std::size_t most_events_;
  std::size_t heap_bytes_ = 0;
  std::uint64_t late_ = 0;
  std::uint64_t delivered_ = 0;
  unsigned suspended_ = 0;          // For so many more takes, it does not look ahead.
  std::uint64_t gather_after_ = 0;  // Until so many have been delivered, it does not move all to the front.
  callback_flag in_callback_;
  wheel<Event, Order, ties::stay_together, Allocator> wheel_;
  sorted_front<Event, Order, Allocator> front_;
};

}  // namespace seriate::detail
