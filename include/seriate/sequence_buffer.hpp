#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include <seriate/detail/facade/usage.hpp>
#include <seriate/detail/sequence/core.hpp>
#include <seriate/detail/support/ranges.hpp>
#include <seriate/types/functors.hpp>
#include <seriate/types/sequence.hpp>

namespace seriate::detail {

template <class Callback, class Argument, class Detail>
concept takes_detail_or_not = std::invocable<Callback&, Argument, Detail> || std::invocable<Callback&, Argument>;

/// Turns each usual mistake into one readable error. Stand-ins then take the place of the parts.
template <class Event, class NumberOf, class CountOf, class Allocator>
struct sequence_types {
  static constexpr bool has_number = sequence::number_extractor<NumberOf, Event>;
  static constexpr bool has_count = sequence::count_extractor<CountOf, Event>;
  static_assert(has_number, "seriate: NumberOf must take a const Event& and return an integer");
  static_assert(has_count, "seriate: CountOf must take a const Event& and return an integer");
  static constexpr bool valid = check_movable<Event>() && has_number && has_count;

  using settings = or_stand_in<valid, sequence::numbering<Event, NumberOf, CountOf>>;
  using number = typename settings::number_type;
  using core = or_stand_in<valid, sequence::core<Event, settings, Allocator>>;

  /// `Source` is `Event` for an rvalue.
  template <class Source, class OnEvents>
  static consteval bool can_push() {
    constexpr bool can_take = std::constructible_from<Event, Source>;
    constexpr bool takes_held = takes_detail_or_not<OnEvents, std::span<Event>, std::uint64_t>;
    constexpr bool takes_own = takes_detail_or_not<OnEvents, std::span<std::remove_reference_t<Source>>, std::uint64_t>;
    static_assert(!valid || can_take, "seriate: this event can't be copied; push it with std::move");
    static_assert(takes_held, "seriate: on_events must take a std::span of events");
    static_assert(!takes_held || takes_own,
                  "seriate: an event in its turn is passed on where it lies, so on_events must take a "
                  "std::span<const Event> too, or the event must be pushed as an rvalue");
    return valid && can_take && takes_held && takes_own;
  }

  template <class Range, class OnEvents, class OnRefused>
  static consteval bool can_push_range() {
    if constexpr (valid && check_range<Range, Event>()) {
      using source = std::conditional_t<std::is_lvalue_reference_v<element_of<Range>>, const Event&, element_of<Range>>;
      return can_push<source, OnEvents>() && can_refuse<element_of<Range>, OnRefused>();
    }
    return false;
  }

  template <class OnEvents, class OnGap, class OnRefused>
  static consteval bool can_report() {
    constexpr bool takes_gap = std::invocable<OnGap&, sequence_gap<number>>;
    static_assert(!valid || takes_gap, "seriate: on_gap must take the buffer's gap_type");
    return can_push<Event, OnEvents>() && takes_gap && can_refuse<Event, OnRefused>();
  }

 private:
  template <class Source, class OnRefused>
  static consteval bool can_refuse() {
    static_assert(takes_detail_or_not<OnRefused, Source, sequence_result>,
                  "seriate: on_refused must take the event, and may take its sequence_result too");
    return takes_detail_or_not<OnRefused, Source, sequence_result>;
  }
};

}  // namespace seriate::detail

namespace seriate {

/// Puts numbered events in order. An event in its turn is passed on where it lies; the others wait for the holes before
/// them to be filled, or given up. See docs/reference/sequence-buffer.md.
///
/// An event costs O(1) amortised, or O(log n) among n held events whose numbers lie far apart or that have counts.
/// The functors are copied, and must not throw. A callback that calls a non-const member gets `std::logic_error`.
///
/// `on_events(span)` gets events in order: a `std::span<Event>` to move from, or a `std::span<const Event>` of the
/// caller's own lvalues. It may take a second argument, the count of numbers to pass over at the start of the span.
/// If any callback throws, what it was given has left, and the next delivering call goes on with the rest.
template <class Event, class NumberOf, class CountOf = one_number, class Allocator = std::allocator<Event>>
class sequence_buffer {
  using types = detail::sequence_types<Event, NumberOf, CountOf, Allocator>;
  using settings = typename types::settings;
  using traits = std::allocator_traits<Allocator>;
  static constexpr bool takes_allocator = traits::propagate_on_container_move_assignment::value;

 public:
  using event_type = Event;
  using number_type = typename types::number;
  using range_type = sequence_range<number_type>;
  using gap_type = sequence_gap<number_type>;
  using allocator_type = Allocator;

  /// Allocates nothing. Throws `std::invalid_argument` at options that don't fit the number or each other.
  explicit sequence_buffer(const sequence_options& options, NumberOf number_of = detail::implied<NumberOf>(),
                           CountOf count_of = detail::implied<CountOf>(), const Allocator& allocator = Allocator())
      : core_(settings(options, std::move(number_of), std::move(count_of)), allocator) {}

