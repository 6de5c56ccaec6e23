// The reorder buffer's logic: which events are late, which have to leave, and how they are delivered.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <utility>

#include <seriate/detail/reorder/ordered_queue.hpp>
#include <seriate/detail/support/callback_flag.hpp>
#include <seriate/detail/support/heap_bytes.hpp>
#include <seriate/detail/support/observer.hpp>
#include <seriate/detail/support/ranges.hpp>
#include <seriate/types/delivery.hpp>
#include <seriate/types/stats.hpp>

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
  static constexpr bool breaks_ties = Order::breaks_ties;

  reorder_core(const reorder_settings<Order>& settings, const Allocator& allocator)
      : order_(settings.order), most_events_(settings.most_events), queue_(order_, allocator) {}

  bool in_callback() const noexcept { return static_cast<bool>(in_callback_); }
  observed_by<queue_observer<Event>>& observer() noexcept { return observer_; }
  ticks time_of(const Event& event) const { return order_(event); }
  std::size_t size() const noexcept { return queue_.size(); }
  std::size_t bytes() const noexcept { return size() * sizeof(Event) + heap_bytes_; }

  void set_most_events(std::size_t most) noexcept { most_events_ = most; }

  seriate::progress<time_type> progress() const noexcept {
    const std::uint64_t delivered = delivered_before_ + queue_.removed();
    return {from_ticks<time_type>(watermark_),
            {.pushed = delivered + size() + late_, .late = late_, .delivered = delivered}};
  }

  void restore(const seriate::progress<time_type>& saved) noexcept {
    raise_watermark(detail::to_ticks(saved.watermark));
    late_ = saved.stats.late;
    delivered_before_ = saved.stats.delivered - queue_.removed();
  }

  std::optional<time_type> next_advance() const noexcept {
    if (size() == 0) return std::nullopt;
    const ticks earliest = queue_.earliest();
    if (size() > most_events_ || earliest < watermark_) return from_ticks<time_type>(watermark_);
    if (earliest >= highest) return std::nullopt;
    return from_ticks<time_type>(earliest + 1);
  }

  void for_each_span(auto&& visit) const { queue_.for_each_span(visit); }

  /// Fills this new core. All room is made first, so between equal allocators nothing throws once an event has moved.
  void adopt(reorder_core& other) {
    other.observer_.abandon();
    queue_.adopt(other.queue_, [&](Event* place, Event& event) { emplace(place, std::move(event)); });
    restore(other.progress());
  }

  template <class Source>
  SERIATE_INLINE push_result push(Source&& event) {
    const ticks time = order_(event);
    if (time < watermark_) [[unlikely]] {
      ++late_;
      return push_result::late;
    }
    insert(time, std::forward<Source>(event));
    return push_result::accepted;
  }

  template <class Range>
  void push_range(Range&& events, auto& on_late) {
    const auto calling = in_callback_.raise();
    detail::push_each(std::forward<Range>(events), on_late, [&]<class Source>(Source&& event) SERIATE_INLINE_LAMBDA {
      return push(std::forward<Source>(event));
    });
  }

  template <class Range>
  void restore_events(Range&& events) {
    for (auto&& event : events) insert(order_(event), static_cast<element_of<Range>&&>(event));
  }

  SERIATE_INLINE delivery advance(time_type watermark, auto& on_events, std::size_t limit) {
    raise_watermark(detail::to_ticks(watermark));
    const bool is_over_limit = most_events_ != no_limit && size() > most_events_;
    return is_over_limit || queue_.earliest() < watermark_ ? release(false, on_events, limit) : delivery{};
  }

  delivery flush(auto& on_events, std::size_t limit) { return release(true, on_events, limit); }

 private:
  static constexpr ticks highest = detail::to_ticks(time_traits<time_type>::highest());
  /// The front's spare room is given back after so many events have been delivered, each span counting as 64 more.
  /// That is seldom enough for getting it again to cost next to nothing.
  static constexpr std::size_t between_trims = 65536;

  void trim() {
    until_trim_ = between_trims;
    queue_.trim();
  }

  void raise_watermark(ticks time) noexcept { watermark_ = greater(watermark_, time); }

  template <class Source>
  SERIATE_INLINE void emplace(Event* place, Source&& event) {
    detail::construct(queue_.allocator(), place, std::forward<Source>(event));
    heap_bytes_ += detail::heap_bytes_of<Event>({place, 1});
    observer_.template tell<&queue_observer<Event>::added>(place);
  }

  template <class Source>
  SERIATE_INLINE void insert(ticks time, Source&& event) {
    queue_.insert(time, [&](Event* place) SERIATE_INLINE_LAMBDA { emplace(place, std::forward<Source>(event)); });
  }

  /// Delivers everything, or else what is due and then what is over the size limit.
  SERIATE_NOINLINE delivery release(bool everything, auto& on_events, std::size_t limit) {
    const auto calling = in_callback_.raise();
    std::size_t effort = effort_for(limit);
    for (std::size_t room = limit;;) {
      const std::size_t excess = everything ? size() : size() - lesser(size(), most_events_);
      const bool may_be_due = !everything && queue_.earliest() < watermark_;
      if (!may_be_due && excess == 0) {
        if (limit - room > between_trims / 2) trim();
        return {limit - room, false};
      }
      const bool needs_sorting = queue_.needs_sorting();
      if ((room == 0 && excess != 0) || (needs_sorting ? effort : room) == 0) return {limit - room, true};
      const auto [last, wanted] =
          may_be_due ? std::pair(watermark_ - 1, no_limit) : std::pair(last_tick, lesser(excess, room));
      if (needs_sorting) {
        queue_.sort(last, wanted, effort);
      } else {
        const std::size_t count = deliver_oldest(everything, last, lesser(wanted, room), on_events);
        room -= count;
        detail::spend(until_trim_, count + 64);
        if (until_trim_ == 0) trim();
      }
    }
  }

  /// Delivers one span of up to `most` events, none after the time `last`, and returns their number.
  std::size_t deliver_oldest(bool everything, ticks last, std::size_t most, auto& on_events) {
    const std::span<Event> oldest = queue_.oldest(last, most);
    if (oldest.empty()) {
      deliver_from_heap(everything, on_events);
      return 1;
    }
    if (!everything) move_watermark_to(oldest.back());
    const scope_exit pop([&] { queue_.pop(oldest.size()); });
    hand_over(oldest, on_events);
    return oldest.size();
  }

  /// What is released early takes the watermark with it, so that nothing older can follow.
  void move_watermark_to(const Event& released) noexcept {
    const ticks time = order_(released);
    raise_watermark(breaks_ties && time < highest ? time + 1 : time);
  }

  SERIATE_NOINLINE void deliver_from_heap(bool everything, auto& on_events) {
    uninitialized<Event> storage;
    Event* const event = std::addressof(storage.value);
    queue_.pop_heap_to(event);
    const scope_exit destroy([&] { std::destroy_at(event); });
    if (!everything) move_watermark_to(*event);
    hand_over({event, 1}, on_events);
  }

  SERIATE_INLINE void hand_over(std::span<Event> events, auto& on_events) {
    heap_bytes_ -= detail::heap_bytes_of<Event>(events);
    observer_.template tell<&queue_observer<Event>::leaving>(events);
    std::invoke(on_events, std::span<Event>(events));
  }

  [[no_unique_address]] Order order_;
  ticks watermark_ = 0;
  std::size_t most_events_;
  std::size_t heap_bytes_ = 0;
  std::size_t until_trim_ = between_trims;
  std::uint64_t late_ = 0;
  std::uint64_t delivered_before_ = 0;  // Before it was restored.
  observed_by<queue_observer<Event>> observer_;
  callback_flag in_callback_;
  ordered_queue<Event, Order, Allocator> queue_;
};

}  // namespace seriate::detail
