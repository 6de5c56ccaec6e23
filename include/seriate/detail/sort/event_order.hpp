#pragma once

#include <concepts>
#include <functional>
#include <type_traits>

#include <seriate/types/functors.hpp>
#include <seriate/types/time.hpp>

namespace seriate::detail {

template <class Extractor, class Event>
using extracted = std::remove_cvref_t<std::invoke_result_t<const Extractor&, const Event&>>;

template <class TimeOf, class Event>
concept time_extractor = std::invocable<const TimeOf&, const Event&> && time_type<extracted<TimeOf, Event>>;

template <class Compare, class Event>
concept tie_breaker = std::predicate<const Compare&, const Event&, const Event&>;

/// The order of events: by time, then by `Compare`. What it leaves equal stays in the order of arrival.
template <class Event, class TimeOf, class Compare>
struct event_order {
  using time_type = extracted<TimeOf, Event>;
  static constexpr bool breaks_ties = !std::same_as<Compare, arrival_order>;

  SERIATE_INLINE ticks operator()(const Event& event) const {
    return detail::to_ticks<time_type>(std::invoke(time_of, event));
  }

  SERIATE_INLINE bool before(const Event& a, const Event& b) const {
    const ticks a_time = (*this)(a);
    const ticks b_time = (*this)(b);
    return a_time < b_time || (a_time == b_time && std::invoke(compare, a, b));
  }

  [[no_unique_address]] TimeOf time_of;
  [[no_unique_address]] Compare compare;
};

}  // namespace seriate::detail