  sequence_buffer(const sequence_options& options, const Allocator& allocator)
      : sequence_buffer(options, detail::implied<NumberOf>(), detail::implied<CountOf>(), allocator) {}

  /// What has been moved from keeps its options and functors, and is as new.
  sequence_buffer(sequence_buffer&& other) noexcept(std::is_nothrow_copy_constructible_v<settings>)
      : sequence_buffer(other.core_.numbers, other.get_allocator()) {
    swap_state(other);
  }

  // NOLINTNEXTLINE(*-noexcept-move-*): between unequal allocators it allocates, as the standard containers do
  sequence_buffer& operator=(sequence_buffer&& other) noexcept((takes_allocator || traits::is_always_equal::value) &&
                                                               std::is_nothrow_copy_constructible_v<settings>) {
    sequence_buffer moved(other.core_.numbers, takes_allocator ? other.get_allocator() : get_allocator());
    if (moved.get_allocator() == other.get_allocator()) {
      moved.swap_state(other);
    } else {
      moved.restore(other.progress());
      other.visit([&](const Event& event, const sequence_state& state) {
        moved.core_.restore_event(std::move(const_cast<Event&>(event)), state);
      });
      other.empty_clone().swap_state(other);
    }
    detail::replace(*this, moved);
    return *this;
  }

  /// Delivers the event and those that it lets out, or holds it, or refuses it and leaves it as it was.
  /// If holding it throws, nothing has changed.
  template <class OnEvents>
  [[nodiscard]] SERIATE_INLINE sequence_result push(const Event& event, OnEvents&& on_events) {
    if constexpr (types::template can_push<const Event&, OnEvents>()) return core_.push(event, on_events);
    return sequence_result::late;
  }

  template <class OnEvents>
  [[nodiscard]] SERIATE_INLINE sequence_result push(Event&& event, OnEvents&& on_events) {
    if constexpr (types::template can_push<Event, OnEvents>()) return core_.push(std::move(event), on_events);
    return sequence_result::late;
  }

  /// Equals single pushes in order, with `on_refused(event)` or `on_refused(event, result)` for each refused one.
  /// In a contiguous range, a long run of events in their turn comes out in spans. It moves from rvalue elements, and
  /// from a container passed as an rvalue. If it throws, `stats().pushed` tells how far it came.
  template <std::ranges::input_range Range, class OnEvents, class OnRefused>
  SERIATE_INLINE void push_range(Range&& events, OnEvents&& on_events, OnRefused&& on_refused) {
    if constexpr (types::template can_push_range<Range, OnEvents, OnRefused>()) {
      using element = detail::element_of<Range>;
      using source = std::conditional_t<std::is_lvalue_reference_v<element>, const Event&, element&&>;
      const auto push_one = [&](auto&& event) SERIATE_INLINE_LAMBDA {
        const sequence_result result = core_.push(static_cast<source>(event), on_events);
        if (result == sequence_result::delivered || result == sequence_result::held) return;
        core_.call(on_refused, static_cast<element&&>(event), result);
      };
      core_.settle(on_events);
      if constexpr (std::ranges::contiguous_range<Range> && std::ranges::sized_range<Range>) {
        for (std::span left(std::ranges::data(events), std::ranges::size(events)); !left.empty();) {
          const std::size_t taken = core_.push_in_turn(std::span<std::remove_reference_t<source>>(left), on_events);
          if (taken == 0) push_one(left.front());
          left = left.subspan(taken == 0 ? 1 : taken);
        }
      } else {
        for (auto&& event : events) push_one(event);
      }
    }
  }

  /// Starts the wait of what has come since the last tick, and gives up the holes that have waited for `max_wait`:
  /// `on_gap(gap_type)` is called for each, in its place among the events. It also decides about the strays, and hands
  /// those that began no new run to `on_refused`, as rvalues.
  template <class OnEvents, class OnGap, class OnRefused>
  void tick(processing_time now, OnEvents&& on_events, OnGap&& on_gap, OnRefused&& on_refused) {
    if constexpr (accepts<OnEvents, OnGap, OnRefused>) core_.tick(now, callbacks(on_events, on_gap, on_refused));
  }

  /// No earlier `tick` would do anything; empty if none would at all. While something waits for its first tick, it is
  /// in the past.
  std::optional<processing_time> next_tick() const noexcept { return core_.next_tick(); }

  /// Gives up the holes before `number`, and delivers what that lets out. A number that has had its turn does nothing.
  template <class OnEvents, class OnGap, class OnRefused>
  void skip_to(number_type number, OnEvents&& on_events, OnGap&& on_gap, OnRefused&& on_refused) {
    if constexpr (accepts<OnEvents, OnGap, OnRefused>) {
      core_.skip_to(detail::sequence::widen(number), callbacks(on_events, on_gap, on_refused));
    }
  }

