// One run of numbers: its window, the times of its holes, the record of its losses, and delivery.
//
// Between calls, unless the state is `unsettled`, the next number is not held. So if any later one is known, the next
// is a hole.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>

#include <seriate/detail/sequence/hole_clock.hpp>
#include <seriate/detail/sequence/loss_record.hpp>
#include <seriate/detail/sequence/on_demand.hpp>
#include <seriate/detail/sequence/window.hpp>

namespace seriate::detail::sequence {

template <class Event, class Numbering, class Allocator>
class run {
  static constexpr bool counted = Numbering::counted;

 public:
  using gap = sequence_gap<typename Numbering::number_type>;

  run(const Numbering& settings, const Allocator& allocator)
      : window_(settings, allocator), clock_(allocator), losses_(allocator) {
    start(settings.first());
  }

  void swap_state(run& other) noexcept {
    std::swap(unbroken_from_, other.unbroken_from_);
    window_.swap_state(other.window_);
    clock_.swap(other.clock_);
    losses_.swap(other.losses_);
  }

  SERIATE_INLINE auto& window() noexcept { return window_; }
  SERIATE_INLINE const auto& window() const noexcept { return window_; }
  bool is_started() const noexcept { return window_.state.get() != call_state::unstarted; }

  /// Forgets the old run, of which nothing may be held.
  void start(std::optional<position> first) noexcept {
    clock_.reset();
    losses_.reset();
    unbroken_from_ = first.value_or(0);
    window_.start(unbroken_from_);
    window_.state.set(first ? call_state::ready : call_state::unstarted);
  }

  // Pushing.

  /// If the event is in its turn and the state is `ready`, delivers it and those that it lets out.
  template <class Element, class OnEvents>
  SERIATE_INLINE bool push_if_in_turn(Element& event, OnEvents& on_events) {
    // Events mostly come from an array, and mispredictions leave the processor too busy to read far enough ahead in it.
    detail::prefetch(std::addressof(event), read_ahead);
    const std::uint64_t number = numbers().number_of(event);
    const std::uint64_t count = numbers().count_of(event);
    const std::uint64_t overlap = counted ? window_.behind(number) : 0;
    if (counted ? overlap >= count || !numbers().is_usable(count) : window_.ahead(number) != 0) return false;
    if (window_.state.get() != call_state::ready) return false;
    window_.pass(count - overlap, 1);
    window_.state.call(on_events, std::span(std::addressof(event), 1), overlap);
    if (window_.may_need_release()) [[unlikely]] {
      release_quickly(on_events);
    }
    return true;
  }

  /// Whether `push_in_turn` is worth a try. Finding the end of a short run costs more than pushing its events singly.
  SERIATE_INLINE bool starts_long_run(std::span<const Event> events) const {
    const auto probe = lesser<std::size_t>(events.size() - 1, 7);
    position expected = next();
    for (const Event& event : events.first(probe)) expected += numbers().count_of(event);
    return numbers().distance(expected, numbers().number_of(events[probe])) == 0 && window_.size() == 0 && is_started();
  }

  /// Delivers in one span as many of these as are in their turn, and returns how many. Nothing may be held.
  template <class Element, class OnEvents>
  SERIATE_INLINE std::size_t push_in_turn(std::span<Element> events, OnEvents& on_events) {
    position end = next();
    std::size_t taken = 0;
    for (; taken < events.size() && numbers().distance(end, numbers().number_of(events[taken])) == 0; ++taken) {
      const std::uint64_t count = numbers().count_of(events[taken]);
      if (!numbers().is_usable(count)) break;
      end += count;
      detail::prefetch(std::addressof(events[taken]), read_ahead);
    }
    if (taken == 0) return 0;
    window_.pass(end - next(), taken);
    window_.state.call(on_events, events.first(taken), std::uint64_t{0});
    if (window_.is_trim_due()) trim();
    return taken;
  }

  /// The usual cases of an event out of turn, which call nothing: one that the ring takes, and a recent duplicate.
  /// `otherwise()` gives the result for the rest.
  template <class Source>
  SERIATE_INLINE sequence_result push_if_near(Source&& event, auto otherwise) {
    const std::uint64_t number = numbers().number_of(event);
    if (const std::uint64_t ahead = window_.ahead(number); window_.can_hold_quickly(ahead)) [[likely]] {
      return held_if(window_.hold_quickly(number, ahead, std::forward<Source>(event)));
    }
    const std::uint64_t behind = window_.behind(number);
    const bool is_recent = behind <= numbers().window() && behind <= next() - unbroken_from_;
    return is_recent && numbers().is_usable(numbers().count_of(event)) ? held_if(false) : otherwise();
  }

