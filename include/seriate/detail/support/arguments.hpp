// Takes apart the end of a stream's call: `[ceiling,] callbacks... [, limit]`.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>

#include <seriate/detail/support/config.hpp>
#include <seriate/types/delivery.hpp>
#include <seriate/types/stream.hpp>
#include <seriate/types/time.hpp>

namespace seriate::detail {

template <class T>
inline constexpr bool is_ceiling = false;
template <class Time>
inline constexpr bool is_ceiling<ceiling<Time>> = true;

/// Stands for a ceiling that was not passed.
struct no_ceiling {};

constexpr bool is_over(ticks /*time*/, no_ceiling /*none*/) noexcept { return false; }
constexpr bool is_over(ticks time, ticks ceiling) noexcept { return time > ceiling; }

/// A call's work limit, and what the call has delivered so far.
struct work_limit {
  std::size_t limit = no_limit;
  delivery done{};

  std::size_t room() const noexcept { return limit == no_limit ? limit : limit - done.count; }
  void spend(delivery step) noexcept { done = {done.count + step.count, done.more || step.more}; }
};

/// Takes the place of a callback after a mistake has been reported.
struct ignore_all {
  void operator()(const auto&... /*ignored*/) const noexcept {}
};

/// What can come first after an event or a range. An integer can't, so integer events are not taken for sources.
template <class T>
concept callback_or_ceiling = !std::is_arithmetic_v<std::remove_cvref_t<T>>;

template <class Time, std::size_t Callbacks, class... Args>
class call_arguments {
  using types = std::tuple<std::remove_cvref_t<Args>..., no_ceiling>;
  static constexpr std::size_t first = is_ceiling<std::tuple_element_t<0, types>> ? 1 : 0;
  static constexpr bool has_limit = (std::size_t{0} + ... + std::size_t{integer<std::remove_cvref_t<Args>>}) == 1;

 public:
  static constexpr bool has_ceiling = first == 1;
  static constexpr bool valid = sizeof...(Args) == first + Callbacks + (has_limit ? 1 : 0);
  static_assert(valid,
                "seriate: a stream's call ends with one callback (for a fold_buffer, on_event and on_session), then "
                "on_late if it is push_range, and then a work limit if you want one");

  SERIATE_INLINE explicit call_arguments(Args&... args) noexcept : args_(args...) {}

  /// In ticks, or a `no_ceiling`.
  SERIATE_INLINE auto ceiling() const noexcept {
    if constexpr (has_ceiling) {
      return detail::to_ticks(static_cast<Time>(std::get<0>(args_).time));
    } else {
      return no_ceiling{};
    }
  }

  template <std::size_t Index>
  SERIATE_INLINE auto& callback() const noexcept {
    return std::get<first + Index>(args_);
  }

  SERIATE_INLINE work_limit limit() const noexcept {
    if constexpr (has_limit) {
      return {static_cast<std::size_t>(std::get<sizeof...(Args) - 1>(args_))};
    } else {
      return {};
    }
  }

 private:
  std::tuple<Args&...> args_;
};

}  // namespace seriate::detail
