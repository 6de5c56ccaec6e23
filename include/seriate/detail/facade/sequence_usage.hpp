// The usual mistakes with a `sequence_buffer`, each as one readable error.
#pragma once

#include <concepts>
#include <cstdint>
#include <span>
#include <type_traits>

#include <seriate/detail/facade/usage.hpp>
#include <seriate/detail/sequence/core.hpp>

namespace seriate::detail {

template <class Callback, class Argument, class Detail>
concept takes_detail_or_not = std::invocable<Callback&, Argument, Detail> || std::invocable<Callback&, Argument>;

/// After a mistake has been reported, stand-ins take the place of the parts.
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