  SERIATE_INLINE sequence_result held_if(bool is_new) noexcept {
    return is_new ? sequence_result::held : refuse(sequence_result::duplicate);
  }

  SERIATE_INLINE sequence_result refuse(sequence_result why) noexcept {
    if (why == sequence_result::duplicate) ++window_.counts.duplicates;
    if (why == sequence_result::late) ++window_.counts.late;
    if (why == sequence_result::too_far) ++window_.counts.too_far;
    return why;
  }

  /// Why an event that is neither in its turn nor held is refused.
  sequence_result why_refused(std::uint64_t number, std::uint64_t count) const noexcept {
    const std::uint64_t behind = window_.behind(number);
    if (!is_started() || window_.ahead(number) < numbers().horizon() || behind < count) return sequence_result::too_far;
    const bool seen = losses_ ? losses_->were_delivered(next(), behind, count) : behind <= next() - unbroken_from_;
    return seen ? sequence_result::duplicate : sequence_result::late;
  }

  /// Whether a number outside the window is too far from this run to be one of its own.
  bool is_stray(std::uint64_t number) const noexcept {
    if (window_.ahead(number) >= numbers().horizon()) return window_.behind(number) > numbers().lookback();
    // Just beyond a window that is filling up, it is more of the same run, which the caller may want to slow down.
    return window_.size() == 0 || window_.ahead(number) >= 2 * numbers().window();
  }

  /// Holds a stray that has waited so long, if the window now has a place for it. `release` must follow.
  bool take_in(Event& event, processing_span waited) {
    const std::uint64_t number = numbers().number_of(event);
    const std::uint64_t count = numbers().count_of(event);
    const bool overlaps = window_.behind(number) < count;
    if (!overlaps && !window_.has_room_at(window_.ahead(number))) return false;
    const position at = overlaps ? next() - window_.behind(number) : next() + window_.ahead(number);
    auto& clock = need_clock();
    clock.reserve_one();
    if (!window_.hold(at, std::move(event))) return false;
    clock.add(at + count, clock.watch().ago(waited));
    return true;
  }

  /// Delivers the held events whose turn has come.
  template <class OnEvents>
  SERIATE_NOINLINE void release(OnEvents& on_events) {
    window_.state.during_callbacks([&] {
      for (;;) {
        if (window_.has_near(next())) release_near(on_events);
        const taken_event<Event> taken = window_.take();
        if (taken.event == nullptr) return;
        hand_over(*taken.event, taken.overlap, on_events);
      }
    });
    if (window_.is_trim_due()) trim();
  }

  /// Delivers the events before `end`, and reports each hole among them.
  template <class OnEvents, class OnGap>
  void give_up_to(position end, gap_reason reason, OnEvents& on_events, OnGap& on_gap) {
    while (precedes(next(), end)) {
      window_.state.call(on_gap, give_up_hole(end, reason));
      release(on_events);
    }
  }

  // Processing time, and memory.

  /// Gives the time to the holes that have none. Each second, it also gives back memory that has lain unused.
  void stamp(processing_time now) {
    const position known_end = window_.known_end();
    const bool has_holes = numbers().is_timed() && next() != known_end;
    if (!has_holes && !clock_ && !window_.has_memory()) return;
    constexpr auto second = static_cast<std::uint64_t>(processing_span(std::chrono::seconds(1)).count());
    auto& clock = need_clock();
    const stopwatch::reading before = clock.watch().now();
    clock.watch().tick(now);
    clock.pass(next());
    if (has_holes) clock.add(known_end, clock.watch().now());
    if (clock.watch().since(before) >= second - before % second) trim();
  }

  position expired_end() const noexcept {
    return clock_ && numbers().is_timed() ? clock_->expired_end(next(), numbers().max_wait()) : next();
  }

  std::optional<processing_time> next_tick() const noexcept {
    const bool is_unsettled = window_.state.get() == call_state::unsettled;
    const position known_end = window_.known_end();
    if (next() == known_end || (!numbers().is_timed() && !is_unsettled)) return std::nullopt;
    if (!clock_) return processing_time{};
    return is_unsettled ? clock_->watch().last_tick() : clock_->next_tick(next(), known_end, numbers().max_wait());
  }

  void shrink_to_fit() {
    window_.forget_peak();
    trim();
  }

  // Saving and restoring.

  void save(sequence_progress& saved) const {
    saved.bits = numbers().bits();
    if (!is_started()) return;
    saved.next = numbers().distance(0, next());
    saved.known = window_.known_end() - next();
    saved.listed = window_.listed_end() - next();
    saved.remembered = next() - (losses_ ? losses_->remembered_from() : unbroken_from_);
    if (losses_) {
      for (const auto& [first, end] : losses_->losses()) saved.losses.push_back({next() - first, end - first});
    }
    if (!clock_) return;
    for (const auto& [end, seen] : clock_->marks_after(next())) {
      saved.waits.push_back({end - next(), clock_->watch().span_since(seen)});
    }
  }

