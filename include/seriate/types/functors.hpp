// Functors that read an event's key or time, and the one that orders equal times.
#pragma once

#include <chrono>
#include <concepts>
#include <functional>
#include <type_traits>

namespace seriate {

/// An empty extractor for a data member, or for a const member function that takes no argument.
template <auto Pointer>
  requires std::is_member_pointer_v<decltype(Pointer)>
struct member {
  template <class Event>
    requires std::is_invocable_v<decltype(Pointer), const Event&>
  constexpr decltype(auto) operator()(const Event& event) const {
    return std::invoke(Pointer, event);
  }
};

/// Seconds, to the nearest nanosecond. Beyond 292 years it saturates, and a NaN is the lowest time.
template <std::floating_point Float>
constexpr std::chrono::nanoseconds from_seconds(Float seconds) noexcept {
  using rep = std::chrono::nanoseconds::rep;
  constexpr rep per_second = std::nano::den;
  constexpr rep most_seconds = (std::chrono::nanoseconds::max)().count() / per_second;
  constexpr auto most = static_cast<double>(most_seconds);
  const auto wide = static_cast<double>(seconds);
  if (wide >= most) return (std::chrono::nanoseconds::max)();
  if (!(wide > -most)) return (std::chrono::nanoseconds::min)();
  // The whole seconds are taken apart, since a double has too few digits for a Unix time in nanoseconds.
  const auto whole = static_cast<rep>(wide);
  const double rest = (wide - static_cast<double>(whole)) * static_cast<double>(per_second);
  return std::chrono::nanoseconds(whole * per_second + static_cast<rep>(rest < 0 ? rest - 0.5 : rest + 0.5));
}

template <std::floating_point Float, class Period>
constexpr std::chrono::nanoseconds from_seconds(std::chrono::duration<Float, Period> time) noexcept {
  return seriate::from_seconds(std::chrono::duration<double>(time).count());
}

/// Makes a time extractor out of one that returns floating-point seconds: `seconds_of{&sample::time}`. The time is then
/// a `std::chrono::nanoseconds`, so spans are written as `30s` or `250ms`.
template <class SecondsOf>
struct seconds_of {
  [[no_unique_address]] SecondsOf extractor;

  template <class Event>
  constexpr auto operator()(const Event& event) const
      -> decltype(seriate::from_seconds(std::invoke(extractor, event))) {
    return seriate::from_seconds(std::invoke(extractor, event));
  }
};

template <class SecondsOf>
seconds_of(SecondsOf) -> seconds_of<SecondsOf>;

/// The default `Compare`: it prefers no event, so those of equal time stay in the order of their arrival.
struct arrival_order {
  template <class Event>
  constexpr bool operator()(const Event& /*a*/, const Event& /*b*/) const noexcept {
    return false;
  }
};

}  // namespace seriate