  /// Gives up every hole, and leaves nothing held.
  template <class OnEvents, class OnGap, class OnRefused>
  void flush(OnEvents&& on_events, OnGap&& on_gap, OnRefused&& on_refused) {
    if constexpr (accepts<OnEvents, OnGap, OnRefused>) core_.flush(callbacks(on_events, on_gap, on_refused));
  }

  /// Flushes, and starts anew at `first` or, without one, at the lowest number that arrives within `max_wait`.
  template <class OnEvents, class OnGap, class OnRefused>
  void restart(std::optional<number_type> first, OnEvents&& on_events, OnGap&& on_gap, OnRefused&& on_refused) {
    detail::require(first || core_.numbers.is_timed(),
                    "seriate: a restart needs a first number, or a max_wait to find one in");
    flush(on_events, on_gap, on_refused);
    core_.start(first ? std::optional(detail::sequence::widen(*first)) : std::nullopt);
  }

  /// Notes that every number up to and including this one has been sent, as a heartbeat says. Those that have not
  /// arrived become holes.
  void expect_through(number_type number) { core_.expect_before(detail::sequence::widen(number) + 1); }

  /// The numbers that are known to be missing, in order. O(size).
  std::vector<range_type> holes() const { return core_.holes(); }

  /// Those of them that no earlier call has listed. O(1) amortised for each event, so it can follow every push.
  [[nodiscard]] std::vector<range_type> new_holes() { return core_.new_holes(); }

  /// The number whose turn it is; empty until the buffer knows where to start.
  std::optional<number_type> next() const noexcept {
    if (!core_.is_started()) return std::nullopt;
    return core_.numbers.number_at(core_.next());
  }

  bool empty() const noexcept { return size() == 0; }
  std::size_t size() const noexcept { return core_.size(); }
  /// The size of the events held, with what their `heap_bytes` hook reports and 64 bytes each for the bookkeeping.
  std::size_t bytes() const noexcept { return core_.bytes(); }
  sequence_stats stats() const noexcept { return core_.stats(); }
  Allocator get_allocator() const noexcept { return core_.allocator(); }

  /// Gives back spare memory now, rather than in a while. O(size).
  void shrink_to_fit() { core_.shrink_to_fit(); }

  // The hooks for snapshots.

  sequence_progress progress() const { return core_.progress(); }

  /// Calls `visitor(const Event&, const sequence_state&)` for each event: those in the window in order, then the
  /// strays.
  template <std::invocable<const Event&, const sequence_state&> Visitor>
  void visit(Visitor&& visitor) const {
    core_.for_each([&](const Event& event, const sequence_state& state) { std::invoke(visitor, event, state); });
  }

  /// Call it first, on an empty buffer. Both forms throw `std::invalid_argument` at a state that can't be.
  void restore(const sequence_progress& saved) { core_.restore(saved); }
  /// Holds the event, whatever the window.
  void restore(Event event, const sequence_state& state) { core_.restore_event(std::move(event), state); }

  /// A new buffer with the same options, functors and allocator.
  sequence_buffer empty_clone() const { return sequence_buffer(core_.numbers, get_allocator()); }

  /// Exchanges all contents with a buffer that came from `empty_clone`.
  void swap_state(sequence_buffer& other) noexcept { core_.swap_state(other.core_); }

 private:
  template <class OnEvents, class OnGap, class OnRefused>
  static constexpr bool accepts = types::template can_report<OnEvents, OnGap, OnRefused>();

  template <class OnEvents, class OnGap, class OnRefused>
  static auto callbacks(OnEvents& on_events, OnGap& on_gap, OnRefused& on_refused) noexcept {
    struct all_three {
      OnEvents& events;
      OnGap& gap;
      OnRefused& refused;
    };
    return all_three{on_events, on_gap, on_refused};
  }

  template <std::same_as<settings> Settings>  // A template, so that options in braces are never taken for these.
  sequence_buffer(const Settings& numbers, const Allocator& allocator) : core_(numbers, allocator) {}

  typename types::core core_;
};

/// A `sequence_buffer` for any invocables: pointers to members, lambdas, functions.
template <class Event, class NumberOf, class CountOf, detail::allocator_like Allocator = std::allocator<Event>>
  requires(!std::same_as<CountOf, sequence_options>)
auto make_sequence_buffer(NumberOf number_of, CountOf count_of, const sequence_options& options,
                          const Allocator& allocator = Allocator()) {
  using for_events = detail::rebound<Allocator, Event>;
  return sequence_buffer<Event, NumberOf, CountOf, for_events>(options, std::move(number_of), std::move(count_of),
                                                               for_events(allocator));
}

template <class Event, class NumberOf, detail::allocator_like Allocator = std::allocator<Event>>
auto make_sequence_buffer(NumberOf number_of, const sequence_options& options,
                          const Allocator& allocator = Allocator()) {
  return seriate::make_sequence_buffer<Event>(std::move(number_of), one_number{}, options, allocator);
}

}  // namespace seriate