  void restore(const sequence_progress& saved) {
    require(saved.bits == numbers().bits(), "seriate: the saved sequence numbers wrap at another width");
    require(saved.next || numbers().is_timed(), "seriate: a sequence that has not started needs a max_wait");
    require(saved.listed <= saved.known && saved.known <= 2 * longest_distance, "seriate: holes lie out of reach");
    const sequence_stats& stats = saved.stats;
    window_.counts = {stats.duplicates, stats.late, stats.too_far, stats.lost, stats.restarts};
    start(saved.next);
    window_.restore_delivered(stats.delivered);
    if (!saved.next) return;
    window_.start(*saved.next, saved.known, saved.listed);
    unbroken_from_ -= saved.remembered;
    for (const auto& [behind, count] : saved.losses) {
      require(behind <= next() - unbroken_from_ && count <= behind, "seriate: the losses are out of order");
      note_loss(next() - behind, next() - behind + count);
    }
    for (const auto& [ahead, waited] : saved.waits) {
      require(ahead <= saved.known, "seriate: a wait is for numbers that are not known");
      need_clock().add(next() + ahead, need_clock().watch().ago(waited));
    }
  }

  void restore_event(Event&& event) {
    const std::uint64_t number = numbers().number_of(event);
    const bool is_ahead = window_.ahead(number) < numbers().horizon();
    const bool may_overlap = counted && window_.behind(number) <= numbers().horizon();
    require(is_started() && (is_ahead || may_overlap), "seriate: a held event's turn has passed");
    const position at = is_ahead ? next() + window_.ahead(number) : next() - window_.behind(number);
    const bool is_new = window_.hold(at, std::move(event), /*even_if_covered=*/counted);
    require(is_new, "seriate: two held events have the same number");
    if (!precedes(next(), at)) window_.state.set(call_state::unsettled);
  }

 private:
  static constexpr std::size_t read_ahead = 4096;  // bytes

  SERIATE_INLINE const Numbering& numbers() const noexcept { return window_.numbers; }
  SERIATE_INLINE position next() const noexcept { return window_.next(); }
  auto& need_clock() { return clock_.get(window_.allocator()); }

  /// `release`, with no call in the usual case. Not forced inline, like `core::push_out_of_turn`.
  template <class OnEvents>
  void release_quickly(OnEvents& on_events) {
    if (window_.has_near(next()))
      window_.state.during_callbacks([&]() SERIATE_INLINE_LAMBDA { release_near(on_events); });
    if (window_.has_slow_work()) [[unlikely]] {
      release(on_events);
    }
  }

  /// Delivers the ring's event at `next()`, and those that follow it there.
  template <class OnEvents>
  SERIATE_INLINE void release_near(OnEvents& on_events) {
    position at = next();
    window_.note_peak();
    do {
      hand_over(window_.take_near(at), 0, on_events);
    } while (window_.has_near(++at));
  }

  template <class OnEvents>
  SERIATE_INLINE static void hand_over(Event& event, std::uint64_t overlap, OnEvents& on_events) {
    const scope_exit destroy([&]() SERIATE_INLINE_LAMBDA {
      if constexpr (!std::is_trivially_destructible_v<Event>) std::destroy_at(std::addressof(event));
    });
    call_state::invoke(on_events, std::span(std::addressof(event), 1), overlap);
  }

  SERIATE_NOINLINE void trim() {
    window_.trim();
    if (!clock_) return;
    if (!window_.has_memory() && next() == window_.known_end()) return clock_.reset();
    clock_->pass(next());
    sequence::unless_out_of_memory([this] { clock_->trim(); });
  }

  void note_loss(position first, position end) {
    losses_.get(unbroken_from_, window_.allocator()).add(first, end);
    unbroken_from_ = end;
  }

  /// Moves on to the first held event, or to `limit` if that comes sooner.
  gap give_up_hole(position limit, gap_reason reason) {
    const position first = next();
    const position end = window_.end_of_hole(limit);
    note_loss(first, end);
    window_.give_up_to(end);
    if (clock_) clock_->pass(end);
    return {numbers().number_at(first), numbers().number_at(end), end - first, reason};
  }

  sequence::window<Event, Numbering, Allocator> window_;
  position unbroken_from_ = 0;  // every number from here to the next one has been delivered
  on_demand<hole_clock<Allocator>, Allocator> clock_;
  on_demand<loss_record<Allocator>, Allocator> losses_;
};

}  // namespace seriate::detail::sequence
