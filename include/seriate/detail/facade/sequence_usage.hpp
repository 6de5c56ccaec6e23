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

template <class Event, class NumberOf, class CountOf>
consteval bool check_numbering() {
  static_assert(sequence::number_extractor<NumberOf, Event>,
                "seriate: NumberOf must take a const Event& and return an integer");
  static_assert(sequence::count_extractor<CountOf, Event>,
                "seriate: CountOf must take a const Event& and return an integer");
  return check_movable<Event>() && sequence::number_extractor<NumberOf, Event> &&
         sequence::count_extractor<CountOf, Event>;
}

/// After a mistake has been reported, stand-ins take the place of the parts.
template <class Event, class NumberOf, class CountOf, class Allocator,
          bool Valid = check_numbering<Event, NumberOf, CountOf>()>
struct sequence_parts {
  using number = int;
  using settings = stand_in;
  using core = stand_in;
};

template <class Event, class NumberOf, class CountOf, class Allocator>
struct sequence_parts<Event, NumberOf, CountOf, Allocator, true> {
  using settings = sequence::numbering<Event, NumberOf, CountOf>;
  using number = typename settings::number_type;
  using core = sequence::core<Event, settings, Allocator>;
};

template <class Event, class NumberOf, class CountOf, class Allocator>
struct sequence_types : sequence_parts<Event, NumberOf, CountOf, Allocator> {
  static constexpr bool valid = !std::same_as<typename sequence_types::core, stand_in>;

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
    constexpr bool takes_gap = std::invocable<OnGap&, sequence_gap<typename sequence_types::number>>;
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
